// Chunks that read the items around them, or the columns that their sparse rows name.
#include <set>

#include "yoke/runtime/detail/memory/runs.hpp"
#include "yoke/tests/support/faults.hpp"
#include "yoke/tests/support/kernels.hpp"
#include "yoke/tests/support/random_splits.hpp"

namespace yoke::test::neighbours {
namespace {

YOKE_ITEM_KERNEL(Ends, (yoke_u64 n, yoke_u64 reach, YOKE_GLOBAL const yoke_u32* x, YOKE_GLOBAL yoke_u32* y), {
  const yoke_u64 at = first + i;
  y[i] = 3 * x[at] + x[at < reach ? 0 : at - reach] + 5 * x[at + reach < n ? at + reach : n - 1];
});
YOKE_ITEM_KERNEL(Product,
                 (YOKE_GLOBAL const yoke_u32* starts, YOKE_GLOBAL const yoke_u32* named, YOKE_GLOBAL const yoke_u32* x,
                  YOKE_GLOBAL yoke_u32* y),
                 {
                   yoke_u32 sum = 1;
                   for (yoke_u32 k = starts[first + i]; k < starts[first + i + 1]; ++k) sum += (k + 1) * x[named[k]];
                   y[i] = sum;
                 });

Launch ends(std::size_t reach, const Buffer<U32>& x, Buffer<U32>& y) {
  static const auto codelet = item_codelet<Ends, std::uint64_t, std::uint64_t, In<U32>, Out<U32>>();
  return codelet(x.size(), reach, around(x, reach), out(y));
}

std::vector<U32> plain_ends(std::size_t reach, const std::vector<U32>& x) {
  std::vector<U32> y(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) Ends::item(0, i, x.size(), reach, x.data(), y.data());
  return y;
}

struct Pattern {
  std::vector<U32> starts{0};
  std::vector<U32> named;
};

struct Matrix {
  Matrix(Runtime& runtime, Pattern given)
      : pattern(std::move(given)),
        starts(runtime.buffer<U32>(pattern.starts.size())),
        named(runtime.buffer<U32>(pattern.named.size())) {
    std::ranges::copy(pattern.starts, starts.write().begin());
    std::ranges::copy(pattern.named, named.write().begin());
  }

  Launch times(const Buffer<U32>& x, Buffer<U32>& y) const {
    static const auto codelet = item_codelet<Product, In<U32>, In<U32>, In<U32>, Out<U32>>();
    return codelet(around(starts, 1), entries(named, rows), columns(x, rows), out(y));
  }
  std::vector<U32> times(const std::vector<U32>& x) const {
    std::vector<U32> y(rows.rows());
    for (std::size_t i = 0; i < y.size(); ++i)
      Product::item(0, i, pattern.starts.data(), pattern.named.data(), x.data(), y.data());
    return y;
  }

