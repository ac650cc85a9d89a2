// Modular powers of GMP integers, for batches whose rows may differ in size.
#pragma once

#include <map>
#include <utility>

#include "yoke/codelets/modexp/codelet.hpp"
#include "yoke/workloads/job_runner.hpp"
#include "yoke/workloads/modexp/problems.hpp"

namespace yoke::modexp {

struct Options {
  /// The values are no secret, so timing may depend on them. Short exponents such as 65537 gain the most.
  bool is_public = false;
  RunOptions run{};
  Variant variant{};
};

/// How a long run of 2048-bit rows is best cut into batches, of which several run at once.
struct BatchSize {
  std::size_t wave_rows = 1;      ///< These fill the accelerators once, or if there are none, the other workers.
  std::size_t rows = 1;           ///< A batch of this many is worth a job's overhead on every worker.
  std::size_t rows_on_cores = 1;  ///< This is the same for the workers other than accelerators.
};

/// Returns the sizes for the workers that the options allow.
BatchSize batch_size(const Runtime& runtime, const Options& options);

/// Runs one batch of rows at a time, as a job for each range of sizes. Partitioners carry over from batch to batch, and
/// so do buffers where the sizes repeat.
class Solver {
 public:
  /// The runtime must outlive the solver.
  explicit Solver(Runtime& runtime, const Options& options = {})
      : runner_(std::make_unique<JobRunner>(runtime, options.run)),
        is_public_(options.is_public),
        variant_(options.variant) {}

  /// Submits a batch and does not wait for it. A batch that was not finished is dropped. Moduli must be from 1 up to
  /// kMaxModulusBits bits, and other operands up to kMaxOperandBits. Throws RowError for the first bad row, or
  /// std::invalid_argument if a column has neither one value nor one for each base, and then starts nothing.
  void start(Problems problems);
  /// Throws as start() does, and never starts anything.
  void check(Problems problems);

  /// Waits for the batch, verifies it as RuntimeOptions::verify asks, adds it to `report`, and returns its results in
  /// order. With no batch it returns none. RunOptions::progress is told the batch's own counts; if it throws, the
  /// chunks that have not begun are skipped. Throws std::runtime_error if a job failed or a result is wrong.
  std::vector<mpz_class> finish(Report& report);
  /// Does the same, and reuses the memory of `results`.
  void finish(Report& report, std::vector<mpz_class>& results);

  /// Returns the last batch.
  const Problems& problems() const { return problems_; }
  /// Gives up the last batch, so that its memory can serve the next. Call it only after finish().
  Problems take_problems() { return std::exchange(problems_, {}); }

 private:
  // These are the rounded words of the modulus and of the exponent.
  using SizeClass = std::pair<std::size_t, std::size_t>;

  /// The rows of one size class, packed for one job.
  struct Bucket {
    std::vector<std::size_t> rows;
    Shape shape;
    Buffer<std::uint64_t> bases, exponents, moduli, results;
  };

  // The slowest bucket comes first, so that quick ones fill the last gaps.
  using Buckets = std::map<SizeClass, Bucket, std::greater<>>;

  const mpz_class& odd_modulus(std::size_t row) const;
  void check_rows() const;
  Shape shape_of(const std::vector<std::size_t>& rows) const;
  void pack(Bucket& bucket, std::vector<char>& no_inverse);
  Buckets prepare(Problems problems);
  void unpack(const Bucket& bucket, std::vector<mpz_class>& results) const;
  static void wipe(Bucket& bucket);

  std::unique_ptr<JobRunner> runner_;  // A JobRunner cannot be moved, and a Solver can.
  bool is_public_;
  Variant variant_;
  Problems problems_;
  bool shares_exponent_ = false, shares_modulus_ = false;
  std::map<std::size_t, mpz_class> odd_parts_;  // This holds the odd part of each even modulus, by its index.
  Buckets buckets_;
  Buckets spare_buckets_;  // These are the last finished batch's, with no secret left in them.
  std::vector<Job> jobs_;
  std::shared_ptr<std::atomic<bool>> is_cancelled_;  // The running batch's chunks look at this before they begin.
};

/// Returns the results of one batch, in order and fully reduced. A negative exponent means a power of the inverse. It
/// takes what Solver::start takes, and throws as that and Solver::finish do.
std::vector<mpz_class> solve(Runtime& runtime, Problems problems, const Options& options = {});

}  // namespace yoke::modexp
