// Up to STEPS steps of a formula. It follows stencil_shared.cl and stencil_windows.cl. Stream in update.hpp explains
// FOLD_Z and UPDATE.
//
// A tile keeps its patches in registers, and streams along z through a strip of `planes` planes. A plane that arrives
// passes through all the steps, each of which gives the next the plane that lies RZ further back. Neighbours in other
// patches come by shuffles or through local memory.
//
// Nothing tests whether a cell is worth computing. The tile's border and the strip's first planes fill with junk, which
// is never stored, and a read outside the arrays is moved to their nearest cell.

#define PACKS (COLUMNS / PACK)
#define BIT(row, column) ((yoke_u32)1 << ((row) * COLUMNS + (column)))

// The cells that one instruction loads or stores.
typedef union {
  real_vector vector;
  real cell[PACK];
} Pack;

// Returns where to read a place along an axis that the arrays hold whole. A place is at most a tile out, and 64-bit
// division is slow.
YOKE_FUNCTION yoke_i64 within(yoke_i64 place, yoke_i64 size, yoke_i64 pack, bool is_periodic) {
#pragma unroll 1
  while (is_periodic && (place < 0 || place >= size)) place += place < 0 ? size : -size;
  return nearest(place, 0, size - pack);
}

// Returns a place as counted from `start`. Places that are far from it all count alike.
YOKE_FUNCTION int counted_from(yoke_i64 start, yoke_i64 place) {
  return (int)nearest(place - start, -(1 << 29), 1 << 29);
}

