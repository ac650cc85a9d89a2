// The dialect's mathematical functions, which give the same bits on every worker. docs/dialect.md has their bounds.
//
// This text is C++, OpenCL C and CUDA. It needs rounding to nearest, subnormals, and no contraction. On the host it
// defines `struct yoke_maths`, from which a kernel's struct derives so that a plain exp(x) means the one here. For a
// device, runtime/detail/kernel_maths.cpp takes the sections and the offers that a kernel needs. OpenCL C has no
// templates, so it repeats each section "for each type" there, with `yoke_real` as float and then as double.
//
// Only the reduction of large angles branches. Elsewhere special cases are selected at the end, so loops vectorise.

// Section: the three languages
#ifndef YOKE_MATHS_CL
#define YOKE_MATHS_CL
// NOLINTBEGIN

// YOKE_M_EITHER(a, b) is `a` where yoke_real is float, and `b` where it is double. A yoke_word holds a yoke_real's
// bits. A yoke_pair stands for the sum of its two members, and so has nearly twice the precision.
#ifdef __OPENCL_VERSION__

#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define YOKE_M_DOUBLES
#endif
#define YOKE_M_FUNCTION static inline __attribute__((always_inline, overloadable))
#define YOKE_M_GENERIC YOKE_M_FUNCTION
#define YOKE_M_TABLE static __constant
#define YOKE_M_BUILT_IN(for_float, name) name
#define YOKE_M_TYPE_OF(value) __typeof__(value)
#define YOKE_M_EITHER(for_float, for_double) for_float
#define yoke_real YOKE_M_EITHER(float, double)
#define yoke_pair YOKE_M_EITHER(yoke_m_float_pair, yoke_m_double_pair)
#define yoke_m_mul_hi(a, b) mul_hi(a, b)
typedef ulong yoke_m_u64;
typedef struct {
  float high, low;
} yoke_m_float_pair;
YOKE_M_FUNCTION uint yoke_m_bits(float x) { return as_uint(x); }
YOKE_M_FUNCTION float yoke_m_from_bits(uint bits) { return as_float(bits); }
#ifdef YOKE_M_DOUBLES
typedef struct {
  double high, low;
} yoke_m_double_pair;
YOKE_M_FUNCTION ulong yoke_m_bits(double x) { return as_ulong(x); }
YOKE_M_FUNCTION double yoke_m_from_bits(ulong bits) { return as_double(bits); }
#endif

#else

#define YOKE_M_DOUBLES
#define YOKE_M_GENERIC template <class yoke_real> YOKE_M_FUNCTION
#define YOKE_M_TYPE_OF(value) decltype(value)
#define YOKE_M_EITHER(for_float, for_double) yoke_m_either(yoke_real(), for_float, for_double)
#define yoke_pair yoke_m_pair<yoke_real>
typedef unsigned long long yoke_m_u64;
template <class yoke_real>
struct yoke_m_pair {
  yoke_real high, low;
};

#ifdef __CUDACC_RTC__
#define YOKE_M_FUNCTION static __device__ __forceinline__
#define YOKE_M_TABLE static __device__ const
#define YOKE_M_BUILT_IN(for_float, name) name
#define yoke_m_mul_hi(a, b) __umul64hi(a, b)
YOKE_M_FUNCTION unsigned yoke_m_bits(float x) { return __float_as_uint(x); }
YOKE_M_FUNCTION float yoke_m_from_bits(unsigned bits) { return __uint_as_float(bits); }
YOKE_M_FUNCTION yoke_m_u64 yoke_m_bits(double x) { return (yoke_m_u64)__double_as_longlong(x); }
YOKE_M_FUNCTION double yoke_m_from_bits(yoke_m_u64 bits) { return __longlong_as_double((long long)bits); }
#else
#define YOKE_M_FUNCTION inline __attribute__((always_inline))
#define YOKE_M_TABLE inline constexpr
#define YOKE_M_BUILT_IN(for_float, name) YOKE_M_HOST_##for_float(name)
#define YOKE_M_HOST_1(name) __builtin_##name##f
#define YOKE_M_HOST_0(name) __builtin_##name
#define yoke_m_mul_hi(a, b) ((yoke_m_u64)((__uint128_t)(a) * (b) >> 64))
YOKE_M_FUNCTION unsigned yoke_m_bits(float x) { return __builtin_bit_cast(unsigned, x); }
YOKE_M_FUNCTION float yoke_m_from_bits(unsigned bits) { return __builtin_bit_cast(float, bits); }
YOKE_M_FUNCTION yoke_m_u64 yoke_m_bits(double x) { return __builtin_bit_cast(yoke_m_u64, x); }
YOKE_M_FUNCTION double yoke_m_from_bits(yoke_m_u64 bits) { return __builtin_bit_cast(double, bits); }
#endif

template <class First, class Second>
YOKE_M_FUNCTION First yoke_m_either(float, First first, Second) { return first; }
template <class First, class Second>
YOKE_M_FUNCTION Second yoke_m_either(double, First, Second second) { return second; }

#endif

#define yoke_word YOKE_M_TYPE_OF(yoke_m_bits((yoke_real)0))
#define YOKE_M_FRACTION_BITS YOKE_M_EITHER(23, 52)
#define YOKE_M_BIAS YOKE_M_EITHER(127, 1023)
#define YOKE_M_SIGN ((yoke_word)1 << YOKE_M_EITHER(31, 63))
#define YOKE_M_INFINITY yoke_m_from_bits((yoke_word)YOKE_M_EITHER(0x7f800000U, 0x7ff0000000000000UL))
#define YOKE_M_NAN yoke_m_from_bits((yoke_word)YOKE_M_EITHER(0x7fc00000U, 0x7ff8000000000000UL))

// IEEE 754 leaves these one result, so each compiler's own will do.
#define YOKE_M_EXACT(type, is_float)                                                        \
  YOKE_M_FUNCTION type yoke_m_sqrt(type x) { return YOKE_M_BUILT_IN(is_float, sqrt)(x); }   \
  YOKE_M_FUNCTION type yoke_m_floor(type x) { return YOKE_M_BUILT_IN(is_float, floor)(x); } \
  YOKE_M_FUNCTION type yoke_m_ceil(type x) { return YOKE_M_BUILT_IN(is_float, ceil)(x); }   \
  YOKE_M_FUNCTION type yoke_m_trunc(type x) { return YOKE_M_BUILT_IN(is_float, trunc)(x); } \
  YOKE_M_FUNCTION type yoke_m_rint(type x) { return YOKE_M_BUILT_IN(is_float, rint)(x); }   \
  YOKE_M_FUNCTION type yoke_m_fma(type a, type b, type c) { return YOKE_M_BUILT_IN(is_float, fma)(a, b, c); }
