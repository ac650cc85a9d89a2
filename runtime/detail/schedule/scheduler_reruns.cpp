// The part of Scheduler in which idle CPU workers run a device's late chunk too. The first result counts.
#include <algorithm>
#include <ranges>

#include "yoke/runtime/detail/schedule/rerun.hpp"
#include "yoke/runtime/detail/schedule/scheduler.hpp"

namespace yoke::detail {

// Only the device's own thread starts its kernels and copies, so none of them can begin during this call.
void Scheduler::review_late_chunks(WorkerThread& device) {
  for (Chunk& chunk : device.chunks | std::views::reverse) {
    JobState& job = *chunk.job;
    if (chunk.reported_at || job.error || !job.is_flexible || !chunk.can_be_overtaken()) continue;
    if (chunk.rerun) {
      if (chunk.rerun->is_complete()) overtake(device, chunk);
      continue;
    }
    if (job.source->remaining() != 0) continue;
    const Range items = chunk.ranges().front();
    const std::size_t piece =
        rerun_piece_items(job, device.worker().index, items.size(), now() - started_at(device, chunk));
    // Without the memory for a rerun, the job just waits for the device.
    if (piece == 0 || failure_of([&] { chunk.rerun = std::make_shared<Rerun>(job, items, piece); })) continue;
    late_chunks_.push_back(&chunk);
    for (const auto& thread : threads_) {
      if (job.allows(thread->worker().index)) thread->wakeup()->notify();
    }
  }
}

void Scheduler::help_late_chunk(WorkerThread& cpu) {
  for (const Chunk* late : late_chunks_) {
    JobState& job = *late->job;
    if (job.error || !job.allows(cpu.worker().index)) continue;
    const Range piece = late->rerun->take();
    if (piece.empty()) continue;
    cpu.chunks.emplace_back(late->job, ChunkPlan{.range = piece, .piece_of = late->rerun}, std::vector{&cpu})
        .submit(threads_);
    ++job.chunks_out;
    return;
  }
}

void Scheduler::settle_piece(WorkerThread& cpu, Chunk& piece) {
  JobState& job = *piece.job;
  if (piece.error) job.fail(*piece.error);
  job.guard([&] { piece.release(); });
  --job.chunks_out;
  if (job.error) return;
  Rerun& rerun = *piece.plan().piece_of;
  rerun.finish(
      {cpu.worker().index, piece.plan().range, since_epoch(piece.launched_at), since_epoch(piece.computed_at)});
  if (rerun.is_complete()) wake_devices();
}

void Scheduler::overtake(WorkerThread& device, Chunk& chunk) {
  JobState& job = *chunk.job;
  const std::size_t worker = device.worker().index;
  const Range items = chunk.ranges().front();
  const double seconds = now() - started_at(device, chunk);
  chunk.overtake();
  chunk.reported_at = now();
  job.guard([&] { chunk.rerun->commit(job); });
  for (const Rerun::Piece& piece : chunk.rerun->pieces()) {
    add_to_report(job, piece.worker, {threads_[piece.worker]->worker().name, piece.items, piece.start, piece.end});
  }
  job.items_done += items.size();
  job.writers.add(items, 0);
  end_rerun(chunk);

  // The device has taken at least this long, which later batches should know.
  if (const auto id = job.chooser_id) chooser_->finished(*id, worker, 0, seconds, now());
  record_task(job, device.worker(), items.size(), seconds, 0);
  job.guard([&] { job.source->finish(job.worker_states.at(worker), now() - job.started_at, {items, seconds}); });
  --job.chunks_out;
  end_if_over(chunk.job);
}

void Scheduler::end_rerun(Chunk& chunk) {
  if (std::exchange(chunk.rerun, nullptr)) std::erase(late_chunks_, &chunk);
}

}  // namespace yoke::detail
