// Slabs with several fields, marks, stops and changes, against a plain loop.
#include <numeric>
#include <random>
#include <thread>

#include "yoke/partitioners/balancer.hpp"
#include "yoke/partitioners/dynamic.hpp"
#include "yoke/partitioners/registry.hpp"
#include "yoke/runtime/slabs.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/faults.hpp"
#include "yoke/tests/support/kernels.hpp"
#include "yoke/tests/support/ranks.hpp"

namespace yoke::test::slab_fields {
namespace {

using Words = std::vector<U32>;
using Marks = std::vector<std::pair<std::uint64_t, U32>>;  // what a watcher is told

constexpr int kFields = 3;
constexpr int kHalo = 2;
constexpr int kMarks = 2;

// A thread makes up to four steps of one cell, from a private copy of the rows around it.
constexpr const char* kChainSource = R"(
  YOKE_KERNEL void chain(YOKE_GLOBAL const yoke_u32* in, YOKE_GLOBAL yoke_u32* out,
                         YOKE_GLOBAL const yoke_u32* constants, YOKE_GLOBAL yoke_u32* marks, int width,
                         int constants_per_row, int first, int end, int held, int own_first, int own_end, int steps,
                         int a_offset, int b_offset, int c_offset, yoke_u32 added, yoke_u32 rarity, int first_mark) {
    const int row = first + (int)yoke_global_id() / width, x = (int)yoke_global_id() % width;
    if (row >= end) return;
    yoke_u32 now[51], next[51];
    for (int i = 8 - 2 * steps; i <= 8 + 2 * steps; ++i) {
      const int at = row + i - 8;
      for (int f = 0; f < 3; ++f) now[3 * i + f] = at < 0 || at >= held ? 0 : in[(3 * at + f) * width + x];
    }
    for (int step = 0; step < steps; ++step) {
      const int reach = 2 * (steps - 1 - step);
      for (int i = 8 - reach; i <= 8 + reach; ++i) {
        for (int f = 0; f < 3; ++f) {
          const int at = row + i - 8, offset = f == 0 ? a_offset : f == 1 ? b_offset : c_offset;
          const yoke_u32 source =
              at + offset < 0 || at + offset >= held ? 0 : constants[(at + offset) * constants_per_row];
          const yoke_u32 value = 69069 * now[3 * i + f] + 5 * now[3 * (i + offset) + f / 2] + source + added + step;
          next[3 * i + f] = at < 0 || at >= held ? 0 : value;
        }
      }
      for (int i = 3 * (8 - reach); i < 3 * (9 + reach); ++i) now[i] = next[i];
      for (int m = 0; m < 2; ++m) {
        if (row >= own_first && row < own_end && (now[25 + m] >> 8) % rarity == 0) marks[first_mark + 2 * step + m] = 1;
      }
    }
    for (int f = 0; f < 3; ++f) out[(3 * row + f) * width + x] = now[24 + f];
  })";

/// Three fields. Field f reads itself, and field f / 2 and a constant at an offset, so the last needs no halo. A step
/// adds its own number and a parameter, and rare values of the last two fields set the marks.
struct Chain {
  GridLayout layout() const {
    return {.rows = rows,
            .row_size = row_size(),
            .periodic = periodic,
            .constants_per_row = constants_per_row,
            .fields = kFields,
            .marks_per_step = kMarks,
            .rows_by_rank = rows_by_rank};
  }
  std::size_t row_size() const { return kFields * width; }
  U32 rarity() const { return static_cast<U32>(2 * rows * width + 1); }

  std::vector<std::array<std::size_t, 2>> rows_read(std::size_t steps) const {
    std::vector<std::array<std::size_t, 2>> needed(kFields);
    for (; steps != 0; --steps) {
      const auto later = needed;
      for (int f = 0; f < kFields; ++f) {
        for (const int end : {0, 1}) {
          const int reach = static_cast<int>(later[f][end]) + (end == 0 ? -offsets[f] : offsets[f]);
          if (reach > 0) needed[f / 2][end] = std::max<std::size_t>(needed[f / 2][end], reach);
        }
      }
    }
    return needed;
  }