YOKE_M_EXACT(float, 1)
#ifdef YOKE_M_DOUBLES
YOKE_M_EXACT(double, 0)
#endif

// Section: exact functions, for each type

YOKE_M_GENERIC yoke_real yoke_m_fabs(yoke_real x) { return yoke_m_from_bits(yoke_m_bits(x) & ~YOKE_M_SIGN); }
YOKE_M_GENERIC yoke_real yoke_m_copysign(yoke_real x, yoke_real sign) {
  return yoke_m_from_bits((yoke_m_bits(x) & ~YOKE_M_SIGN) | (yoke_m_bits(sign) & YOKE_M_SIGN));
}
YOKE_M_GENERIC bool yoke_m_signbit(yoke_real x) { return (yoke_m_bits(x) & YOKE_M_SIGN) != 0; }
YOKE_M_GENERIC bool yoke_m_isnan(yoke_real x) { return x != x; }
YOKE_M_GENERIC bool yoke_m_isinf(yoke_real x) { return yoke_m_fabs(x) == YOKE_M_INFINITY; }
YOKE_M_GENERIC bool yoke_m_isfinite(yoke_real x) { return yoke_m_fabs(x) < YOKE_M_INFINITY; }
YOKE_M_GENERIC yoke_real yoke_m_rsqrt(yoke_real x) { return 1 / yoke_m_sqrt(x); }

// A NaN loses to a number, and -0 is below +0. C leaves the zeros' order open.
YOKE_M_GENERIC yoke_real yoke_m_fmin(yoke_real a, yoke_real b) {
  const yoke_real least = b < a || a != a ? b : a;
  return a == b ? yoke_m_from_bits(yoke_m_bits(a) | yoke_m_bits(b)) : least;
}
YOKE_M_GENERIC yoke_real yoke_m_fmax(yoke_real a, yoke_real b) {
  const yoke_real most = b > a || a != a ? b : a;
  return a == b ? yoke_m_from_bits(yoke_m_bits(a) & yoke_m_bits(b)) : most;
}

YOKE_M_GENERIC yoke_real yoke_m_round(yoke_real x) {
  const yoke_real whole = yoke_m_trunc(x);
  return yoke_m_fabs(x - whole) >= 0.5f ? whole + yoke_m_copysign((yoke_real)1, x) : whole;
}

// Section: elementary functions' constants
//
// Each series is a weighted least-squares fit on Chebyshev nodes, made with mpmath at 90 digits. The coefficients were
// rounded from the lowest up, and the rest fitted again after each. Every fit is within 0.2 ulp of the result.
//
//   Series    Of                                                              For                    Weight
//   exp       (e^x - 1 - x) / x^2                                             |x| <= 0.347           x
//   log       L(x) = (2 atanh(s) / s - 2) / x, where x = s^2                  x <= 0.0295            x
//   fine_log  ((L(x) - 2/3) / x - 2/5) / x                                    x <= 0.0295            x^3
//   sin       (sin(s) / s - 1) / x                                            x <= 0.618             x
//   cos       (cos(s) - 1 + x / 2) / x^2                                      x <= 0.618             x^2
//   erf       erf(s) / s - 1                                                  x <= 0.766             1
//   erfc      (1 + 2a) e^(a^2) erfc(a) - 1, where x = (a - c) / (a + c)       0.5 <= a <= 10.1       1
//             and c is 2 for float, or 4 for double                           (27.3 for double)

#define YOKE_M_CUBIC(x, c0, c1, c2, c3) ((c0 + x * c1) + x * x * (c2 + x * c3))

YOKE_M_FUNCTION float yoke_m_exp_series(float x) {
  const float x4 = (x * x) * (x * x);
  float p = 0x1.6d4394p-10f + x * 0x1.a28f18p-13f;
  return x4 * p + YOKE_M_CUBIC(x, 0x1p-1f, 0x1.555556p-3f, 0x1.5554fp-5f, 0x1.110fe2p-7f);
}
YOKE_M_FUNCTION float yoke_m_log_series(float x) {
  return 0x1.55557cp-1f + x * 0x1.995d42p-2f + x * x * 0x1.3205b6p-2f;
}
YOKE_M_FUNCTION float yoke_m_fine_log_series(float x) {
  return 0x1.2492cp-2f + x * 0x1.c69afcp-3f + x * x * 0x1.8adbaep-3f;
}
YOKE_M_FUNCTION float yoke_m_sin_series(float x) {
  return YOKE_M_CUBIC(x, -0x1.555556p-3f, 0x1.111166p-7f, -0x1.a04a76p-13f, 0x1.786506p-19f);
}
YOKE_M_FUNCTION float yoke_m_cos_series(float x) {
  return 0x1.55554ap-5f + x * -0x1.6c0c2ep-10f + x * x * 0x1.99eab4p-16f;
}
YOKE_M_FUNCTION float yoke_m_erf_series(float x) {
  const float x4 = (x * x) * (x * x);
  float p = 0x1.553c8p-8f + x * -0x1.aea5e8p-11f + x * x * 0x1.6c92p-14f;
  return x4 * p + YOKE_M_CUBIC(x, 0x1.06eba8p-3f, -0x1.812744p-2f, 0x1.ce2e76p-4f, -0x1.b81964p-6f);
}
YOKE_M_FUNCTION float yoke_m_erfc_series(float x) {
  const float x4 = (x * x) * (x * x);
  float p = -0x1.4f38ccp-10f + x * -0x1.d074d6p-13f;
  p = x4 * p + YOKE_M_CUBIC(x, -0x1.bc2054p-5f, -0x1.06546cp-7f, 0x1.1c1ebcp-7f, 0x1.2c166p-10f);
  return x4 * p + YOKE_M_CUBIC(x, 0x1.1ba038p-2f, -0x1.7bf5dcp-4f, -0x1.5407c6p-3f, 0x1.4ff8dp-3f);
}

