#include "yoke/workloads/modexp/solver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "yoke/workloads/common/accelerators.hpp"
#include "yoke/workloads/modexp/detail/operands.hpp"

namespace yoke::modexp {
namespace {

// Rows are padded to the longest in their bucket. Finer classes would waste less on that, and more on empty lanes.
std::size_t size_class(std::size_t words, std::size_t per_octave) {
  const std::size_t octave_words = std::bit_ceil(words) / 2;
  const std::size_t class_words = std::max<std::size_t>(1, octave_words / per_octave);
  return round_up(std::max<std::size_t>(1, words), class_words);
}

bool is_even(const mpz_class& value) { return mpz_even_p(value.get_mpz_t()); }

// Secret values are never compared, so only a public column is shared when all its values are equal.
bool is_shared(const std::vector<mpz_class>& column, bool is_public) {
  if (column.size() <= 1 || !is_public) return column.size() == 1;
  return std::ranges::adjacent_find(column, std::not_equal_to<mpz_class>{}) == column.end();
}

// Makes a launch's chunks do nothing once the flag is set.
Launch cancellable(Launch launch, const std::shared_ptr<std::atomic<bool>>& is_cancelled) {
  const auto guard = [&](auto& function) {
    if (!function) return;
    function = [is_cancelled, inner = std::move(function)](auto&&... arguments) {
      if (!*is_cancelled) inner(arguments...);
    };
  };
  guard(launch.cpu);
  guard(launch.opencl);
  guard(launch.cuda);
  return launch;
}

}  // namespace

BatchSize batch_size(const Runtime& runtime, const Options& options) {
  // Other batches hide the copies, so more waves would only delay the first kernel, and take more memory.
  constexpr std::size_t kWavesOfAccelerator = 2;
  constexpr std::size_t kRowsOfCore = 256;
  const auto wave_of = [&](const Worker& worker) { return min_chunk(worker, 2048 / 64, options.variant); };
  const Waves waves(runtime, options.run, wave_of);
  const Waves shares(runtime, options.run,
                     [&](const Worker& worker) { return std::max(wave_of(worker), kRowsOfCore); });
  const std::size_t on_cores = std::max<std::size_t>(1, shares.of_cores);
  return {waves.size(), waves.whole(std::max(on_cores, kWavesOfAccelerator * waves.of_accelerators)), on_cores};
}

const mpz_class& Solver::odd_modulus(std::size_t row) const {
  const auto found = odd_parts_.find(shares_modulus_ ? 0 : row);
  return found != odd_parts_.end() ? found->second : problems_.modulus(row);
}

void Solver::check_rows() const {
  for (const auto* column : {&problems_.exponents, &problems_.moduli}) {
    if (column->size() == 1 || column->size() == problems_.size()) continue;
    throw std::invalid_argument(fmt::format("{} bases need one {} or as many, not {}", problems_.size(),
                                            column == &problems_.moduli ? "modulus" : "exponent", column->size()));
  }
  for (std::size_t row = 0; row < problems_.size(); ++row) {
    const auto limit = [&](const mpz_class& value, const char* what, std::size_t bits) {
      if (64 * words_of(value).size() <= bits) return;
      throw RowError(row, fmt::format("the {} is too large: the limit is {} bits", what, bits));
    };
    if (sgn(problems_.modulus(row)) <= 0) throw RowError(row, "the modulus must be 1 or more");
    limit(problems_.modulus(row), "modulus", kMaxModulusBits);
    limit(problems_.bases[row], "base", kMaxOperandBits);
    limit(problems_.exponent(row), "exponent", kMaxOperandBits);
  }
}

Shape Solver::shape_of(const std::vector<std::size_t>& rows) const {
  Shape shape{.shortest_words = kMaxModulusBits / 64,
              .shared_exponent = shares_exponent_,
              .shared_modulus = shares_modulus_,
              .public_exponent = is_public_};
  for (const std::size_t row : rows) {
    const std::size_t words = words_of(odd_modulus(row)).size();
    shape.words = std::max(shape.words, words);
    shape.shortest_words = std::min(shape.shortest_words, words);
    // A secret exponent shows its length in words, and no more.
    const mpz_class& exponent = problems_.exponent(row);
    const std::size_t bits = is_public_ ? mpz_sizeinbase(exponent.get_mpz_t(), 2) : 64 * words_of(exponent).size();
    shape.exponent_bits = std::max(shape.exponent_bits, bits);
  }
  if (shape.known_digits()) shape.exponent_ones = mpz_popcount(mpz_class(abs(problems_.exponent(0))).get_mpz_t());
  return shape;
}

void Solver::pack(Bucket& bucket, std::vector<char>& no_inverse) {
  const Shape& shape = bucket.shape = shape_of(bucket.rows);
  const std::size_t count = bucket.rows.size();
  const HostMemory kind = is_public_ ? HostMemory::pinned : HostMemory::secret;
  const auto resize = [&](Buffer<std::uint64_t>& buffer, std::size_t words) {
    if (buffer.size() == words) return;
    buffer = {};
    buffer = runner_->runtime().buffer<std::uint64_t>(words, kind);
  };
  resize(bucket.bases, count * shape.words);
  resize(bucket.exponents, (shape.shared_exponent ? 1 : count) * shape.exponent_words());
  resize(bucket.moduli, (shape.shared_modulus ? 1 : count) * shape.words);
  resize(bucket.results, count * shape.words);

  const std::span<std::uint64_t> bases = bucket.bases.write();
  const std::span<std::uint64_t> exponents = bucket.exponents.write();
  const std::span<std::uint64_t> moduli = bucket.moduli.write();
  const std::span<std::uint64_t> results = bucket.results.write();
  runner_->runtime().parallel_for(count, [&](Range part) {
    // The results' pages are touched here on all cores, since otherwise a device's one thread would take every page
    // fault while it copies.
    std::ranges::fill(results.subspan(part.begin * shape.words, part.size() * shape.words), 0);
    for (std::size_t i = part.begin; i < part.end; ++i) {
      const std::size_t row = bucket.rows[i];
      const mpz_class& base = problems_.bases[row];
      const mpz_class& exponent = problems_.exponent(row);
      const auto put = [i](std::span<std::uint64_t> rows, std::size_t width, std::span<const std::uint64_t> words) {
        std::fill_n(std::ranges::copy(words, &rows[i * width]).out, width - words.size(), 0);
        return rows.subspan(i * width, width);
      };
      if (i == 0 || !shape.shared_exponent) put(exponents, shape.exponent_words(), words_of(exponent));
      if (i == 0 || !shape.shared_modulus) put(moduli, shape.words, words_of(odd_modulus(row)));
      const bool invert = sgn(exponent) < 0;
      const std::uint64_t packed = pack_base(put(bases, shape.words, {}), base, invert, odd_modulus(row), is_public_);
      no_inverse[row] = static_cast<char>(packed == 0 || (invert && is_even(problems_.modulus(row)) && is_even(base)));
    }
  });
}

Solver::Buckets Solver::prepare(Problems problems) {
  if (is_cancelled_) *is_cancelled_ = true;
  jobs_.clear();
  buckets_.clear();
  odd_parts_.clear();
  problems_ = std::move(problems);
  check_rows();
  shares_exponent_ = is_shared(problems_.exponents, is_public_);
  shares_modulus_ = is_shared(problems_.moduli, is_public_);
  for (std::size_t i = 0; i < problems_.size() && (i == 0 || !shares_modulus_); ++i) {
    const mpz_class& modulus = problems_.moduli[i];
    if (is_even(modulus)) odd_parts_[i] = modulus >> mpz_scan1(modulus.get_mpz_t(), 0);
  }

  Buckets buckets = std::exchange(spare_buckets_, {});
  for (auto& [size, bucket] : buckets) bucket.rows.clear();
  for (std::size_t row = 0; row < problems_.size(); ++row) {
    const SizeClass size{size_class(words_of(odd_modulus(row)).size(), 4),
                         size_class(words_of(problems_.exponent(row)).size(), 2)};
    buckets[size].rows.push_back(row);
  }
  std::erase_if(buckets, [](const auto& entry) { return entry.second.rows.empty(); });
  std::vector<char> no_inverse(problems_.size());
  for (auto& [size, bucket] : buckets) pack(bucket, no_inverse);
  if (const auto bad = std::ranges::find(no_inverse, 1); bad != no_inverse.end()) {
    throw RowError(static_cast<std::size_t>(bad - no_inverse.begin()),
                   "the exponent is negative, and the base has no inverse: it shares a factor with the modulus");
  }
  return buckets;
}

void Solver::check(Problems problems) { prepare(std::move(problems)); }

void Solver::start(Problems problems) {
  Buckets buckets = prepare(std::move(problems));
  is_cancelled_ = std::make_shared<std::atomic<bool>>(false);
  std::vector<Job> jobs;
  for (auto& [size, bucket] : buckets) {
    // Each class of sizes has a queue, and so a partitioner, of its own.
    const std::size_t queue = size.first * (kMaxOperandBits / 64 + 1) + size.second;
    Launch launch = power(bucket.shape, bucket.bases, bucket.exponents, bucket.moduli, bucket.results, variant_);
    jobs.push_back(runner_->start(cancellable(std::move(launch), is_cancelled_), queue));
  }
  buckets_ = std::move(buckets);
  jobs_ = std::move(jobs);
}

void Solver::unpack(const Bucket& bucket, std::vector<mpz_class>& results) const {
  const std::uint64_t* rows = bucket.results.read().data();
  const std::size_t words = bucket.shape.words;
  runner_->runtime().parallel_for(bucket.rows.size(), [&](Range part) {
    for (std::size_t i = part.begin; i < part.end; ++i) {
      const std::size_t row = bucket.rows[i];
      mpz_import(results[row].get_mpz_t(), words, -1, sizeof(std::uint64_t), 0, 0, rows + i * words);
      if (odd_parts_.empty() || !is_even(problems_.modulus(row))) continue;
      lift_to_even_modulus(results[row], problems_.bases[row], problems_.exponent(row), problems_.modulus(row));
    }
  });
}

// Buffer::write() drops the devices' copies, which the runtime zeroes.
void Solver::wipe(Bucket& bucket) {
  for (Buffer<std::uint64_t>* buffer : {&bucket.bases, &bucket.exponents, &bucket.moduli, &bucket.results}) {
    const std::span<std::uint64_t> words = buffer->write();
    explicit_bzero(words.data(), words.size_bytes());
  }
}

std::vector<mpz_class> Solver::finish(Report& report) {
  std::vector<mpz_class> results;
  finish(report, results);
  return results;
}

void Solver::finish(Report& report, std::vector<mpz_class>& results) {
  Buckets buckets = std::exchange(buckets_, {});
  results.resize(buckets.empty() ? 0 : problems_.size());
  const std::vector<Job> jobs = std::exchange(jobs_, {});
  try {
    runner_->wait(jobs, results.size());
  } catch (...) {
    *is_cancelled_ = true;
    throw;
  }
  const auto tell_all_done = [&] {
    if (const ProgressCallback& progress = runner_->options().progress) progress(results.size(), results.size());
  };
  auto job = jobs.begin();
  for (auto& entry : buckets) {
    Bucket& bucket = entry.second;
    unpack(bucket, results);
    if (!is_public_) wipe(bucket);
    const auto is_right = [&](std::size_t i) {
      return results[bucket.rows[i]] == reference(problems_, bucket.rows[i]);
    };
    const auto name = [&](std::size_t i) {
      return fmt::format("row {} of a batch of {}", bucket.rows[i] + 1, results.size());
    };
    runner_->finish(*job++, [&] { return is_right; }, {tell_all_done, name});
    // Each job is handed on at once, so that a later failure leaves nothing behind for the next batch's report.
    report.add_work(runner_->take_report());
  }
  report.items += results.size();
  spare_buckets_ = std::move(buckets);
  tell_all_done();
}

std::vector<mpz_class> solve(Runtime& runtime, Problems problems, const Options& options) {
  Solver solver(runtime, options);
  solver.start(std::move(problems));
  Report unused;
  return solver.finish(unused);
}

}  // namespace yoke::modexp
