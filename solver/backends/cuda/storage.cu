// How fields are stored: as floats or, with HALF, in 16 bits. Arithmetic is in floats either way.

typedef long long Index;
#define DEVICE __device__ __forceinline__

#if HALF
typedef unsigned short Stored;
DEVICE float widen(Stored value) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value));
  return wide;
}
DEVICE Stored narrow(float value) {
  Stored half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
}
DEVICE void add_atomically(Stored* p, float change) {
  for (Stored seen = *p, before = ~seen; seen != before;) {
    before = seen;
    seen = atomicCAS(p, before, narrow(widen(before) + change));
  }
}
#else
typedef float Stored;
DEVICE float widen(Stored value) { return value; }
DEVICE Stored narrow(float value) { return value; }
DEVICE void add_atomically(Stored* p, float change) { atomicAdd(p, change); }
#endif