  /// Makes one step of a run of rows, which is a ring or has zeros beyond it. Returns the marks of the rows `marked`.
  U32 step(Words& cells, std::span<const U32> constants, bool is_ring, U32 added, Range marked) const {
    const auto count = static_cast<std::int64_t>(cells.size() / row_size());
    const Words before = cells;
    U32 marks = 0;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::size_t row = i / row_size();
      const std::size_t f = i / width % kFields;
      std::int64_t read = static_cast<std::int64_t>(row) + offsets[f];
      if (is_ring) read = (read + kHalo * count) % count;
      cells[i] = 69069 * before[i] + added;
      if (read >= 0 && read < count)
        cells[i] += 5 * before[(kFields * read + f / 2) * width + i % width] + constants[read * constants_per_row];
      if (f != 0 && marked.begin <= row && row < marked.end && (cells[i] >> 8) % rarity() == 0) marks |= 1U << (f - 1);
    }
    return marks;
  }

  static U32 added_by(const Pass& pass) {
    return static_cast<U32>(pass.first_step) + static_cast<U32>(pass.parameter(0));
  }

  void run(const Pass& pass, const HaloCodelet<U32>::OnHost& arrays) const {
    const std::size_t first = pass.rows.begin - std::min(pass.rows.begin, kHalo * pass.steps);
    const std::size_t end = std::min(pass.rows.end + kHalo * pass.steps, arrays.in.size() / row_size());
    Words cells(arrays.in.data() + first * row_size(), arrays.in.data() + end * row_size());
    const Range marked{std::max(pass.rows.begin, pass.own_rows.begin) - first,
                       std::max(std::min(pass.rows.end, pass.own_rows.end), first) - first};
    for (U32 k = 0; k < pass.steps; ++k) {
      const U32 marks =
          step(cells, arrays.constants.subspan(first * constants_per_row), false, added_by(pass) + k, marked);
      for (U32 m = 0; m < kMarks; ++m) {
        if ((marks >> m & 1) != 0)
          std::atomic_ref(arrays.marks[pass.first_mark + std::size_t{k} * kMarks + m]).store(1);
      }
    }
    std::copy_n(&cells[(pass.rows.begin - first) * row_size()], pass.rows.size() * row_size(),
                &arrays.out[pass.rows.begin * row_size()]);
  }

  void run(Device& on, const Pass& pass, const HaloCodelet<U32>::OnDevice& arrays) const {
    static const Kernel kernel("chain", kChainSource);
    const auto narrow = [](std::size_t value) { return static_cast<int>(value); };
    on.launch(kernel, on.grid_for(pass.rows.size() * width), arrays.in, arrays.out, arrays.constants, arrays.marks,
              narrow(width), narrow(constants_per_row), narrow(pass.rows.begin), narrow(pass.rows.end),
              narrow(arrays.in.size() / row_size()), narrow(pass.own_rows.begin), narrow(pass.own_rows.end),
              narrow(pass.steps), offsets[0], offsets[1], offsets[2], added_by(pass), rarity(),
              narrow(pass.first_mark));
  }

  HaloCodelet<U32> codelet() const {
    return {.name = "chain",
            .halo = kHalo,
            .cpu = [*this](const Pass& pass, const auto& arrays) { run(pass, arrays); },
            .device = [*this](Device& on, const Pass& pass, const auto& arrays) { run(on, pass, arrays); },
            .most_steps = [*this](const Worker& worker) { return worker.is_device() ? device_steps : cpu_steps; },
            .rows_read = [*this](std::size_t steps) { return rows_read(steps); }};
  }

  std::size_t rows = 0;
  std::size_t width = 1;
  bool periodic = false;
  std::array<int, kFields> offsets{-2, 1, -1};
  std::size_t cpu_steps = 4, device_steps = 3;
  std::size_t constants_per_row = 1;  // only the first is read, and the rest fill a device
  std::vector<std::size_t> rows_by_rank{};
};

/// Returns a Fill that mixes each word with its place and a salt.
Slabs<U32>::Fill scramble(std::size_t per_row, U32 salt) {
  return [=](Range rows, std::span<U32> words) {
    for (std::size_t i = 0; i < words.size(); ++i)
      words[i] = (words[i] + static_cast<U32>(rows.begin * per_row + i) + salt) * 2654435761U;
  };
}

