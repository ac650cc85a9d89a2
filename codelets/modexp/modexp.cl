// Fixed-window exponentiation, on top of montgomery.cl and groups.cl.

YOKE_FUNCTION yoke_u32 digit_at(YOKE_GLOBAL const yoke_u32* exponent, yoke_u32 bits, yoke_u32 bit, yoke_u32 window) {
  yoke_u64 pair = exponent[bit / 32];
  if ((bit | 31) + 1 < bits) pair |= (yoke_u64)exponent[bit / 32 + 1] << 32;
  return (yoke_u32)(pair >> (bit % 32)) & ((1u << window) - 1);
}

// Lengths and strides are in limbs, but the exponents' in 32-bit words. A stride of 0 shares one row.
YOKE_KERNEL void modexp(yoke_u64 count, YOKE_GLOBAL const limb* bases, YOKE_GLOBAL const yoke_u32* exponents,
                        YOKE_GLOBAL const limb* moduli, YOKE_GLOBAL limb* results, YOKE_GLOBAL limb* tables,
                        yoke_u32 length, yoke_u32 modulus_stride, yoke_u32 shortest_bits, yoke_u32 exponent_stride,
                        yoke_u32 exponent_bits, yoke_u32 window, yoke_u32 is_public MORE_PARAMETERS) {
  YOKE_TEAM_MEMORY(team, GROUP);
  const yoke_u32 entries = 1u << window;
  const yoke_u32 may_skip = is_public && exponent_stride == 0;
  YOKE_GLOBAL limb* table = OWN_TABLE(tables, entries);

  EACH_ROUND(first) {  // teams past the end repeat the last row
    const yoke_u64 wanted = first + yoke_local_id() / TEAM;
    const yoke_u64 row = wanted < count ? wanted : count - 1;
    YOKE_GLOBAL const yoke_u32* exponent = exponents + row * exponent_stride;
    limb m[LIMBS], x[LIMBS], y[LIMBS];
    load(m, moduli + row * modulus_stride, length);
    const limb inverse = negated_inverse(team, m);
    seed_r_squared(team, x, m, shortest_bits);

    // Every product goes through one call, so that the kernel compiles quickly and stays in the instruction cache.
    // The steps: square up to R^2; make each table entry; for each digit, square and multiply; leave Montgomery form.
    const yoke_u32 table_end = SEED_SQUARINGS + entries;
    yoke_u32 bit = (exponent_bits - 1) / window * window;  // where the last digit that was used starts
    yoke_u32 squarings = 0;                                // since that digit
    for (yoke_u32 step = 0, last = 0; !last; step += step <= table_end) {
      const yoke_u32 entry = step - SEED_SQUARINGS;  // wraps to a large number during the first steps
      if (step == table_end) look_up(x, table, entries, digit_at(exponent, exponent_bits, bit, window), is_public);
      if (step >= table_end && squarings == window) {
        // A zero digit can be skipped only when every thread has it.
        const yoke_u32 skip = may_skip && digit_at(exponents, exponent_bits, bit - window, window) == 0;
        bit -= skip ? window : 0;
        squarings = skip ? 0 : window;
      }
      last = step >= table_end && bit == 0;

      if (last || entry == 0) {
        if (!last) EACH_LIMB(i, 0) TABLE(1, i) = x[i];  // R^2 waits here for the next step
        set_plain_one(y);
      } else if (entry == 1) {
        look_up(x, table, entries, 1, 1);
        load(y, bases + row * length, length);
      } else if (entry < entries) {
        look_up(y, table, entries, 1, 1);
      } else if (squarings == window) {
        bit -= window;
        squarings = 0;
        look_up(y, table, entries, digit_at(exponent, exponent_bits, bit, window), is_public);
      } else {
        squarings += step >= table_end;
        EACH_LIMB(i, 0) y[i] = x[i];
      }
      multiply(team, x, y, m, inverse);
      if (entry < entries) EACH_LIMB(i, 0) TABLE(entry, i) = x[i];
    }

    if (wanted < count) store(x, results + row * length, length);
  }
}
