// Two time steps in one marching pass, for large grids: the fields cross the memory bus once for both.
// It has no poles, whose memory is stepped in place.
//
// A block is a warp for each of its ROWS rows. The second step trails the first by one plane. Each step spoils
// the tile's rim, so a block keeps only rows 2 to ROWS - 2 and lanes 1 to 30, and marches three extra planes.
// The PML memory goes from `one.previous_psi` and `more.previous_psi_e`, through `one.psi`, to `two.psi`.

struct More {  // two_steps.MORE
  const float* previous_psi_e[3];
  const float *kick, *signal;  // E gains kick[plane, component, z, y] * signal between the steps, in a small box
  int corner[3], size[3];
};

DEVICE void kick(const More& more, const Cell& cell, Triple& e) {
  const unsigned i = cell.at[0] - more.corner[0], j = cell.at[1] - more.corner[1], k = cell.at[2] - more.corner[2];
  if (i >= more.size[0] || j >= more.size[1] || k >= more.size[2]) return;
  for (int c = 0; c < 3; ++c)
    e.of[c] = e.of[c] + fill(*more.signal) * read(more.kick + ((i * 3 + c) * more.size[2] + k) * more.size[1] + j);
}

DEVICE float lane_ahead(float value) { return __shfl_down_sync(~0u, value, 1); }
DEVICE float lane_behind(float value) { return __shfl_up_sync(~0u, value, 1); }

DEVICE Differences behind(Triple h, Triple previous, Vec hx_below, Vec hy_below) {
  Differences d;
  d.along[0][0] = previous.of[1] - h.of[1];
  d.along[0][1] = previous.of[2] - h.of[2];
  d.along[1][0] = shifted<E>(h.of[2], lane_behind(h.of[2].at[V - 1])) - h.of[2];
  d.along[1][1] = shifted<E>(h.of[0], lane_behind(h.of[0].at[V - 1])) - h.of[0];
  d.along[2][0] = hx_below - h.of[0];
  d.along[2][1] = hy_below - h.of[1];
  return d;
}

DEVICE Differences ahead(Triple e, Triple next, Vec ex_above, Vec ey_above, float ez_beside, float ex_beside) {
  return {{{next.of[1] - e.of[1], next.of[2] - e.of[2]},
           {shifted<H>(e.of[2], ez_beside) - e.of[2], shifted<H>(e.of[0], ex_beside) - e.of[0]},
           {ex_above - e.of[0], ey_above - e.of[1]}}};
}

DEVICE Triple minus(Triple a, Triple b) { return {{a.of[0] - b.of[0], a.of[1] - b.of[1], a.of[2] - b.of[2]}}; }

DEVICE Triple step_e(const Layout& t, const Cell& cell, Triple e, Differences d, const float* const* old, bool write) {
  int4 row = row_of(t, cell);
  return respond(t, cell, row, read_row(t, cell, t.gain, row.x), e, curl<E>(t, cell, d, old, write));
}

extern "C" __global__ void __launch_bounds__(32 * ROWS, 1)
step_twice(const __grid_constant__ Layout one, const __grid_constant__ Layout two,
          const __grid_constant__ More more, int march) {
  __shared__ Vec rows[6][ROWS][32];  // the x and y components of H after one step, E after one, and H after two
  const int u = threadIdx.x % 32, w = threadIdx.x / 32, below = max(w - 1, 0), above = min(w + 1, ROWS - 1);
  const int length = one.size[1], area = length * one.size[2], plane = 6 * area, stop = one.size[0] - 1;
  const int j = (blockIdx.x * 30 + u - 1) * V, k = blockIdx.y * (ROWS - 3) + w - 2;
  const bool live = j >= 0 && j < length && k >= 0 && k < one.size[2];
  const bool owner = live && u >= 1 && u <= 30 && w >= 2 && w <= ROWS - 2;
  const int start = 1 + blockIdx.z * march, end = min(start + march, stop), first = max(start - 2, 0);
  const Triple zero = {{fill(0), fill(0), fill(0)}};
  Triple e0 = zero, h1_behind = zero, e1_behind = zero, h2_behind = zero;
  Index n = (Index)first * plane + (k * length + j);
  if (live) e0.of[1] = read(one.previous + n + area), e0.of[2] = read(one.previous + n + 2 * area);

  for (int i = first; i <= end; ++i, n += plane) {
    const Cell cell = {0, {i, j, k}}, trailing = {0, {i - 1, j, k}};
    const Stored* old = one.previous + n;
    Triple h1 = zero, e1 = zero, h2 = zero, next = zero;
    if (live && i < stop) {
      e0.of[0] = read(old);
      next.of[1] = read(old + plane + area), next.of[2] = read(old + plane + 2 * area);
      for (int c = 0; c < 3; ++c) h1.of[c] = read(old + (3 + c) * area);
      const bool up = k + 1 < one.size[2], on = j + V < length;
      Differences d = ahead(e0, next, up ? read(old + length) : fill(0), up ? read(old + area + length) : fill(0),
                            on ? read_one(old + 2 * area + V) : 0.f, on ? read_one(old + V) : 0.f);
      if (i + 1 < min(end + 1, stop))
        for (int c = 0; c < 6; ++c) touch(old + (c == 1 || c == 2 ? 2 : 1) * plane + c * area);
      prefetch(one, cell, one.previous_psi);
      prefetch(one, cell, more.previous_psi_e);
      h1 = minus(h1, curl<H>(one, cell, d, one.previous_psi, true));
    }
    rows[0][w][u] = h1.of[0], rows[1][w][u] = h1.of[1];
    rows[2][w][u] = e1_behind.of[0], rows[3][w][u] = e1_behind.of[1];
    __syncthreads();
    Differences d = behind(h1, h1_behind, rows[0][below][u], rows[1][below][u]);
    if (live && i >= 1 && i < stop) {
      e1 = step_e(one, cell, e0, d, more.previous_psi_e, owner && i >= start && i < end);
      kick(more, cell, e1);
    }

    const bool keeps = owner && i > start;
    d = ahead(e1_behind, e1, rows[2][above][u], rows[3][above][u], lane_ahead(e1_behind.of[2].at[0]),
              lane_ahead(e1_behind.of[0].at[0]));
    if (live && i >= start) h2 = minus(h1_behind, curl<H>(two, trailing, d, one.psi[H], keeps));
    rows[4][w][u] = h2.of[0], rows[5][w][u] = h2.of[1];
    __syncthreads();
    d = behind(h2, h2_behind, rows[4][below][u], rows[5][below][u]);
    if (keeps) {
      Triple e2 = step_e(two, trailing, e1_behind, d, one.psi[E], true);
      for (int c = 0; c < 3; ++c) {
        put(two.fields + n - plane + c * area, e2.of[c]);
        put(two.fields + n - plane + (3 + c) * area, h2.of[c]);
      }
    }
    e0 = next, h1_behind = h1, e1_behind = e1, h2_behind = h2;
  }
}