/// One rank's slabs beside a whole grid that a plain loop advances. Each call returns true if the two agree.
class Twins {
 public:
  Twins(Runtime& runtime, const Chain& chain, const RunOptions& options)
      : Twins(runtime, chain, options, chain.codelet()) {}
  Twins(Runtime& runtime, const Chain& chain, const RunOptions& options, const HaloCodelet<U32>& codelet)
      : slabs(runtime, chain.layout(), codelet, scramble(chain.row_size(), 1), scramble(chain.constants_per_row, 2),
              options),
        chain_(chain),
        cells_(chain.rows * chain.row_size()),
        constants_(chain.rows * chain.constants_per_row) {
    scramble(chain.row_size(), 1)({0, chain.rows}, cells_);
    scramble(chain.constants_per_row, 2)({0, chain.rows}, constants_);
  }

  /// Advances the plain loop alone.
  Marks follow(std::size_t steps) {
    Marks marks;
    for (; steps != 0; --steps, ++step_) {
      const U32 added = static_cast<U32>(step_) + parameter_;
      marks.emplace_back(step_ + 1, chain_.step(cells_, constants_, chain_.periodic, added, {0, chain_.rows}));
    }
    return marks;
  }

  bool advance_unwatched(std::size_t steps) {
    follow(steps);
    return slabs.advance(steps) == steps && slabs.steps_made() == step_;
  }

  /// The watcher asks to stop after `wanted` steps.
  bool advance(std::size_t steps, std::size_t wanted, bool may_stop) {
    Marks seen;
    const auto sees = [&](std::uint64_t step, U32 marks) {
      seen.emplace_back(step, marks);
      return seen.size() == wanted;
    };
    const std::size_t made = slabs.advance(steps, {sees, may_stop});
    const Marks expected = follow(may_stop ? std::min(steps, wanted) : steps);
    return seen == expected && made == expected.size() && slabs.steps_made() == step_;
  }

  void change(bool constants, U32 salt) {
    const Slabs<U32>::Fill fill = scramble(constants ? chain_.constants_per_row : chain_.row_size(), salt);
    constants ? slabs.change_constants(fill) : slabs.change(fill);
    fill({0, chain_.rows}, constants ? constants_ : cells_);
  }

  void set(U32 parameter, std::uint64_t step) {
    slabs.set_parameters({static_cast<double>(parameter_ = parameter)});
    slabs.set_steps_made(step_ = step);
  }

  bool agree() {
    const auto holds = [&](auto read, const Words& all, std::size_t per_row) {
      Words own;
      std::invoke(read, slabs, [&](Range /*rows*/, std::span<const U32> words) {
        own.insert(own.end(), words.begin(), words.end());
      });
      return std::ranges::equal(own,
                                std::span(all).subspan(slabs.rows().begin * per_row, slabs.rows().size() * per_row));
    };
    return holds(&Slabs<U32>::read, cells_, chain_.row_size()) &&
           holds(&Slabs<U32>::read_constants, constants_, chain_.constants_per_row);
  }

  bool gather_agrees(const Ranks& ranks) {
    Words all;
    slabs.gather(
        [&](Range /*rows*/, std::span<const U32> words) { all.insert(all.end(), words.begin(), words.end()); });
    return ranks.rank() != 0 || all == cells_;
  }

  std::size_t own_cells() const { return slabs.rows().size() * chain_.width; }

  Slabs<U32> slabs;

 private:
  Chain chain_;
  Words cells_, constants_;
  std::uint64_t step_ = 0;
  U32 parameter_ = 0;
};

/// Gives the CPUs and one device a random cut, and another before one interval in `patience`.
PartitionerFactory random_cuts(std::size_t seed, std::size_t patience) {
  struct Restless : Balancer {
    Restless(std::size_t first, std::size_t odds) : random(first), one_in(odds) {}
    std::string name() const override { return "restless"; }
    Cut cut(const GridProgress& progress) override {
      if (std::ranges::max(progress.rows) != 0 && random() % one_in != 0) return {};
      const auto share = static_cast<double>(std::clamp<std::size_t>(random() % 9, 2, 6) - 2);
      return {{share, 4 - share}};
    }
    std::mt19937_64 random;
    std::size_t one_in;
  };
  struct WithBalancer : Dynamic {
    std::shared_ptr<Balancer> balancer() const override { return own; }
    std::shared_ptr<Balancer> own;
  };
  return [=] {
    const auto policy = std::make_shared<WithBalancer>();
    policy->own = std::make_shared<Restless>(seed, patience);
    return policy;
  };
}

