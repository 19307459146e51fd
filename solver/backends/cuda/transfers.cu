// The small kernels round the update: sources, incident lines, coupling, sampling, sums and halos. slab.py gives each
// formula. Unless said otherwise, x runs over the items and y over the members that are still stepping.

__device__ Index item() { return (Index)blockIdx.x * blockDim.x + threadIdx.x; }

// Adds the block's values to `total`.
__device__ void add_up(double value, double* total) {
  __shared__ double of_warp[32];
  for (int reach = 16; reach; reach /= 2) value += __shfl_down_sync(~0u, value, reach);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < blockDim.x / 32; ++warp) value += of_warp[warp];
    atomicAdd(total, value);
  }
  __syncthreads();
}

extern "C" __global__ void inject(Stored* fields, Index lane, const int* members, int parts, int taps,
                                  const Index* index, const float* weights, const int* signal,
                                  const float* signals) {
  Index tap = item();
  if (tap >= taps) return;
  for (int part = 0; part < parts; ++part) {
    Index at = (Index)members[blockIdx.y] * parts + part;
    float change = 0;
    for (int p = 0; p < parts; ++p) change += weights[(at * taps + tap) * parts + p] * signals[signal[tap] + p];
    add_atomically(fields + at * lane + index[tap], change);  // Sources may overlap.
  }
}

// One block steps an incident line through a whole round, and leaves its fields among each step's signals.
extern "C" __global__ void step_line(const double* gains, int cells, double* e, float* signals, int width,
                                     int first, int steps) {
  double* h = e + cells + 1;
  for (int step = 0; step < steps; ++step, signals += width) {
    for (int m = threadIdx.x; m <= cells; m += blockDim.x) {
      signals[first + m] = e[m];
      if (m < cells) signals[first + cells + 1 + m] = h[m] -= gains[cells + 1 + m] * (e[m + 1] - e[m]);
    }
    double neighbour = e[cells - 1];
    __syncthreads();
    for (int m = threadIdx.x; m < cells; m += blockDim.x) {
      e[m] = m ? e[m] - gains[m] * (h[m] - h[m - 1]) : signals[1];
      if (m == cells - 1) e[cells] = neighbour + gains[2 * cells + 1] * (e[m] - e[cells]);
    }
    __syncthreads();
  }
}

// `team` threads share a slot: one, or a warp.
extern "C" __global__ void sample(const Stored* fields, Index lane, const int* members, int parts, int slots,
                                  const int* first, const Index* index, const float* weight,
                                  const unsigned char* turn, const float2* phases, int turns, float* out,
                                  int team) {
  Index slot = team == 1 ? item() : item() / 32, member = members[blockIdx.y];
  if (slot >= slots) return;
  fields += member * parts * lane;
  float real = 0, imaginary = 0;
  for (int tap = first[slot] + (threadIdx.x & (team - 1)); tap < first[slot + 1]; tap += team) {
    float a = weight[tap] * widen(fields[index[tap]]);
    if (parts == 1) {
      real += a;
    } else {
      float b = weight[tap] * widen(fields[lane + index[tap]]);
      float2 phase = phases[member * turns + turn[tap]];
      real += phase.x * a - phase.y * b;
      imaginary += phase.x * b + phase.y * a;
    }
  }
  for (int reach = team / 2; reach; reach /= 2)
    real += __shfl_down_sync(~0u, real, reach), imaginary += __shfl_down_sync(~0u, imaginary, reach);
  if (threadIdx.x & (team - 1)) return;
  out[member * parts * slots + slot] = real;
  if (parts == 2) out[(member * 2 + 1) * slots + slot] = imaginary;
}

extern "C" __global__ void note_changes(const Stored* fields, Index lane, const int* members, int parts, int count,
                                        const Index* index, float* before, float* changed) {
  Index n = item();
  if (n >= count) return;
  for (int part = 0; part < parts; ++part) {
    Index own = (Index)members[blockIdx.y] * parts + part, at = own * count + n;
    float now = widen(fields[own * lane + index[n]]);
    changed[at] = now - before[at];
    before[at] = now;
  }
}

