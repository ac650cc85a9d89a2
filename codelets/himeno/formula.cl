// The change of one cell, where P(di, dj, dk) is a neighbour and F(field) one of the cell's constants, numbered as in
// codelet.hpp. codelet.cpp includes this too. Nothing may be fused: rounding s0 * a3 first moves gosa by 1e-3 at size L.
#define HIMENO_SS(P, F)                                                                                        \
  (((F(0) * P(1, 0, 0) + F(1) * P(0, 1, 0) + F(2) * P(0, 0, 1) +                                               \
     F(4) * (P(1, 1, 0) - P(1, -1, 0) - P(-1, 1, 0) + P(-1, -1, 0)) +                                          \
     F(5) * (P(0, 1, 1) - P(0, -1, 1) - P(0, 1, -1) + P(0, -1, -1)) +                                          \
     F(6) * (P(1, 0, 1) - P(-1, 0, 1) - P(1, 0, -1) + P(-1, 0, -1)) + F(7) * P(-1, 0, 0) + F(8) * P(0, -1, 0) + \
     F(9) * P(0, 0, -1) + F(10)) * F(3) - P(0, 0, 0)) * F(11))