PartitionerFactory named(const std::string& name) {
  return [name] { return make_partitioner(name); };
}

Chain random_chain(std::mt19937_64& random, std::size_t ranks, bool streams) {
  Chain chain{.width = 1 + random() % 3, .periodic = random() % 2 == 0};
  for (int& offset : chain.offsets) offset = static_cast<int>(random() % 5) - kHalo;
  chain.cpu_steps = 1 + random() % 4;
  chain.device_steps = 1 + random() % 4;
  chain.constants_per_row = streams ? 2048 : 1 + random() % 2;
  chain.rows = streams ? 150 * ranks : 1 + random() % (random() % 3 == 0 ? 5 : 90);
  if (ranks == 1 || random() % 2 == 0) return chain;
  chain.rows_by_rank.resize(ranks);
  for (std::size_t& rows : chain.rows_by_rank) rows = random() % 3 == 0 ? 0 : kHalo + random() % (chain.rows + 1);
  chain.rows = std::accumulate(chain.rows_by_rank.begin(), chain.rows_by_rank.end(), std::size_t{0});
  return chain;
}

/// Makes random calls, the same on every rank, and returns those after which the slabs were wrong.
std::string wrong_calls(Twins& twins, const Ranks& ranks, std::mt19937_64 random, int calls) {
  std::string wrong;
  std::size_t made = 0;
  for (int call = 0; call < calls; ++call) {
    const std::size_t kind = random() % 8;
    const std::size_t steps = random() % 12;
    const std::uint64_t before = twins.slabs.steps_made();
    bool is_right = true;
    if (kind < 2) twins.change(kind == 1, static_cast<U32>(random()));
    if (kind == 2) twins.set(static_cast<U32>(steps), random() % 1000);
    if (kind == 3) is_right = twins.advance_unwatched(steps);
    if (kind > 3) is_right = twins.advance(steps, 1 + random() % 10, kind != 4);
    if (kind > 2) made += twins.slabs.steps_made() - before;
    if (random() % 3 == 0) is_right = twins.agree() && is_right;
    if (!is_right) wrong.append(" call ").append(std::to_string(call)).append(" of kind ").append(std::to_string(kind));
  }
  if (!twins.gather_agrees(ranks)) wrong += " gather";
  if (twins.slabs.report().items != made * twins.own_cells()) wrong += " report";
  return wrong;
}

}  // namespace

DEVICE_TEST_CASE("slab fields: random calls agree with a plain loop under every split") {
  const auto [memory, streams] =
      GENERATE(std::pair{MemoryMode::explicit_copies, false}, std::pair{MemoryMode::unified, false},
               std::pair{MemoryMode::explicit_copies, true});
  Runtime runtime(
      {.devices = "cpu," + kind + ":0", .cpus = 2, .device_memory_mib = streams ? 1U : 0U, .memory = memory});
  const std::size_t seeds = (streams ? 6 : 36) / (kind == "cuda" ? 3 : 1);
  for (std::size_t seed = 0; seed < seeds; ++seed) {
    std::mt19937_64 random(seed + (memory == MemoryMode::unified ? 1000 : 0));
    const std::size_t count = 1 + seed % (streams ? 2 : 4);
    const Chain chain = random_chain(random, count, streams);
    const std::size_t steps_per_exchange = random() % 7;
    const std::size_t patience = random() % 2 == 0 ? 4 : 1000;
    std::vector<std::string> wrong(count);
    on_ranks(count, [&](const Ranks& ranks) {
      Twins twins(runtime, chain,
                  {.partitioner = random_cuts(8 * seed + ranks.rank(), patience),
                   .ranks = ranks,
                   .steps_per_exchange = steps_per_exchange});
      wrong[ranks.rank()] = wrong_calls(twins, ranks, random, 12);
    });
    INFO(to_string(memory) << (streams ? ", streaming" : "") << ", seed " << seed);
    CHECK(wrong == std::vector<std::string>(count));
  }
}

