// Kernels whose items a device spreads over several groups, in steps.
#include "yoke/partitioners/registry.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/yoke.hpp"

namespace yoke::test {
namespace {

// The second step reads what other parts wrote in the first, and counts the item's parts.
YOKE_SPREAD_KERNEL(ReverseRow, (YOKE_GLOBAL yoke_u32 * rows, YOKE_GLOBAL yoke_u32* parts, yoke_u64 width), {
  YOKE_GLOBAL yoke_u32* copy = (YOKE_GLOBAL yoke_u32*)scratch;  // NOLINT(modernize-use-auto): it is OpenCL C too
  if (share.step == 0) {
    YOKE_EACH_OF_PART(k, share, width) copy[k] = rows[i * width + k];
    YOKE_EACH_OF_PART(k, share, 1) parts[i] = 0;
    return;
  }
  YOKE_EACH_OF_PART(k, share, width) rows[i * width + k] = copy[width - 1 - k];
  if (yoke_thread() == 0) (void)yoke_atomic_add(parts + i, 1);
});

// Reverses rows in up to five parts each, checks them, and returns the most parts that any had.
yoke_u32 reverse_rows(Runtime& runtime, std::size_t count, std::size_t scratch_bytes, const std::string& policy) {
  constexpr std::size_t kWidth = 301;
  auto rows = runtime.buffer<yoke_u32>(count * kWidth);
  auto parts = runtime.buffer<yoke_u32>(count);
  std::vector<yoke_u32> expected(rows.size());
  const std::span<yoke_u32> cells = rows.write();
  for (yoke_u32 k = 0; k < cells.size(); ++k) cells[k] = expected[k / kWidth * kWidth + kWidth - 1 - k % kWidth] = k;
  runtime.run(spread_launch<ReverseRow>({{scratch_bytes}, 2, 5}, inout(rows, kWidth), out(parts), kWidth),
              make_partitioner(policy));
  CHECK(std::ranges::equal(rows.read(), expected));
  return std::ranges::max(parts.read());
}

}  // namespace

TEST_CASE("spread kernels: a CPU takes each item whole, and steps and parts must be in range") {
  Runtime runtime({.devices = "cpu", .cpus = 2});
  CHECK(reverse_rows(runtime, 7, 2048, "dynamic:2") == 1);
  auto word = runtime.buffer<yoke_u32>(1);
  for (const Spreading& bad : {Spreading{.steps = 0}, Spreading{.steps = 1ULL << 32}, Spreading{.parts = 0}})
    CHECK_THROWS_AS(spread_launch<ReverseRow>(bad, inout(word), out(word), std::size_t{1}), std::invalid_argument);
}

DEVICE_TEST_CASE("spread kernels: a device divides items that are too few to fill it") {
  for (const MemoryMode memory : {MemoryMode::explicit_copies, MemoryMode::unified}) {
    Runtime runtime({.devices = kind + ":0", .device_memory_mib = 64, .memory = memory});
    const Worker& device = runtime.workers().front();
    const std::size_t parts = device.is_accelerator() ? 5 : std::min<std::size_t>(5, device.compute_units);
    CHECK(reverse_rows(runtime, 1, 2048, "static") == parts);
    // The device has scratch for one of these items at a time, so it takes a chunk's items in turn.
    CHECK(reverse_rows(runtime, 3, 3 << 20, "dynamic:3") == parts);
    const std::size_t many = 16 * device.compute_units + 1;
    CHECK(reverse_rows(runtime, 2 * many, 2048, "dynamic:" + std::to_string(many)) == 1);
    if (memory == MemoryMode::unified) CHECK(reverse_rows(runtime, 3, 2048, "shared") == 1);
  }
}

TEST_CASE("spread kernels: a GPU's minimum chunk is the items whose groups fill it") {
  const Worker gpu{
      .kind = WorkerKind::cuda, .compute_units = 132, .memory_bytes = 80ULL << 30, .max_allocation_bytes = 80ULL << 30};
  Runtime runtime({.devices = "cpu", .cpus = 1});
  auto word = runtime.buffer<yoke_u32>(1);
  const auto min_chunk = [&](const Spreading& spreading) {
    return spread_launch<ReverseRow>(spreading, inout(word), out(word), std::size_t{1}).min_chunk(gpu);
  };
  CHECK(min_chunk({}) == 2112);
  CHECK(min_chunk({.parts = 100}) == 22);
  CHECK(min_chunk({.parts = 5000}) == 1);
  CHECK(min_chunk({.scratch = {64 << 20}}) == 8);  // No more have scratch at once.
}

}  // namespace yoke::test
