// Up to STEPS steps of a stencil, for the cells from `begin` to `end` along the grid's first axis. device.cpp defines the
// types and constants, and update.hpp explains UPDATE.
//
// A tile is TIERS by LANES threads, each with a patch of ROWS by COLUMNS cells in registers. It streams along z through a
// strip of `planes` planes. A plane that arrives passes through all the steps, each of which gives the next the plane
// that lies RZ further back. Neighbours in other patches come by shuffles or through local memory.
//
// Nothing tests whether a cell is worth computing. The tile's border and the strip's first planes fill with junk, which
// is never stored, and a read outside the arrays is moved to their nearest cell.

#define TILE_THREADS (TIERS * LANES)
#define HEIGHT (TIERS * ROWS)
#define WIDTH (LANES * COLUMNS)
#define PACKS (COLUMNS / PACK)
#define UNROLLED _Pragma("unroll")
#define EACH(index, from, to) UNROLLED for (int index = (from); index < (to); ++index)
#define BIT(row, column) ((yoke_u32)1 << ((row) * COLUMNS + (column)))

// Which patch has a row or a column, counted from the thread's own, and where it lies in that patch.
#define TIER_OF(row) (((row) + RY * ROWS) / ROWS - RY)
#define LANE_OF(column) (((column) + RX * COLUMNS) / COLUMNS - RX)
#define ROW_IN_PATCH(row) ((row) - TIER_OF(row) * ROWS)
#define COLUMN_IN_PATCH(column) ((column) - LANE_OF(column) * COLUMNS)

// Local memory has an array over the threads for each cell of a patch, so that no two lanes meet in a bank. With
// shuffles, only a patch's outer rows are there. The margins take the reads of threads at the group's ends.
#define SHARES (RY > 0 || (RX > 0 && !SHUFFLES))
#define SKIPPED_ROWS (SHUFFLES && ROWS > 2 * RY ? ROWS - 2 * RY : 0)
#define MARGIN ((RY + ROWS - 1) / ROWS * LANES + RX)
#define SHARED_CELLS ((ROWS - SKIPPED_ROWS) * COLUMNS * THREADS + 2 * MARGIN)
#define SHARED(row, column, thread) \
  shared[side * SHARED_CELLS + MARGIN + (((row) < RY ? (row) : (row) - SKIPPED_ROWS) * COLUMNS + (column)) * THREADS + (thread)]

// The cells that one instruction loads or stores.
typedef union {
  real_vector vector;
  real cell[PACK];
} Pack;

YOKE_FUNCTION yoke_i64 nearest(yoke_i64 place, yoke_i64 first, yoke_i64 last) {
  return place < first ? first : place > last ? last : place;
}

// Returns where to read a place along an axis that the arrays hold whole. A place is at most a tile out, and 64-bit
// division is slow.
YOKE_FUNCTION yoke_i64 within(yoke_i64 place, yoke_i64 size, yoke_i64 pack) {
#if PERIODIC
#pragma unroll 1
  while (place < 0 || place >= size) place += place < 0 ? size : -size;
#endif
  return nearest(place, 0, size - pack);
}

// Returns a plane's number in a strip that starts at `start`. Planes that are far outside the strip all count alike.
YOKE_FUNCTION int in_strip(yoke_i64 z, yoke_i64 start) { return (int)nearest(z - start, -(1 << 29), 1 << 29); }

