// Resumes a stencil from its checkpoint, and saves snapshots of the grid as it advances.
#pragma once

#include "yoke/workloads/checkpoint.hpp"
#include "yoke/workloads/common/step_sizer.hpp"
#include "yoke/workloads/stencil/stepper.hpp"

namespace yoke::stencil {

/// Makes a run's steps in short intervals, between which the grid can go to a checkpoint. With no checkpoint, all steps
/// are one interval. The constructor and advance() are collective.
template <class T>
class CheckpointedSteps {
 public:
  /// Resumes the checkpoint, which only rank 0 has. The other ranks open its snapshot by path, to read their own rows.
  /// Throws std::invalid_argument if the checkpoint is another job's, or the ranks see different files at that path.
  CheckpointedSteps(Checkpoint* checkpoint, RunOptions options, std::size_t cells, std::size_t steps)
      : checkpoint_(checkpoint), options_(std::move(options)), bytes_(cells * sizeof(T)), steps_(steps) {
    const Ranks& ranks = options_.ranks;
    if (checkpoint != nullptr) saved_ = checkpoint->resume();
    has_checkpoint_ = of_first_rank(ranks, checkpoint != nullptr);
    done_ = of_first_rank(ranks, saved_ ? saved_->progress().done : 0);
    if (done_ != 0) {
      const std::string path = ranks.gather_all(checkpoint != nullptr ? checkpoint->progress_path() : "").front();
      if (!saved_) saved_ = std::make_shared<formats::ProgressFile>(path);
      const formats::SavedProgress& own = saved_->progress();
      std::string job;
      for (const auto& [name, value] : own.identity) job.append(name).append(formats::bytes_of(value));
      const formats::Digest digest = formats::sha256({job});
      if (digest != of_first_rank(ranks, digest) || own.done != done_)
        throw std::invalid_argument(path + ": the ranks see different checkpoints; give a directory that they share");
    }
    if (options_.progress) {
      options_.progress = [this, shown = options_.progress](std::size_t done, std::size_t) {
        shown(done_ + done, steps_);
      };
    }
  }
  CheckpointedSteps(const CheckpointedSteps&) = delete;
  CheckpointedSteps& operator=(const CheckpointedSteps&) = delete;

  /// Returns the options for the slabs. Their progress callback counts the whole run, with the steps of earlier runs.
  const RunOptions& options() const { return options_; }

  std::size_t steps_left() const { return steps_ - done_; }

  /// Returns the saved grid, or else `first_grid`. Call it once.
  Source<T> start_from(Source<T> first_grid) {
    if (!saved_) return first_grid;
    return [saved = std::move(saved_)](std::size_t first, std::span<T> values) {
      saved->read_state(first * sizeof(T), formats::writable_chars_of(values));
    };
  }

  /// Makes the steps that are left.
  void advance(Stepper<T>& stepper, GridRun& run, Slabs<T>& slabs) {
    // An interval must be short, since a signal waits for its end. It must not be much shorter, since its end waits for
    // the slowest worker.
    constexpr double kIntervalSeconds = 0.15;
    const auto exchange_interval = static_cast<std::size_t>(slabs.report().result.at("steps_per_exchange"));
    const double seconds =
        checkpoint_ != nullptr ? std::min(kIntervalSeconds, checkpoint_->step_seconds()) : kIntervalSeconds;
    StepSizer sizer(exchange_interval, std::max<std::size_t>(steps_, 1), has_checkpoint_ ? seconds : 0);
    while (true) {
      /// Ranks must make the same steps, so rank 0's clock decides for all.
      const std::size_t steps = of_first_rank(options_.ranks, std::min(sizer.size(), steps_ - done_));
      stepper.advance(run, slabs, steps, done_ + steps == steps_);
      done_ += steps;
      if (done_ == steps_) return;
      sizer.end_step();
      if (!of_first_rank(options_.ranks, checkpoint_ != nullptr && checkpoint_->wants_snapshot(bytes_))) continue;
      done_ += stepper.advance_to_save(run, slabs, steps_ - done_);
      if (done_ == steps_) return;
      save(slabs);
      run.end("checkpoint");
      sizer.restart();
    }
  }

 private:
  void save(Slabs<T>& slabs) const {
    /// The other ranks only send their rows to rank 0.
    if (checkpoint_ == nullptr) {
      slabs.gather({});
      return;
    }
    checkpoint_->snapshot(done_, bytes_, [&](formats::ContainerWriter& writer) {
      slabs.gather([&](Range /*rows*/, std::span<const T> cells) { writer.write(formats::chars_of(cells)); });
    });
  }

  Checkpoint* checkpoint_;
  RunOptions options_;
  std::size_t bytes_;
  std::size_t steps_;
  std::size_t done_ = 0;
  /// This is true on every rank if rank 0 has a checkpoint.
  bool has_checkpoint_ = false;
  std::shared_ptr<formats::ProgressFile> saved_;
};

}  // namespace yoke::stencil
