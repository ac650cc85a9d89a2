#include "yoke/workloads/chai/detail/paths.hpp"

#include <fmt/format.h>

#include "yoke/formats/tables/first_row.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/chai/detail/frontier_router.hpp"
#include "yoke/workloads/chai/detail/patterns.hpp"

namespace yoke::chai {

namespace {

std::optional<std::size_t> given_threshold(const RunContext& context) {
  if (!context.request().parameters.contains("threshold")) return std::nullopt;
  return context.option("threshold", 0, 0, RunContext::kMostElements);
}

// The sizes of a level's frontier and of the `Levels` that follow it, laid out for the kernels.
template <std::size_t Levels>
struct alignas(64) FrontierSizes {
  std::array<yoke_u32, (Levels + 1) * Frontiers::kSizePitch> words{};

  explicit FrontierSizes(std::size_t first) { words.front() = static_cast<yoke_u32>(first); }
  yoke_u32& operator[](std::size_t level) { return words[level * Frontiers::kSizePitch]; }
};

}  // namespace

Paths::Paths(RunContext& context, bool weighted)
    : Instance(context),
      weighted_(weighted),
      threshold_(given_threshold(context)),
      graph_(adjacency_of(context, weighted)),
      state_{{context.zeros<yoke_u32>(graph_.vertices), context.zeros<yoke_u32>(graph_.vertices)},
             context.zeros<yoke_u32>((kDeviceLevels + 1) * Frontiers::kSizePitch),
             from_source<yoke_u32>(graph_.vertices),
             from_source<yoke_u64>(weighted ? graph_.vertices : 0)},
      size_(std::min<std::size_t>(1, graph_.vertices)) {
  if (size_ != 0) state_.frontiers[0].write()[0] = graph_.source;
}

void Paths::solve(JobRunner& runner) {
  FrontierRouter router(runner, graph_, state_, threshold_);
  while (size_ != 0) {
    const std::size_t threshold = router.threshold(size_);
    const auto start = std::chrono::steady_clock::now();
    const std::size_t levels_before = levels_;
    const std::size_t expanded_before = expanded_;
    Expander expander = Expander::device;
    if (size_ >= threshold) {
      queue_on_device(runner, router.device_levels(), threshold);
    } else if (size_ < kSmall) {
      expander = Expander::one_core;
      run_on_one_core(runner, std::min(kSmall, threshold));
    } else {
      expander = Expander::all_cores;
      queue_on_cpus(runner, {kSmall, threshold});
    }
    router.record(expander, levels_ - levels_before, expanded_ - expanded_before, seconds_since(start));
  }
  weighted_ ? void(state_.distances.read()) : void(state_.marks.read());
}

bool Paths::is_right() const { return distances() == plain_distances(graph_); }

Figures Paths::figures() const {
  return {{"reached", std::ranges::count_if(distances(), [](double each) { return each >= 0; })},
          {"frontiers", levels_},
          {"device_frontiers", device_levels_}};
}

void Paths::write(const formats::ByteSink& sink) const {
  constexpr std::size_t kTextBytes = 65536;
  std::string text;
  bool has_started = false;
  const auto flush = [&](bool is_last) {
    if (!std::exchange(has_started, true)) formats::disambiguate_first_row(text, is_last);
    sink(text);
    text.clear();
  };
  std::size_t written = 0;
  const auto pass_to = [&](std::size_t vertex) {
    for (; written < vertex; ++written) {
      text += "-1\n";
      if (text.size() > kTextBytes) flush(false);
    }
  };
  const std::vector<double> found = distances();
  for (std::size_t k = 0; k < found.size(); ++k, ++written) {
    if (!graph_.kept.empty()) pass_to(graph_.kept[k]);
    fmt::format_to(std::back_inserter(text), "{}\n", found[k]);
    if (text.size() > kTextBytes) flush(false);
  }
  pass_to(graph_.all_vertices);
  flush(true);
}

Paths::ExpandTiles Paths::expansion_on_host() {
  return [this, even = state_.frontiers[0].write().data(), odd = state_.frontiers[1].write().data(),
          marks = state_.marks.write().data(), starts = graph_.starts.read().data(),
          targets = graph_.targets.read().data(), weights = graph_.weights.read().data(),
          distances = state_.distances.write().data()](Range tiles, yoke_u32 level, yoke_u32* sizes) {
    const auto run = [&]<class Source>(Source /*kernel*/, auto... more) {
      run_steps<Source>(tiles, {}, even, odd, sizes, marks, starts, targets, level, /*least=*/yoke_u64{0},
                        /*span=*/yoke_u64{1}, more...);
    };
    weighted_ ? run(RelaxLevels{}, weights, distances) : run(ExpandLevels{});
  };
}

void Paths::expand_level(const ExpandTiles& expand_tiles, Loop loop) {
  FrontierSizes<1> sizes(size_);
  loop(divide_up(size_, Frontiers::kTile), [&](Range tiles) { expand_tiles(tiles, levels_, sizes.words.data()); });
  end_level(sizes[1]);
}

void Paths::run_on_one_core(JobRunner& runner, std::size_t limit) {
  // The job ends after some tens of milliseconds, so that the search can be cancelled, or go to a device.
  constexpr std::size_t kMostVertices = std::size_t{1} << 20;
  const Codelet<> alone{"SmallFrontiers",
                        [&, end = expanded_ + kMostVertices, expand_tiles = expansion_on_host()](Range /*item*/) {
                          while (size_ != 0 && size_ < limit && expanded_ < end) expand_level(expand_tiles, run_all);
                        }};
  runner.run(alone().over(1), Team::cpus);
}

void Paths::queue_on_cpus(JobRunner& runner, Range wanted) {
  constexpr std::size_t kLevels = 16;
  const auto sizes = std::make_shared<FrontierSizes<kLevels>>(size_);
  const auto is_wanted = [wanted](std::size_t size) { return size != 0 && size >= wanted.begin && size < wanted.end; };
  const std::size_t shares = std::max(divide_up(size_, Frontiers::kTile), 8 * runner.cpus().size());
  const Codelet<yoke_u32> expand{
      "Frontier", [=, first = levels_, expand_tiles = expansion_on_host()](Range items, yoke_u32 k) {
        const std::size_t size = (*sizes)[k];
        const std::size_t tiles = divide_up(size, Frontiers::kTile);
        if (is_wanted(size))
          expand_tiles({items.begin * tiles / shares, items.end * tiles / shares}, first + k, &(*sizes)[k]);
      }};
  std::vector<Launch> launches;
  launches.reserve(kLevels);
  for (yoke_u32 k = 0; k < kLevels; ++k) launches.push_back(expand(k).over(shares));
  runner.run_in_turn(std::move(launches), Team::cpus);
  for (std::size_t k = 1; k <= kLevels && is_wanted(size_); ++k) end_level((*sizes)[k]);
}

void Paths::queue_on_device(JobRunner& runner, std::size_t count, std::size_t least) {
  std::ranges::copy(FrontierSizes<kDeviceLevels>(size_).words, state_.sizes.write().begin());
  const auto pass = [](auto& buffer) { return anywhere(buffer); };
  runner.run(state_.launch(graph_, {levels_, levels_ + count}, least, pass), Team::devices);
  const std::span<const yoke_u32> sizes = state_.sizes.read();
  for (std::size_t k = 1; k <= count && size_ != 0 && size_ >= least; ++k, ++device_levels_)
    end_level(sizes[k * Frontiers::kSizePitch]);
}

std::vector<double> Paths::distances() const {
  std::vector<double> all(graph_.vertices);
  if (weighted_) {
    std::ranges::transform(state_.distances.read(), all.begin(),
                           [](yoke_u64 bits) { return ~bits == 0 ? -1 : yoke_bits_double(bits); });
  } else {
    std::ranges::transform(state_.marks.read(), all.begin(), [](yoke_u32 level) { return ~level == 0 ? -1.0 : level; });
  }
  return all;
}

Pattern bfs() {
  Pattern pattern{
      "bfs", "breadth-first search, with large frontiers on a device", "VERTICES", "264346", "53", make<Paths, false>};
  pattern.options = {
      input_option(),
      {"source", "The vertex to search from, as the file numbers it (default: the first)"},
      {"undirected", "Every edge of --input runs both ways", Workload::Option::Kind::flag},
      {"threshold",
       "The smallest frontier that goes to a device (default: by measured speed under adaptive, or else 4096)"}};
  pattern.output = Output::text;
  return pattern;
}

Pattern sssp() {
  Pattern pattern = bfs();
  pattern.name = "sssp";
  pattern.summary = "shortest paths, in the same way";
  pattern.make = make<Paths, true>;
  pattern.needs_doubles = true;
  return pattern;
}

}  // namespace yoke::chai
