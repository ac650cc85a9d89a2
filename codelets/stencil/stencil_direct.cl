// One step of a formula that is too large for stencil.cl. A thread has one cell, and reads its neighbours from the grid's
// memory. UPDATE sets `next` from READ(array, arrays in a row, index, dz + 8, dy + 8, dx + 8).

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

// Returns a distance along an axis, of which the compiler then knows only whether it fits 32 bits.
YOKE_FUNCTION yoke_i64 hidden(yoke_i64 distance) {
  return sizeof(offset) == 4 ? (yoke_i32)yoke_opaque((yoke_u32)distance) : distance;
}

// The arrays hold a periodic first axis past both its ends.
#define WRAPS_Z (IS_PERIODIC(Z) && !LINE)
#define WRAPS_X (IS_PERIODIC(X) && LINE)
#define IS_WITHIN(place, margin, size) ((place) >= (margin) && (place) < (size) - (margin))
#define INDEX(count, index, z, y, x) \
  (LINE ? ((x) - origin) * (count) + (index) : (((z) - origin) * (count) + (index)) * plane_size + (y) * nx + (x))
// This is a value near the thread's own, so many cells further along each axis of one array.
#define BESIDE(array, count, index, to_z, to_y, to_x) \
  (array + INDEX(count, index, z, y, x))[LINE ? (to_x) * (count) : (to_z) * (count) + (to_y) + (to_x)]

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
#define READ(array, count, index, kz, ky, kx) BESIDE(array, count, index, (kz - 8) * plane_size, (ky - 8) * nx, kx - 8)
    UPDATE
#undef READ
#endif
  } else {
    // A read that gives 0 is made at the cell's own place, so that it needs no branch. A long formula compiles far faster
    // if the distances are not in arrays, and if the compiler cannot see into them.
#define PLACE(k, name, radius, wraps, boundary, size, stride)                                                    \
  const yoke_i64 read_##name##k = wraps || k == 8 ? name + (k - 8) : place_read(boundary, name + (k - 8), size); \
  const bool has_##name##k = boundary != 0 || k == 8 || read_##name##k >= 0;                                     \
  const yoke_i64 to_##name##k =                                                                                  \
      k == 8 || k < 8 - radius || k > 8 + radius ? 0 : hidden(has_##name##k ? read_##name##k - name : 0) * (stride);
#define PLACES(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11) DO(12) DO(13) DO(14) DO(15) DO(16)
#define PLACE_Z(k) PLACE(k, z, RZ, WRAPS_Z, BOUNDARY_Z, nz, plane_size)
#define PLACE_Y(k) PLACE(k, y, RY, false, BOUNDARY_Y, ny, nx)
#define PLACE_X(k) PLACE(k, x, RX, WRAPS_X, BOUNDARY_X, nx, 1)
    PLACES(PLACE_Z) PLACES(PLACE_Y) PLACES(PLACE_X)
#define READ(array, count, index, kz, ky, kx) \
  either(has_z##kz & has_y##ky & has_x##kx, BESIDE(array, count, index, to_z##kz, to_y##ky, to_x##kx), ZERO)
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
