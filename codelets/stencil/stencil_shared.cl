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

// Every value of a cell passes through SCALAR, and every test of one through HOLDS. On a CPU they stop the SLP vectoriser.
// PoCL runs that pass twice and does not verify the result. In LLVM 15 the second run may define a shuffle in a later
// block than its use, as when cells share products, and the kernel then computes with whatever a register held.
#if defined(__OPENCL_VERSION__) && (defined(__x86_64__) || defined(__aarch64__))
YOKE_FUNCTION real SCALAR(real value) {
#ifdef __x86_64__
  __asm__("" : "+x"(value));
#else
  __asm__("" : "+w"(value));
#endif
  return value;
}
YOKE_FUNCTION bool HOLDS(int condition) {
  __asm__("" : "+r"(condition));
  return condition != 0;
}
#else
#define SCALAR(value) (value)
#define HOLDS(condition) (condition)
#endif

// The arguments that change without a new kernel.
typedef struct {
  real until;  // This is negative if there is none.
  real step[STEPS];
  real number[NUMBERS + 1];
} Given;

// Numbers for which the arguments have no room are in the device's memory.
#if MORE_NUMBERS
#define MORE_PARAMETERS , YOKE_GLOBAL const real *__restrict more_numbers
#define NUMBER(index) ((index) < NUMBERS ? given.number[(index) % NUMBERS] : more_numbers[(index) - NUMBERS])
#else
#define MORE_PARAMETERS
#define NUMBER(index) given.number[index]
#endif

#define PARAMETERS                                                                                                    \
  YOKE_GLOBAL const real *__restrict in, YOKE_GLOBAL real *__restrict out, YOKE_GLOBAL const real *__restrict constants, \
      YOKE_GLOBAL yoke_u32 *__restrict marks, yoke_i64 nz, yoke_i64 ny, yoke_i64 nx, yoke_i64 origin, yoke_i64 begin, \
      yoke_i64 end, yoke_i64 watched_begin, yoke_i64 watched_end, yoke_i64 first_mark, yoke_i32 steps,                \
      yoke_i32 planes, yoke_i32 border_y, yoke_i32 border_x, yoke_u32 down, yoke_u32 across, Given given \
      MORE_PARAMETERS

YOKE_FUNCTION yoke_i64 nearest(yoke_i64 place, yoke_i64 first, yoke_i64 last) {
  return place < first ? first : place > last ? last : place;
}

// Both values are read whatever the condition, so the compiler cannot turn the choice into an index.
YOKE_FUNCTION real either(bool condition, real if_true, real if_false) { return SCALAR(condition ? if_true : if_false); }

#define IS_AT_MOST(value, size) HOLDS(SCALAR(fabs(SCALAR(value))) <= (size))

// Returns a bit for each of the marks of stencil::Watch that a cell sets.
YOKE_FUNCTION yoke_u32 marks_of(real before, real after, real until) {
  before = SCALAR(before), after = SCALAR(after);
  const bool broke = (IS_AT_MOST(before, LARGEST) & !IS_AT_MOST(after, LARGEST)) | ((until >= 0) & HOLDS(after != after));
  const bool moved = (until >= 0) & HOLDS(after != before) & !IS_AT_MOST(after - before, until);
  return (yoke_u32)broke << BROKE_MARK | (yoke_u32)moved << MOVED_MARK;
}