#ifdef YOKE_M_DOUBLES
YOKE_M_FUNCTION double yoke_m_exp_series(double x) {
  const double x4 = (x * x) * (x * x);
  double p = 0x1.27e4d12ba113p-22 + x * 0x1.af5f9166805e5p-26 + x * x * 0x1.1f8413aa2dd63p-29;
  p = x4 * p + YOKE_M_CUBIC(x, 0x1.6c16c16c15771p-10, 0x1.a01a01b012868p-13,
                            0x1.a01a01ab1b74ap-16, 0x1.71ddf7de5c3ccp-19);
  return x4 * p + YOKE_M_CUBIC(x, 0x1p-1, 0x1.5555555555559p-3, 0x1.5555555555557p-5, 0x1.111111110f63ep-7);
}
YOKE_M_FUNCTION double yoke_m_log_series(double x) {
  const double x4 = (x * x) * (x * x);
  double p = 0x1.746657c6519bcp-3 + x * 0x1.399f3e11b0ad9p-3 + x * x * 0x1.2f1e74e0ad50dp-3;
  return x4 * p + YOKE_M_CUBIC(x, 0x1.5555555555595p-1, 0x1.999999997f197p-2,
                               0x1.249249428fe16p-2, 0x1.c71c518da1c89p-3);
}
YOKE_M_FUNCTION double yoke_m_fine_log_series(double x) {
  const double x4 = (x * x) * (x * x);
  double p = 0x1.111e1359bdb3p-3 + x * 0x1.de936d8c17187p-4 + x * x * 0x1.e83c7f9f16a58p-4;
  return x4 * p + YOKE_M_CUBIC(x, 0x1.249249249280ap-2, 0x1.c71c71c64f46dp-3,
                               0x1.745d17dd6d05cp-3, 0x1.3b13767903e32p-3);
}
YOKE_M_FUNCTION double yoke_m_sin_series(double x) {
  const double x4 = (x * x) * (x * x);
  double p = -0x1.ae643c667a16cp-26 + x * 0x1.61141c0f221efp-33 + x * x * -0x1.a51ac446ab11cp-41;
  return x4 * p + YOKE_M_CUBIC(x, -0x1.5555555555555p-3, 0x1.1111111111089p-7,
                               -0x1.a01a01a0065f8p-13, 0x1.71de3a3f70715p-19);
}
YOKE_M_FUNCTION double yoke_m_cos_series(double x) {
  const double x4 = (x * x) * (x * x);
  double p = 0x1.1ee9dfd996e4ap-29 + x * -0x1.8fa8ac51b0c0fp-37;
  return x4 * p + YOKE_M_CUBIC(x, 0x1.555555555554bp-5, -0x1.6c16c16c1504p-10,
                               0x1.a01a019c9593bp-16, -0x1.27e4f7f713caap-22);
}
YOKE_M_FUNCTION double yoke_m_erf_series(double x) {
  const double x4 = (x * x) * (x * x);
  double p = YOKE_M_CUBIC(x, 0x1.b9dcc15f920bdp-20, -0x1.5e9ae0d45b504p-23,
                          0x1.ebe82fe1ae0d5p-27, -0x1.f498dd75ccfeep-31);
  p = x4 * p + YOKE_M_CUBIC(x, 0x1.565bcd134b9d8p-8, -0x1.c02db4a303f3ap-11,
                            0x1.f9a331e367dacp-14, -0x1.f4d27b683bf12p-17);
  return x4 * p + YOKE_M_CUBIC(x, 0x1.06eba8214db69p-3, -0x1.812746b0379ffp-2,
                               0x1.ce2f21a0437c5p-4, -0x1.b82ce312b28d7p-6);
}
YOKE_M_FUNCTION double yoke_m_erfc_series(double x) {
  const double x4 = (x * x) * (x * x);
  double p = -0x1.abc315e544caep-27 + x * -0x1.6b34f08462b36p-27;
  p = x4 * p + YOKE_M_CUBIC(x, 0x1.40caeebd1895p-22, -0x1.b9b5de278a24fp-21,
                            0x1.22a578a262387p-24, 0x1.c6d04287ff807p-24);
  p = x4 * p + YOKE_M_CUBIC(x, 0x1.3be0b613d4f09p-13, -0x1.9958defcc1a03p-16,
                            -0x1.789efe8ec020bp-17, 0x1.7f1b0de823ca8p-18);
  p = x4 * p + YOKE_M_CUBIC(x, -0x1.09623880913dp-6, 0x1.49c6727d165e6p-8,
                            -0x1.8d4a9f4ab6855p-11, -0x1.a1df22d8c5897p-13);
  p = x4 * p + YOKE_M_CUBIC(x, -0x1.9ddb23c3e8dc6p-4, 0x1.7fee004e10e2fp-4,
                            -0x1.0fb06dfe585aap-4, 0x1.3079edf6ad14cp-5);
  return x4 * p + YOKE_M_CUBIC(x, 0x1.dd2c8b74febf6p-3, -0x1.1df1ad154a28fp-3,
                               0x1.f7f5df66fd8eap-7, 0x1.16ecefcfa5441p-4);
}
#endif

// The bits of 2 / pi, from 64 places before the point.
YOKE_M_TABLE yoke_m_u64 yoke_m_two_over_pi[20] = {
    0x0000000000000000UL, 0xa2f9836e4e441529UL, 0xfc2757d1f534ddc0UL, 0xdb6295993c439041UL, 0xfe5163abdebbc561UL,
    0xb7246e3a424dd2e0UL, 0x06492eea09d1921cUL, 0xfe1deb1cb129a73eUL, 0xe88235f52ebb4484UL, 0xe99c7026b45f7e41UL,
    0x3991d639835339f4UL, 0x9c845f8bbdf9283bUL, 0x1ff897ffde05980fUL, 0xef2f118b5a0a6d1fUL, 0x6d367ecf27cb09b7UL,
    0x4f463f669e5fea2dUL, 0x7527bac7ebe5f17bUL, 0x3d0739f78a5292eaUL, 0x6bfb5fb11f8d5d08UL, 0x56033046fc7b6babUL};

// Returns 64 of those bits, from a position below 19 * 64.
YOKE_M_FUNCTION yoke_m_u64 yoke_m_two_over_pi_at(unsigned position) {
  const unsigned word = position / 64, shift = position % 64;
  return yoke_m_two_over_pi[word] << shift | yoke_m_two_over_pi[word + 1] >> 1 >> (63 - shift);
}

