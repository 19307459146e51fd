// The update of V neighbouring cells of a row, shared by all the update kernels.
// It mirrors cpu/update.py. Sizes are arguments, so a new grid needs no new compilation. Defines:
//   V           cells per thread
//   COMPONENTS  bit c is set if component c is stored
//   PARTS       1 for real fields, 2 for complex ones
//   WRAPS       whether y or z is periodic
//   UPML        bit a is set if axis a has a UPML
//   LOSS, POLES whether any material has them

struct alignas(16) Pole {  // coefficients.POLE
  float keep, restore;
  unsigned held;
  int shift;
};

struct Layout {  // slab.LAYOUT
  Stored* fields;
  const Stored* previous;
  float* psi[2][3];
  const float* previous_psi[2][3];
  const float* table[3];
  const int4* rows;
  const float *gain, *loss;
  const Pole* poles;
  const float* drive;
  float* pole_memory;
  const float* previous_pole_memory;
  const int* members;
  const float2* wrap;
  Index field_lane, psi_lane[3], pole_lane;
  int size[3], low[3], high[3], filters[3], slot[6], ny, parts;
};

#define EACH _Pragma("unroll") for (int v = 0; v < V; ++v)

enum Field { E, H };
enum Line { INVERSE, DECAY, FEED, GAIN, NORMAL_DECAY, NORMAL_FEED, NORMAL_GAIN, LINES };  // absorbers.py

__device__ constexpr bool has(int c) { return COMPONENTS >> c & 1; }
__device__ constexpr int slot(int c) { return c ? slot(c - 1) + has(c - 1) : 0; }
__device__ constexpr bool uniaxial(int axis) { return UPML >> axis & 1; }
constexpr bool FLAT = COMPONENTS != 63;

struct alignas(4 * V) Vec {
  float at[V];
};
DEVICE Vec fill(float s) { Vec r; EACH r.at[v] = s; return r; }
DEVICE Vec operator+(Vec a, Vec b) { EACH a.at[v] += b.at[v]; return a; }
DEVICE Vec operator-(Vec a, Vec b) { EACH a.at[v] -= b.at[v]; return a; }
DEVICE Vec operator*(Vec a, Vec b) { EACH a.at[v] *= b.at[v]; return a; }
DEVICE Vec load(const float* p) { return *(const Vec*)p; }
DEVICE void store(float* p, Vec value) { *(Vec*)p = value; }

// For memory that no thread of this launch writes. The compiler may move these loads past stores.
DEVICE Vec read(const float* p) {
#if V == 4
  float4 q = __ldg((const float4*)p);
  return {{q.x, q.y, q.z, q.w}};
#else
  float2 q = __ldg((const float2*)p);
  return {{q.x, q.y}};
#endif
}
DEVICE float read_one(const Stored* p) { return widen(__ldg(p)); }

#if HALF
struct alignas(2 * V) Halves {
  Stored at[V];
};
DEVICE Vec widen(Halves halves) { Vec r; EACH r.at[v] = widen(halves.at[v]); return r; }
DEVICE Vec load(const Stored* p) { return widen(*(const Halves*)p); }
DEVICE Vec read(const Stored* p) {
#if V == 4
  uint2 q = __ldg((const uint2*)p);
  return widen(Halves{{Stored(q.x), Stored(q.x >> 16), Stored(q.y), Stored(q.y >> 16)}});
#else
  unsigned q = __ldg((const unsigned*)p);
  return widen(Halves{{Stored(q), Stored(q >> 16)}});
#endif
}
DEVICE void store(Stored* p, Vec value) { Halves r; EACH r.at[v] = narrow(value.at[v]); *(Halves*)p = r; }
#endif

// For fields that this launch does not read again, and that should not push others out of the cache.
DEVICE void put(Stored* p, Vec a) {
#if V == 4 && !HALF
  __stcs((float4*)p, make_float4(a.at[0], a.at[1], a.at[2], a.at[3]));
#elif !HALF
  __stcs((float2*)p, make_float2(a.at[0], a.at[1]));
#else
  store(p, a);
#endif
}

DEVICE void touch(const void* p) { asm volatile("prefetch.global.L2 [%0];" ::"l"(p)); }

// The row moved by one cell: forwards for H, backwards for E. `beyond` is the cell that comes in.
template <Field F> DEVICE Vec shifted(Vec row, float beyond) {
  Vec r;
  EACH r.at[v] = F == H ? (v + 1 < V ? row.at[(v + 1) % V] : beyond) : (v ? row.at[(v + V - 1) % V] : beyond);
  return r;
}

struct Triple {
  Vec of[3];
};

