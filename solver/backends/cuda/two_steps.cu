// Two time steps in one marching pass: the fields cross the memory bus once for both. Every array is stepped from
// its `previous` one. Defines: THREADS, BLOCKS (on each multiprocessor).
//
// A block is a tile of `wide` threads by `tall` rows, and the second step trails the first by one plane. Each step
// spoils the tile's rim, so a block keeps neither two rows at each end nor `margin` threads at each side, and
// marches three extra planes. The next plane is copied into shared memory while this one is stepped.
// The first step's E on the ghost planes is read from `fields`, where the neighbours have put it.

struct Kick {  // two_steps.KICK: between the steps, E gains values[plane, component, z, y] in a box
  const Stored* values;
  int corner[3], size[3];
};

struct alignas(V * sizeof(Stored)) Run {
  Stored at[V];
};

// What a thread needs of its neighbours: the x and y components of the next row, and z and x of the next cell.
struct Rim {
  Vec row[2][THREADS];
  float2 cell[THREADS];
};

struct Shared {  // TwoStepTuning.shared_bytes
  Run ex[THREADS], h[3][THREADS], e_yz[2][2][THREADS];  // Ey and Ez of two planes
  Rim h1, e1, h2;
};

DEVICE void fetch(Run& to, const Stored* from) {
#if __CUDA_ARCH__ >= 800
  const unsigned address = __cvta_generic_to_shared(&to);
  if (HALF) asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(address), "l"(from) : "memory");
  else asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
#else
  to = *(const Run*)from;
#endif
}

DEVICE void await_fetches() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

DEVICE void kick(const Kick& box, const Cell& cell, Triple& e) {
  const unsigned i = cell.at[0] - box.corner[0], j = cell.at[1] - box.corner[1], k = cell.at[2] - box.corner[2];
  if (k >= box.size[2] || i >= box.size[0] || j >= box.size[1]) return;
  const int area = box.size[1] * box.size[2];
  const Stored* p = box.values + ((Index)(3 * i) * area + (k * box.size[1] + j));
  for (int c = 0; c < 3; ++c) e.of[c] = e.of[c] + read(p + c * area);
}

// Shows a field to the threads that step F with it.
template <Field F> DEVICE void show(Rim& rim, const Triple& field) {
  constexpr int END = F == H ? 0 : V - 1;
  rim.row[0][threadIdx.x] = field.of[0], rim.row[1][threadIdx.x] = field.of[1];
  rim.cell[threadIdx.x] = make_float2(field.of[2].at[END], field.of[0].at[END]);
}

// From a field, its next plane, the x and y of its next row, and the z and x of its next cell.
template <Field F> DEVICE Differences differences(Triple f, Triple plane, Vec row_x, Vec row_y, float2 cell) {
  return {{{plane.of[1] - f.of[1], plane.of[2] - f.of[2]},
           {shifted<F>(f.of[2], cell.x) - f.of[2], shifted<F>(f.of[0], cell.y) - f.of[0]},
           {row_x - f.of[0], row_y - f.of[1]}}};
}

template <Field F> DEVICE Differences differences(Triple f, Triple plane, const Rim& rim, int wide, bool goes_on) {
  const int me = threadIdx.x, way = F == H ? 1 : -1;
  const float2 cell = goes_on ? rim.cell[me + way] : make_float2(0, 0);
  return differences<F>(f, plane, rim.row[0][me + way * wide], rim.row[1][me + way * wide], cell);
}

