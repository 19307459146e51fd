// A thread for each V cells, with H in one launch and E in the next. It steps in place, and has every feature.
// The launch grid is (a plane's cells, planes, lanes).

constexpr int TWO_PASS_THREADS = 128;

template <Field F> DEVICE void half_step(const Layout& t, int first_plane) {
  constexpr int WAY = F == H ? 1 : -1, OWN = 3 * F, OTHER = 3 - OWN;
  const int length = t.size[1], area = length * t.size[2];
  const int n = (blockIdx.x * TWO_PASS_THREADS + threadIdx.x) * V;
  if (n >= area) return;
  // E runs backwards, so that each pass starts on what the one before left in the L2 cache.
  const int plane = first_plane + (F == H ? blockIdx.y : gridDim.y - 1 - blockIdx.y);
  const int z = F == H ? blockIdx.z : gridDim.z - 1 - blockIdx.z;
  const int member = PARTS == 1 ? 0 : __ldg(t.members + z / PARTS), part = z % PARTS;
  const int k = FLAT ? 0 : (unsigned)n / (unsigned)length, j = n - k * length;
  const Cell cell = {member * PARTS + part, {plane, j, k}};
  Stored* here = t.fields + (cell.lane * t.field_lane + (Index)(plane * slot(6)) * area + n);
  const Index twin = part ? -t.field_lane : t.field_lane;

  int4 row;
  if (F == E) row = row_of(t, cell);
  Triple field, other;
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    field.of[c] = has(OWN + c) ? load(here + slot(OWN + c) * area) : fill(0);
    other.of[c] = has(OTHER + c) ? read(here + slot(OTHER + c) * area) : fill(0);
  }
  prefetch(t, cell, t.psi[F]);

  // A sample one period away: the stored one times the Bloch phase.
  auto wrapped = [&](const Stored* p, int axis) {
    float2 phase = __ldg(t.wrap + 3 * member + axis);
    return phase.x * read_one(p) + (PARTS == 2 ? (part ? WAY : -WAY) * phase.y * read_one(p + twin) : 0.f);
  };
  const int last_j = F == H ? t.ny - 1 : 0, last_k = F == H ? t.size[2] - 1 : 0;
  const bool row_ends = F == H ? j + V > last_j : j == 0;
  Differences d;
#pragma unroll
  for (int a = 0; a < 3; ++a) {
#pragma unroll
    for (int m = 0; m < 2; ++m) {
      const int c = (a + 1 + m) % 3;
      const Stored* p = here + slot(OTHER + c) * area;
      Vec next = fill(0);
      if (!has(OTHER + c) || (FLAT && a == 2)) {
        d.along[a][m] = next;
        continue;
      }
      if (a == 0) {
        next = read(p + WAY * slot(6) * area);
      } else if (a == 1) {
        next = shifted<F>(other.of[c], row_ends ? 0.f : read_one(p + (F == H ? V : -1)));
        if (WRAPS && row_ends) {
          float beyond = wrapped(p - j + (t.ny - 1 - last_j), 1);
          EACH if (j + v == last_j) next.at[v] = beyond;
        }
      } else if (k != last_k) {
        next = read(p + WAY * length);
      } else if (WRAPS) {
        EACH next.at[v] = wrapped(p - WAY * (area - length) + v, 2);
      }
      d.along[a][m] = next - other.of[c];
    }
  }

  Triple gain;
  if (F == E) {
    gain = read_row(t, cell, t.gain, row.x);
    prefetch_poles(t, cell, row);
  }
  Triple change = curl<F>(t, cell, d, InGlobalMemory<F>{t.psi[F], true});
  if (F == E) field = respond(t, cell, row, gain, field, change, t.pole_memory, true);
#pragma unroll
  for (int c = 0; c < 3; ++c)
    if (has(OWN + c)) store(here + slot(OWN + c) * area, F == E ? field.of[c] : field.of[c] - change.of[c]);
}

extern "C" __global__ void __launch_bounds__(TWO_PASS_THREADS) step_h(const __grid_constant__ Layout t, int first) {
  half_step<H>(t, first);
}

extern "C" __global__ void __launch_bounds__(TWO_PASS_THREADS) step_e(const __grid_constant__ Layout t, int first) {
  half_step<E>(t, first);
}