struct Cell {
  int lane, at[3];  // plane, first cell of the row, row
};

// Differences that point away from the cell: along[a][n] is along axis a, of component (a + 1 + n) % 3.
struct Differences {
  Vec along[3][2];
};

template <Field F, int A> DEVICE Vec line(const Layout& t, const Cell& cell, int which) {
  const float* p = t.table[A] + ((F * LINES + which) * t.size[A] + cell.at[A]);
  return A == 1 ? read(p) : fill(__ldg(p));
}

template <int A> DEVICE bool absorbing(const Layout& t, const Cell& cell) {
  return !(FLAT && A == 2) && (cell.at[A] < t.low[A] || cell.at[A] >= t.high[A]);
}

// Hides a cell's place from the optimiser. It would otherwise work out the addresses of every rare branch
// before a march and hold them in registers throughout, which spills.
DEVICE Cell afresh(Cell cell) {
  asm volatile("" : "+r"(cell.at[0]), "+r"(cell.at[1]), "+r"(cell.at[2]));
  return cell;
}

// Where a cell's first filter is in an axis's PML memory, and how far apart its filters are.
struct Memory {
  Index at;
  int apart;
};
template <int A> DEVICE Memory memory(const Layout& t, const Cell& cell) {
  int at[3] = {cell.at[0], cell.at[1], cell.at[2]}, size[3] = {0, t.size[1], t.size[2]};
  if (at[A] >= t.low[A]) at[A] -= t.high[A] - t.low[A];
  size[A] -= t.high[A] - t.low[A];
  int apart = size[1] * size[2];
  return {cell.lane * t.psi_lane[A] + (Index)(at[0] * (2 + uniaxial(A))) * apart + (at[2] * size[1] + at[1]), apart};
}

// Asking for the PML memory early saves a block from waiting twice.
template <int A> DEVICE void prefetch_axis(const Layout& t, const Cell& cell, const float* psi) {
  if (!absorbing<A>(t, cell)) return;
  Memory m = memory<A>(t, afresh(cell));
  touch(psi + m.at);
  touch(psi + m.at + m.apart);
}
DEVICE void prefetch(const Layout& t, const Cell& cell, const float* const* psi) {
  prefetch_axis<0>(t, cell, psi[0]);
  prefetch_axis<1>(t, cell, psi[1]);
  prefetch_axis<2>(t, cell, psi[2]);
}

// Where a CPML's coefficients and memory come from, and where that goes to. This is the plain way.
template <Field F> struct InGlobalMemory {
  const float* const* old;
  bool write;
  template <int A> DEVICE Vec coefficient(const Layout& t, const Cell& cell, int which) const {
    return line<F, A>(t, cell, which);
  }
  DEVICE Vec get(int axis, int, Index at) const { return load(old[axis] + at); }
  DEVICE void set(const Layout& t, int axis, int, Index at, Vec psi) const {
    if (write) store(t.psi[F][axis] + at, psi);
  }
};

// Turns an axis's differences into derivatives, stretched if it has a CPML.
template <Field F, int A, class Way> DEVICE void stretch(const Layout& t, const Cell& cell, Vec (&d)[2], Way way) {
  if (FLAT && A == 2) return;
  Vec inverse = way.template coefficient<A>(t, cell, INVERSE);
  d[0] = d[0] * inverse;
  d[1] = d[1] * inverse;
  if (uniaxial(A) || !absorbing<A>(t, cell)) return;
  const Cell here = afresh(cell);
  Memory m = memory<A>(t, here);
  Vec decay = way.template coefficient<A>(t, here, DECAY), feed = way.template coefficient<A>(t, here, FEED);
  Vec psi[2] = {way.get(A, 0, m.at), way.get(A, 1, m.at + m.apart)};
#pragma unroll
  for (int n = 0; n < 2; ++n) {
    if (!has(3 * F + (A + 2 - n) % 3)) continue;
    way.set(t, A, n, m.at + n * m.apart, decay * psi[n] + feed * d[n]);
    d[n] = d[n] + psi[n];
  }
}

template <Field F, int A> DEVICE void filter_uniaxially(const Layout& t, const Cell& cell, Triple& curl) {
  if (!uniaxial(A) || !absorbing<A>(t, cell)) return;
  Memory m = memory<A>(t, cell);
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    if (!has(3 * F + c)) continue;
    int lines = c == A ? NORMAL_DECAY - DECAY : 0;
    float* p = t.psi[F][A] + m.at + c * m.apart;
    Vec psi = load(p);
    store(p, line<F, A>(t, cell, DECAY + lines) * psi + line<F, A>(t, cell, FEED + lines) * curl.of[c]);
    curl.of[c] = line<F, A>(t, cell, GAIN + lines) * curl.of[c] + psi;
  }
}

