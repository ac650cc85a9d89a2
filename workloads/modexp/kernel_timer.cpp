#include "yoke/workloads/modexp/kernel_timer.hpp"

#include <algorithm>
#include <cmath>

#include "yoke/codelets/modexp/device.hpp"
#include "yoke/runtime/codelet.hpp"
#include "yoke/workloads/modexp/operands.hpp"
#include "yoke/workloads/search.hpp"

namespace yoke::modexp {
namespace {

constexpr std::size_t kMostTimedWords = std::size_t{8} << 20;  // in each buffer, unless one round needs more

}  // namespace

KernelTimer::KernelTimer(Runtime& runtime, const Worker& device, const Sample& sample)
    : runtime_(runtime), device_(device), sample_(sample), words_(words_of(sample.problems.moduli[0]).size()) {}

Buffer<Word> KernelTimer::repeated(const std::vector<mpz_class>& column, std::size_t rows) const {
  Buffer<Word> buffer = runtime_.buffer<Word>(rows * words_, HostMemory::pageable);
  const std::span<Word> words = buffer.write();
  for (std::size_t row = 0; row < rows; ++row)
    std::ranges::copy(words_of(column[row % column.size()]), &words[row * words_]);
  return buffer;
}

double KernelTimer::seconds(const Setting& setting, std::size_t rounds) {
  const std::size_t rows = rounds * rows_to_fill(device_, setting);
  if (bases_.size() < rows * words_) {
    bases_ = repeated(sample_.problems.bases, rows);
    exponents_ = repeated(sample_.problems.exponents, rows);
    moduli_ = repeated(sample_.problems.moduli, rows);
    answers_ = repeated(sample_.answers, rows);
  }
  const Shape shape{.words = words_, .shortest_words = words_, .exponent_bits = 64 * words_};
  double elapsed = 0;
  const Codelet<In<Word>, In<Word>, In<Word>, Out<Word>> timed{
      .name = "modexp-kernel", .device = [&](Device& device, Range /*range*/, auto... numbers) {
        // A launch with the least exponent compiles the kernel and sets its memory aside.
        power_on_device(device, setting, {.words = words_, .shortest_words = words_}, numbers...);
        elapsed = device.seconds_of([&] { power_on_device(device, setting, shape, numbers...); });
      }};
  Buffer<Word> results = runtime_.buffer<Word>(rows * words_, HostMemory::pageable);
  runtime_.run(
      timed(whole(bases_), whole(exponents_), whole(moduli_), out(results, results.size())).on({device_.name}));
  if (!std::ranges::equal(results.read(), answers_.read().first(results.size()))) {
    throw WrongResult();
  }
  return elapsed;
}

double KernelTimer::rate(const Setting& setting, double least_seconds) {
  const std::size_t round_rows = rows_to_fill(device_, setting);
  const double one_round = seconds(setting, 1);
  const std::size_t rounds = std::min(static_cast<std::size_t>(std::ceil(least_seconds / one_round)),
                                      divide_up(kMostTimedWords, round_rows * words_));
  return static_cast<double>(rounds * round_rows) / (rounds == 1 ? one_round : seconds(setting, rounds));
}

}  // namespace yoke::modexp