// With `gains_alone`, real `fields` are given what the samples gain, and not their new values.
extern "C" __global__ void couple(Stored* fields, Index lane, const int* members, int parts, int count,
                                  const Index* __restrict__ index, float* __restrict__ before,
                                  const float* __restrict__ changed, const int* __restrict__ first,
                                  const int* __restrict__ neighbour, const float* __restrict__ weight,
                                  const unsigned char* __restrict__ turn, const float2* __restrict__ phases,
                                  int turns, int gains_alone) {
  Index n = item(), member = members[blockIdx.y];
  if (n >= count) return;
  fields += member * parts * lane + index[n];
  before += member * parts * count + n;
  changed += member * parts * count;
  const int start = first[n], stop = first[n + 1];
  const float base = gains_alone ? before[0] : 0.f;
  float real = before[0] - base, imaginary = parts == 2 ? before[count] : 0.f;
#pragma unroll  // A sample has at most eight links, and their loads need not wait for one another.
  for (int m = 0; m < 8; ++m) {
    const int link = start + m;
    if (link >= stop) continue;
    float a = weight[link] * changed[neighbour[link]];
    if (parts == 1) {
      real += a;
    } else {
      float b = weight[link] * changed[count + neighbour[link]];
      float2 phase = phases[member * turns + turn[link]];
      real += phase.x * a - phase.y * b;
      imaginary += phase.x * b + phase.y * a;
    }
  }
  before[0] = base + widen(fields[0] = narrow(real));
  if (parts == 2) before[count] = widen(fields[lane] = narrow(imaginary));
}

extern "C" __global__ void accumulate(const float* __restrict__ samples, int count, Index apart,
                                      const int* members, int parts, int slots,
                                      const double2* __restrict__ phases, int wavelengths,
                                      const unsigned char* magnetic, double2* __restrict__ spectra) {
  Index slot = item(), member = members[blockIdx.y];
  if (slot >= slots) return;
  samples += member * parts * slots + slot;
  phases += magnetic[slot] * count * wavelengths;
  spectra += member * wavelengths * slots + slot;
  for (int f = 0; f < wavelengths; ++f, spectra += slots) {
    double2 sum = *spectra;
    for (int s = 0; s < count; ++s) {
      double2 phase = phases[s * wavelengths + f];
      double a = samples[s * apart], b = parts == 2 ? samples[s * apart + slots] : 0.f;
      sum.x += phase.x * a - phase.y * b;
      sum.y += phase.x * b + phase.y * a;
    }
    *spectra = sum;
  }
}

// y runs over the wavelengths and z over all members.
extern "C" __global__ void products(const double2* spectra, int slots, const double* weights, int groups,
                                    int count, int shift, double* out) {
  Index row = (Index)blockIdx.z * gridDim.y + blockIdx.y;
  spectra += row * slots;
  for (int group = 0; group < groups; ++group, weights += count) {
    double total = 0;
    for (Index s = item(); s < count; s += (Index)gridDim.x * blockDim.x) {
      if (weights[s] == 0) continue;
      double2 a = spectra[s], b = spectra[s + shift];
      total += weights[s] * (a.x * b.x + a.y * b.y);
    }
    add_up(total, out + row * groups + group);
  }
}

struct alignas(4 * sizeof(Stored)) Four {
  Stored at[4];
};

extern "C" __global__ void sum_of_squares(const Four* values, Index count, double* out) {
  double total = 0;
  for (Index n = item(); n < count; n += (Index)gridDim.x * blockDim.x) {
    Four four = values[n];
    float sum = 0;
    for (Stored value : four.at) sum += widen(value) * widen(value);
    total += sum;
  }
  add_up(total, out);
}

// Copies a halo, times the Bloch phase of `turns` periods along x. It may work in place.
extern "C" __global__ void copy_halo(Stored* to, Index to_lane, const Stored* from, Index from_lane,
                                     const int* members, int parts, int floats, const float2* wrap, int turns) {
  Index n = item(), member = members[blockIdx.y];
  if (n >= floats) return;
  to += member * parts * to_lane + n;
  from += member * parts * from_lane + n;
  if (parts == 1) {
    *to = *from;
    return;
  }
  float a = widen(from[0]), b = widen(from[from_lane]);
  float cosine = turns ? wrap[3 * member].x : 1, sine = turns * wrap[3 * member].y;
  to[0] = narrow(cosine * a - sine * b);
  to[to_lane] = narrow(cosine * b + sine * a);
}
