// Two time steps in one marching pass: the fields cross the memory bus once for both. Every array is stepped from
// its `previous` one. Defines: THREADS, BLOCKS (on each multiprocessor).
//
// A block is a tile of `wide` threads by `tall` rows, and the second step trails the first by one plane. Each step
// spoils the tile's rim, so a block does not keep two rows at each end, has `margin` spare threads at each side,
// and marches three extra planes. The first step's E on the ghost planes is read from `fields`, where the
// neighbours have put it.
//
// The next plane is copied into shared memory while this one is stepped. An ordinary load would queue behind those
// copies, so the tables and the PML's memory are kept there too, and the gains are loaded before them.

constexpr int REACH = 64;  // the most planes, columns or rows that a block works on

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

struct Shared {  // TwoStepTuning.shared_bytes. What is held for two planes goes by the plane's parity.
  Run ex[THREADS], h[3][THREADS], e_yz[2][2][THREADS];
  Rim h1, e1, h2;
  Vec psi[2][2][3][2][THREADS];  // [field, parity, axis, filter]
  Vec along_y[2][FEED + 1][REACH];
  float along_x[2][FEED + 1][REACH], along_z[2][FEED + 1][REACH];
};

template <class T> DEVICE void fetch(T& to, const void* from) {
#if __CUDA_ARCH__ >= 800
  const unsigned address = __cvta_generic_to_shared(&to);
  if constexpr (sizeof(T) == 16)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from), "n"(sizeof(T)) : "memory");
#else
  to = *(const T*)from;
#endif
}

DEVICE void close_batch() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for this thread's fetches, but for the latest batches.
template <int LATEST> DEVICE void await_batches() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(LATEST) : "memory");
#endif
}

template <Field F, int A> DEVICE void fetch_memory(Shared& s, const Layout& t, const Cell& cell) {
  if (!absorbing<A>(t, cell)) return;
  const Memory m = memory<A>(t, afresh(cell));
  for (int n = 0; n < 2; ++n)
    fetch(s.psi[F][cell.at[0] & 1][A][n][threadIdx.x], t.previous_psi[F][A] + m.at + n * m.apart);
}
template <Field F> DEVICE void fetch_memories(Shared& s, const Layout& t, const Cell& cell) {
  fetch_memory<F, 0>(s, t, cell), fetch_memory<F, 1>(s, t, cell), fetch_memory<F, 2>(s, t, cell);
}

// The first step leaves the PML's memory in shared memory, and the second takes it from there.
template <Field F, int STEP> struct Staged {
  Shared& s;
  int place[3], parity;  // in the block
  bool write;
  template <int A> DEVICE Vec coefficient(const Layout&, const Cell&, int which) const {
    return A == 1 ? s.along_y[F][which][place[A]] : fill((A ? s.along_z : s.along_x)[F][which][place[A]]);
  }
  DEVICE Vec get(int axis, int n, Index) const { return s.psi[F][parity][axis][n][threadIdx.x]; }
  DEVICE void set(const Layout& t, int axis, int n, Index at, Vec psi) const {
    if (STEP == 1) s.psi[F][parity][axis][n][threadIdx.x] = psi;
    else if (write) store(t.psi[F][axis] + at, psi);
  }
};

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

// `row` and `cell` are the threads that have those; -1 is none.
template <Field F> DEVICE Differences differences(Triple f, Triple plane, const Rim& rim, int row, int cell) {
  return differences<F>(f, plane, rim.row[0][row], rim.row[1][row], cell < 0 ? make_float2(0, 0) : rim.cell[cell]);
}