YOKE_KERNEL void YOKE_GROUP_BOUNDS(THREADS, RESIDENT) stencil(PARAMETERS) {
  // The arrays hold these places along the first axis.
  const int reach = steps * (LINE ? RX : RZ);
  const bool wraps = LINE ? IS_PERIODIC(X) : IS_PERIODIC(Z);
  const yoke_i64 first_held = wraps || begin > reach ? begin - reach : 0;
  const yoke_i64 last_held = (wraps || end + reach < (LINE ? nx : nz) ? end + reach : LINE ? nx : nz) - 1;

  const yoke_u32 tile = TILE;
  const int first_row = (int)(yoke_local_id() / LANES % TIERS) * ROWS;
  const int first_column = (int)(yoke_local_id() % LANES) * COLUMNS;
  const yoke_i64 first_x = (LINE ? (FOLDS(X) ? begin & -COLUMNS : begin) + (yoke_i64)tile * (WIDTH - 2 * border_x)
                                 : (yoke_i64)(tile % across) * (WIDTH - 2 * border_x)) - border_x + first_column;
  const yoke_i64 first_y = LINE ? 0 : (yoke_i64)(tile / across % down) * (HEIGHT - 2 * border_y) - border_y + first_row;
  const yoke_i64 start = LINE ? 0 : begin + (yoke_i64)(tile / across / down) * planes - reach;
  const int low_x = counted_from(first_x, 0), high_x = counted_from(first_x, nx - 1);
  const int low_y = counted_from(first_y, 0), high_y = counted_from(first_y, ny - 1);

  // Bits mark the patch's cells that the tile stores, that may set marks, that are not beyond a zero boundary, and that
  // are not part of a fixed one.
  yoke_u32 stored = 0, watched = 0, inside = 0, changed = 0;
  offset places[ROWS][PACKS];
  EACH_CELL {
    const yoke_i64 y = first_y + row;
    const yoke_i64 x = first_x + column;
    if ((!IS_ZERO(Y) || RY == 0 || (y >= 0 && y < ny)) && (!IS_ZERO(X) || (x >= 0 && x < nx))) inside |= BIT(row, column);
    if ((!KEPT(Y) || (y >= RY && y < ny - RY)) && (!KEPT(X) || (x >= RX && x < nx - RX))) changed |= BIT(row, column);
    if (column % PACK != 0) continue;
    if (first_row + row >= border_y && first_row + row < HEIGHT - border_y && y < ny &&
        first_column + column >= border_x && first_column + column < WIDTH - border_x &&
        (LINE ? x >= begin && x < end : x < nx)) {
      stored |= BIT(row, column);
      if (!LINE || (x >= watched_begin && x < watched_end)) watched |= BIT(row, column) * ((1u << PACK) - 1);
    }
    places[row][column / PACK] =
        (offset)(LINE ? nearest(x, first_held, last_held) - origin
                      : within(y, ny, 1, IS_PERIODIC(Y)) * nx + within(x, nx, PACK, IS_PERIODIC(X)));
  }

  // From here on, planes are counted from `start`.
  const int length = LINE ? 1 : planes + 2 * reach + MOST_LAG;
  const int first_read = counted_from(start, first_held);
  const int last_read = counted_from(start, nearest(start + length - 1, first_held, last_held));
  const int first_plane = counted_from(start, 0);
  const int last_plane = counted_from(start, nz - 1);
  const int end_stored = min(counted_from(start, end), planes + reach);
  const int first_watched = LINE ? 0 : max(counted_from(start, watched_begin), reach);
  const yoke_u32 planes_watched = LINE ? 1 : max(min(counted_from(start, watched_end), end_stored) - first_watched, 0);
  const yoke_i64 plane_size = ny * nx;

  // The stream's arrays are the fields, and then some of the constants.
#define IN_ROW(array) ((array) < FIELDS ? FIELDS : CONSTANTS)
#define START_OF(plane, count, index) (LINE ? (index) : ((start - origin + (plane)) * (count) + (index)) * plane_size)
#define HELD(plane) min(max(plane, first_read), last_read)
#define PLACE(count, row, pack) (LINE && (count) > 1 ? (yoke_i64)places[row][pack] * (count) : places[row][pack])
#define LOAD(array)                       \
  EACH(row, 0, ROWS) EACH(pack, 0, PACKS) \
  arriving[array][row][pack].vector = *(YOKE_GLOBAL const real_vector*)(sources[array] + PLACE(IN_ROW(array), row, pack))

  // These are for the statements. A `lag` says how far a plane lies behind the one that is at the step's front.
#define CELL(array) cells[array][row][column]
#define CARRY(slot) carried[step][slot][row][column]
#define AT(window, dy, dx) AROUND(window, row + (dy), column + (dx))
#define FETCH(index, lag) \
  (constants + START_OF(HELD(front - step * RZ - (lag)), CONSTANTS, index) + PLACE(CONSTANTS, row, column / PACK))[column % PACK]
#define PAST_FIRST(lag) (front - step * RZ - (lag) - first_plane)
#define PAST_LAST(lag) (front - step * RZ - (lag) - last_plane)
#define IN_PLANE(history, lag, bits) (((history) & 1u << (step * RZ + (lag))) != 0 ? (bits) : 0)
#define CHANGES(lag) (((KEPT(Z) ? IN_PLANE(history, lag, changed) : changed) & BIT(row, column)) != 0)
#define BEFORE(field) before[field][row][column]
#define AFTER(field) after[field][row][column]

#if SHARES
  // Steps use the two sides in turn, so that one barrier for each is enough.
#if SHARED_AT_LAUNCH
  extern __shared__ real shared[];
#else
  YOKE_LOCAL_ARRAY real shared[2 * WINDOWS * SHARED_CELLS];
#endif
  const int thread = (int)yoke_local_id();
  int side = 0;
#endif
#if CARRIED
  real carried[STEPS][CARRIED][ROWS][COLUMNS];
  EACH(step, 0, STEPS) EACH(slot, 0, CARRIED) EACH_CELL CARRY(slot) = 0;
#endif
  Pack arriving[ARRAYS][ROWS][PACKS];
  YOKE_GLOBAL const real* sources[ARRAYS];
  EACH(array, 0, ARRAYS) {
    sources[array] = (array < FIELDS ? in : constants) + START_OF(HELD(-LAG(array)), IN_ROW(array), INDEX(array));
    LOAD(array);
  }
  yoke_i64 target = START_OF(-reach, FIELDS, 0);
  yoke_u32 history = 0;  // Bit i says whether the plane that lies i behind the front is within a zero or fixed boundary.

  // Each step has a bit for each mark. Only a change that is past the limit, or is not a number, can set a new one.
  yoke_u32 marked = 0;
  const yoke_u32 all_moved = 0xffffffffu / ((1u << MARKS) - 1) >> (32 - steps * MARKS) << MOVED_MARK;
  real limit = watched != 0 && given.until >= 0 && given.until < LARGEST ? given.until : LARGEST;

  // A launch of all the steps may have a loop of its own, which takes TURNS planes at a time. With no branches between
  // its steps, the carried values change places with the arriving ones and are not copied.
#define TURNS_HERE (is_full ? TURNS : 1)
  const yoke_u32 chosen_loop = TURNS == 1 ? 1 : yoke_opaque(steps == STEPS ? 2 : 1);
  EACH(is_full, 0, TURNS > 1 ? 2 : 1) if ((chosen_loop >> is_full & 1) != 0)
#pragma unroll 1
  for (int first_front = 0; first_front < length; first_front += TURNS_HERE) EACH(turn, 0, TURNS_HERE) {
    const int front = first_front + turn;
    real cells[ARRAYS][ROWS][COLUMNS];
    EACH(array, 0, ARRAYS) {
      EACH_CELL CELL(array) = SCALAR(arriving[array][row][column / PACK].cell[column % PACK]);
      if (front - LAG(array) >= first_read && front - LAG(array) < last_read) sources[array] += IN_ROW(array) * plane_size;
      LOAD(array);  // The arithmetic below hides the next plane's latency.
    }
    history = history << 1 | (front >= first_plane + KEPT(Z) && front <= last_plane - KEPT(Z));

    EACH(step, 0, STEPS) {
      const bool is_wanted = is_full || step == 0 || step < steps;
      if (is_wanted) {
        EACH(array, 0, ARRAYS) {
          const yoke_u32 kept = IS_ZERO(Z) && RZ > 0 ? IN_PLANE(history, LAG(array), inside) : inside;
          if (IS_MASKED(array)) EACH_CELL CELL(array) = SCALAR((kept & BIT(row, column)) != 0 ? CELL(array) : 0);
        }
#if FOLDS(Z)
        if (PAST_FIRST(0) <= RZ || PAST_LAST(0) > 0) EACH_CELL { FOLD_Z }
#endif
#if SHARES
        EACH_WINDOW(SHARE)
#endif
      }
#if SHARES
      yoke_barrier();  // It is outside the condition, for which PoCL would copy all the code that follows.
#endif
      if (is_wanted) {
        EACH_WINDOW(GATHER)
#if FOLDS(X)
        if (low_x > -RX || high_x < COLUMNS - 1 + RX) { EACH_WINDOW(FOLD_X) }
#endif
#if FOLDS(Y)
        if (low_y > -RY || high_y < ROWS - 1 + RY) { EACH_WINDOW(FOLD_Y) }
#endif
#if WATCHED
        real before[FIELDS][ROWS][COLUMNS], after[FIELDS][ROWS][COLUMNS];
#endif
        EACH_CELL { UPDATE }
#if WATCHED
        bool is_calm = true;
        EACH(field, 0, FIELDS) EACH_CELL is_calm &= IS_AT_MOST(AFTER(field) - BEFORE(field), limit);
        // yoke_opaque keeps the second test off the usual path.
        if (!is_calm && yoke_opaque(front) - (step + 1) * RZ - first_watched < planes_watched) {
          EACH(field, 0, FIELDS) EACH_CELL {
            const yoke_u32 found = marks_of(BEFORE(field), AFTER(field), given.until);
            marked |= (watched & BIT(row, column)) != 0 ? found << step * MARKS : 0;
          }
          if ((~marked & all_moved) == 0) limit = LARGEST;
        }
#endif
      }
#if SHARES
      side = 1 - side;
#endif
    }

    EACH(field, 0, FIELDS) {
      const int plane = front - reach - LAG(field);
      const yoke_u32 due = LINE || (plane >= reach && plane < end_stored) ? stored : 0;
      const yoke_i64 in_row = LINE ? field : (field - LAG(field) * FIELDS) * plane_size;
      EACH(row, 0, ROWS) EACH(pack, 0, PACKS) {
        YOKE_GLOBAL real* const place = out + (target + in_row) + PLACE(FIELDS, row, pack);
        Pack leaving;
        EACH(index, 0, PACK) leaving.cell[index] = cells[field][row][pack * PACK + index];
        if ((due & BIT(row, pack * PACK)) != 0) *(YOKE_GLOBAL real_vector*)place = leaving.vector;
      }
    }
    target += FIELDS * plane_size;
  }

#if WATCHED
  EACH(mark, 0, STEPS * MARKS) {
    if ((marked & 1u << mark) != 0) marks[first_mark + mark] = 1;
  }
#endif
}
