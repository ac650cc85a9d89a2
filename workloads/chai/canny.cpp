#include "yoke/workloads/chai/detail/canny.hpp"

#include <fmt/format.h>

#include "yoke/formats/pictures/pictures.hpp"
#include "yoke/workloads/chai/detail/frames.hpp"
#include "yoke/workloads/chai/detail/patterns.hpp"

namespace yoke::chai {
namespace {

/// The reference, for one frame.
class PlainCanny {
 public:
  PlainCanny(std::span<const yoke_u8> frame, std::size_t rows, std::size_t columns)
      : rows_(static_cast<std::ptrdiff_t>(rows)), columns_(static_cast<std::ptrdiff_t>(columns)) {
    std::vector<int> blurred(frame.size());
    for_inner(1, [&](std::ptrdiff_t p) { blurred[p] = (convolve(frame, p, {1, 2, 1, 2, 4, 2, 1, 2, 1}) + 8) / 16; });
    magnitudes_.resize(frame.size());
    steps_.resize(frame.size());
    for_inner(2, [&](std::ptrdiff_t p) {
      const int x = convolve(blurred, p, {-1, 0, 1, -2, 0, 2, -1, 0, 1});
      const int y = convolve(blurred, p, {-1, -2, -1, 0, 0, 0, 1, 2, 1});
      magnitudes_[p] = std::abs(x) + std::abs(y);
      steps_[p] = x * y > 0 ? columns_ + 1 : columns_ - 1;
      if (12 * std::abs(x) <= 5 * std::abs(y)) steps_[p] = columns_;
      if (12 * std::abs(y) <= 5 * std::abs(x)) steps_[p] = 1;
    });
  }

  std::vector<yoke_u8> edges(int low, int high) const {
    std::vector<yoke_u8> edges(magnitudes_.size());
    std::vector<std::ptrdiff_t> open;
    const auto visit = [&](std::ptrdiff_t p, int least) {
      const int own = magnitudes_[p];
      if (edges[p] != 0 || own < least || own <= magnitudes_[p - steps_[p]] || own < magnitudes_[p + steps_[p]]) return;
      edges[p] = 255;
      open.push_back(p);
    };
    for_inner(2, [&](std::ptrdiff_t p) { visit(p, high); });
    while (!open.empty()) {
      const std::ptrdiff_t p = open.back();
      open.pop_back();
      for (std::ptrdiff_t k = 0; k < 9; ++k) visit(neighbour(p, k), low);
    }
    return edges;
  }

 private:
  std::ptrdiff_t neighbour(std::ptrdiff_t p, std::ptrdiff_t k) const { return p + (k / 3 - 1) * columns_ + k % 3 - 1; }

  template <class Values>
  int convolve(const Values& values, std::ptrdiff_t p, const std::array<int, 9>& weights) const {
    int sum = 0;
    for (std::ptrdiff_t k = 0; k < 9; ++k) sum += weights[k] * values[neighbour(p, k)];
    return sum;
  }

  template <class Visit>
  void for_inner(std::ptrdiff_t margin, const Visit& visit) const {
    for (std::ptrdiff_t y = margin; y < rows_ - margin; ++y) {
      for (std::ptrdiff_t x = margin; x < columns_ - margin; ++x) visit(y * columns_ + x);
    }
  }

  std::ptrdiff_t rows_;
  std::ptrdiff_t columns_;
  std::vector<int> magnitudes_;
  std::vector<std::ptrdiff_t> steps_;  // Each is the offset to the next pixel along the gradient.
};

}  // namespace

Canny::Canny(RunContext& context)
    : Instance(context),
      low_(static_cast<int>(context.option("low", 40, 0, kSteepest))),
      high_(static_cast<int>(context.option("high", 120, 0, kSteepest))) {
  if (low_ > high_) throw std::invalid_argument(fmt::format("--low, {}, is above --high, {}", low_, high_));
  const Frames frames = frames_of(context, context.size(0), context.size(1), context.size(2));
  count_ = frames.count;
  rows_ = frames.rows;
  columns_ = frames.columns;
  // The reference will need this much.
  context.reserve(20 * area() * std::min(count_, context.runtime().workers().size()));
  frames_ = context.generate<yoke_u8>(count_ * area(), [deep = frames.pixels.read(), scale = frames.scale_for(256)](
                                                           std::size_t k) { return deep[k] * scale >> 32; });
  edges_ = context.zeros<yoke_u8>(count_ * area());
}

void Canny::solve(JobRunner& runner) {
  runner.run(spread_launch<CannyFrame>(frame_spread(area()), in(frames_, area()), out(edges_, area()).copied_back(),
                                       rows_, columns_, low_, high_));
  edges_.read();
}

bool Canny::is_right() const {
  return context().holds_for_all(count_, [&, frames = frames_.read(), edges = edges_.read()](std::size_t frame) {
    const PlainCanny plain(frames.subspan(frame * area(), area()), rows_, columns_);
    return std::ranges::equal(plain.edges(low_, high_), edges.subspan(frame * area(), area()));
  });
}

Figures Canny::figures() const { return {{"edge_pixels", std::ranges::count(edges_.read(), 255)}}; }

void Canny::write(const formats::ByteSink& sink) const {
  formats::write_pictures(sink, context().request().output, edges_.read(), rows_, columns_);
}

CannyPipeline::CannyPipeline(RunContext& context)
    : Canny(context),
      batch_(context.queue_batch(16, count_, area() * sizeof(yoke_u16))),
      gradients_(context.zeros<yoke_u16>(std::min(count_, JobRunner::kQueues * batch_) * area())) {}

void CannyPipeline::solve(JobRunner& runner) {
  const Team finders = runner.team_for(Team::devices);
  // Where the devices may trace edges too, their gradients stay with them.
  const bool crosses = finders == Team::devices && !runner.cpus().empty();
  const auto find = [&](Range frames, Range places) {
    const auto gradients = out(gradients_, Tiling::rows(places, area()));
    return spread_launch<CannyGradients>(gradients_spread(area()), in(frames_, Tiling::rows(frames, area())),
                                         crosses ? gradients.copied_back() : gradients, rows_, columns_);
  };
  const auto trace = [&](Range frames, Range places) {
    return spread_launch<CannyEdges>(edges_spread(area()), in(gradients_, Tiling::rows(places, area())),
                                     out(edges_, Tiling::rows(frames, area())).copied_back(), rows_, columns_, low_,
                                     high_);
  };
  runner.stream(count_, batch_, {finders, find}, {runner.team_for(Team::cpus), trace});
  edges_.read();
}

Pattern canny() {
  Pattern pattern{"canny",    "edges in frames, split by frame", "FRAMESxROWSxCOLUMNS", "110x354x626", "3x23x41",
                  make<Canny>};
  pattern.options = {input_option(),
                     {"low", "The least gradient of a pixel that joins an edge, up to 2040 (default 40)"},
                     {"high", "The least gradient of a pixel that starts an edge (default 120)"}};
  pattern.output = Output::binary;
  return pattern;
}

Pattern canny_pipeline() {
  Pattern pattern = canny();
  pattern.name = "canny-pipeline";
  pattern.summary = "devices find gradients while CPUs trace edges";
  pattern.make = make<CannyPipeline>;
  pattern.options.push_back(queue_option());
  return pattern;
}

}  // namespace yoke::chai
