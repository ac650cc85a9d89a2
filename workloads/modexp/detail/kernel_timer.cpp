#include "yoke/workloads/modexp/detail/kernel_timer.hpp"

#include <algorithm>
#include <cmath>

#include "yoke/codelets/modexp/device.hpp"
#include "yoke/runtime/codelet.hpp"
#include "yoke/workloads/modexp/detail/operands.hpp"
#include "yoke/workloads/search.hpp"

namespace yoke::modexp {
namespace {

// This limits each buffer, unless one wave needs more.
constexpr std::size_t kMostTimedWords = std::size_t{8} << 20;

}  // namespace

KernelTimer::KernelTimer(Runtime& runtime, const Worker& device, const SolvedRows& solved)
    : runtime_(runtime), device_(device), solved_(solved), words_(words_of(solved.problems.moduli[0]).size()) {}

Buffer<std::uint64_t> KernelTimer::repeated(const std::vector<mpz_class>& column, std::size_t rows) const {
  Buffer<std::uint64_t> buffer = runtime_.buffer<std::uint64_t>(rows * words_, HostMemory::pageable);
  const std::span<std::uint64_t> words = buffer.write();
  for (std::size_t row = 0; row < rows; ++row)
    std::ranges::copy(words_of(column[row % column.size()]), &words[row * words_]);
  return buffer;
}

double KernelTimer::seconds(const Setting& setting, std::size_t waves) {
  const std::size_t rows = waves * rows_to_fill(device_, setting);
  if (bases_.size() < rows * words_) {
    bases_ = repeated(solved_.problems.bases, rows);
    exponents_ = repeated(solved_.problems.exponents, rows);
    moduli_ = repeated(solved_.problems.moduli, rows);
    answers_ = repeated(solved_.answers, rows);
  }
  const Shape shape{.words = words_, .shortest_words = words_, .exponent_bits = 64 * words_};
  double elapsed = 0;
  const Codelet<In<std::uint64_t>, In<std::uint64_t>, In<std::uint64_t>, Out<std::uint64_t>> timed{
      .name = "modexp-kernel",
      .device =
          [&](Device& device, Range /*range*/, auto... numbers) {
            // A launch with the least exponent compiles the kernel and sets its memory aside.
            power_on_device(device, setting, {.words = words_, .shortest_words = words_}, numbers...);
            elapsed = device.seconds_of([&] { power_on_device(device, setting, shape, numbers...); });
          },
      .origin = Origin::library};
  Buffer<std::uint64_t> results = runtime_.buffer<std::uint64_t>(rows * words_, HostMemory::pageable);
  runtime_.run(
      timed(whole(bases_), whole(exponents_), whole(moduli_), out(results, results.size())).on({device_.name}));
  if (!std::ranges::equal(results.read(), answers_.read().first(results.size()))) {
    throw WrongResult();
  }
  return elapsed;
}

double KernelTimer::rate(const Setting& setting, double least_seconds) {
  const std::size_t wave_rows = rows_to_fill(device_, setting);
  const double one_wave = seconds(setting, 1);
  const std::size_t waves = std::min(static_cast<std::size_t>(std::ceil(least_seconds / one_wave)),
                                     divide_up(kMostTimedWords, wave_rows * words_));
  return static_cast<double>(waves * wave_rows) / (waves == 1 ? one_wave : seconds(setting, waves));
}

}  // namespace yoke::modexp
