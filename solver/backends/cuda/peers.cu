// `source` may be on another GPU.
extern "C" __global__ void copy_words(unsigned* target, const unsigned* source) {
  const int n = blockIdx.x * blockDim.x + threadIdx.x;
  target[n] = source[n];
}