// The high part of ln 2 is short, so that its product with any exponent is exact.
#define YOKE_M_LN2_HIGH YOKE_M_EITHER(0x1.62e4p-1f, 0x1.62e42fefa38p-1)
#define YOKE_M_LN2_LOW YOKE_M_EITHER(0x1.7f7d1cp-20f, 0x1.ef35793c7673p-45)
// Adding this rounds a number to an integer, which the sum's lowest bits then hold in two's complement.
#define YOKE_M_ROUNDER YOKE_M_EITHER(0x1.8p+23f, 0x1.8p+52)
// Beyond this, e^x is infinite and e^-x is zero.
#define YOKE_M_EXP_LIMIT YOKE_M_EITHER(104.5f, 746.0)

// Section: elementary functions, for each type

YOKE_M_GENERIC yoke_pair yoke_m_pair_of(yoke_real high, yoke_real low) {
  const yoke_pair pair = {high, low};
  return pair;
}

// These return a sum and its rounding error. The first needs |a| >= |b|, or an `a` of zero.
YOKE_M_GENERIC yoke_pair yoke_m_ordered_sum(yoke_real a, yoke_real b) {
  const yoke_real sum = a + b;
  return yoke_m_pair_of(sum, b - (sum - a));
}
YOKE_M_GENERIC yoke_pair yoke_m_sum(yoke_real a, yoke_real b) {
  const yoke_real sum = a + b, of_b = sum - a;
  return yoke_m_pair_of(sum, (a - (sum - of_b)) + (b - of_b));
}

// Returns a product and its rounding error, by Dekker's method, since not every worker has a fast fma.
YOKE_M_GENERIC yoke_pair yoke_m_product(yoke_real a, yoke_real b) {
  const yoke_word upper_half = ~(yoke_word)0 << YOKE_M_EITHER(12, 27);
  const yoke_real a1 = yoke_m_from_bits(yoke_m_bits(a) & upper_half), a0 = a - a1;
  const yoke_real b1 = yoke_m_from_bits(yoke_m_bits(b) & upper_half), b0 = b - b1;
  const yoke_real product = a * b;
  return yoke_m_pair_of(product, (((a1 * b1 - product) + a1 * b0) + a0 * b1) + a0 * b0);
}

// This needs |a| >= |b|, or an `a` of zero.
YOKE_M_GENERIC yoke_pair yoke_m_add(yoke_pair a, yoke_pair b) {
  const yoke_pair sum = yoke_m_ordered_sum(a.high, b.high);
  return yoke_m_ordered_sum(sum.high, sum.low + (a.low + b.low));
}
YOKE_M_GENERIC yoke_pair yoke_m_multiply(yoke_pair a, yoke_pair b) {
  const yoke_pair product = yoke_m_product(a.high, b.high);
  return yoke_m_pair_of(product.high, product.low + (a.high * b.low + a.low * b.high));
}
YOKE_M_GENERIC yoke_pair yoke_m_divide(yoke_pair a, yoke_pair b) {
  const yoke_real inverse = 1 / b.high, quotient = a.high * inverse;
  const yoke_pair back = yoke_m_product(quotient, b.high);
  return yoke_m_pair_of(quotient, (((a.high - back.high) - back.low) + (a.low - quotient * b.low)) * inverse);
}

YOKE_M_GENERIC yoke_real yoke_m_at_most(yoke_real x, yoke_real limit) { return x < limit ? x : limit; }
YOKE_M_GENERIC yoke_real yoke_m_within(yoke_real x, yoke_real limit) {
  return yoke_m_at_most(x > -limit ? x : -limit, limit);
}
// Workers' own NaNs differ in sign and payload, so every NaN that is returned is this one.
YOKE_M_GENERIC yoke_real yoke_m_nan_if(bool is_nan, yoke_real result) { return is_nan ? YOKE_M_NAN : result; }

// e^x is 2^k e^r, where |r| <= ln(2) / 2. Returns k plus YOKE_M_ROUNDER, for |x| <= YOKE_M_EXP_LIMIT.
YOKE_M_GENERIC yoke_real yoke_m_exp_exponent(yoke_real x) {
  return x * YOKE_M_EITHER(0x1.715476p+0f, 0x1.71547652b82fep+0) + YOKE_M_ROUNDER;
}

// Returns two terms of e^r - 1, of which the first is exact.
YOKE_M_GENERIC yoke_pair yoke_m_exp_terms(yoke_pair x, yoke_real exponent) {
  const yoke_real k = exponent - YOKE_M_ROUNDER;
  const yoke_real high = x.high - k * YOKE_M_LN2_HIGH, excess = k * YOKE_M_LN2_LOW - x.low, r = high - excess;
  return yoke_m_pair_of(high, r * r * yoke_m_exp_series(r) - excess);
}

// Returns e^r.
YOKE_M_GENERIC yoke_pair yoke_m_exp_fraction(yoke_pair x, yoke_real exponent) {
  const yoke_pair terms = yoke_m_exp_terms(x, exponent), sum = yoke_m_ordered_sum((yoke_real)1, terms.high);
  return yoke_m_ordered_sum(sum.high, sum.low + terms.low);
}

// Returns x 2^k. There are two factors, since 2^k itself may be out of range.
YOKE_M_GENERIC yoke_real yoke_m_scale(yoke_real x, yoke_real exponent) {
  const yoke_word both = yoke_m_bits(exponent) - yoke_m_bits(YOKE_M_ROUNDER) + 2 * YOKE_M_BIAS, first = both >> 1;
  return x * yoke_m_from_bits(first << YOKE_M_FRACTION_BITS) * yoke_m_from_bits((both - first) << YOKE_M_FRACTION_BITS);
}

YOKE_M_GENERIC yoke_real yoke_m_exp(yoke_real x) {
  const yoke_real held = yoke_m_within(x, YOKE_M_EXP_LIMIT), exponent = yoke_m_exp_exponent(held);
  const yoke_real fraction = yoke_m_exp_fraction(yoke_m_pair_of(held, (yoke_real)0), exponent).high;
  return yoke_m_nan_if(x != x, yoke_m_scale(fraction, exponent));
}