DEVICE Triple minus(Triple a, Triple b) { return {{a.of[0] - b.of[0], a.of[1] - b.of[1], a.of[2] - b.of[2]}}; }

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
step_twice(const __grid_constant__ Layout t, const __grid_constant__ Kick sources,
           const __grid_constant__ Kick coupling, int march, int wide, int tall, int margin) {
  extern __shared__ Vec shared[];
  Shared& s = *(Shared*)shared;
  const int me = threadIdx.x, u = me % wide, w = me / wide;
  const int length = t.size[1], area = length * t.size[2], plane = 6 * area, stop = t.size[0] - 1;
  const int j = (blockIdx.x * (wide - 2 * margin) + u - margin) * V, k = blockIdx.y * (tall - 4) + w - 2;
  const bool live = w < tall && j >= 0 && j < length && k >= 0 && k < t.size[2];
  const bool steps_h1 = live && w < tall - 1, steps_e1 = steps_h1 && w > 0;
  const bool steps_h2 = steps_e1 && w < tall - 2 && u < wide - margin, owner = steps_h2 && w > 1 && u >= margin;
  const bool has_left = u > 0, has_right = u < wide - 1;
  const int start = 1 + blockIdx.z * march, end = min(start + march, stop), first = max(start - 2, 0);
  Index n = (Index)first * plane + (k * length + j);

  // Ex and H of the plane at `old`, and Ey and Ez of the one beyond.
  auto fetch_plane = [&](const Stored* old, int i) {
    fetch(s.ex[me], old);
    for (int c = 0; c < 2; ++c) fetch(s.e_yz[~i & 1][c][me], old + plane + (1 + c) * area);
    for (int c = 0; c < 3; ++c) fetch(s.h[c][me], old + (3 + c) * area);
  };
  if (live) {
    for (int c = 0; c < 2; ++c) fetch(s.e_yz[first & 1][c][me], t.previous + n + (1 + c) * area);
    fetch_plane(t.previous + n, first);
  } else {
    s.ex[me] = s.e_yz[0][0][me] = s.e_yz[0][1][me] = s.e_yz[1][0][me] = s.e_yz[1][1][me] = Run{};
  }

  const Triple zero = {{fill(0), fill(0), fill(0)}};
  Triple h1_behind = zero, e1_behind = zero, h2_behind = zero;
  Vec held[2][6];  // H's PML memory between the steps. E's is needed by its owner alone, and waits in its array.
  for (int i = first; i <= end; ++i, n += plane) {
    const Cell cell = {0, {i, j, k}}, trailing = {0, {i - 1, j, k}}, coming = {0, {i + 1, j, k}};
    const bool is_ghost = i == 0 || i == stop, keeps = owner && i > start;
    Triple e1 = zero, h1 = zero, h2 = zero, gain;
    int4 row;
    if (steps_e1 && !is_ghost) row = row_of(t, cell);
    await_fetches();
    if (steps_h1 && i < stop) {
      const Run(&now)[2][THREADS] = s.e_yz[i & 1], (&next)[2][THREADS] = s.e_yz[~i & 1];
      const Triple e = {{load(s.ex[me].at), load(now[0][me].at), load(now[1][me].at)}};
      const Triple ahead = {{fill(0), load(next[0][me].at), load(next[1][me].at)}};
      const float2 right =
          has_right ? make_float2(widen(now[1][me + 1].at[0]), widen(s.ex[me + 1].at[0])) : make_float2(0, 0);
      const Differences d = differences<H>(e, ahead, load(s.ex[me + wide].at), load(now[0][me + wide].at), right);
      const Triple change = curl<H>(t, cell, d, Holding{t.previous_psi[H], held[i & 1]});
      h1 = minus({{load(s.h[0][me].at), load(s.h[1][me].at), load(s.h[2][me].at)}}, change);
      e1 = e;
    }
    if (steps_e1 && !is_ghost) gain = read_row(t, cell, t.gain, row.x);
    show<E>(s.h1, h1), show<H>(s.e1, e1_behind);
    __syncthreads();
    if (live && i < end && i + 1 < stop) {
      fetch_plane(t.previous + n + plane, i + 1);
      prefetch(t, coming, t.previous_psi[H]), prefetch(t, coming, t.previous_psi[E]);
    }

    if (steps_e1 && is_ghost) {
      for (int c = 0; c < 3; ++c) e1.of[c] = read(t.fields + n + c * area);
    } else if (steps_e1 && i > first) {
      const bool write = owner && i >= start && i < end;
      const Differences d = differences<E>(h1, h1_behind, s.h1, wide, has_left);
      const Triple change = curl<E>(t, cell, d, Moving{t.previous_psi[E], t.psi[E], write});
      e1 = respond(t, cell, row, gain, e1, change, t.previous_pole_memory, write);
      kick(sources, cell, e1), kick(coupling, cell, e1);
    }

    if (steps_h2 && i >= start) {
      const bool write = owner && (i > start || i == 1);  // Plane 0 is the ghost, whose H is kept too.
      const Differences d = differences<H>(e1_behind, e1, s.e1, wide, has_right);
      h2 = minus(h1_behind, curl<H>(t, trailing, d, Held{held[~i & 1], t.psi[H], write}));
      if (write)
        for (int c = 0; c < 3; ++c) put(t.fields + n - plane + (3 + c) * area, h2.of[c]);
    }
    if (keeps) row = row_of(t, trailing), gain = read_row(t, trailing, t.gain, row.x);
    show<E>(s.h2, h2);
    __syncthreads();

    if (keeps) {
      const Differences d = differences<E>(h2, h2_behind, s.h2, wide, has_left);
      const Triple change = curl<E>(t, trailing, d, Moving{t.psi[E], t.psi[E], true});
      const Triple e2 = respond(t, trailing, row, gain, e1_behind, change, t.pole_memory, true);
      for (int c = 0; c < 3; ++c) put(t.fields + n - plane + c * area, e2.of[c]);
    }
    if (POLES && steps_e1 && i < end && i + 1 < stop) prefetch_poles(t, coming, row_of(t, coming));
    h1_behind = h1, e1_behind = e1, h2_behind = h2;
  }
}