DEVICE_TEST_CASE("slab fields: a slab that streams, or is a device's whole ring, stops within a call") {
  Runtime runtime({.devices = kind + ":0", .device_memory_mib = 1});
  for (const Chain& chain : {Chain{.rows = 1, .periodic = true}, Chain{.rows = 3, .periodic = true},
                             Chain{.rows = 30, .periodic = true}, Chain{.rows = 150, .constants_per_row = 2048}}) {
    INFO(chain.rows);
    Twins twins(runtime, chain, {.steps_per_exchange = 3});
    for (const std::size_t wanted : {2U, 4U, 3U}) CHECK(twins.advance(9, wanted, true));
    CHECK(twins.advance(8, 0, false));
    CHECK(twins.agree());
  }
}

FAULT_TEST_CASE("slab fields: a device that fails changes neither the marks nor the step of a stop") {
  const MemoryMode memory = GENERATE(MemoryMode::explicit_copies, MemoryMode::unified);
  const bool may_stop = GENERATE(false, true);
  const std::size_t good_steps = GENERATE(0U, 5U);
  Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 2, .memory = memory, .warn = [](const std::string&) {}});
  Twins twins(runtime, {.rows = 60, .periodic = true}, {.partitioner = named("static:0.5"), .steps_per_exchange = 3});
  CHECK(twins.advance(good_steps, 0, false));
  const PlannedFault planned(kind, "launch:1");
  CHECK(twins.advance(9, 2, may_stop));
  CHECK(twins.advance(9, 5, may_stop));
  CHECK(twins.agree());
  CHECK(!twins.slabs.report().faults.empty());
}

TEST_CASE("slab fields: marks outlast their buffers, on ranks whose intervals differ or that have no rows") {
  Runtime runtime({.devices = "cpu,opencl:0", .cpus = 1});
  const Chain chain{.rows = 14, .rows_by_rank = {0, 14}};
  std::array<bool, 2> is_right{};
  on_ranks(2, [&](const Ranks& ranks) {
    Twins twins(runtime, chain, {.partitioner = random_cuts(1, 40), .ranks = ranks, .steps_per_exchange = 7});
    is_right[ranks.rank()] = twins.advance_unwatched(2100) && twins.advance(4200, 0, false) &&
                             twins.advance(1900, 0, false) && twins.advance(300, 250, true) && twins.agree();
  });
  CHECK(is_right == std::array{true, true});
}

TEST_CASE("slab fields: a run that may stop keeps the CPUs' calls long beside an idle device") {
  Runtime runtime({.devices = "cpu,opencl:0", .cpus = 1});
  const Chain chain{.rows = 200, .device_steps = 1};
  HaloCodelet<U32> codelet = chain.codelet();
  std::vector<std::size_t> calls;
  codelet.cpu = [&](const Pass& pass, const auto& arrays) {
    calls.push_back(pass.steps);
    chain.run(pass, arrays);
  };
  Twins twins(runtime, chain, {.partitioner = named("static:1")}, codelet);
  CHECK(twins.advance(100, 10, true));
  CHECK(calls == std::vector<std::size_t>{4, 4, 4, 2});
  CHECK(twins.slabs.report().items == 10 * chain.rows);
  twins.slabs.clear_report();
  CHECK(twins.advance_unwatched(1));
  CHECK(twins.slabs.report().items == chain.rows);
  CHECK(twins.slabs.report().workers[0].chunks == 1);
}

DEVICE_TEST_CASE("slab fields: only the rows that are read cross to a device") {
  Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 1});
  struct Case {
    std::array<int, kFields> offsets;
    bool periodic;
    std::size_t rows_in, rows_out;  // of one field, in an interval of two steps; the device has the last rows
  };
  for (const Case& each : {Case{{-2, 1, -1}, true, 6, 6}, Case{{-2, 1, -1}, false, 5, 1}, Case{{2, 0, 0}, false, 0, 4},
                           Case{{0, 0, 0}, true, 0, 0}}) {
    const Chain chain{.rows = 40, .width = 5, .periodic = each.periodic, .offsets = each.offsets};
    Twins twins(runtime, chain, {.partitioner = named("static:0.5"), .steps_per_exchange = 2});
    CHECK(twins.advance_unwatched(2));
    twins.slabs.clear_report();
    CHECK(twins.advance_unwatched(6));
    // An empty halo or edge is one word, since a job's arguments cannot be empty.
    const auto bytes_of = [&](std::size_t rows) {
      return 3 * std::max<std::size_t>(rows * chain.width, 1) * sizeof(U32);
    };
    CHECK(twins.slabs.report().workers[1].bytes_in == bytes_of(each.rows_in));
    CHECK(twins.slabs.report().workers[1].bytes_out == bytes_of(each.rows_out));
    CHECK(twins.agree());
  }
}