// A positive, finite x is 2^k (1 + f), where 1 + f is from sqrt(1/2) to sqrt(2). Returns f, and sets k.
YOKE_M_GENERIC yoke_real yoke_m_log_split(yoke_real x, yoke_real* k) {
  const bool is_subnormal = x < YOKE_M_EITHER(0x1p-126f, 0x1p-1022);
  const yoke_real normal = x * (is_subnormal ? (yoke_real)0x1p+64f : (yoke_real)1);
  const yoke_word least = yoke_m_bits(YOKE_M_EITHER(0x1.6a09e6p-1f, 0x1.6a09e667f3bcdp-1));
  const yoke_word moved = yoke_m_bits(normal) + (yoke_m_bits((yoke_real)1) - least);
  // AVX2 cannot convert a 64-bit integer to a double, so the exponent goes into the rounder's lowest bits.
  const yoke_real biased = yoke_m_from_bits(yoke_m_bits(YOKE_M_ROUNDER) | moved >> YOKE_M_FRACTION_BITS);
  *k = (biased - (YOKE_M_ROUNDER + (yoke_real)YOKE_M_BIAS)) - (is_subnormal ? (yoke_real)64 : (yoke_real)0);
  return yoke_m_from_bits((moved & (((yoke_word)1 << YOKE_M_FRACTION_BITS) - 1)) + least) - 1;
}

// log(1 + f) is 2 atanh(s), where s = f / (2 + f). As 2s = f - h + s h, where h = f^2 / 2, the largest term is exact.
YOKE_M_GENERIC yoke_real yoke_m_log(yoke_real x) {
  yoke_real k;
  const yoke_real f = yoke_m_log_split(x, &k), s = f / (2 + f), z = s * s, h = 0.5f * f * f;
  const yoke_pair lead = yoke_m_ordered_sum(k * YOKE_M_LN2_HIGH, f);
  const yoke_real rest = (s * (h + z * yoke_m_log_series(z)) + (k * YOKE_M_LN2_LOW + lead.low)) - h;
  const yoke_real special = x == 0 ? -YOKE_M_INFINITY : yoke_m_nan_if(!(x > 0), x);
  return x > 0 && x < YOKE_M_INFINITY ? lead.high + rest : special;
}

// Returns the logarithm of a positive, finite x with some 15 more bits, since pow magnifies its error up to 745 times.
YOKE_M_GENERIC yoke_pair yoke_m_fine_log(yoke_real x) {
  const yoke_real zero = 0, two = 2;
  const yoke_pair two_thirds = yoke_m_pair_of(YOKE_M_EITHER(0x1.555556p-1f, 0x1.5555555555555p-1),
                                              YOKE_M_EITHER(-0x1.555556p-26f, 0x1.5555555555555p-55));
  const yoke_pair two_fifths = yoke_m_pair_of(YOKE_M_EITHER(0x1.99999ap-2f, 0x1.999999999999ap-2),
                                              YOKE_M_EITHER(-0x1.99999ap-28f, -0x1.999999999999ap-56));
  yoke_real k;
  const yoke_real f = yoke_m_log_split(x, &k);
  const yoke_pair s = yoke_m_divide(yoke_m_pair_of(f, zero), yoke_m_ordered_sum(two, f)), z = yoke_m_multiply(s, s);
  yoke_pair series = yoke_m_ordered_sum(two_fifths.high, two_fifths.low + z.high * yoke_m_fine_log_series(z.high));
  series = yoke_m_add(two_thirds, yoke_m_multiply(z, series));
  series = yoke_m_add(yoke_m_pair_of(two, zero), yoke_m_multiply(z, series));
  return yoke_m_add(yoke_m_pair_of(k * YOKE_M_LN2_HIGH, k * YOKE_M_LN2_LOW), yoke_m_multiply(s, series));
}

YOKE_M_GENERIC yoke_real yoke_m_pow(yoke_real x, yoke_real y) {
  const yoke_real zero = 0, size = yoke_m_fabs(x);
  // Every y beyond this limit, infinity too, is an even integer that takes any size but 1 out of range.
  const yoke_real power = yoke_m_within(y, (yoke_real)0x1p+64f);
  const yoke_pair product = yoke_m_multiply(yoke_m_fine_log(size), yoke_m_pair_of(power, zero));
  const yoke_real held = yoke_m_within(product.high, YOKE_M_EXP_LIMIT), exponent = yoke_m_exp_exponent(held);
  const yoke_pair argument = yoke_m_pair_of(held, held == product.high ? product.low : zero);
  const yoke_real usual = yoke_m_scale(yoke_m_exp_fraction(argument, exponent).high, exponent);

  // Each selection has one comparison, since GCC does not vectorise their && and ||.
  const yoke_real one = 1, extreme = (size - 1) * yoke_m_copysign(one, y) > 0 ? YOKE_M_INFINITY : zero;
  const yoke_real whole = yoke_m_trunc(power), odd_part = power - 2 * yoke_m_trunc(0.5f * power);
  yoke_real result = yoke_m_nan_if((whole == power ? one : x) < 0, usual);
  result = yoke_m_bits(size) - 1 < yoke_m_bits(YOKE_M_INFINITY) - 1 ? result : extreme;  // unless x is 0 or infinite
  result = yoke_m_copysign(result, yoke_m_fabs(odd_part) == 1 ? x : one);
  result = y == 2 ? x * x : result;  // so that a compiler makes pow(x, 2) one multiplication
  result = yoke_m_nan_if(yoke_m_isnan(size + yoke_m_fabs(y)), result);
  return (x == 1 ? zero : y) == 0 ? one : result;
}

