// Breadth-first search and shortest paths, a frontier at a time. Each is a job for the CPUs or for a device.
#include <fmt/format.h>

#include "yoke/formats/tables/first_row.hpp"
#include "yoke/workloads/chai/adjacency.hpp"
#include "yoke/workloads/chai/patterns.hpp"

namespace yoke::chai {
namespace {

// NOLINTBEGIN(modernize-use-auto, performance-enum-size): this is also OpenCL C
// clang-format off
// An item is a tile of the frontier. What it finds gathers in `fast`, and joins the next frontier in one piece.
YOKE_KERNEL_HELPERS(Frontiers,
  enum { kTile = 128, kFound = 0, kPlace = 1, kList = 2, kRoom = 1022 };

  YOKE_FUNCTION yoke_u64 open_tile(YOKE_LOCAL yoke_u32* fast, yoke_u64 tile, yoke_u64 size) {
    if (yoke_thread() == 0) fast[kFound] = 0;
    yoke_sync();
    return yoke_least(kTile, size - tile * kTile);
  }

  // Only the thread that lowers a vertex's mark lists it.
  YOKE_FUNCTION void reach(yoke_u32 vertex, yoke_u32 mark, YOKE_GLOBAL yoke_u32* marks, YOKE_LOCAL yoke_u32* fast,
                           YOKE_GLOBAL yoke_u32* next, YOKE_GLOBAL yoke_u32* count) {
    if (yoke_global_min(marks + vertex, mark) <= mark) return;
    const yoke_u32 place = yoke_group_add(fast + kFound, 1);
    if (place < kRoom) fast[kList + place] = vertex;
    else next[yoke_global_add(count, 1)] = vertex;
  }

  YOKE_FUNCTION void close_tile(YOKE_LOCAL yoke_u32* fast, YOKE_GLOBAL yoke_u32* next, YOKE_GLOBAL yoke_u32* count) {
    yoke_sync();
    const yoke_u32 found = (yoke_u32)yoke_least(fast[kFound], kRoom);
    if (yoke_thread() == 0) fast[kPlace] = yoke_global_add(count, found);
    yoke_sync();
    const yoke_u64 place = fast[kPlace];
    YOKE_EACH(k, found) next[place + k] = fast[kList + k];
  }
);

// Marks rise from round to round, so a vertex keeps its first, which is its distance.
YOKE_GROUP_KERNEL_WITH(Frontiers, ExpandLevel,
    (YOKE_GLOBAL const yoke_u32* frontier, YOKE_GLOBAL const yoke_u32* starts, YOKE_GLOBAL const yoke_u32* targets,
     YOKE_GLOBAL yoke_u32* marks, YOKE_GLOBAL yoke_u32* next, YOKE_GLOBAL yoke_u32* count, yoke_u64 size,
     yoke_u32 mark), {
  const yoke_u64 vertices = open_tile(fast, first + i, size);
  YOKE_EACH(k, vertices) {
    const yoke_u32 vertex = frontier[i * kTile + k];
    for (yoke_u32 edge = starts[vertex], end = starts[vertex + 1]; edge < end; ++edge)
      reach(targets[edge], mark, marks, fast, next, count);
  }
  close_tile(fast, next, count);
});

// Marks fall, so a vertex is listed once in each round that shortens its path. Distances are the bits of doubles,
// which sort as they do.
YOKE_GROUP_KERNEL_WITH(Frontiers, RelaxEdges,
    (YOKE_GLOBAL const yoke_u32* frontier, YOKE_GLOBAL const yoke_u32* starts, YOKE_GLOBAL const yoke_u32* targets,
     YOKE_GLOBAL yoke_u32* marks, YOKE_GLOBAL yoke_u32* next, YOKE_GLOBAL yoke_u32* count, yoke_u64 size,
     yoke_u32 mark, YOKE_GLOBAL const double* weights, YOKE_GLOBAL yoke_u64* distances), {
  const yoke_u64 vertices = open_tile(fast, first + i, size);
  YOKE_EACH(k, vertices) {
    const yoke_u32 vertex = frontier[i * kTile + k];
    const double here = yoke_bits_double(yoke_global_min64(distances + vertex, ~(yoke_u64)0));  // an atomic read
    for (yoke_u32 edge = starts[vertex], end = starts[vertex + 1]; edge < end; ++edge) {
      const yoke_u64 there = yoke_double_bits(here + weights[edge]);
      if (yoke_global_min64(distances + targets[edge], there) > there)
        reach(targets[edge], mark, marks, fast, next, count);
    }
  }
  close_tile(fast, next, count);
});
// clang-format on
// NOLINTEND(modernize-use-auto, performance-enum-size)

class Paths : public Problem {
 public:
  Paths(Input& input, bool weighted)
      : Problem(input),
        weighted_(weighted),
        threshold_(input.option("threshold", 4096, 0, Input::kMostElements)),
        graph_(adjacency_of(input, weighted)),
        marks_(from_source<yoke_u32>(graph_.vertices)),
        distances_(from_source<yoke_u64>(weighted ? graph_.vertices : 0)),
        frontiers_{input.zeros<yoke_u32>(graph_.vertices), input.zeros<yoke_u32>(graph_.vertices)},
        count_(input.zeros<yoke_u32>(1)),
        size_(std::min<std::size_t>(1, graph_.vertices)) {
    if (size_ != 0) frontiers_[0].write()[0] = graph_.source;
  }

