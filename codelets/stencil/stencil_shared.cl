// What stencil.cl and stencil_direct.cl share. device.cpp defines the types and constants.
//
// A tile is TIERS by LANES threads, each with a patch of ROWS by COLUMNS cells. A launch writes the cells from `begin` to
// `end` along the grid's first axis, which is x in a line and otherwise z. The arrays start at `origin` along it.

// Many conditions are constants, and a user's formula may be odd. PoCL would print its count of warnings about them.
#ifdef __clang__
#pragma clang diagnostic ignored "-Weverything"
#endif

#define TILE_THREADS (TIERS * LANES)
#define HEIGHT (TIERS * ROWS)
#define WIDTH (LANES * COLUMNS)
#define UNROLLED _Pragma("unroll")
#define EACH(index, from, to) UNROLLED for (int index = (from); index < (to); ++index)

// Tiles are numbered along x, then y, then z. Those that only fill up the last group lie past the end.
#define TILE ((yoke_u32)yoke_group_id() * (THREADS / TILE_THREADS) + (THREADS == TILE_THREADS ? 0 : yoke_local_id() / TILE_THREADS))

// An axis's boundary is one of the numbers of stencil::Boundary.
#define IS_ZERO(axis) (BOUNDARY_##axis == 0)
#define IS_PERIODIC(axis) (BOUNDARY_##axis == 1)
#define FOLDS(axis) (BOUNDARY_##axis >= 3)
// The cells at each end that keep their values.
#define KEPT(axis) (BOUNDARY_##axis == 2 ? R##axis : 0)

#ifndef __OPENCL_VERSION__
#undef fabs  // CUDA's own costs no instruction.
#endif
#define ZERO ((real)0)
#define ONE ((real)1)
#define ABS(a) fabs(a)
#define SQRT(a) sqrt(a)

// The arguments that change without a new kernel.
typedef struct {
  real until;  // This is negative if there is none.
  real step[STEPS];
  real number[NUMBERS + 1];
} Given;

#define PARAMETERS                                                                                                    \
  YOKE_GLOBAL const real *__restrict in, YOKE_GLOBAL real *__restrict out, YOKE_GLOBAL const real *__restrict constants, \
      YOKE_GLOBAL yoke_u32 *__restrict marks, yoke_i64 nz, yoke_i64 ny, yoke_i64 nx, yoke_i64 origin, yoke_i64 begin, \
      yoke_i64 end, yoke_i64 watched_begin, yoke_i64 watched_end, yoke_i64 first_mark, yoke_i32 steps,                \
      yoke_i32 planes, yoke_i32 border_y, yoke_i32 border_x, yoke_u32 down, yoke_u32 across, Given given

YOKE_FUNCTION yoke_i64 nearest(yoke_i64 place, yoke_i64 first, yoke_i64 last) {
  return place < first ? first : place > last ? last : place;
}

// Both values are read whatever the condition, so the compiler cannot turn the choice into an index.
YOKE_FUNCTION real either(bool condition, real if_true, real if_false) { return condition ? if_true : if_false; }

// Returns a bit for each of the marks of stencil::Watch that a cell sets.
YOKE_FUNCTION yoke_u32 marks_of(real before, real after, real until) {
  const bool broke = ((fabs(before) <= LARGEST) & !(fabs(after) <= LARGEST)) | ((until >= 0) & (after != after));
  const bool moved = (until >= 0) & (after != before) & !(fabs(after - before) <= until);
  return (yoke_u32)broke << BROKE_MARK | (yoke_u32)moved << MOVED_MARK;
}