// Does what yoke_m_reduce_angle does, for an angle of at least 2^12, by Payne and Hanek's method. The angle is m 2^e
// for an integer m. The bits of 2 / pi before place e - 1 add only whole turns, and the next 192 are enough.
YOKE_M_GENERIC yoke_pair yoke_m_reduce_large_angle(yoke_real angle, unsigned* quarters) {
  const yoke_m_u64 bits = yoke_m_bits(angle), leading = (yoke_m_u64)1 << YOKE_M_FRACTION_BITS;
  const yoke_m_u64 m = (bits & (leading - 1)) | leading;
  const unsigned position = (unsigned)(bits >> YOKE_M_FRACTION_BITS) + 62 - YOKE_M_BIAS - YOKE_M_FRACTION_BITS;
  const yoke_m_u64 middle = yoke_m_two_over_pi_at(position + 64);
  yoke_m_u64 low = m * middle + yoke_m_mul_hi(m, yoke_m_two_over_pi_at(position + 128));
  yoke_m_u64 high = m * yoke_m_two_over_pi_at(position) + yoke_m_mul_hi(m, middle) + (low < m * middle ? 1 : 0);

  // The top two bits count quarter turns. If the next is set, the nearest count is above the angle.
  const yoke_m_u64 above = high >> 61 & 1;
  *quarters = (unsigned)((high >> 62) + above);
  high ^= 0 - above;
  low ^= 0 - above;
  yoke_pair fraction = yoke_m_pair_of((yoke_real)0, (yoke_real)0);
  yoke_real unit = above != 0 ? -1 : 1;
  for (int piece = 0; piece < 5; ++piece) {  // of 24 bits, which a float holds exactly
    unit *= 0x1p-24f;
    fraction = yoke_m_add(fraction, yoke_m_pair_of(unit * (yoke_real)(int)(high >> 38 & 0xffffff), (yoke_real)0));
    high = high << 24 | low >> 40;
    low <<= 24;
  }
  return yoke_m_multiply(fraction, yoke_m_pair_of(YOKE_M_EITHER(0x1.921fb6p+0f, 0x1.921fb54442d18p+0),
                                                  YOKE_M_EITHER(-0x1.777a5cp-25f, 0x1.1a62633145c07p-54)));
}

// Returns the difference of an angle of 0 or more from the nearest multiple of pi / 2. The lowest two bits of
// `quarters` become those of that multiple.
YOKE_M_GENERIC yoke_pair yoke_m_reduce_angle(yoke_real angle, unsigned* quarters) {
  if (!(angle < YOKE_M_EITHER(0x1p+12f, 0x1p+20))) return yoke_m_reduce_large_angle(angle, quarters);
  const yoke_real rounded = angle * YOKE_M_EITHER(0x1.45f306p-1f, 0x1.45f306dc9c883p-1) + YOKE_M_ROUNDER;
  const yoke_real k = rounded - YOKE_M_ROUNDER;
  *quarters = (unsigned)yoke_m_bits(rounded);
  // pi / 2 is in four parts, and k times each of the first three is exact.
  const yoke_real first = angle - k * YOKE_M_EITHER(0x1.922p+0f, 0x1.921fb544p+0);
  const yoke_pair second = yoke_m_sum(first, -k * YOKE_M_EITHER(-0x1.2aep-18f, 0x1.0b4611a6p-34));
  const yoke_pair third = yoke_m_sum(second.high, -k * YOKE_M_EITHER(-0x1.deap-31f, 0x1.3198a2ep-69));
  const yoke_real last = k * YOKE_M_EITHER(0x1.184698p-44f, 0x1.b839a252049c1p-104);
  return yoke_m_ordered_sum(third.high, (second.low + third.low) - last);
}

// These take a reduced angle.
YOKE_M_GENERIC yoke_pair yoke_m_small_sin(yoke_pair r) {
  const yoke_real z = r.high * r.high;
  return yoke_m_ordered_sum(r.high, r.high * z * yoke_m_sin_series(z) + r.low * (1 - 0.5f * z));
}
YOKE_M_GENERIC yoke_pair yoke_m_small_cos(yoke_pair r) {
  const yoke_pair z = yoke_m_multiply(r, r), lead = yoke_m_ordered_sum((yoke_real)1, -0.5f * z.high);
  return yoke_m_ordered_sum(lead.high, (lead.low - 0.5f * z.low) + z.high * z.high * yoke_m_cos_series(z.high));
}

// Returns the sine of |x| plus this many quarter turns, times `sign`.
YOKE_M_GENERIC yoke_real yoke_m_turned_sin(yoke_real x, unsigned turned, yoke_real sign) {
  unsigned quarters;
  const yoke_pair r = yoke_m_reduce_angle(yoke_m_fabs(x), &quarters);
  quarters += turned;
  const yoke_real value = (quarters & 1) != 0 ? yoke_m_small_cos(r).high : yoke_m_small_sin(r).high;
  return yoke_m_nan_if(!yoke_m_isfinite(x), value * ((quarters & 2) != 0 ? -sign : sign));
}
YOKE_M_GENERIC yoke_real yoke_m_sin(yoke_real x) { return yoke_m_turned_sin(x, 0U, yoke_m_copysign((yoke_real)1, x)); }
YOKE_M_GENERIC yoke_real yoke_m_cos(yoke_real x) { return yoke_m_turned_sin(x, 1U, (yoke_real)1); }

YOKE_M_GENERIC yoke_real yoke_m_tan(yoke_real x) {
  unsigned quarters;
  const yoke_pair r = yoke_m_reduce_angle(yoke_m_fabs(x), &quarters);
  const yoke_pair sine = yoke_m_small_sin(r), cosine = yoke_m_small_cos(r);
  const bool is_odd = (quarters & 1) != 0;
  const yoke_pair ratio = yoke_m_divide(is_odd ? cosine : sine, is_odd ? sine : cosine);
  const yoke_real sign = yoke_m_copysign((yoke_real)1, x);
  return yoke_m_nan_if(!yoke_m_isfinite(x), (ratio.high + ratio.low) * (is_odd ? -sign : sign));
}

// tanh(x) is u / (u + 2), where u = e^2x - 1. From 20 on, it rounds to 1.
YOKE_M_GENERIC yoke_real yoke_m_tanh(yoke_real x) {
  const yoke_real twice = 2 * yoke_m_at_most(yoke_m_fabs(x), (yoke_real)20), exponent = yoke_m_exp_exponent(twice);
  const yoke_pair terms = yoke_m_exp_terms(yoke_m_pair_of(twice, (yoke_real)0), exponent);
  const yoke_real scale = yoke_m_scale((yoke_real)1, exponent);
  const yoke_pair part = yoke_m_sum(scale * terms.high, scale * terms.low);
  const yoke_pair ratio = yoke_m_divide(yoke_m_add(yoke_m_ordered_sum(scale, (yoke_real)-1), part),
                                        yoke_m_add(yoke_m_ordered_sum(scale, (yoke_real)1), part));
  return yoke_m_nan_if(x != x, yoke_m_copysign(ratio.high + ratio.low, x));
}

