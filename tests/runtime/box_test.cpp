// Jobs on boxes of one buffer.
#include <thread>

#include "yoke/runtime/detail/memory/footprint.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/kernels.hpp"
#include "yoke/tests/support/random_splits.hpp"

namespace yoke::test::boxes {
namespace {

using Shape = std::vector<std::size_t>;

// An item is a plane of `rows` rows. An array of two axes has planes of one row.
YOKE_ITEM_KERNEL(AddBox,
                 (yoke_u64 rows, yoke_u64 width, YOKE_GLOBAL const yoke_u32* x, YOKE_GLOBAL yoke_u32* y,
                  yoke_u64 plane_stride, yoke_u64 row_stride),
                 {
                   for (yoke_u64 row = 0; row < rows; ++row) {
                     const yoke_u64 start = i * plane_stride + row * row_stride;
                     for (yoke_u64 k = start; k < start + width; ++k) y[k] = 3 * y[k] + x[k] + (yoke_u32)(first + i);
                   }
                 });

Launch add_box(const In<U32>& x, const InOut<U32>& y, const Box& box) {
  static const auto codelet = item_codelet<AddBox, std::uint64_t, std::uint64_t, In<U32>, InOut<U32>, Stride, Stride>();
  const std::size_t last = box.shape().size() - 1;
  return codelet(last == 2 ? box.size(1) : 1, box.size(last), x, y, stride(box), stride(box, last - 1));
}

Launch add_box(Buffer<U32>& array, const Box& from, const Box& to) {
  return add_box(in(array, from), inout(array, to), to);
}

/// Returns the places in the array of a box's elements, in order.
std::vector<std::size_t> places_of(const Box& box) {
  std::vector<std::size_t> places{0};
  for (std::size_t axis = 0; axis < box.shape().size(); ++axis) {
    std::vector<std::size_t> longer;
    for (const std::size_t place : places) {
      for (std::size_t i = box.ranges()[axis].begin; i < box.ranges()[axis].end; ++i)
        longer.push_back(place * box.shape()[axis] + i);
    }
    places = longer;
  }
  return places;
}

bool share_a_place(const Box& a, const Box& b) {
  const std::vector<std::size_t> places = places_of(a);
  return std::ranges::any_of(places_of(b), [&](std::size_t each) { return std::ranges::binary_search(places, each); });
}

void plain_add_box(std::vector<U32>& array, const Box& from, const Box& to) {
  const std::vector<std::size_t> sources = places_of(from);
  const std::vector<std::size_t> targets = places_of(to);
  for (std::size_t k = 0; k < targets.size(); ++k)
    array[targets[k]] = 3 * array[targets[k]] + array[sources[k]] + static_cast<U32>(k / to.packed_stride(0));
}

Box random_box(const Shape& shape, RandomSplits& random) {
  std::vector<Range> ranges;
  ranges.reserve(shape.size());
  for (const std::size_t length : shape)
    ranges.push_back(random.below(4) == 0 ? Range{0, length} : random.range(length));
  return {shape, ranges};
}

Box moved_at_random(const Box& box, RandomSplits& random) {
  std::vector<Range> ranges;
  for (std::size_t axis = 0; axis < box.shape().size(); ++axis) {
    const std::size_t begin = random.below(box.shape()[axis] - box.size(axis) + 1);
    ranges.push_back({begin, begin + box.size(axis)});
  }
  return {box.shape(), ranges};
}

}  // namespace

TEST_CASE("boxes: footprints have their boxes' bytes, and overlap just when the boxes do") {
  Runtime runtime({.devices = "cpu"});
  RandomSplits random(runtime, 1);
  const Buffer<U32> array = runtime.buffer<U32>(120);
  const std::array<Shape, 4> shapes{Shape{10, 12}, {4, 5, 6}, {20, 6}, {6, 2, 10}};
  for (int round = 0; round < 4000; ++round) {
    const Box a = random_box(shapes[random.below(4)], random);
    const Box b = random_box(shapes[random.below(4)], random);
    const detail::Footprint footprint = footprint_of(in(array, a).argument);
    std::vector<std::size_t> places;
    footprint.for_each_row([&](Range row) {
      for (std::size_t byte = row.begin; byte < row.end; byte += sizeof(U32)) places.push_back(byte / sizeof(U32));
    });
    if (places != places_of(a)) FAIL("the bytes differ in round " << round);
    if (footprint.overlaps(footprint_of(in(array, b).argument)) != share_a_place(a, b)) FAIL("round " << round);
    const Range items = random.range(a.size(0));
    REQUIRE(items_within(in(array, a).argument, footprint_of(in(array, a).argument, items)) == items);
  }
}

DEVICE_TEST_CASE("boxes: random jobs that read one box of a buffer and write another give a plain loop's results") {
  const MemoryMode memory = GENERATE(MemoryMode::explicit_copies, MemoryMode::unified);
  Runtime runtime({.devices = "cpu," + kind + ":0," + kind + ":1", .cpus = 2, .memory = memory});
  for (std::uint64_t seed = 0; seed < (memory == MemoryMode::unified ? 2 : 8); ++seed) {
    INFO("seed " << seed);
    RandomSplits random(runtime, seed);
    const Shape shape = seed % 2 == 0 ? Shape{30, 24} : Shape{12, 6, 10};
    std::vector<U32> expected = counting(720, 0);
    std::vector<U32> memory_of_array = expected;
    Buffer<U32> array = runtime.wrap(std::span(memory_of_array));
    std::vector<std::pair<Box, Box>> used;
    for (U32 step = 0; step < 40; ++step) {
      const std::size_t choice = random.below(12);
      if (choice == 0) {
        REQUIRE(contents(array) == expected);
      } else if (choice == 1) {
        const Range part = random.range(expected.size());
        random.submit(number(step, out(array, Tiling(part, 1))), 100);
        std::ranges::copy(counting(part.size(), step), &expected[part.begin]);
      } else {
        while (used.empty() || choice > 5) {
          const Box to = random_box(shape, random);
          const Box from = moved_at_random(to, random);
          if (share_a_place(from, to)) continue;
          used.emplace_back(from, to);
          break;
        }
        const auto& [from, to] = choice > 5 ? used.back() : used[random.below(used.size())];
        random.submit(add_box(array, from, to), 2);
        plain_add_box(expected, from, to);
      }
    }
    random.wait();
    array = {};
    REQUIRE(memory_of_array == expected);
  }
}

DEVICE_TEST_CASE("boxes: only a tile's own bytes move, and it stays on its device") {
  Runtime runtime({.devices = kind + ":0"});
  Buffer<U32> array = runtime.buffer<U32>(10'000);
  const Tiles tiles({100, 100}, {40, 40});
  const auto moved = [&](const Box& from, const Box& to) {
    return runtime.run(add_box(array, from, to), Dynamic{40}).bytes_moved();
  };
  CHECK(moved(tiles(0, 0), tiles(0, 1)) == 2 * sizeof(U32) * 40 * 40);
  CHECK(moved(tiles(0, 1), tiles(0, 0)) == 0);
  CHECK(moved(tiles(0, 1), tiles(1, 1)) == sizeof(U32) * 40 * 40);
  CHECK(moved(tiles(0, 2), tiles(1, 2)) == 2 * sizeof(U32) * 40 * 20);
}

TEST_CASE("boxes: jobs on tiles that do not overlap run at once") {
  Runtime runtime({.devices = "cpu", .cpus = 2});
  Buffer<U32> array = runtime.buffer<U32>(64);
  const Tiles tiles({8, 8}, {8, 4});
  std::atomic<int> running = 0;
  const Codelet<InOut<U32>, Stride> meet{.name = "meet", .cpu = [&](auto...) {
                                           ++running;
                                           while (running != 2) std::this_thread::yield();
                                         }};
  const Job left = runtime.submit(meet(inout(array, tiles(0, 0), 8), stride(tiles(0, 0))));
  const Job right = runtime.submit(meet(inout(array, tiles(0, 1), 8), stride(tiles(0, 1))));
  CHECK(left.wait_for(std::chrono::seconds(20)));
  running = 2;
  right.wait();
}

TEST_CASE("boxes: what does not agree is refused") {
  CHECK_THROWS_WITH(Box({4}, {{0, 4}}), has("2 or 3 axes"));
  CHECK_THROWS_WITH(Box({4, 4}, {{0, 4}}), has("the array has 2 axes, and its box has 1"));
  CHECK_THROWS_WITH(Box({4, 4}, {{0, 4}, {2, 5}}), has("from 2 to 5 does not lie on axis 1"));
  CHECK_THROWS_WITH(Box({1UL << 40, 1UL << 40}, {{0, 1}, {0, 1}}), has("larger than any memory"));
  CHECK_THROWS_AS(Tiles({4, 4}, {0, 2}), std::invalid_argument);
  const Tiles tiles({8, 8}, {4, 4});
  CHECK_THROWS_WITH(tiles(0, 2), has("axis 1 has 2 tiles"));
  CHECK_THROWS_AS(tiles(0, 0, 0), std::invalid_argument);

  Runtime runtime({.devices = "cpu"});
  Buffer<U32> array = runtime.buffer<U32>(64);
  Buffer<U32> small = runtime.buffer<U32>(63);
  CHECK_THROWS_WITH(runtime.run(add_box(small, tiles(0, 0), tiles(0, 1))), has("smaller than the array"));
  CHECK_THROWS_WITH(runtime.run(add_box(array, Box({8, 8}, {{1, 5}, {3, 7}}), tiles(0, 0))),
                    has("in parts that do not overlap"));
  CHECK_THROWS_WITH(runtime.run(number(0, out(array, tiles(0, 0)))), has("pass stride(box, 0) too"));
}

}  // namespace yoke::test::boxes
