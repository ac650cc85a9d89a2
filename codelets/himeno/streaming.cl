// Himeno as an FPGA would run it: one work-item, all iterations in one launch. Planes stream through a window of three,
// and the slab's halos come straight from the neighbouring ranks' kernels. The channels to_low, from_low, to_high and
// from_high are declared where HAS_LOW and HAS_HIGH are 1.
#define PLANE (NJ * NK)

__attribute__((max_global_work_dim(0))) YOKE_KERNEL void himeno_streaming(
    YOKE_GLOBAL float* __restrict p, YOKE_GLOBAL const float* __restrict constants, YOKE_GLOBAL float* __restrict notes,
    yoke_i32 first, yoke_i32 rows, yoke_i32 iterations) {
  float window[3][PLANE];
  float squares[32];
  for (int iteration = 0; iteration < iterations; ++iteration) {
#if HAS_LOW
    for (int cell = 0; cell < PLANE; ++cell) write_channel_intel(to_low, p[cell]);
#endif
#if HAS_HIGH
    for (int cell = 0; cell < PLANE; ++cell) write_channel_intel(to_high, p[(rows - 1) * PLANE + cell]);
#endif
    for (int arriving = -1; arriving <= rows; ++arriving) {
      for (int cell = 0; cell < PLANE; ++cell) {
        float value = 0;
        if (arriving >= 0 && arriving < rows) value = p[arriving * PLANE + cell];
#if HAS_LOW
        if (arriving < 0) value = read_channel_intel(from_low);
#endif
#if HAS_HIGH
        if (arriving == rows) value = read_channel_intel(from_high);
#endif
        window[(arriving + 3) % 3][cell] = value;
      }

      const int row = arriving - 1;
      for (int cell = 0; cell < PLANE && row >= 0; ++cell) {
        const int i = first + row;
        const int j = cell / NK;
        const int k = cell % NK;
        const yoke_i64 place = (yoke_i64)row * PLANE + cell;
#define NEIGHBOUR(di, dj, dk) window[(row + 3 + (di)) % 3][cell + (dj) * NK + (dk)]
#define CONSTANT(field) constants[((place >> 5) * 12 + (field)) * 32 + (place & 31)]
        float ss = 0;
        if (i > 0 && i < NI - 1 && j > 0 && j < NJ - 1 && k > 0 && k < NK - 1) {
          ss = HIMENO_SS(NEIGHBOUR, CONSTANT);
          p[place] = NEIGHBOUR(0, 0, 0) + 0.8f * ss;
        }
        squares[cell & 31] = ss * ss;
        if ((cell & 31) != 31) continue;
        for (int far = 16; far != 0; far /= 2) {
          for (int lane = 0; lane < far; ++lane) squares[lane] += squares[lane + far];
        }
        notes[place >> 5] = squares[0];
      }
    }
  }
}