TEST_CASE("slab fields: only the rows that are read cross between ranks") {
  Runtime runtime({.devices = "cpu", .cpus = 1});
  const Chain chain{.rows = 20, .width = 4, .offsets = {-2, 0, 1}};
  std::array<std::array<std::size_t, kFields>, 2> words_in_halo{};  // by rank and field; the rest is still 0
  on_ranks(2, [&](const Ranks& ranks) {
    HaloCodelet<U32> codelet = chain.codelet();
    codelet.cpu = [&](const Pass& pass, const auto& arrays) {
      if (pass.rows.begin != 2 && pass.rows.end != 10) return;  // the interior runs while the halo arrives
      for (std::size_t i = 0; i < arrays.in.size(); ++i) {
        const std::size_t row = i / chain.row_size();
        const bool is_halo = row < pass.own_rows.begin || row >= pass.own_rows.end;
        if (is_halo && arrays.in[i] != 0) ++words_in_halo[ranks.rank()][i / chain.width % kFields];
      }
    };
    Twins(runtime, chain, {.ranks = ranks, .steps_per_exchange = 1}, codelet).slabs.advance(1);
  });
  CHECK(words_in_halo[0] == std::array<std::size_t, kFields>{0, 4, 0});
  CHECK(words_in_halo[1] == std::array<std::size_t, kFields>{8, 0, 0});
}

TEST_CASE("slab fields: each row's constants are asked for once, on its own rank, and the Fill is not kept") {
  Runtime runtime({.devices = "cpu,opencl:0", .cpus = 1});
  const Chain chain{.rows = 60, .periodic = true, .rows_by_rank = {25, 0, 35}};
  std::vector asked(3, std::vector<int>(chain.rows));
  std::array<long, 3> holders{};
  on_ranks(3, [&](const Ranks& ranks) {
    const auto token = std::make_shared<int>();
    Slabs<U32> slabs(runtime, chain.layout(), chain.codelet(), scramble(kFields, 1),
                     [&, token](Range rows, std::span<U32> /*words*/) {
                       for (std::size_t row = rows.begin; row < rows.end; ++row) ++asked[ranks.rank()][row];
                     },
                     {.partitioner = random_cuts(ranks.rank(), 1), .ranks = ranks});
    holders[ranks.rank()] = token.use_count();
    slabs.advance(8);
  });
  CHECK(holders == std::array<long, 3>{1, 1, 1});
  for (std::size_t row = 0; row < chain.rows; ++row)
    CHECK(std::array{asked[0][row], asked[1][row], asked[2][row]} ==
          (row < 25 ? std::array{1, 0, 0} : std::array{0, 0, 1}));
}

TEST_CASE("slab fields: a layout that breaks its rules is refused, on every rank alike") {
  Runtime runtime({.devices = "cpu", .cpus = 1});
  const Chain chain{.rows = 10};
  const auto refusal = [&](const GridLayout& layout, const Ranks& ranks) -> std::string {
    try {
      Slabs<U32>(runtime, layout, chain.codelet(), scramble(1, 1), scramble(1, 1), {.ranks = ranks}).advance(1);
    } catch (const std::invalid_argument& error) {
      return error.what();
    }
    return "";
  };
  const std::vector<std::pair<std::vector<std::size_t>, std::string>> shares{
      {{10}, "rows are given for 1 ranks, and there are 2"},
      {{4, 5}, "add up to 9, and the grid has 10"},
      {{SIZE_MAX, 11}, "and the grid has 10"},
      {{9, 1}, "rank 1 has 1 of the grid's rows, and a step reaches over 2"}};
  for (const auto& [rows_by_rank, message] : shares) {
    GridLayout layout = chain.layout();
    layout.rows_by_rank = rows_by_rank;
    for (const Ranks& ranks : Ranks::in_process(2)) CHECK_THAT(refusal(layout, ranks), has(message));
  }
  CHECK_THAT(refusal({.rows = 10, .row_size = 4, .fields = 3}, {}), has("3 equal fields"));
  CHECK_THAT(refusal({.rows = 10, .fields = 0}, {}), has("0 equal fields"));
  CHECK_THAT(refusal({.rows = 10, .marks_per_step = 9}, {}), has("8 marks, and not 9"));
  CHECK_THAT(refusal({.rows = 10}, {}), has("for 3 fields, and the grid has 1"));
}