YOKE_KERNEL void YOKE_GROUP_BOUNDS(THREADS, RESIDENT)
    stencil(YOKE_GLOBAL const real* __restrict in, YOKE_GLOBAL real* __restrict out,
            YOKE_GLOBAL const real* __restrict constants, yoke_i64 nz, yoke_i64 ny, yoke_i64 nx, yoke_i64 origin,
            yoke_i64 begin, yoke_i64 end, yoke_i32 steps, yoke_i32 planes, yoke_i32 border_y, yoke_i32 border_x,
            yoke_u32 down, yoke_u32 across) {
  // The arrays hold these places along the first axis, which is x in a line and otherwise z.
  const int reach = steps * (LINE ? RX : RZ);
  const yoke_i64 first_held = PERIODIC || begin > reach ? begin - reach : 0;
  const yoke_i64 last_held = (PERIODIC || end + reach < (LINE ? nx : nz) ? end + reach : LINE ? nx : nz) - 1;

  // Tiles are numbered along x, then y, then z. Those that only fill up the last group lie past the end.
  const yoke_u32 tile = (yoke_u32)yoke_group_id() * (THREADS / TILE_THREADS) +
                        (THREADS == TILE_THREADS ? 0 : yoke_local_id() / TILE_THREADS);
  const int first_row = (int)(yoke_local_id() / LANES % TIERS) * ROWS;
  const int first_column = (int)(yoke_local_id() % LANES) * COLUMNS;
  const yoke_i64 first_x = (LINE ? begin + (yoke_i64)tile * (WIDTH - 2 * border_x)
                                 : (yoke_i64)(tile % across) * (WIDTH - 2 * border_x)) - border_x + first_column;
  const yoke_i64 first_y = LINE ? 0 : (yoke_i64)(tile / across % down) * (HEIGHT - 2 * border_y) - border_y + first_row;
  const yoke_i64 start = LINE ? 0 : begin + (yoke_i64)(tile / across / down) * planes - reach;

  // Bits mark the patch's cells that the tile stores, and those that a step computes.
  yoke_u32 stored = 0;
  yoke_u32 computed = 0;
  offset places[ROWS][PACKS];
  EACH(row, 0, ROWS) EACH(column, 0, COLUMNS) {
    const yoke_i64 y = first_y + row;
    const yoke_i64 x = first_x + column;
    if (y >= FIXED * RY && y < ny - FIXED * RY && x >= FIXED * RX && x < nx - FIXED * RX) computed |= BIT(row, column);
    if (column % PACK != 0) continue;
    if (first_row + row >= border_y && first_row + row < HEIGHT - border_y && y < ny &&
        first_column + column >= border_x && first_column + column < WIDTH - border_x && x < (LINE ? end : nx)) {
      stored |= BIT(row, column);
    }
    places[row][column / PACK] =
        (offset)(LINE ? nearest(x, first_held, last_held) - origin : within(y, ny, 1) * nx + within(x, nx, PACK));
  }

  // From here on, planes are counted from `start`.
  const int length = LINE ? 1 : planes + 2 * reach;
  const int first_read = in_strip(first_held, start);
  const int last_read = in_strip(nearest(start + length - 1, first_held, last_held), start);
  const int first_computed = in_strip(FIXED * RZ, start);
  const int end_computed = in_strip(nz - FIXED * RZ, start);
  const int end_stored = in_strip(end, start);
  const yoke_i64 plane_size = ny * nx;
#define START_OF(plane) (LINE ? 0 : (start - origin + (plane)) * plane_size)
#define HELD(plane) START_OF(min(max(plane, first_read), last_read))
#define LOAD()                            \
  EACH(row, 0, ROWS) EACH(pack, 0, PACKS) \
  arriving[row][pack].vector = *(YOKE_GLOBAL const real_vector*)(source + places[row][pack])

#define AT(dy, dx) around[RY + row + (dy)][RX + column + (dx)]
#define CARRY(index) carried[step][index][row][column]
#define CHANGES(lag) (((LINE || (history & 1u << (step * RZ + (lag))) != 0 ? computed : 0) & BIT(row, column)) != 0)
#define FIELD(index, lag)                                                  \
  (LINE ? constants[(yoke_i64)places[row][column / PACK] * FIELDS + (index)] \
        : (constants + HELD(front - step * RZ - (lag)) * FIELDS + (index) * plane_size + \
           places[row][column / PACK])[column % PACK])
#define RESULT cells[row][column]

#if SHARES
  // Steps use the two sides in turn, so that one barrier for each is enough.
  YOKE_LOCAL_ARRAY real shared[2 * SHARED_CELLS];
  const int thread = (int)yoke_local_id();
  int side = 0;
#endif
#if CARRIED
  real carried[STEPS][CARRIED][ROWS][COLUMNS];
  EACH(step, 0, STEPS) EACH(index, 0, CARRIED) EACH(row, 0, ROWS) EACH(column, 0, COLUMNS) CARRY(index) = 0;
#endif
  Pack arriving[ROWS][PACKS];
  YOKE_GLOBAL const real* source = in + HELD(0);
  yoke_i64 target = START_OF(-reach);
  yoke_u32 history = 0;  // Bit i says whether steps compute the plane that lies i behind the front.
  LOAD();

#pragma unroll 1
  for (int front = 0; front < length; ++front) {
    real cells[ROWS][COLUMNS];
    EACH(row, 0, ROWS) EACH(column, 0, COLUMNS) cells[row][column] = arriving[row][column / PACK].cell[column % PACK];
    if (front >= first_read && front < last_read) source += plane_size;
    LOAD();  // The arithmetic below hides the next plane's latency.
    history = history << 1 | (front >= first_computed && front < end_computed);

    EACH(step, 0, STEPS) {
      const bool is_wanted = step == 0 || step < steps;
      if (is_wanted) {
        EACH(row, 0, ROWS) EACH(column, 0, COLUMNS) {
#if !PERIODIC && !FIXED
          cells[row][column] = CHANGES(0) ? cells[row][column] : 0;
#endif
#if SHARES
          if (row < RY || row >= ROWS - RY || (!SHUFFLES && (column < RX || column >= COLUMNS - RX))) {
            SHARED(row, column, thread) = cells[row][column];
          }
#endif
        }
      }
#if SHARES
      yoke_barrier();  // It is outside the condition, for which PoCL would copy all the code that follows.
#endif
      if (is_wanted) {
        real around[ROWS + 2 * RY][COLUMNS + 2 * RX];
        EACH(row, -RY, ROWS + RY) EACH(column, -RX, COLUMNS + RX) {
          if (TIER_OF(row) == 0 && LANE_OF(column) == 0) {
            AT(0, 0) = cells[ROW_IN_PATCH(row)][COLUMN_IN_PATCH(column)];
#if SHUFFLES
          } else if (TIER_OF(row) == 0) {
            AT(0, 0) = yoke_shuffle(cells[ROW_IN_PATCH(row)][COLUMN_IN_PATCH(column)], LANE_OF(column));
#endif
#if SHARES
          } else {
            AT(0, 0) = SHARED(ROW_IN_PATCH(row), COLUMN_IN_PATCH(column), thread + TIER_OF(row) * LANES + LANE_OF(column));
#endif
          }
        }
        EACH(row, 0, ROWS) EACH(column, 0, COLUMNS) { UPDATE }
      }
#if SHARES
      side = 1 - side;
#endif
    }

    const yoke_u32 due = LINE || (front >= 2 * reach && front - reach < end_stored) ? stored : 0;
    EACH(row, 0, ROWS) EACH(pack, 0, PACKS) {
      YOKE_GLOBAL real* const place = out + target + places[row][pack];
      Pack leaving;
      EACH(index, 0, PACK) leaving.cell[index] = cells[row][pack * PACK + index];
      if ((due & BIT(row, pack * PACK)) != 0) *(YOKE_GLOBAL real_vector*)place = leaving.vector;
    }
    target += plane_size;
  }
}