  void solve(JobRunner& runner) override {
    const std::size_t small = runner.devices().empty() ? kSmall : std::min(kSmall, threshold_);
    const std::size_t large = runner.devices().empty() ? SIZE_MAX : threshold_;
    while (size_ != 0) {
      if (size_ < small && !runner.cpus().empty()) {
        const Codelet<> alone{"SmallFrontiers", [&, search = on_host()](Range /*item*/) {
                                while (size_ != 0 && size_ < small) one_round(search, run_all);
                              }};
        runner.run(alone().over(1), Team::cpus);
      } else if (size_ < large && !runner.cpus().empty()) {
        queue_on_cpus(runner, {small, large});
      } else {
        count_.write()[0] = 0;
        runner.run(expand(), Team::devices);
        end_round(count_.read()[0]);
      }
    }
    weighted_ ? void(distances_.read()) : void(marks_.read());
  }

  void solve_with_tbb() override {
    for (const auto search = on_host(); size_ != 0;) one_round(search, size_ < kSmall ? run_all : tbb_for);
  }

  bool is_right() const override { return distances() == plain_distances(graph_); }

  Figures figures() const override {
    return {{"reached", std::ranges::count_if(distances(), [](double each) { return each >= 0; })},
            {"frontiers", rounds_}};
  }

