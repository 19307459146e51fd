// The 2-D TM update, with four ways of fetching the other field. All else is the product's cell.cu.
// A block is WIDE threads along y by TALL planes. SCHEME is 0: global loads, 1: a shared tile that holds its
// halo, 2: a shared tile whose edge threads read global memory, 3: the texture path.

constexpr int WIDE = 32, TALL = 8;

DEVICE Vec fetch(unsigned long long texture, Index at) {
  Vec r;
  asm("tex.1d.v4.f32.s32 {%0, %1, %2, %3}, [%4, {%5}];"
      : "=f"(r.at[0]), "=f"(r.at[1]), "=f"(r.at[2]), "=f"(r.at[3]) : "l"(texture), "r"(int(at / 4)));
  return r;
}

template <Field F> DEVICE void half_step(const Layout& t, unsigned long long texture) {
  constexpr int WAY = F == H ? 1 : -1;
  // H needs Ez along both axes; E needs Hy along x, and Hx along y.
  constexpr int FOR_X = F == H ? 2 : 4, FOR_Y = F == H ? 2 : 3, Y = F == H ? 0 : 1;
  __shared__ Vec tile[Y + 1][TALL + 2][WIDE + 2];
  const int length = t.size[1], u = threadIdx.x, w = threadIdx.y;
  const int j = (blockIdx.x * WIDE + u) * V, i = 1 + (F == H ? blockIdx.y : gridDim.y - 1 - blockIdx.y) * TALL + w;
  const Cell cell = {0, {i, j, 0}};
  const Index n = (Index)i * 3 * length + j, x = n + slot(FOR_X) * length, y = n + slot(FOR_Y) * length;
  auto get = [&](Index at) { return SCHEME == 3 ? fetch(texture, at) : read(t.fields + at); };
  auto get_beyond = [&]() {
    if (j + WAY * V < 0 || j + WAY * V >= length) return 0.f;
    return SCHEME == 3 ? fetch(texture, y + WAY * V).at[F == H ? 0 : V - 1] : __ldg(t.fields + y + (F == H ? V : -1));
  };

  Triple field;
  for (int c = 0; c < 3; ++c) field.of[c] = has(3 * F + c) ? load(t.fields + n + slot(3 * F + c) * length) : fill(0);
  Vec along_x = get(x), along_y = F == H ? along_x : get(y), next;
  float beyond;
  const bool x_edge = w == (F == H ? TALL - 1 : 0), y_edge = u == (F == H ? WIDE - 1 : 0);
  if (SCHEME == 1 || SCHEME == 2) {
    tile[0][w + 1][u + 1] = along_x, tile[Y][w + 1][u + 1] = along_y;
    if (SCHEME == 1 && x_edge) tile[0][w + 1 + WAY][u + 1] = get(x + WAY * 3 * length);
    if (SCHEME == 1 && y_edge) tile[Y][w + 1][u + 1 + WAY] = fill(get_beyond());
    __syncthreads();
    next = SCHEME == 2 && x_edge ? get(x + WAY * 3 * length) : tile[0][w + 1 + WAY][u + 1];
    beyond = SCHEME == 2 && y_edge ? get_beyond() : tile[Y][w + 1][u + 1 + WAY].at[F == H ? 0 : V - 1];
  } else {
    next = get(x + WAY * 3 * length), beyond = get_beyond();
  }
  Differences d = {{{fill(0), fill(0)}, {fill(0), fill(0)}, {fill(0), fill(0)}}};
  d.along[0][F == H ? 1 : 0] = next - along_x;
  d.along[1][F == H ? 0 : 1] = shifted<F>(along_y, beyond) - along_y;
  Triple change = curl<F>(t, cell, d, InGlobalMemory<F>{t.psi[F], true});
  if (F == E) {
    int4 row = row_of(t, cell);
    store(t.fields + n, respond(t, cell, row, read_row(t, cell, t.gain, row.x), field, change, nullptr, false).of[2]);
  } else {
    for (int c = 0; c < 2; ++c) store(t.fields + n + (1 + c) * length, field.of[c] - change.of[c]);
  }
}

extern "C" __global__ void step_h(const __grid_constant__ Layout t, unsigned long long texture) { half_step<H>(t, texture); }
extern "C" __global__ void step_e(const __grid_constant__ Layout t, unsigned long long texture) { half_step<E>(t, texture); }
