// How a thread of stencil.cl gets the cells around its patch. A window is a plane in which cells read their neighbours.
// EACH_WINDOW(DO) calls DO(window, source, reach_y, reach_x) for each, where `source` is a cell of the thread's own. These
// are macros so that every loop has constant bounds from the start, which compiles several times as fast.

#define EACH_CELL EACH(row, 0, ROWS) EACH(column, 0, COLUMNS)

// Which patch has a row or a column, counted from the thread's own, and where it lies in that patch.
#define TIER_OF(row) (((row) + RY * ROWS) / ROWS - RY)
#define LANE_OF(column) (((column) + RX * COLUMNS) / COLUMNS - RX)
#define ROW_IN_PATCH(row) ((row) - TIER_OF(row) * ROWS)
#define COLUMN_IN_PATCH(column) ((column) - LANE_OF(column) * COLUMNS)

// Local memory has an array over the threads for each cell of a patch, so that no two lanes meet in a bank. With
// shuffles, only a patch's outer rows are there. The margins take the reads of threads at the group's ends.
#define SHARES (SHARED_CELLS > 0)
#if SHARES
#define SHARED(window, row, column, thread)                    \
  shared[(side * WINDOWS + (window)) * SHARED_CELLS + MARGIN + \
         (((row) < RY ? (row) : (row) - SKIPPED_ROWS) * COLUMNS + (column)) * THREADS + (thread)]
#else
#define SHARED(window, row, column, thread) ZERO
#endif
#if SHUFFLES
#define SHUFFLED(value, distance) yoke_shuffle(value, distance)
#else
#define SHUFFLED(value, distance) ZERO
#endif

// This comes before the step's barrier.
#define SHARE(window, source, reach_y, reach_x)                                                                      \
  EACH_CELL {                                                                                                        \
    if (row < reach_y || row >= ROWS - reach_y || (!SHUFFLES && (column < reach_x || column >= COLUMNS - reach_x))) \
      SHARED(window, row, column, thread) = source;                                                                  \
  }

// This comes after the barrier. It declares the window's cells, whose places count from the patch.
#define AROUND(window, y, x) around##window[RY + (y)][RX + (x)]
#define GATHER(window, source, reach_y, reach_x)                                                                    \
  real around##window[ROWS + 2 * RY][COLUMNS + 2 * RX];                                                             \
  EACH(row, 0, ROWS) EACH(x, -reach_x, COLUMNS + reach_x) {                                                         \
    const int column = COLUMN_IN_PATCH(x);                                                                          \
    const real own = source;                                                                                        \
    AROUND(window, row, x) = LANE_OF(x) == 0 ? own : SHUFFLED(own, LANE_OF(x));                                     \
  }                                                                                                                 \
  EACH(y, -reach_y, ROWS + reach_y) EACH(x, -reach_x, COLUMNS + reach_x) {                                          \
    const int neighbour = TIER_OF(y) * LANES + LANE_OF(x);                                                          \
    if (TIER_OF(y) != 0 || (!SHUFFLES && LANE_OF(x) != 0))                                                          \
      AROUND(window, y, x) = SHARED(window, ROW_IN_PATCH(y), COLUMN_IN_PATCH(x), thread + neighbour);               \
  }

// Beyond a boundary that folds, the place `beyond` cells out has the value of the cell that lies so far in from the end.
#define INWARD(axis, beyond) (BOUNDARY_##axis == 3 ? 0 : BOUNDARY_##axis == 4 ? (beyond) - 1 : (beyond))

// This gives those values to one line of a window, whose axis has its ends at the places `first` and `last`. Patches
// start at multiples of their length, so each end can lie at only a few places. Going outwards from both ends in turn
// folds a short axis as often as it must.
#define FOLD_LINE(axis, LINE_AT, window, length, reach, first, last)                                                    \
  EACH(beyond, 1, reach + 1) EACH(patch, 0, (reach + length - 1) / length + 1) {                                        \
    const int low = -patch * length, high = LAST_##axis + patch * length, inward = INWARD(axis, beyond);                \
    if (low - beyond >= -reach)                                                                                         \
      LINE_AT(window, low - beyond) = either(first == low, LINE_AT(window, low + inward), LINE_AT(window, low - beyond)); \
    if (high + beyond < length + reach)                                                                                 \
      LINE_AT(window, high + beyond) = either(last == high, LINE_AT(window, high - inward), LINE_AT(window, high + beyond)); \
  }
#define ALONG_X(window, x) AROUND(window, y, x)
#define ALONG_Y(window, y) AROUND(window, y, x)
#define FOLD_X(window, source, reach_y, reach_x) \
  EACH(y, -reach_y, ROWS + reach_y) FOLD_LINE(X, ALONG_X, window, COLUMNS, reach_x, low_x, high_x)
#define FOLD_Y(window, source, reach_y, reach_x) \
  EACH(x, -reach_x, COLUMNS + reach_x) FOLD_LINE(Y, ALONG_Y, window, ROWS, reach_y, low_y, high_y)