// Returns erfc(a), for `a` from 0.5 to where that is zero.
YOKE_M_GENERIC yoke_real yoke_m_erfc_tail(yoke_real a) {
  const yoke_real one = 1, centre = YOKE_M_EITHER(2.0f, 4.0);
  const yoke_pair square = yoke_m_product(a, -a);
  const yoke_real exponent = yoke_m_exp_exponent(square.high);
  const yoke_pair factor = yoke_m_ordered_sum(one, yoke_m_erfc_series((a - centre) / (a + centre)));
  const yoke_pair product = yoke_m_multiply(yoke_m_exp_fraction(square, exponent), factor);
  const yoke_pair ratio = yoke_m_divide(product, yoke_m_ordered_sum(2 * a, one));
  return yoke_m_scale(ratio.high + ratio.low, exponent);
}

// From 6 on, erf rounds to 1. Stopping there keeps subnormals, which are slow on a CPU, out of the tail.
YOKE_M_GENERIC yoke_real yoke_m_erf(yoke_real x) {
  const yoke_real a = yoke_m_at_most(yoke_m_fabs(x), (yoke_real)6);
  const yoke_real value = a < 0.875f ? a + a * yoke_m_erf_series(a * a) : 1 - yoke_m_erfc_tail(a);
  return yoke_m_nan_if(x != x, yoke_m_copysign(value, x));
}

YOKE_M_GENERIC yoke_real yoke_m_erfc(yoke_real x) {
  const yoke_real a = yoke_m_at_most(yoke_m_fabs(x), x < 0 ? (yoke_real)6 : YOKE_M_EITHER(10.1f, 27.3));
  const yoke_pair lead = yoke_m_ordered_sum((yoke_real)1, -x);
  const yoke_real central = lead.high + (lead.low - x * yoke_m_erf_series(a * a)), tail = yoke_m_erfc_tail(a);
  return yoke_m_nan_if(x != x, a < 0.5f ? central : x < 0 ? 2 - tail : tail);
}

// Section: the means of offering a function under its usual name, for arguments of any type
#undef yoke_real
#undef yoke_word
#undef yoke_pair

// YOKE_M_FOR_1(define, ...) makes a function for every type of one argument, and so on for two and three.
// YOKE_M_INTEGERS(define) does so for the integer types alone.
#ifdef __OPENCL_VERSION__
#define YOKE_M_OFFERED YOKE_M_FUNCTION
#ifdef YOKE_M_DOUBLES
#define YOKE_M_IF_DOUBLES(text) text
#else
#define YOKE_M_IF_DOUBLES(text)
#endif
#define YOKE_M_INTEGERS(define) define(int) define(uint) define(long) define(ulong)
// A macro cannot expand within itself, so each argument has its own list of types.
#define YOKE_M_FOR_1(define, n, f)                                                                \
  define(n, f, int) define(n, f, uint) define(n, f, long) define(n, f, ulong) define(n, f, float) \
  YOKE_M_IF_DOUBLES(define(n, f, double))
#define YOKE_M_SECOND(define, n, f, A)                                                                           \
  define(n, f, A, int) define(n, f, A, uint) define(n, f, A, long) define(n, f, A, ulong) define(n, f, A, float) \
  YOKE_M_IF_DOUBLES(define(n, f, A, double))
#define YOKE_M_FOR_2(define, n, f)                                                                     \
  YOKE_M_SECOND(define, n, f, int) YOKE_M_SECOND(define, n, f, uint) YOKE_M_SECOND(define, n, f, long) \
  YOKE_M_SECOND(define, n, f, ulong) YOKE_M_SECOND(define, n, f, float)                                \
  YOKE_M_IF_DOUBLES(YOKE_M_SECOND(define, n, f, double))
#define YOKE_M_THIRD(n, f, A, B)                                                                 \
  YOKE_M_REAL_3(n, f, A, B, int) YOKE_M_REAL_3(n, f, A, B, uint) YOKE_M_REAL_3(n, f, A, B, long) \
  YOKE_M_REAL_3(n, f, A, B, ulong) YOKE_M_REAL_3(n, f, A, B, float) YOKE_M_IF_DOUBLES(YOKE_M_REAL_3(n, f, A, B, double))
#define YOKE_M_REAL_FOR_3(n, f) YOKE_M_FOR_2(YOKE_M_THIRD, n, f)
#else
#ifdef __CUDACC_RTC__
#define YOKE_M_OFFERED YOKE_M_FUNCTION
#else
#define YOKE_M_OFFERED static YOKE_M_FUNCTION
#endif
#define YOKE_M_INTEGERS(define) \
  define(int) define(unsigned) define(long) define(unsigned long) define(long long) define(yoke_m_u64)
#define YOKE_M_FOR_1(define, n, f) template <class First> define(n, f, First)
#define YOKE_M_FOR_2(define, n, f) template <class First, class Second> define(n, f, First, Second)
#define YOKE_M_REAL_FOR_3(n, f) \
  template <class First, class Second, class Third> YOKE_M_REAL_3(n, f, First, Second, Third)
#endif

// Arguments take the type of their sum. Where that is an integer and a real number is needed, they become doubles.
#ifdef YOKE_M_DOUBLES
typedef double yoke_m_widest;
#else
typedef float yoke_m_widest;
#endif
// OpenCL keeps its own functions for integers, since Oclgrind cannot run the intrinsics that the comparisons become.
#ifdef __OPENCL_VERSION__
#define YOKE_M_OWN_OR(in_opencl, elsewhere) in_opencl
#else
#define YOKE_M_OWN_OR(in_opencl, elsewhere) elsewhere
#endif
#define YOKE_M_FOR_INTEGER(type)                                                                      \
  YOKE_M_FUNCTION yoke_m_widest yoke_m_as_real(type x) { return (yoke_m_widest)x; }                   \
  YOKE_M_FUNCTION type yoke_m_min(type a, type b) { return YOKE_M_OWN_OR(min(a, b), b < a ? b : a); } \
  YOKE_M_FUNCTION type yoke_m_max(type a, type b) { return YOKE_M_OWN_OR(max(a, b), b > a ? b : a); } \
  YOKE_M_FUNCTION type yoke_m_abs(type x) {                                                           \
    return YOKE_M_OWN_OR((type)abs(x), x > 0 || (type)-1 > 0 ? x : (type)(0 - (yoke_m_u64)x));        \
  }
