// Fixed-window exponentiation, on top of montgomery.cl. Also defined by the host: GROUP, the threads in a group.

// Each thread's table is in global memory, with a group's threads side by side so that their reads coalesce.
#define TABLE(entry, i) table[((entry) * LIMBS + (i)) * GROUP]

YOKE_FUNCTION yoke_u32 digit_at(YOKE_GLOBAL const yoke_u32* exponent, yoke_u32 bits, yoke_u32 bit, yoke_u32 window) {
  yoke_u64 pair = exponent[bit / 32];
  if ((bit | 31) + 1 < bits) pair |= (yoke_u64)exponent[bit / 32 + 1] << 32;
  return (yoke_u32)(pair >> (bit % 32)) & ((1u << window) - 1);
}

// Reads the whole table, unless the digit is public.
YOKE_FUNCTION void look_up(limb* x, YOKE_GLOBAL const limb* table, yoke_u32 entries, yoke_u32 digit, yoke_u32 is_public) {
  if (is_public) {
    EACH_LIMB(i, 0) x[i] = TABLE(digit, i);
    return;
  }
  EACH_LIMB(i, 0) x[i] = 0;
#pragma unroll 1
  for (yoke_u32 entry = 0; entry < entries; ++entry) {
    // Volatile, or the compiler could skip the reads whose mask is zero.
    volatile limb opaque = 0 - is_zero(entry ^ digit);
    const limb mask = opaque;
    EACH_LIMB(i, 0) x[i] |= TABLE(entry, i) & mask;
  }
}

// Lengths and strides are in limbs, but the exponents' in 32-bit words. A stride of 0 shares one row.
YOKE_KERNEL void modexp(yoke_u64 count, YOKE_GLOBAL const limb* bases, YOKE_GLOBAL const yoke_u32* exponents,
                        YOKE_GLOBAL const limb* moduli, YOKE_GLOBAL limb* results, YOKE_GLOBAL limb* tables,
                        yoke_u32 length, yoke_u32 modulus_stride, yoke_u32 shortest_bits, yoke_u32 exponent_stride,
                        yoke_u32 exponent_bits, yoke_u32 window, yoke_u32 is_public) {
  YOKE_TEAM_MEMORY(team, GROUP);
  const yoke_u32 entries = 1u << window;
  YOKE_GLOBAL limb* table = tables + yoke_group_id() * GROUP * LIMBS * entries + yoke_local_id();

  // A whole group goes round together, since its threads share barriers. Teams past the end repeat the last row.
  for (yoke_u64 first = yoke_group_id() * (GROUP / TEAM); first < count; first += yoke_global_size() / TEAM) {
    const yoke_u64 wanted = first + yoke_local_id() / TEAM;
    const yoke_u64 row = wanted < count ? wanted : count - 1;
    YOKE_GLOBAL const yoke_u32* exponent = exponents + row * exponent_stride;
    limb m[LIMBS], x[LIMBS], y[LIMBS];
    load(m, moduli + row * modulus_stride, length);
    const limb inverse = negated_inverse(team, m);

    r_squared(team, x, m, inverse, shortest_bits);
    load(y, bases + row * length, length);
    multiply(team, y, x, m, inverse);
    {
      limb one[LIMBS];
      set_plain_one(one);
      multiply(team, x, one, m, inverse);
    }
    EACH_LIMB(i, 0) {
      TABLE(0, i) = x[i];
      TABLE(1, i) = x[i] = y[i];
    }
#pragma unroll 1
    for (yoke_u32 entry = 2; entry < entries; ++entry) {
      multiply(team, x, y, m, inverse);
      EACH_LIMB(i, 0) TABLE(entry, i) = x[i];
    }

    yoke_u32 bit = (exponent_bits - 1) / window * window;
    look_up(x, table, entries, digit_at(exponent, exponent_bits, bit, window), is_public);
    while (bit != 0) {
      bit -= window;
      const yoke_u32 digit = digit_at(exponent, exponent_bits, bit, window);
      // A zero digit can be skipped only when every thread has it.
      yoke_u32 steps = window + 1;
      if (is_public && exponent_stride == 0) steps -= digit == 0;
      // One call serves the squarings and the product, which keeps the hot code within the instruction cache.
#pragma unroll 1
      for (yoke_u32 step = 0; step < steps; ++step) {
        if (step == window) {
          look_up(y, table, entries, digit, is_public);
        } else {
          EACH_LIMB(i, 0) y[i] = x[i];
        }
        multiply(team, x, y, m, inverse);
      }
    }

    set_plain_one(y);
    multiply(team, x, y, m, inverse);
    EACH_LIMB(i, 0) {
      if (wanted < count && MEMBER * LIMBS + i < length) results[row * length + MEMBER * LIMBS + i] = x[i];
    }
  }
}
