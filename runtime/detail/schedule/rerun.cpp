#include "yoke/runtime/detail/schedule/rerun.hpp"

#include <algorithm>
#include <cstring>

namespace yoke::detail {

Rerun::Rerun(const JobState& job, Range items, std::size_t piece_items)
    : arguments_(job.launch.arguments), items_(items), piece_items_(piece_items), next_(items.begin) {
  for (const Argument& argument : arguments_) {
    std::shared_ptr<Storage>& results = results_.emplace_back();
    if (argument.access == Access::read || argument.access == Access::reduce) continue;
    const Footprint bytes = footprint_of(argument, items);
    results = Storage::allocate(bytes.extent().size(), argument.storage->secret());
    if (argument.access == Access::write || bytes.empty()) continue;
    // These inputs are copied now, since the device's results may replace them while a piece runs.
    bytes.for_each_row([&](Range row) {
      std::memcpy(static_cast<std::byte*>(results->host()) + (row.begin - bytes.begin),
                  static_cast<const std::byte*>(argument.storage->host()) + row.begin, row.size());
    });
  }
}

Range Rerun::take() {
  const Range piece{next_, std::min(items_.end, next_ + piece_items_)};
  next_ = piece.end;
  return piece;
}

void Rerun::finish(const Piece& piece) {
  pieces_.push_back(piece);
  items_done_ += piece.items.size();
}

std::byte* Rerun::results_of(std::size_t argument, Range piece) const {
  const std::size_t offset =
      footprint_of(arguments_[argument], piece).begin - footprint_of(arguments_[argument], items_).begin;
  return static_cast<std::byte*>(results_[argument]->host()) + offset;
}

void Rerun::add_part(std::size_t argument, Range piece, const std::shared_ptr<Storage>& part) {
  totals_[argument].add(*arguments_[argument].reduction, piece, part);
}

void Rerun::commit(JobState& job) const {
  for (const auto& [argument, total] : totals_) job.totals[argument].add(*arguments_[argument].reduction, total);
  for (std::size_t i = 0; i < results_.size(); ++i) {
    Storage& buffer = *arguments_[i].storage;
    const Footprint bytes = footprint_of(arguments_[i], items_);
    if (!results_[i] || bytes.empty()) continue;
    bytes.for_each_row([&](Range row) {
      buffer.touch(row);
      buffer.lost_ranges.forget(row);
      std::memcpy(static_cast<std::byte*>(buffer.host()) + row.begin,
                  static_cast<const std::byte*>(results_[i]->host()) + (row.begin - bytes.begin), row.size());
    });
  }
}

// The job waits for a piece that is running when the device finishes. So a rerun starts only once the device is overdue
// by a piece's time, which bounds that loss by what the device has lost already.
std::size_t rerun_piece_items(const JobState& job, std::size_t device, std::size_t items, double silent_seconds) {
  constexpr double kPieceSeconds = 0.5e-3;
  constexpr double kLeastOverdueSeconds = 2e-3;  // a device's thread or driver is often this late
  constexpr double kLateFactor = 2;              // a chunk is due at this many times its usual time
  constexpr double kLeastOfRerun = 0.25;         // a rerun far longer than the wait so far is unlikely to come first

  double cpus = 0;
  double cpu_items = 0;
  double cpu_seconds = 0;
  std::size_t min_chunk = 1;
  for (const auto& [index, state] : job.worker_states) {
    const Worker& worker = job.batch.workers[state.index];
    if (worker.is_device()) continue;
    ++cpus;
    cpu_items += static_cast<double>(job.tallies[index].items);
    cpu_seconds += job.tallies[index].busy_seconds;
    min_chunk = worker.min_chunk;
  }
  const auto count = static_cast<double>(items);
  const WorkerTally& own = job.tallies[device];
  double usual = own.items == 0 ? 0 : own.busy_seconds * count / static_cast<double>(own.items);
  // A task has only the times of earlier ones, and is one piece.
  if (job.costs && cpus != 0) {
    cpu_items = count;
    cpu_seconds = job.costs->measured_seconds(0, items);
    usual = job.costs->measured_seconds(device + 1, items) + job.copy_seconds;
  }
  if (cpu_items == 0 || cpu_seconds <= 0) return 0;
  const double item_seconds = cpu_seconds / cpu_items;
  const std::size_t piece =
      job.is_task ? items : round_up(static_cast<std::size_t>(kPieceSeconds / item_seconds) + 1, min_chunk);

  const double overdue = silent_seconds - kLateFactor * usual;
  const bool is_late = overdue >= std::max(kLeastOverdueSeconds, item_seconds * static_cast<double>(piece));
  return is_late && silent_seconds >= kLeastOfRerun * item_seconds * count / cpus ? piece : 0;
}

}  // namespace yoke::detail
