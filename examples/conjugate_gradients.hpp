// Conjugate gradients on every worker, for a sparse matrix that is symmetric and positive definite.
#pragma once

#include <yoke/yoke.hpp>

// q = A p, and pq += p . q
YOKE_ITEM_KERNEL(Multiply,
                 (YOKE_GLOBAL const yoke_u32* starts, YOKE_GLOBAL const yoke_u32* cols,
                  YOKE_GLOBAL const double* values, YOKE_GLOBAL const double* p, YOKE_GLOBAL double* q, double* pq),
                 {
                   const yoke_u64 row = first + i;
                   double product = 0;
                   for (yoke_u32 k = starts[row]; k < starts[row + 1]; ++k) product += values[k] * p[cols[k]];
                   q[i] = product;
                   pq[0] += p[row] * product;
                 });
YOKE_ITEM_KERNEL(Advance,
                 (double alpha, YOKE_GLOBAL const double* p, YOKE_GLOBAL const double* q, YOKE_GLOBAL double* x,
                  YOKE_GLOBAL double* r, double* rr),
                 {
                   x[i] += alpha * p[i];
                   r[i] -= alpha * q[i];
                   rr[0] += r[i] * r[i];
                 });
YOKE_ITEM_KERNEL(Turn, (double beta, YOKE_GLOBAL const double* r, YOKE_GLOBAL double* p),
                 { p[i] = r[i] + beta * p[i]; });

/// A matrix in compressed sparse rows.
struct Csr {
  std::vector<yoke_u32> starts{0}, cols;
  std::vector<double> values;
};

/// Returns the five-point Laplacian on a square grid.
inline Csr poisson(std::size_t side) {
  Csr a;
  for (std::size_t row = 0; row < side * side; ++row) {
    for (const std::size_t col : {row - side, row - 1, row, row + 1, row + side}) {
      if (col >= side * side || (col / side != row / side && col % side != row % side)) continue;
      a.cols.push_back(static_cast<yoke_u32>(col));
      a.values.push_back(col == row ? 4 : -1);
    }
    a.starts.push_back(static_cast<yoke_u32>(a.cols.size()));
  }
  return a;
}

/// Solves A x = 1, from x = 0. The matrix must outlive it.
struct ConjugateGradients {
  ConjugateGradients(yoke::Runtime& given, Csr& matrix) : runtime(given), a(matrix) {
    std::ranges::fill(r.write(), 1);
    std::ranges::fill(p.write(), 1);
  }

  void step() {
    using namespace yoke;
    const auto take_dot = [&] { return std::exchange(dot.write()[0], 0); };  // waits for the job that sums it
    runtime.submit(item_launch<Multiply>(around(starts, 1), entries(cols, rows), entries(values, rows),
                                         columns(p, rows), out(q), sum(dot)));
    runtime.submit(item_launch<Advance>(rr / take_dot(), in(p), in(q), inout(x), inout(r), sum(dot)));
    const double before = std::exchange(rr, take_dot());
    runtime.submit(item_launch<Turn>(rr / before, in(r), inout(p)));
  }

  yoke::Runtime& runtime;
  Csr& a;
  yoke::SparseRows rows{a.starts, a.cols};
  yoke::Buffer<yoke_u32> starts = runtime.wrap(std::span(a.starts)), cols = runtime.wrap(std::span(a.cols));
  yoke::Buffer<double> values = runtime.wrap(std::span(a.values)), dot = runtime.buffer<double>(1);
  yoke::Buffer<double> x = runtime.buffer<double>(rows.rows()), r = runtime.buffer<double>(rows.rows()),
                       p = runtime.buffer<double>(rows.rows()), q = runtime.buffer<double>(rows.rows());
  double rr = static_cast<double>(rows.rows());  ///< the square of the residual
};
