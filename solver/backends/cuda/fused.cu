// A thread for each line along x, marching with H and E fused, so that each field crosses the memory bus once.
// It steps real 3-D fields from one buffer into another. Defines: THREADS, BLOCKS (on each multiprocessor).
//
// A block owns a tile of `wide` threads by `tall` rows, for `march` planes. E needs the new H of the row and
// the column behind the tile and of the plane behind the march. The block computes those again for itself, with
// spare threads and one more plane, so that no block waits for another.

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
step_fused(const __grid_constant__ Layout t, int first, int stop, int bottom, int march, int wide, int tall,
           int for_e_alone) {
  __shared__ Vec below[2][2][THREADS];     // Hx and Hy, for the next row; two planes, to need one barrier
  __shared__ float2 beside[2][THREADS];    // the last cell's Hz and Hx, for the next thread of the row
  const int me = threadIdx.x, tile = wide * tall;
  int u, w;  // the place in the tile; -1 is behind it
  if (me < tile) u = me % wide, w = me / wide;
  else if (me < tile + wide) u = me - tile, w = -1;
  else u = -1, w = me - tile - wide;
  const int length = t.size[1], area = length * t.size[2], plane = 6 * area;
  const int j = (blockIdx.x * wide + u) * V, k = bottom + blockIdx.y * tall + w;
  const bool live = w < tall && j >= 0 && j < length && k >= 0 && k < t.size[2], owner = live && me < tile;
  const bool row_goes_on = j + V < length, has_above = k + 1 < t.size[2];
  const int from_below = w > 0 ? me - wide : tile + u, from_beside = u > 0 ? me - 1 : tile + wide + w;
  const int start = first + blockIdx.z * march, end = min(start + march, stop);

  Index n = (Index)(start - 1) * plane + (k * length + j);
  Triple e = {{fill(0), fill(0), fill(0)}};
  Vec hy_behind = fill(0), hz_behind = fill(0);
  if (live) e.of[1] = read(t.previous + n + area), e.of[2] = read(t.previous + n + 2 * area);

  for (int i = start - 1; i < end; ++i, n += plane) {
    const Cell cell = {0, {i, j, k}};
    const Stored* old = t.previous + n;
    const bool steps_e = owner && i >= start;
    const bool keeps_h = owner && !for_e_alone && (i >= start || i == 0);  // Plane 0 is the ghost, whose H is kept too.
    Triple h = {{fill(0), fill(0), fill(0)}};
    Vec ey_ahead, ez_ahead;
    int4 row;
    if (steps_e) row = row_of(t, cell);
    if (live) {
      e.of[0] = read(old);
      ey_ahead = read(old + plane + area), ez_ahead = read(old + plane + 2 * area);
#pragma unroll
      for (int c = 0; c < 3; ++c) h.of[c] = read(old + (3 + c) * area);
      Differences d;
      d.along[2][0] = (has_above ? read(old + length) : fill(0)) - e.of[0];
      d.along[2][1] = (has_above ? read(old + area + length) : fill(0)) - e.of[1];
      d.along[1][0] = shifted<H>(e.of[2], row_goes_on ? read_one(old + 2 * area + V) : 0.f) - e.of[2];
      d.along[1][1] = shifted<H>(e.of[0], row_goes_on ? read_one(old + V) : 0.f) - e.of[0];
      d.along[0][0] = ey_ahead - e.of[1];
      d.along[0][1] = ez_ahead - e.of[2];
      if (owner && i + 1 < end) {  // Ask for the next plane now.
        touch(old + plane), touch(old + 2 * plane + area), touch(old + 2 * plane + 2 * area);
        touch(old + plane + 3 * area), touch(old + plane + 4 * area), touch(old + plane + 5 * area);
      }
      prefetch(t, cell, t.previous_psi[H]);
      if (steps_e) prefetch(t, cell, t.previous_psi[E]);
      Triple change = curl<H>(t, cell, d, InGlobalMemory<H>{t.previous_psi[H], keeps_h});
#pragma unroll
      for (int c = 0; c < 3; ++c) {
        h.of[c] = h.of[c] - change.of[c];
        if (keeps_h) put(t.fields + n + (3 + c) * area, h.of[c]);
      }
    }
    Triple gain;
    if (steps_e) {
      gain = read_row(t, cell, t.gain, row.x);
      prefetch_poles(t, cell, row);
    }
    below[i & 1][0][me] = h.of[0], below[i & 1][1][me] = h.of[1];
    beside[i & 1][me] = make_float2(h.of[2].at[V - 1], h.of[0].at[V - 1]);
    __syncthreads();
    if (steps_e) {
      const float2 last = beside[i & 1][from_beside];
      Differences d;
      d.along[0][0] = hy_behind - h.of[1];
      d.along[0][1] = hz_behind - h.of[2];
      d.along[1][0] = shifted<E>(h.of[2], last.x) - h.of[2];
      d.along[1][1] = shifted<E>(h.of[0], last.y) - h.of[0];
      d.along[2][0] = below[i & 1][0][from_below] - h.of[0];
      d.along[2][1] = below[i & 1][1][from_below] - h.of[1];
      Triple change = curl<E>(t, cell, d, InGlobalMemory<E>{t.previous_psi[E], true});
      Triple next = respond(t, cell, row, gain, e, change, t.previous_pole_memory, true);
#pragma unroll
      for (int c = 0; c < 3; ++c) put(t.fields + n + c * area, next.of[c]);
    }
    e.of[1] = ey_ahead, e.of[2] = ez_ahead;
    hy_behind = h.of[1], hz_behind = h.of[2];
  }
}
