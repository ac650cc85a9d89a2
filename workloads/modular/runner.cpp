#include "yoke/workloads/modular/runner.hpp"

#include <fmt/format.h>

#include "yoke/codelets/modular/reference.hpp"
#include "yoke/workloads/common/accelerators.hpp"

namespace yoke::modular {
namespace {

ItemCheck check_of(const Program& program, const Inputs& inputs, const Rows& results) {
  const Arrays<HostSpan> arrays{
      contents_of(inputs.first), contents_of(inputs.second), contents_of(inputs.lists), contents_of(inputs.digits), {}};
  // Results do not depend on the radix, and with R = 1 a product is the plain one.
  return [reference = Reference(program, {0, 0}), strides = inputs.strides, arrays, all = results.read(),
          words = program.results * results.words](std::size_t item) {
    formats::SecretVector<Word> expected(words);
    reference.run(item, strides, arrays, expected);
    return std::ranges::equal(expected, all.subspan(item * words, words));
  };
}

}  // namespace

void require_room(std::size_t rows, std::size_t words) {
  if (rows > kMostRows) {
    throw std::invalid_argument(fmt::format("a batch may have {} numbers, and this one has {}", kMostRows, rows));
  }
  const auto memory = physical_memory_bytes();
  if (const std::size_t bytes = rows * words * sizeof(Word); bytes > memory) {
    throw std::invalid_argument(fmt::format("a batch of {} numbers takes {} MiB, and this machine has {} MiB", rows,
                                            bytes >> 20, memory >> 20));
  }
}

Rows Runner::rows(std::size_t count, std::size_t words) const {
  require_room(count, words);
  return {std::make_shared<Buffer<Word>>(runtime().secret_buffer<Word>(count * words)), words};
}

Rows Runner::random_rows(std::size_t count, const Natural& m) const {
  Rows drawn = rows(count, m.size());
  const std::span<Word> words = drawn.buffer->write();
  runtime().parallel_for(count, [&](Range part) {
    random_below(words.subspan(part.begin * m.size(), part.size() * m.size()), m.size(), m);
  });
  return drawn;
}

Buffer<std::uint32_t> Runner::lists_of(std::span<const std::uint32_t> indices, std::size_t each,
                                       std::size_t count) const {
  auto lists = runtime().secret_buffer<std::uint32_t>(indices.size() / each * (1 + each));
  auto next = lists.write().begin();
  for (std::size_t first = 0; first < indices.size(); first += each) {
    *next++ = static_cast<std::uint32_t>(count);
    next = std::ranges::copy(indices.subspan(first, each), next).out;
  }
  return lists;
}

Rows Runner::run(const Routine& routine, std::size_t items, const Inputs& inputs, bool copy_back) {
  Rows results = rows(items * routine.program().results, routine.program().modulus.words());
  if (items == 0) return results;
  run_job(
      items, [&](auto cancelled) { return routine.launch(inputs, *results.buffer, copy_back, std::move(cancelled)); },
      [&] { return check_of(routine.program(), inputs, results); });
  return results;
}

Filling Runner::filling(const Routine& routine, double products) const {
  // A core with AVX-512 IFMA takes about this long for a product, over the square of its words. Others take longer.
  constexpr double kSecondsOfProduct = 0.3e-9;
  constexpr double kSecondsWorthOpening = 0.5;
  const auto words = static_cast<double>(routine.program().modulus.words());
  const bool is_short =
      products * words * words * kSecondsOfProduct < kSecondsWorthOpening * static_cast<double>(cpus().size());
  const Waves waves(runtime(), options(), [&](const Worker& worker) { return routine.min_chunk(worker); });
  if (is_short && accelerators_are_closed(runtime(), options())) return {waves.of_cores, false};
  return {waves.size(), waves.of_accelerators != 0};
}

}  // namespace yoke::modular
