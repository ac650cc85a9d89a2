#include "yoke/workloads/fhe/detail/tile_pass.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "yoke/formats/io/checksum.hpp"
#include "yoke/workloads/common/accelerators.hpp"
#include "yoke/workloads/fhe/detail/offsets.hpp"
#include "yoke/workloads/fhe/detail/plain_values.hpp"

namespace yoke::fhe {
namespace {

// How a pass is cut into blocks. All ranks must cut it alike.
struct Blocking {
  std::size_t tiles;          // in a block
  std::size_t tiles_on_cpus;  // in a block while the accelerators are closed
  std::size_t records;        // of a tile in a block, which is fewer than all only if `tiles` is 1
  std::size_t in_flight;
};

// A block has about four buffers of its size, and with three in flight there are four blocks, so each gets a 16th of
// the working memory at most. CPUs gain nothing from more than fits their caches, while an accelerator needs far more
// to fill it.
Blocking blocking_of(const JobContext& job, const TileWork& work, std::size_t ranks) {
  // Each part of a tile reads all of the tile's cells, so there must not be many.
  constexpr double kMostParts = 32;
  const auto memory = static_cast<double>(job.options.working_bytes);
  const auto tiles_in = [&](std::size_t wanted_bytes) {
    const double that_fit = std::min(static_cast<double>(wanted_bytes), memory / 16) / work.tile_bytes;
    return std::clamp<std::size_t>(static_cast<std::size_t>(that_fit), 1, divide_up(job.plan.tiles(), ranks));
  };
  const Waves bytes(job.runtime, job.options,
                    [](const Worker& worker) { return std::size_t{worker.is_accelerator() ? 128U : 1U} << 20; });
  const std::size_t tiles = tiles_in(bytes.size());
  const std::size_t tiles_on_cpus = tiles_in(bytes.of_cores);
  const double parts = work.divides_tiles ? std::min(std::ceil(16 * work.tile_bytes / memory), kMostParts) : 1;
  const double blocks_that_fit = memory / 4 / (static_cast<double>(tiles) * work.tile_bytes / parts);
  const bool is_one_block =
      parts == 1 &&
      (accelerators_are_closed(job.runtime, job.options) ? tiles_on_cpus : tiles) * ranks >= job.plan.tiles();
  return {tiles, tiles_on_cpus, divide_up(work.records, static_cast<std::size_t>(parts)),
          is_one_block ? 1 : static_cast<std::size_t>(std::clamp(blocks_that_fit - 1, 1.0, 3.0))};
}

// What the blocks of one pass share. Only the caller's thread moves the place of the next block.
struct TileQueue {
  const TileWork& work;
  const formats::ByteSink& sink;
  std::size_t records_in_block;
  Range tiles;
  std::size_t next_record = 0;
};

class TileBlock : public Block {
 public:
  explicit TileBlock(TileQueue& queue) : queue_(queue) {}

  std::optional<Extent> read(std::size_t size, bool /*is_mine*/) override {
    if (queue_.tiles.empty()) return std::nullopt;
    part_ = {{queue_.tiles.begin, std::min(queue_.tiles.begin + size, queue_.tiles.end)},
             {queue_.next_record, std::min(queue_.next_record + queue_.records_in_block, queue_.work.records)}};
    queue_.next_record = ends_tiles() ? 0 : part_.records.end;
    if (!ends_tiles()) return Extent{0};
    queue_.tiles.begin = part_.tiles.end;
    return Extent{part_.tiles.size()};
  }

  // The worker is made only here, since most of a rank's blocks stand for those of other ranks.
  void compute(std::span<formats::SecretText> results) override {
    if (!worker_) worker_ = queue_.work.make_worker();
    worker_->compute(part_, results[0]);
  }

  bool write(std::span<const std::string_view> results) override {
    queue_.sink(results[0]);
    return ends_tiles();
  }

 private:
  bool ends_tiles() const { return part_.records.end == queue_.work.records; }

  TileQueue& queue_;
  TilePart part_;
  std::unique_ptr<TileWorker> worker_;
};

RunOptions without_ranks(RunOptions options) {
  options.ranks = {};
  return options;
}

}  // namespace

void JobContext::depends_on(const std::string& name, const NamedSource& values, const stencil::Shape& shape) const {
  if (checkpoint == nullptr) return;
  const std::size_t count = elements_in(shape);
  formats::Checksum checksum;
  PlainValues part;
  for (std::size_t first = 0; first < count; first += part.size()) {
    part.resize(std::min<std::size_t>(count - first, 1 << 15));
    values.read(first, part);
    checksum.add(formats::chars_of<double>(part));
  }
  checkpoint->depends_on(name, checksum.value());
}

void JobContext::depends_on(const std::string& name, const RecordReader& reader) const {
  if (checkpoint != nullptr) checkpoint->depends_on(name, formats::bytes_of(reader.fingerprint()));
}

TilePass::TilePass(JobContext& job, bool shared)
    : job_(job),
      checkpoint_(shared ? job.checkpoint : nullptr),
      pipeline_(job.runtime, shared ? job.options : without_ranks(job.options), checkpoint_),
      evaluator_(job.runtime, job.parameters, pipeline_.block_options(), ckks::Guards::off) {}

std::size_t TilePass::resume(std::string_view command, const Digest& key) {
  if (checkpoint_ != nullptr) {
    checkpoint_->depends_on("command", fmt::format("fhe {}", command));
    checkpoint_->depends_on("plan", formats::bytes_of(job_.plan.digest()));
    checkpoint_->depends_on("key", formats::bytes_of(key));
  }
  resumed_ = pipeline_.resume();
  return resumed_.units;
}

// A block takes milliseconds, or is a single tile, so its size need not follow a checkpoint's clock.
void TilePass::run(const TileWork& work, const formats::ByteSink& sink, const std::function<std::string()>& state) {
  const Ranks& ranks = pipeline_.ranks();
  Blocking blocking = blocking_of(job_, work, ranks.size());
  if (ranks.size() > 1) blocking = ranks.gather_values(blocking).front();
  TileQueue queue{work, sink, blocking.records, {resumed_.units, job_.plan.tiles()}};
  pipeline_.run({.make_block = [&] { return std::make_unique<TileBlock>(queue); },
                 .most_size = blocking.tiles,
                 .least_size = blocking.tiles,
                 .in_flight = blocking.in_flight,
                 .total_work = [&] { return job_.plan.tiles(); },
                 .state = state,
                 .take_report = [&] { return evaluator_.take_report(); },
                 .size_on_cpus = blocking.tiles_on_cpus});
  finish();
}

void TilePass::write_records(const TileWork& work, const RecordInfo& info, const formats::ByteSink& sink) {
  if (pipeline_.ranks().rank() != 0) {
    run(work, {});
    return;
  }
  formats::ContainerWriter file = start_records(sink, job_.plan, info, resumed_.state);
  run(work, [&](std::string_view records) { file.write(records); }, [&] { return file.state(); });
  file.finish();
}

void TilePass::finish() {
  pipeline_.end_phase("host");
  const Report& own = pipeline_.report();
  job_.report.add_work(own);
  job_.report.add_work(evaluator_.take_report());
  job_.report.seconds += own.seconds;
  for (const auto& [phase, seconds] : own.phases) job_.report.phases[phase] += seconds;
  for (const auto& [figure, value] : own.result) job_.report.result[figure] += value;
}

}  // namespace yoke::fhe
