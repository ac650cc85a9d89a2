// How a device folds its threads' values into a sum, a minimum or a maximum. This text follows group_dialect.cl, and
// runtime/host_dialect.hpp has the same tree and layout for the host.
//
// An item kernel's group takes an aligned span of 2^levels leaves, and leaves one value for each element in scratch
// memory. A second kernel, at the end of this file, folds the groups' values into the chunk's part.

#define YOKE_LEAF 64

// A NaN wins, and -0 is less than 0: both reach the last case.
#define yoke_sum_of(a, b) ((a) + (b))
#define yoke_minimum_of(a, b) ((b) < (a) ? (b) : (a) < (b) || ((a) == (b) && (a) != 0) ? (a) : -(-(a) + -(b)))
#define yoke_maximum_of(a, b) ((b) > (a) ? (b) : (a) > (b) || ((a) == (b) && (a) != 0) ? (a) : (a) + (b))

#define yoke_sum_start(T) (-(T)0)
#define yoke_minimum_start(T) yoke_highest_##T
#define yoke_maximum_start(T) yoke_lowest_##T
#define yoke_highest_float yoke_bits_float(0x7f800000U)
#define yoke_lowest_float yoke_bits_float(0xff800000U)
#define yoke_highest_double ((double)yoke_highest_float)
#define yoke_lowest_double ((double)yoke_lowest_float)
#define yoke_highest_yoke_i32 0x7fffffff
#define yoke_lowest_yoke_i32 (-0x7fffffff - 1)
#define yoke_highest_yoke_u32 0xffffffffU
#define yoke_lowest_yoke_u32 0U
#define yoke_highest_yoke_i64 0x7fffffffffffffffL
#define yoke_lowest_yoke_i64 (-0x7fffffffffffffffL - 1)
#define yoke_highest_yoke_u64 0xffffffffffffffffUL
#define yoke_lowest_yoke_u64 0UL

#define YOKE_EACH_SHORT(k, count) for (yoke_u32 k = yoke_thread(); k < (count); k += yoke_threads())

// Together: folds each of `rows` rows of `width` values into its first two, the upper half into the lower each time.
// Whoever needs a row's value then takes YOKE_HALVED, which saves a barrier.
#define YOKE_HALVED(of, row) of((row)[0], (row)[1])
#define YOKE_HALVE(of, values, rows, width)                                                 \
  _Pragma("unroll") for (yoke_u32 yoke_half = (width) / 2; yoke_half > 1; yoke_half /= 2) { \
    yoke_sync();                                                                            \
    for (yoke_u32 yoke_row = 0; yoke_row < (rows) * (width); yoke_row += (width)) {         \
      YOKE_EACH_SHORT(yoke_at, yoke_half) {                                                 \
        (values)[yoke_row + yoke_at] =                                                      \
            of((values)[yoke_row + yoke_at], (values)[yoke_row + yoke_at + yoke_half]);     \
      }                                                                                     \
    }                                                                                       \
  }                                                                                         \
  yoke_sync();