// What to subtract from the field, in vacuum.
template <Field F, class Way> DEVICE Triple curl(const Layout& t, const Cell& cell, Differences d, Way way) {
  stretch<F, 0>(t, cell, d.along[0], way);
  stretch<F, 1>(t, cell, d.along[1], way);
  stretch<F, 2>(t, cell, d.along[2], way);
  Triple r = {{d.along[1][0] - d.along[2][1], d.along[2][0] - d.along[0][1], d.along[0][0] - d.along[1][1]}};
  filter_uniaxially<F, 0>(t, cell, r);
  filter_uniaxially<F, 1>(t, cell, r);
  filter_uniaxially<F, 2>(t, cell, r);
  return r;
}

// A row's entry of Coefficients.rows.
DEVICE int4 row_of(const Layout& t, const Cell& cell) {
  const int4* p = t.rows + (cell.at[0] * t.size[2] + cell.at[2]);
  return LOSS || POLES ? __ldg(p) : make_int4(__ldg(&p->x), 0, 0, 0);
}

DEVICE Triple read_row(const Layout& t, const Cell& cell, const float* table, int number) {
  const float* p = table + ((Index)(number * slot(3)) * t.size[1] + cell.at[1]);
  Triple r;
#pragma unroll
  for (int c = 0; c < 3; ++c) r.of[c] = has(c) ? read(p + slot(c) * t.size[1]) : fill(0);
  return r;
}

DEVICE Index first_pole(const Layout& t, const Cell& cell, int4 row) {
  return cell.lane * t.pole_lane + (Index)row.w * (slot(3) * t.size[1]) + cell.at[1];
}

DEVICE Pole read_pole(const Layout& t, int number) {
  const int4 q = __ldg((const int4*)(t.poles + number));
  return {__int_as_float(q.x), __int_as_float(q.y), (unsigned)q.z, q.w};
}

DEVICE bool holds(const Cell& cell, Pole pole) { return pole.held >> (cell.at[1] >> pole.shift) & 1; }

DEVICE void prefetch_poles(const Layout& t, const Cell& cell, int4 row) {
  if (POLES && row.y >= 2 && holds(cell, read_pole(t, row.z)))
    for (int s = 0; s < slot(3); ++s) touch(t.previous_pole_memory + first_pole(t, cell, row) + s * t.size[1]);
}

// The new E, from the old one and the curl. coefficients.py gives the formula. The poles are read from `old`.
DEVICE Triple respond(const Layout& t, const Cell& cell, int4 row, Triple gain, Triple e, Triple change,
                      const float* old, bool write) {
#pragma unroll
  for (int c = 0; c < 3; ++c) change.of[c] = change.of[c] * gain.of[c];
  if (LOSS && (row.y & 1)) {
    Triple loss = read_row(t, cell, t.loss, row.x);
#pragma unroll
    for (int c = 0; c < 3; ++c) change.of[c] = change.of[c] + loss.of[c] * e.of[c];
  }
  if (POLES && row.y >= 2) {
    Index next = first_pole(t, cell, row);
    const int length = t.size[1], block = slot(3) * length;
    for (int pole = row.z; pole < row.z + (row.y >> 1); ++pole) {
      const Pole shape = read_pole(t, pole);
      const Index at = next;
      next += shape.restore != 0 ? 2 * block : block;
      if (!holds(cell, shape)) continue;
      Triple q = read_row(t, cell, t.drive, pole);
#pragma unroll
      for (int c = 0; c < 3; ++c)
        if (has(c)) q.of[c] = q.of[c] * e.of[c] + fill(shape.keep) * load(old + at + slot(c) * length);
      if (shape.restore != 0) {
        Triple charge;
#pragma unroll
        for (int c = 0; c < 3; ++c)
          if (has(c)) charge.of[c] = load(old + at + block + slot(c) * length);
#pragma unroll
        for (int c = 0; c < 3; ++c) {
          if (!has(c)) continue;
          q.of[c] = q.of[c] - fill(shape.restore) * charge.of[c];
          if (write) store(t.pole_memory + at + block + slot(c) * length, charge.of[c] + q.of[c]);
        }
      }
#pragma unroll
      for (int c = 0; c < 3; ++c) {
        if (!has(c)) continue;
        if (write) store(t.pole_memory + at + slot(c) * length, q.of[c]);
        change.of[c] = change.of[c] + q.of[c];
      }
    }
  }
#pragma unroll
  for (int c = 0; c < 3; ++c) e.of[c] = e.of[c] - change.of[c];
  return e;
}