  void write(const formats::ByteSink& sink) const override {
    constexpr std::size_t kTextBytes = 65536;
    std::string text;
    bool has_started = false;
    const auto flush = [&](bool is_last) {
      if (!std::exchange(has_started, true)) formats::settle_first_row(text, is_last);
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

 private:
  using Loop = void (*)(std::size_t items, const std::function<void(Range)>& body);
  /// Some tiles of a round's frontier of that size. It adds to the next one's size.
  using Search = std::function<void(Range tiles, yoke_u32 round, std::size_t size, yoke_u32* found)>;
  // A smaller frontier takes one core less time than a job costs, so one job takes all that follow each other.
  static constexpr std::size_t kSmall = 1024;

  static void run_all(std::size_t items, const std::function<void(Range)>& body) { body({0, items}); }

  template <class Unsigned>
  Buffer<Unsigned> from_source(std::size_t count) {
    return input().generate<Unsigned>(count, [&](std::size_t k) { return k == graph_.source ? 0 : ~Unsigned{0}; });
  }

  yoke_u32 mark(yoke_u32 round) const { return weighted_ ? ~(round + 1) : round + 1; }

  void end_round(std::size_t found) {
    size_ = found;
    ++rounds_;
  }

  Launch expand() {
    const auto launch = [&]<class Kernel>(Kernel /*which*/, const auto&... more) {
      return group_launch<Kernel>(in(frontiers_[rounds_ % 2], Tiling({0, size_}, Frontiers::kTile)),
                                  whole(graph_.starts), whole(graph_.targets), anywhere(marks_),
                                  anywhere(frontiers_[1 - rounds_ % 2]), anywhere(count_), size_, mark(rounds_),
                                  more...);
    };
    return weighted_ ? launch(RelaxEdges{}, whole(graph_.weights), anywhere(distances_)) : launch(ExpandLevel{});
  }

  // Brings the search to the host.
  Search on_host() {
    return [this, frontiers = std::array{frontiers_[0].write().data(), frontiers_[1].write().data()},
            starts = graph_.starts.read().data(), targets = graph_.targets.read().data(), marks = marks_.write().data(),
            weights = graph_.weights.read().data(),
            distances = distances_.write().data()](Range tiles, yoke_u32 round, std::size_t size, yoke_u32* found) {
      const auto run = [&]<class Kernel>(Kernel /*which*/, auto... more) {
        run_items<Kernel>(tiles, {}, frontiers[round % 2] + tiles.begin * Frontiers::kTile, starts, targets, marks,
                          frontiers[1 - round % 2], found, size, mark(round), more...);
      };
      weighted_ ? run(RelaxEdges{}, weights, distances) : run(ExpandLevel{});
    };
  }

  void one_round(const Search& search, Loop loop) {
    alignas(64) yoke_u32 found = 0;
    loop(divide_up(size_, Frontiers::kTile), [&](Range tiles) { search(tiles, rounds_, size_, &found); });
    end_round(found);
  }

  // Waking this thread between rounds would take a twentieth of each. So several are queued before their sizes are
  // known: an item is an equal share of whatever the frontier turns out to be, and a round of another size does
  // nothing.
  void queue_on_cpus(JobRunner& runner, Range wanted) {
    constexpr std::size_t kRounds = 16;
    struct alignas(64) Size {
      yoke_u32 vertices = 0;
    };
    const auto sizes = std::make_shared<std::array<Size, kRounds + 1>>();
    sizes->front().vertices = static_cast<yoke_u32>(size_);
    const auto is_wanted = [wanted](std::size_t size) {
      return size != 0 && size >= wanted.begin && size < wanted.end;
    };
    const std::size_t shares = std::max(divide_up(size_, Frontiers::kTile), 8 * runner.cpus().size());
    const Codelet<yoke_u32> expand{"Frontier", [=, first = rounds_, search = on_host()](Range items, yoke_u32 k) {
                                     const std::size_t size = (*sizes)[k].vertices;
                                     const std::size_t tiles = divide_up(size, Frontiers::kTile);
                                     if (is_wanted(size))
                                       search({items.begin * tiles / shares, items.end * tiles / shares}, first + k,
                                              size, &(*sizes)[k + 1].vertices);
                                   }};
    std::vector<Launch> launches;
    launches.reserve(kRounds);
    for (yoke_u32 k = 0; k < kRounds; ++k) launches.push_back(expand(k).over(shares));
    runner.run_in_turn(std::move(launches), Team::cpus);
    for (std::size_t k = 1; k <= kRounds && is_wanted(size_); ++k) end_round((*sizes)[k].vertices);
  }

  std::vector<double> distances() const {
    std::vector<double> all(graph_.vertices);
    if (weighted_) {
      std::ranges::transform(distances_.read(), all.begin(),
                             [](yoke_u64 bits) { return ~bits == 0 ? -1 : yoke_bits_double(bits); });
    } else {
      std::ranges::transform(marks_.read(), all.begin(), [](yoke_u32 level) { return ~level == 0 ? -1.0 : level; });
    }
    return all;
  }

  bool weighted_;
  std::size_t threshold_;
  Adjacency graph_;
  Buffer<yoke_u32> marks_;
  Buffer<yoke_u64> distances_;
  std::array<Buffer<yoke_u32>, 2> frontiers_;  // this round's is rounds_ % 2
  Buffer<yoke_u32> count_;
  std::size_t size_;  // of the frontier
  yoke_u32 rounds_ = 0;
};

}  // namespace

Description bfs() {
  Description about{
      "bfs", "breadth-first search, with large frontiers on a device", "VERTICES", "264346", "53", make<Paths, false>};
  about.options = {input_option(),
                   {"source", "The vertex to search from, as the file numbers it (default: the first)"},
                   {"undirected", "Every edge of --input runs both ways", Workload::Option::Kind::flag},
                   {"threshold", "The smallest frontier that goes to a device (default 4096)"}};
  about.output = Output::text;
  return about;
}

Description sssp() {
  Description about = bfs();
  about.name = "sssp";
  about.summary = "shortest paths, in the same way";
  about.make = make<Paths, true>;
  about.needs_doubles = true;
  return about;
}

}  // namespace yoke::chai