  Pattern pattern;
  SparseRows rows{pattern.starts, pattern.named};
  Buffer<U32> starts;
  Buffer<U32> named;
};

/// Row i names the columns at these distances, going round at the ends.
Pattern banded(std::size_t size, const std::vector<std::size_t>& distances) {
  Pattern pattern;
  for (std::size_t row = 0; row < size; ++row) {
    for (const std::size_t distance : distances) pattern.named.push_back(static_cast<U32>((row + distance) % size));
    pattern.starts.push_back(static_cast<U32>(pattern.named.size()));
  }
  return pattern;
}

/// Rows have up to three columns, mostly near the diagonal.
Pattern scattered(std::size_t size, RandomSplits& random) {
  Pattern pattern;
  for (std::size_t row = 0; row < size; ++row) {
    for (std::size_t count = random.below(4); count != 0; --count)
      pattern.named.push_back(static_cast<U32>((row + random.below(random.below(40) == 0 ? size : 9)) % size));
    pattern.starts.push_back(static_cast<U32>(pattern.named.size()));
  }
  return pattern;
}

std::set<std::size_t> members(const std::vector<Range>& ranges) {
  std::set<std::size_t> all;
  for (const Range range : ranges) {
    for (std::size_t i = range.begin; i < range.end; ++i) all.insert(i);
  }
  return all;
}

}  // namespace

TEST_CASE("neighbours: runs behave as sets") {
  std::mt19937 random(1);
  const auto draw = [&] {
    std::vector<Range> ranges(random() % 8);
    for (Range& range : ranges) {
      range.begin = random() % 60;
      range.end = range.begin + random() % 6;
    }
    return ranges;
  };
  for (int round = 0; round < 300; ++round) {
    const std::vector<Range> given = draw();
    const detail::Runs a = detail::united(given);
    const detail::Runs b = detail::united(draw());
    REQUIRE(members(a) == members(given));
    for (std::size_t i = 1; i < a.size(); ++i) REQUIRE(a[i - 1].end < a[i].begin);
    std::set<std::size_t> rest = members(a);
    for (const std::size_t i : members(b)) rest.erase(i);
    REQUIRE(members(detail::without(a, b)) == rest);
    const detail::Runs fewer = detail::coarsened(a, 2);
    REQUIRE(fewer.size() <= 2);
    REQUIRE(detail::without(a, fewer).empty());
  }
}

DEVICE_TEST_CASE("neighbours: random chains of jobs give a plain loop's results") {
  constexpr std::size_t kSize = 1500;
  const MemoryMode memory = GENERATE(MemoryMode::explicit_copies, MemoryMode::unified);
  Runtime runtime({.devices = "cpu," + kind + ":0," + kind + ":1", .cpus = 2, .memory = memory});
  for (std::uint64_t seed = 0; seed < (memory == MemoryMode::unified ? 2 : 8); ++seed) {
    INFO("seed " << seed);
    RandomSplits random(runtime, seed);
    const Matrix matrix(runtime, scattered(kSize, random));
    std::vector<std::vector<U32>> expected(3, std::vector<U32>(kSize));
    std::vector<Buffer<U32>> buffers;
    buffers.reserve(expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i) buffers.push_back(runtime.secret_buffer<U32>(kSize));
    for (U32 step = 0; step < 30; ++step) {
      const std::size_t from = random.below(3);
      const std::size_t to = (from + 1 + random.below(2)) % 3;
      const std::size_t choice = random.below(10);
      if (choice < 3) {
        const std::size_t reach = random.below(300);
        random.submit(ends(reach, buffers[from], buffers[to]), 150);
        expected[to] = plain_ends(reach, expected[from]);
      } else if (choice < 6) {
        random.submit(matrix.times(buffers[from], buffers[to]), 150);
        expected[to] = matrix.times(expected[from]);
      } else if (choice < 8) {
        random.submit(mix(step, buffers[from], buffers[to]), 150);
        for (std::size_t i = 0; i < kSize; ++i) expected[to][i] = step * expected[to][i] + expected[from][i];
      } else if (choice == 8) {
        REQUIRE(contents(buffers[from]) == expected[from]);
      } else {
        expected[to] = counting(kSize, step);
        std::ranges::copy(expected[to], buffers[to].write().begin());
      }
    }
    random.wait();
    for (std::size_t i = 0; i < buffers.size(); ++i) REQUIRE(contents(buffers[i]) == expected[i]);
  }
}

DEVICE_TEST_CASE("neighbours: once the data has settled, only the bytes across the cuts move") {
  constexpr std::size_t kSize = 1 << 15;
  constexpr std::size_t kReach = 128;
  const bool is_sparse = GENERATE(false, true);
  const std::string others = GENERATE_COPY(std::string("cpu"), kind + ":1");
  Runtime runtime({.devices = others + "," + kind + ":0"});
  const Matrix matrix(runtime, banded(kSize, {0, kReach, kSize - kReach}));
  Buffer<U32> x = runtime.buffer<U32>(kSize);
  Buffer<U32> y = runtime.buffer<U32>(kSize);
  std::vector<U32> expected = counting(kSize, 0);
  std::ranges::copy(expected, x.write().begin());
  for (int step = 0; step < 5; ++step) {
    const Report report = runtime.run(is_sparse ? matrix.times(x, y) : ends(kReach, x, y), Static{0.5});
    expected = is_sparse ? matrix.times(expected) : plain_ends(kReach, expected);
    std::swap(x, y);
    CHECK(report.workers.back().items == kSize / 2);
    // The bands go round, and so cross a second cut. Between devices, bytes go to the host and perhaps directly too.
    const std::size_t crossing = 2 * kReach * sizeof(U32) * (is_sparse ? 2 : 1);
    if (step == 0) continue;
    CHECK(report.bytes_moved() >= crossing);
    CHECK(report.bytes_moved() <= crossing * (others == "cpu" ? 1 : 3));
  }
  CHECK(contents(x) == expected);
}

FAULT_TEST_CASE("neighbours: bytes that a failed device cannot send fail the job") {
  Runtime runtime({.devices = "cpu," + kind + ":0", .warn = [](const std::string&) {}});
  Buffer<U32> x = runtime.buffer<U32>(4096);
  Buffer<U32> y = runtime.buffer<U32>(4096);
  runtime.run(number(1, out(x)), Static{0.5});
  const PlannedFault fault(kind, "copy-out:1");
  CHECK_THROWS_WITH(runtime.run(ends(8, x, y), Static{0.5}), has("its input is lost"));
}

TEST_CASE("neighbours: what does not agree is refused") {
  Runtime runtime({.devices = "cpu"});
  using Indices = std::vector<int>;
  CHECK_THROWS_WITH(SparseRows(Indices{}, Indices{}), has("each row's start"));
  CHECK_THROWS_WITH(SparseRows(Indices{0, 2, 1}, Indices{0, 0}), has("start 2 is 1"));
  CHECK_THROWS_WITH(SparseRows(Indices{0, 3}, Indices{0, 0}), has("start 1 is 3"));
  CHECK_THROWS_WITH(SparseRows(Indices{0, 1}, Indices{-1}), has("entry 0 has a negative column"));
  CHECK(SparseRows(Indices{0}, Indices{}).rows() == 0);

  const Matrix matrix(runtime, banded(10, {1}));
  Buffer<U32> nine = runtime.buffer<U32>(9);
  Buffer<U32> ten = runtime.buffer<U32>(10);
  CHECK_THROWS_WITH(runtime.run(matrix.times(nine, ten)), has("buffer 3 has 9 items, and its rows name 10"));
  CHECK_THROWS_WITH(runtime.run(matrix.times(ten, nine)), has("buffer 4 holds 9 items, where the job has 10"));
  CHECK_THROWS_WITH(runtime.run(matrix.times(ten, ten)), has("buffer 4 is written"));
  CHECK_THROWS_AS(around(ten, 1, 0), std::invalid_argument);
}

}  // namespace yoke::test::neighbours