// Turn k of a group's fold goes to lane k % 128, however many threads there are. A single thread has no barriers, so it
// must not use one array as several types.
#define YOKE_LANES 128
#if YOKE_GROUP_THREADS == 1
#define YOKE_DECLARE_LANES(T) T yoke_lane[YOKE_LANES]
#else
#define YOKE_DECLARE_LANES(T) YOKE_LOCAL T* const yoke_lane = (YOKE_LOCAL T*)yoke_lanes
#endif
#define YOKE_FOLD_LANES(fold, T, result, k, count, ...)                                    \
  {                                                                                        \
    YOKE_DECLARE_LANES(T);                                                                 \
    const yoke_u64 yoke_turns = (count);                                                   \
    yoke_sync();                                                                           \
    YOKE_EACH_SHORT(yoke_at, YOKE_LANES) yoke_lane[yoke_at] = yoke_##fold##_start(T);      \
    for (yoke_u64 yoke_done = 0; yoke_done < yoke_turns; yoke_done += YOKE_LANES) {        \
      const yoke_u32 yoke_busy = (yoke_u32)yoke_least(YOKE_LANES, yoke_turns - yoke_done); \
      YOKE_EACH_SHORT(yoke_at, yoke_busy) {                                                \
        const yoke_u64 k = yoke_done + yoke_at;                                            \
        const T yoke_value = (T)(__VA_ARGS__);                                             \
        yoke_lane[yoke_at] = yoke_##fold##_of(yoke_lane[yoke_at], yoke_value);             \
      }                                                                                    \
    }                                                                                      \
    YOKE_HALVE(yoke_##fold##_of, yoke_lane, 1, YOKE_LANES)                                 \
    result = YOKE_HALVED(yoke_##fold##_of, yoke_lane);                                     \
  }
#define YOKE_GROUP_SUM(T, result, k, count, ...) \
  T result;                                      \
  YOKE_FOLD_LANES(sum, T, result, k, count, __VA_ARGS__) result += 0
#define YOKE_GROUP_MINIMUM(T, result, k, count, ...) \
  T result;                                          \
  YOKE_FOLD_LANES(minimum, T, result, k, count, __VA_ARGS__)
#define YOKE_GROUP_MAXIMUM(T, result, k, count, ...) \
  T result;                                          \
  YOKE_FOLD_LANES(maximum, T, result, k, count, __VA_ARGS__)

// For each element, a group has levels + 1 cells of scratch memory. Each holds the node of its level that waits for its
// right neighbour, and the last holds the group's value. `row` counts the elements of all folded arguments.
#define YOKE_CELLS(T, row, group) \
  ((YOKE_GLOBAL T*)(yoke_scratch + ((row) * yoke_groups + (group)) * (yoke_levels + 1) * 8))

// The members of a yoke::host::SumPart.
#define YOKE_PART(T, part, element) ((part) + (element) * (16 + (2 * YOKE_LEAF + 2 * 58) * sizeof(T)))
#define YOKE_HEAD(T, part, element) ((YOKE_GLOBAL T*)(YOKE_PART(T, part, element) + 16))
#define YOKE_NODES(T, part, element) (YOKE_HEAD(T, part, element) + 2 * YOKE_LEAF)

// A loop over the leaves of the group's span. The chunk has the places from yoke_low up to yoke_high in each.
#define YOKE_EACH_LEAF                                                                                   \
  const yoke_u64 yoke_span = (yoke_first / YOKE_LEAF >> yoke_levels) + yoke_group_id();                  \
  const yoke_u64 yoke_stop = yoke_least((yoke_span + 1) << yoke_levels, (yoke_end - 1) / YOKE_LEAF + 1); \
  for (yoke_u64 yoke_leaf = yoke_group_id() == 0 ? yoke_first / YOKE_LEAF : yoke_span << yoke_levels;    \
       yoke_leaf < yoke_stop; ++yoke_leaf)
#define yoke_low (yoke_leaf * YOKE_LEAF < yoke_first ? (yoke_u32)(yoke_first % YOKE_LEAF) : 0U)
#define yoke_high ((yoke_u32)yoke_least(YOKE_LEAF, yoke_end - yoke_leaf * YOKE_LEAF))
// One place always falls to the same thread.
#define YOKE_EACH_PLACE(k) \
  for (yoke_u64 k = yoke_low + (yoke_thread() - yoke_low) % yoke_threads(); k < yoke_high; k += yoke_threads())

// Together: ends a leaf of a floating-point sum. An incomplete leaf's values go to the part as they are, and so does a
// node whose neighbour is not wholly in the chunk.
#define YOKE_END_LEAF(T, values, size, part, row)                                                              \
  {                                                                                                            \
    const bool yoke_is_whole = yoke_low == 0 && yoke_high == YOKE_LEAF;                                        \
    if (!yoke_is_whole) {                                                                                      \
      for (yoke_u32 yoke_e = 0; yoke_e < (size); ++yoke_e) {                                                   \
        YOKE_EACH_PLACE(yoke_k) {                                                                              \
          YOKE_HEAD(T, part, yoke_e)[(yoke_low == 0 ? YOKE_LEAF : 0) + yoke_k] =                               \
              (values)[yoke_e * YOKE_LEAF + yoke_k];                                                           \
        }                                                                                                      \
      }                                                                                                        \
    } else {                                                                                                   \
      YOKE_HALVE(yoke_sum_of, values, size, YOKE_LEAF)                                                         \
      YOKE_EACH_SHORT(yoke_e, size) {                                                                          \
        YOKE_GLOBAL T* const yoke_cells = YOKE_CELLS(T, (row) + yoke_e, yoke_group_id());                      \
        T yoke_node = YOKE_HALVED(yoke_sum_of, (values) + yoke_e * YOKE_LEAF);                                 \
        for (yoke_u32 yoke_level = 0;; yoke_node = yoke_cells[yoke_level++] + yoke_node) {                     \
          const yoke_u64 yoke_index = yoke_leaf >> yoke_level, yoke_items = (yoke_u64)YOKE_LEAF << yoke_level; \
          const yoke_u64 yoke_pair = (yoke_index - yoke_index % 2) * yoke_items;                               \
          if (yoke_level < yoke_levels && (yoke_pair < yoke_first || yoke_pair + 2 * yoke_items > yoke_end)) { \
            YOKE_NODES(T, part, yoke_e)[2 * yoke_level + yoke_index % 2] = yoke_node;                          \
            break;                                                                                             \
          }                                                                                                    \
          if (yoke_level == yoke_levels || yoke_index % 2 == 0) {                                              \
            yoke_cells[yoke_level] = yoke_node;                                                                \
            break;                                                                                             \
          }                                                                                                    \
        }                                                                                                      \
      }                                                                                                        \
      yoke_sync();                                                                                             \
    }                                                                                                          \
  }

// A fold that needs no order keeps a running value at each place of a leaf. These start and end it, together.
#define YOKE_START_PLACES(fold, T, values, size) \
  YOKE_EACH_SHORT(yoke_at, (size) * YOKE_LEAF) (values)[yoke_at] = yoke_##fold##_start(T);
#define YOKE_END_PLACES(fold, T, values, size, row)                   \
  YOKE_HALVE(yoke_##fold##_of, values, size, YOKE_LEAF)               \
  YOKE_EACH_SHORT(yoke_e, size) {                                     \
    YOKE_CELLS(T, (row) + yoke_e, yoke_group_id())[yoke_levels] =     \
        YOKE_HALVED(yoke_##fold##_of, (values) + yoke_e * YOKE_LEAF); \
  }

// The second kernel has a group for each element. It folds values of the type YOKE_NUMBER with YOKE_OF.
#ifdef YOKE_NUMBER
#define YOKE_VALUE(group) YOKE_CELLS(YOKE_NUMBER, row + yoke_group_id(), group)[yoke_levels]
YOKE_KERNEL void yoke_fold_groups(yoke_u64 first, yoke_u64 end, yoke_u64 yoke_groups, yoke_u32 yoke_levels,
                                  YOKE_GLOBAL yoke_u8* yoke_scratch, yoke_u64 row, YOKE_GLOBAL yoke_u8* part) {
#if YOKE_IS_ORDERED
  // A node takes the cell of its first span.
  const yoke_u64 span = (yoke_u64)YOKE_LEAF << yoke_levels, base = first / YOKE_LEAF >> yoke_levels;
  YOKE_GLOBAL YOKE_NUMBER* nodes = YOKE_NODES(YOKE_NUMBER, part, yoke_group_id()) + 2 * yoke_levels;
  yoke_u64 low = base + (base * span < first ? 1 : 0), high = end / YOKE_LEAF >> yoke_levels;
  for (yoke_u32 up = 0; low < high; ++up) {
    if (yoke_thread() == 0 && low % 2 == 1) nodes[2 * up + 1] = YOKE_VALUE((low << up) - base);
    if (yoke_thread() == 0 && high % 2 == 1) nodes[2 * up] = YOKE_VALUE(((high - 1) << up) - base);
    low = (low + 1) / 2;
    high /= 2;
    for (yoke_u64 pair = low + yoke_thread(); pair < high; pair += yoke_threads())
      YOKE_VALUE((2 * pair << up) - base) += YOKE_VALUE(((2 * pair + 1) << up) - base);
    yoke_sync();
  }
  if (yoke_thread() == 0) {
    YOKE_GLOBAL yoke_u64* range = (YOKE_GLOBAL yoke_u64*)YOKE_PART(YOKE_NUMBER, part, yoke_group_id());
    range[0] = first;
    range[1] = end;
  }
#else
  for (yoke_u64 count = yoke_groups; count > 1; count = (count + 1) / 2) {
    YOKE_EACH(k, count / 2) {
      const YOKE_NUMBER a = YOKE_VALUE(k), b = YOKE_VALUE(count - 1 - k);
      YOKE_VALUE(k) = YOKE_OF(a, b);
    }
    yoke_sync();
  }
  if (yoke_thread() == 0) {
    YOKE_GLOBAL YOKE_NUMBER* total = (YOKE_GLOBAL YOKE_NUMBER*)part + yoke_group_id();
    const YOKE_NUMBER a = *total, b = YOKE_VALUE(0);
    *total = YOKE_OF(a, b);
  }
#endif
}
#endif
