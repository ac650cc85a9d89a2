// One step of a formula that is too large for stencil.cl. A thread has one cell, and reads its neighbours from the grid's
// memory. UPDATE sets `next` from READ(array, arrays in a row, index, dz, dy, dx).

// Returns stencil::place_read() for a place that is at most 8 outside. 64-bit division is slow.
YOKE_FUNCTION yoke_i64 place_read(int boundary, yoke_i64 place, yoke_i64 size) {
  if (place >= 0 && place < size) return place;
  if (boundary == 0 || boundary == 2) return -1;
  if (boundary == 3) return nearest(place, 0, size - 1);
  const yoke_i64 period = boundary == 1 ? size : boundary == 4 ? 2 * size : 2 * size - 2;
  const yoke_i64 within = size <= 8       ? (yoke_u32)(place + 8 * period) % (yoke_u32)period
                          : place < 0     ? place + period
                          : boundary == 1 ? place - period
                                          : place;
  return within < size ? within : period - within - (boundary == 4);
}

// The arrays hold a periodic first axis past both its ends.
#define WRAPS_Z (IS_PERIODIC(Z) && !LINE)
#define WRAPS_X (IS_PERIODIC(X) && LINE)
#define IS_WITHIN(place, margin, size) ((place) >= (margin) && (place) < (size) - (margin))
#define INDEX(count, index, z, y, x) \
  (LINE ? ((x) - origin) * (count) + (index) : (((z) - origin) * (count) + (index)) * plane_size + (y) * nx + (x))

YOKE_KERNEL void YOKE_GROUP_BOUNDS(THREADS, RESIDENT) stencil(PARAMETERS) {
  const int step = 0;
  const yoke_u32 tile = TILE;
  const yoke_i64 x = (LINE ? begin + (yoke_i64)tile * WIDTH : (yoke_i64)(tile % across) * WIDTH) + yoke_local_id() % LANES;
  const yoke_i64 y = LINE ? 0 : (yoke_i64)(tile / across % down) * HEIGHT + yoke_local_id() / LANES % TIERS;
  const yoke_i64 z = LINE ? 0 : begin + tile / across / down;
  const yoke_i64 along = LINE ? x : z;
  if (along >= end || y >= ny || (!LINE && x >= nx)) return;
  const yoke_i64 plane_size = ny * nx;

  real next[FIELDS];
  if ((KEPT(Z) && !IS_WITHIN(z, RZ, nz)) || (KEPT(Y) && !IS_WITHIN(y, RY, ny)) || (KEPT(X) && !IS_WITHIN(x, RX, nx))) {
    EACH(field, 0, FIELDS) next[field] = in[INDEX(FIELDS, field, z, y, x)];
#if HAS_INTERIOR
  } else if ((WRAPS_Z || IS_WITHIN(z, RZ, nz)) && IS_WITHIN(y, RY, ny) && (WRAPS_X || IS_WITHIN(x, RX, nx))) {
#define READ(array, count, index, dz, dy, dx) (array + INDEX(count, 0, z, y, x))[LINE ? (dx) * (count) + (index) : ((dz) * (count) + (index)) * plane_size + (dy) * nx + (dx)]
    UPDATE
#undef READ
#endif
  } else {
    // A read that gives 0 is made at the cell's own place, so that it needs no branch.
#define PLACES(name, has, radius, wraps, boundary, size)                                               \
  yoke_i64 name##s[2 * radius + 1];                                                                    \
  bool has[2 * radius + 1];                                                                            \
  EACH(k, 0, 2 * radius + 1) {                                                                         \
    const yoke_i64 place = wraps ? name + k - radius : place_read(boundary, name + k - radius, size); \
    has[k] = boundary != 0 || k == radius || place >= 0;                                               \
    name##s[k] = has[k] && k != radius ? place : name;                                                 \
  }
    PLACES(z, has_z, RZ, WRAPS_Z, BOUNDARY_Z, nz)
    PLACES(y, has_y, RY, false, BOUNDARY_Y, ny)
    PLACES(x, has_x, RX, WRAPS_X, BOUNDARY_X, nx)
#define READ(array, count, index, dz, dy, dx)                    \
  either(has_z[RZ + (dz)] & has_y[RY + (dy)] & has_x[RX + (dx)], \
         array[INDEX(count, index, zs[RZ + (dz)], ys[RY + (dy)], xs[RX + (dx)])], ZERO)
    UPDATE
  }

  yoke_u32 marked = 0;
  EACH(field, 0, FIELDS) {
    out[INDEX(FIELDS, field, z, y, x)] = next[field];
    if (WATCHED) marked |= marks_of(in[INDEX(FIELDS, field, z, y, x)], next[field], given.until);
  }
  EACH(mark, 0, MARKS) {
    if ((marked >> mark & 1) != 0 && along >= watched_begin && along < watched_end) marks[first_mark + mark] = 1;
  }
}