TEST_CASE("slab fields: a throw from the progress callback leaves the grid whole, and any other loses it") {
  Runtime runtime({.devices = "cpu,opencl:0", .cpus = 2});
  Twins twins(runtime, {.rows = 60, .periodic = true}, {.partitioner = random_cuts(3, 3), .steps_per_exchange = 3});
  int throws = 0;
  for (const int watching : {0, 1, 2}) {
    twins.slabs.set_options({.progress = [&](std::size_t done, std::size_t /*total*/) {
      if (done < 7) return;
      ++throws;
      throw std::domain_error("interrupted");
    }});
    Marks seen;
    MarkWatcher watcher{.may_stop = watching == 2};
    if (watching != 0)
      watcher.sees = [&](std::uint64_t step, U32 marks) { return seen.emplace_back(step, marks).first == 0; };
    const std::uint64_t before = twins.slabs.steps_made();
    CHECK_THROWS_AS(twins.slabs.advance(1000000, watcher), std::domain_error);
    const std::size_t made = twins.slabs.steps_made() - before;
    REQUIRE((made >= 7 && made < 200));
    const Marks expected = twins.follow(made);
    CHECK(seen == (watching == 0 ? Marks{} : expected));
    twins.slabs.set_options({});
    CHECK(twins.advance(10, 0, false));
    CHECK(twins.agree());
  }
  CHECK(throws == 3);
  CHECK_THROWS_WITH(twins.slabs.change([](Range, std::span<U32>) { throw std::runtime_error("no cells"); }),
                    "no cells");
  CHECK_THROWS_WITH(twins.agree(), has("the grid was lost"));
  CHECK_THROWS_WITH(twins.slabs.advance(1), has("the grid was lost"));
}

TEST_CASE("slab fields: calls of one step with no plan reach a GPU that pays", "[cuda]") {
  NEEDS_STAND_IN();
  Runtime runtime({.devices = "cpu,cuda:0", .cpus = 1});
  const Chain chain{.rows = 8};
  HaloCodelet<U32> codelet = chain.codelet();
  codelet.cpu = [&](const Pass& pass, const auto& arrays) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    chain.run(pass, arrays);
  };
  Twins twins(runtime, chain, {}, codelet);
  while (twins.slabs.report().workers[1].items == 0 && twins.slabs.steps_made() < 6000) twins.advance_unwatched(1);
  CHECK(twins.slabs.report().workers[1].items != 0);
  CHECK(twins.agree());
}

TEST_CASE("slab fields: reading a small grid keeps its second array") {
  Runtime runtime({.devices = "cpu", .cpus = 1});
  // A new array would be zeros, where the old one has the step before the last.
  std::vector<U32> found;
  const auto cpu = [&](const Pass& /*pass*/, const HaloCodelet<U32>::OnHost& arrays) {
    found.push_back(std::exchange(arrays.out[0], arrays.in[0] + 1));
  };
  for (const std::size_t words : {std::size_t{8} << 20, (std::size_t{8} << 20) + 1}) {
    Slabs<U32> slabs(runtime, {1, words}, {.name = "count", .cpu = cpu},
                     [](Range /*rows*/, std::span<U32> cells) { cells[0] = 5; });
    slabs.advance(1);
    slabs.read([](Range /*rows*/, std::span<const U32> /*cells*/) {});
    slabs.advance(1);
  }
  CHECK(found == std::vector<U32>{0, 5, 0, 0});
}

}  // namespace yoke::test::slab_fields