DEVICE Triple minus(Triple a, Triple b) { return {{a.of[0] - b.of[0], a.of[1] - b.of[1], a.of[2] - b.of[2]}}; }

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
step_twice(const __grid_constant__ Layout t, const __grid_constant__ Kick sources,
           const __grid_constant__ Kick coupling, int march, int wide, int tall, int margin) {
  extern __shared__ Vec shared[];
  Shared& s = *(Shared*)shared;
  // The spare threads come last, so that the others' loads and stores are of whole sectors.
  const int me = threadIdx.x, tile = wide * tall, spare = me - tile;
  const int u = spare < 0 ? me % wide : spare < tall ? -1 : wide, w = spare < 0 ? me / wide : spare % tall;
  const int pitch = spare < 0 ? wide : 1;
  const int left = u > 0 ? w * wide + u - 1 : u == 0 && margin ? tile + w : -1;
  const int right = u < wide - 1 ? w * wide + u + 1 : u < wide && margin ? tile + tall + w : -1;

  const int length = t.size[1], area = length * t.size[2], plane = 6 * area, stop = t.size[0] - 1;
  const int j = (blockIdx.x * wide + u) * V, k = blockIdx.y * (tall - 4) + w - 2;
  const bool live = spare < 2 * margin * tall && j >= 0 && j < length && k >= 0 && k < t.size[2];
  const bool steps_h1 = live && w < tall - 1, steps_e1 = steps_h1 && w > 0;
  const bool steps_h2 = steps_e1 && w < tall - 2 && u < wide, owner = steps_h2 && w > 1 && u >= 0;
  const int start = 1 + blockIdx.z * march, end = min(start + march, stop), first = max(start - 2, 0);
  Index n = (Index)first * plane + (k * length + j);

  // Ex and H of the plane at `old`, and Ey and Ez of the one beyond.
  auto fetch_plane = [&](const Stored* old, int i) {
    fetch(s.ex[me], old);
    for (int c = 0; c < 2; ++c) fetch(s.e_yz[~i & 1][c][me], old + plane + (1 + c) * area);
    if (steps_h1)
      for (int c = 0; c < 3; ++c) fetch(s.h[c][me], old + (3 + c) * area);
  };
  if (live) {
    for (int c = 0; c < 2; ++c) fetch(s.e_yz[first & 1][c][me], t.previous + n + (1 + c) * area);
    fetch_plane(t.previous + n, first);
    fetch_memories<H>(s, t, {0, {first, j, k}});
  } else {
    s.ex[me] = s.e_yz[0][0][me] = s.e_yz[0][1][me] = s.e_yz[1][0][me] = s.e_yz[1][1][me] = Run{};
  }
  for (int entry = me; entry < 2 * (FEED + 1) * REACH; entry += blockDim.x) {
    const int place = entry % REACH, which = entry / REACH % (FEED + 1), f = entry / REACH / (FEED + 1);
    const int at[3] = {first + place, j + (place - 1 - u) * V, k + place - w}, table = f * LINES + which;
    if (at[0] <= end) fetch(s.along_x[f][which][place], t.table[0] + table * t.size[0] + at[0]);
    if (place < wide + 2 && at[1] >= 0 && at[1] < length)
      fetch(s.along_y[f][which][place], t.table[1] + table * length + at[1]);
    if (place < tall && at[2] >= 0 && at[2] < t.size[2])
      fetch(s.along_z[f][which][place], t.table[2] + table * t.size[2] + at[2]);
  }
  close_batch(), close_batch();

  const Triple zero = {{fill(0), fill(0), fill(0)}};
  Triple h1_behind = zero, e1_behind = zero, h2_behind = zero, gain, gain_behind;
  int4 row, row_behind, row_ahead;
  for (int i = first; i <= end; ++i, n += plane) {
    const Cell cell = {0, {i, j, k}}, trailing = {0, {i - 1, j, k}}, coming = {0, {i + 1, j, k}};
    const bool has_e1 = steps_e1 && i > first && i < stop, goes_on = i < end && i + 1 < stop;
    const int now = i & 1, depth = i - first;
    Triple e1 = zero, h1 = zero, h2 = zero;
    if (has_e1) gain = read_row(t, cell, t.gain, row.x);
    if (steps_e1 && goes_on) row_ahead = row_of(t, coming);
    await_batches<1>();
    __syncthreads();

    if (steps_h1 && i < stop) {
      const Run(&own)[2][THREADS] = s.e_yz[now], (&next)[2][THREADS] = s.e_yz[1 - now];
      e1 = {{load(s.ex[me].at), load(own[0][me].at), load(own[1][me].at)}};
      const Triple ahead = {{fill(0), load(next[0][me].at), load(next[1][me].at)}};
      const float2 beside =
          right < 0 ? make_float2(0, 0) : make_float2(widen(own[1][right].at[0]), widen(s.ex[right].at[0]));
      const Differences d =
          differences<H>(e1, ahead, load(s.ex[me + pitch].at), load(own[0][me + pitch].at), beside);
      const Triple change = curl<H>(t, cell, d, Staged<H, 1>{s, {depth, u + 1, w}, now});
      h1 = minus({{load(s.h[0][me].at), load(s.h[1][me].at), load(s.h[2][me].at)}}, change);
    }
    show<E>(s.h1, h1), show<H>(s.e1, e1_behind);
    await_batches<0>();
    __syncthreads();

    if (live && goes_on) {
      fetch_plane(t.previous + n + plane, i + 1);
      if (steps_h1) prefetch(t, coming, t.previous_psi[H]);
      if (steps_e1) prefetch(t, coming, t.previous_psi[E]), prefetch_poles(t, coming, row_ahead);
    }
    if (has_e1) {
      const Differences d = differences<E>(h1, h1_behind, s.h1, me - pitch, left);
      const Triple change = curl<E>(t, cell, d, Staged<E, 1>{s, {depth, u + 1, w}, now});
      // The poles are needed again by their owner alone, so they wait in their own array.
      e1 = respond(t, cell, row, gain, e1, change, t.previous_pole_memory, owner && i >= start && i < end);
      kick(sources, cell, e1), kick(coupling, cell, e1);
    } else if (steps_e1 && (i == 0 || i == stop)) {
      for (int c = 0; c < 3; ++c) e1.of[c] = read(t.fields + n + c * area);
    }
    if (steps_h2 && i >= start) {
      const bool write = owner && (i > start || i == 1);  // Plane 0 is the ghost, whose H is kept too.
      const Differences d = differences<H>(e1_behind, e1, s.e1, me + pitch, right);
      h2 = minus(h1_behind, curl<H>(t, trailing, d, Staged<H, 2>{s, {depth - 1, u + 1, w}, 1 - now, write}));
      if (write)
        for (int c = 0; c < 3; ++c) put(t.fields + n - plane + (3 + c) * area, h2.of[c]);
    }
    if (steps_h1 && goes_on) fetch_memories<H>(s, t, coming);
    close_batch();
    show<E>(s.h2, h2);
    __syncthreads();

    if (owner && i > start) {
      const Differences d = differences<E>(h2, h2_behind, s.h2, me - pitch, left);
      const Triple change = curl<E>(t, trailing, d, Staged<E, 2>{s, {depth - 1, u + 1, w}, 1 - now, true});
      const Triple e2 = respond(t, trailing, row_behind, gain_behind, e1_behind, change, t.pole_memory, true);
      for (int c = 0; c < 3; ++c) put(t.fields + n - plane + c * area, e2.of[c]);
    }
    if (steps_e1 && goes_on) fetch_memories<E>(s, t, coming);
    close_batch();
    h1_behind = h1, e1_behind = e1, h2_behind = h2, gain_behind = gain, row_behind = row, row = row_ahead;
  }
}