#define YOKE_M_FOR_REAL(type)                                                   \
  YOKE_M_FUNCTION type yoke_m_as_real(type x) { return x; }                     \
  YOKE_M_FUNCTION type yoke_m_min(type a, type b) { return yoke_m_fmin(a, b); } \
  YOKE_M_FUNCTION type yoke_m_max(type a, type b) { return yoke_m_fmax(a, b); } \
  YOKE_M_FUNCTION type yoke_m_abs(type x) { return yoke_m_fabs(x); }
YOKE_M_INTEGERS(YOKE_M_FOR_INTEGER)
YOKE_M_FOR_REAL(float)
#ifdef YOKE_M_DOUBLES
YOKE_M_FOR_REAL(double)
#endif

#define YOKE_M_SUM(A, B) YOKE_M_TYPE_OF((A)0 + (B)0)
#define YOKE_M_REAL(A, B) YOKE_M_TYPE_OF(yoke_m_as_real((A)0 + (B)0))
#define YOKE_M_REAL_1(n, f, A) YOKE_M_OFFERED YOKE_M_REAL(A, A) n(A a) { return f((YOKE_M_REAL(A, A))a); }
#define YOKE_M_REAL_2(n, f, A, B) \
  YOKE_M_OFFERED YOKE_M_REAL(A, B) n(A a, B b) { return f((YOKE_M_REAL(A, B))a, (YOKE_M_REAL(A, B))b); }
#define YOKE_M_REAL_3(n, f, A, B, C)                                 \
  YOKE_M_OFFERED YOKE_M_REAL(YOKE_M_SUM(A, B), C) n(A a, B b, C c) { \
    typedef YOKE_M_REAL(YOKE_M_SUM(A, B), C) common;                 \
    return f((common)a, (common)b, (common)c);                       \
  }
#define YOKE_M_TEST_1(n, f, A) YOKE_M_OFFERED bool n(A a) { return f((YOKE_M_REAL(A, A))a); }
#define YOKE_M_ANY_1(n, f, A) YOKE_M_OFFERED YOKE_M_SUM(A, A) n(A a) { return f((YOKE_M_SUM(A, A))a); }
#define YOKE_M_ANY_2(n, f, A, B) \
  YOKE_M_OFFERED YOKE_M_SUM(A, B) n(A a, B b) { return f((YOKE_M_SUM(A, B))a, (YOKE_M_SUM(A, B))b); }

// An offer's arguments are the names that a kernel may use. The second is C's name for the version in float.
#define YOKE_M_OFFER_REAL_1(name, in_float)        \
  YOKE_M_FOR_1(YOKE_M_REAL_1, name, yoke_m_##name) \
  YOKE_M_OFFERED float in_float(float a) { return yoke_m_##name(a); }
#define YOKE_M_OFFER_REAL_2(name, in_float)        \
  YOKE_M_FOR_2(YOKE_M_REAL_2, name, yoke_m_##name) \
  YOKE_M_OFFERED float in_float(float a, float b) { return yoke_m_##name(a, b); }
#define YOKE_M_OFFER_REAL_3(name, in_float) \
  YOKE_M_REAL_FOR_3(name, yoke_m_##name)    \
  YOKE_M_OFFERED float in_float(float a, float b, float c) { return yoke_m_##name(a, b, c); }
#define YOKE_M_OFFER_TEST_1(name) YOKE_M_FOR_1(YOKE_M_TEST_1, name, yoke_m_##name)
#define YOKE_M_OFFER_ANY_1(name) YOKE_M_FOR_1(YOKE_M_ANY_1, name, yoke_m_##name)
#define YOKE_M_OFFER_ANY_2(name) YOKE_M_FOR_2(YOKE_M_ANY_2, name, yoke_m_##name)

// NVRTC has none of these. The host's are spelt as the C library's, which may come later.
#if !defined(__OPENCL_VERSION__) && !defined(__CUDACC_RTC__)
#ifndef INFINITY
#define INFINITY (__builtin_inff ())
#endif
#ifndef NAN
#define NAN (__builtin_nanf (""))
#endif
#elif !defined(INFINITY)
#define INFINITY (1.0f / 0.0f)
#define NAN (0.0f / 0.0f)
#endif
#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif

#if !defined(__OPENCL_VERSION__) && !defined(__CUDACC_RTC__)
struct yoke_maths {
#endif

// Section: exact functions' offers
YOKE_M_OFFER_REAL_1(sqrt, sqrtf)
YOKE_M_OFFER_REAL_1(rsqrt, rsqrtf)
YOKE_M_OFFER_REAL_1(fabs, fabsf)
YOKE_M_OFFER_REAL_1(floor, floorf)
YOKE_M_OFFER_REAL_1(ceil, ceilf)
YOKE_M_OFFER_REAL_1(trunc, truncf)
YOKE_M_OFFER_REAL_1(rint, rintf)
YOKE_M_OFFER_REAL_1(round, roundf)
YOKE_M_OFFER_REAL_2(fmin, fminf)
YOKE_M_OFFER_REAL_2(fmax, fmaxf)
YOKE_M_OFFER_REAL_2(copysign, copysignf)
YOKE_M_OFFER_REAL_3(fma, fmaf)
YOKE_M_OFFER_TEST_1(isnan)
YOKE_M_OFFER_TEST_1(isinf)
YOKE_M_OFFER_TEST_1(isfinite)
YOKE_M_OFFER_TEST_1(signbit)
YOKE_M_OFFER_ANY_1(abs)
YOKE_M_OFFER_ANY_2(min)
YOKE_M_OFFER_ANY_2(max)

// Section: elementary functions' offers
YOKE_M_OFFER_REAL_1(exp, expf)
YOKE_M_OFFER_REAL_1(log, logf)
YOKE_M_OFFER_REAL_2(pow, powf)
YOKE_M_OFFER_REAL_1(sin, sinf)
YOKE_M_OFFER_REAL_1(cos, cosf)
YOKE_M_OFFER_REAL_1(tan, tanf)
YOKE_M_OFFER_REAL_1(tanh, tanhf)
YOKE_M_OFFER_REAL_1(erf, erff)
YOKE_M_OFFER_REAL_1(erfc, erfcf)

// Section: the end
#if !defined(__OPENCL_VERSION__) && !defined(__CUDACC_RTC__)
};
#endif
// NOLINTEND
#endif
