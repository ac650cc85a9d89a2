// Resumes a stencil from its checkpoint, and makes its steps, with the saves and snapshots between them.
#pragma once

#include "yoke/workloads/common/step_sizer.hpp"
#include "yoke/workloads/stencil/detail/job_outputs.hpp"
#include "yoke/workloads/stencil/detail/slab_rows.hpp"
#include "yoke/workloads/stencil/stepper.hpp"

namespace yoke::stencil {

/// Makes a run's steps in intervals, which end at each snapshot. With a checkpoint they are also short, so that the
/// grid can be saved between them. The constructor and advance() are collective. docs/formats.md describes the saved
/// state.
template <class T>
class CheckpointedSteps {
 public:
  /// Resumes the checkpoint, which only rank 0 has. The other ranks open its file by path, to read their own rows.
  /// Throws std::invalid_argument if the checkpoint is another job's, or the ranks see different files at that path.
  CheckpointedSteps(const JobInputs& inputs, JobOutputs<T>& outputs, RunOptions options)
      : job_(inputs.options()),
        step_(inputs.step()),
        outputs_(outputs),
        options_(std::move(options)),
        bytes_(step_.shape[0] * step_.row_size() * step_.fields() * sizeof(T)) {
    if (job_.checkpoint != nullptr) {
      inputs.describe(*job_.checkpoint);
      saved_ = job_.checkpoint->resume();
    }
    has_checkpoint_ = of_first_rank(options_.ranks, job_.checkpoint != nullptr);
    done_ = of_first_rank(options_.ranks, saved_ ? saved_->progress().done : 0);
    if (done_ != 0) open_on_all_ranks();

    std::string rest(saved_ ? saved_->state_bytes() - std::min(bytes_, saved_->state_bytes()) : 0, '\0');
    if (!rest.empty()) saved_->read_state(bytes_, rest);
    formats::FieldReader reader(rest);
    if (const std::uint64_t broke = saved_ && step_.program ? reader.number(8) : 0; broke != 0) broke_at_ = broke;
    outputs.open(step(), std::string(reader.rest()));

    options_.progress = [this, shown = options_.progress](std::size_t done, std::size_t) {
      outputs_.check();
      if (shown) shown(done_ + done, job_.steps);
    };
  }
  CheckpointedSteps(const CheckpointedSteps&) = delete;
  CheckpointedSteps& operator=(const CheckpointedSteps&) = delete;

  /// Returns the options for the slabs. Their progress callback counts the whole run, with the steps of earlier runs.
  const RunOptions& options() const { return options_; }

  /// Returns the steps made so far, with those of earlier runs.
  std::size_t done() const { return done_; }
  /// Returns the same, counted on from FileOptions::first_step.
  std::size_t step() const { return job_.first_step + done_; }
  /// Returns the step at which an earlier run broke.
  std::optional<std::uint64_t> broke_before() const { return broke_at_; }

  /// Returns the saved fields, or else `first_fields`. Call it once.
  Source<T> start_from(Source<T> first_fields) {
    if (!saved_) return first_fields;
    const auto rows = [saved = std::move(saved_)](std::size_t first, std::span<T> values) {
      saved->read_state(first * sizeof(T), formats::writable_chars_of(values));
    };
    return arrays_in<T>(rows, step_, step_.fields());
  }

  /// Makes the steps that are left, or stops where the run converges.
  void advance(Stepper<T>& stepper, GridRun& run, Slabs<T>& slabs) {
    // An interval must be short, since a signal waits for its end. It must not be much shorter, since its end waits for
    // the slowest worker.
    constexpr double kIntervalSeconds = 0.15;
    Checkpoint* const checkpoint = job_.checkpoint;
    const auto exchange_interval = static_cast<std::size_t>(slabs.report().result.at("steps_per_exchange"));
    const double seconds =
        checkpoint != nullptr ? std::min(kIntervalSeconds, checkpoint->step_seconds()) : kIntervalSeconds;
    StepSizer sizer(exchange_interval, std::max<std::size_t>(job_.steps, 1), has_checkpoint_ ? seconds : 0);
    // Counts the steps, and takes a snapshot if one is due. Returns true if the run is over.
    const auto ends_after = [&](std::size_t steps) {
      done_ += steps;
      if (steps != 0 && job_.every != 0 && step() % job_.every == 0) {
        outputs_.take_snapshot(slabs, step());
        run.end("write");
      }
      return done_ == job_.steps || stepper.has_converged();
    };
    while (true) {
      // Ranks must make the same steps, so rank 0's clock decides for all.
      const std::size_t steps = of_first_rank(options_.ranks, std::min(sizer.size(), steps_to_output()));
      const std::size_t made = stepper.advance(run, slabs, steps, steps == steps_to_output(), job_.until).steps;
      if (steps == sizer.size()) sizer.end_step();
      if (ends_after(made)) return;
      if (of_first_rank(options_.ranks, checkpoint != nullptr && checkpoint->wants_snapshot(bytes_))) {
        if (ends_after(stepper.advance_to_save(run, slabs, steps_to_output(), job_.until))) return;
        save(slabs, stepper.broke_at());
        run.end("checkpoint");
      }
      sizer.restart();
    }
  }

 private:
  void open_on_all_ranks() {
    const Ranks& ranks = options_.ranks;
    const std::string path =
        ranks.gather_all(job_.checkpoint != nullptr ? job_.checkpoint->progress_path() : "").front();
    if (!saved_) saved_ = std::make_shared<formats::ProgressFile>(path);
    const formats::SavedProgress& own = saved_->progress();
    std::string job;
    for (const auto& [name, value] : own.identity) job.append(name).append(formats::bytes_of(value));
    const formats::Digest digest = formats::sha256({job});
    if (digest != of_first_rank(ranks, digest) || own.done != done_)
      throw std::invalid_argument(path + ": the ranks see different checkpoints; give a directory that they share");
  }

  /// Returns the steps to the next snapshot, or to the end.
  std::size_t steps_to_output() const {
    const std::size_t left = job_.steps - done_;
    return job_.every == 0 ? left : std::min(left, job_.every - step() % job_.every);
  }

  void save(Slabs<T>& slabs, std::optional<std::uint64_t> broke_at) const {
    // The other ranks only send their rows to rank 0.
    if (job_.checkpoint == nullptr) return slabs.gather({});
    std::string rest;
    if (step_.program) formats::put_field(rest, broke_at.value_or(0), 8);
    // A run that resumes from here will not make the earlier snapshots, so they must be on disk first.
    rest += outputs_.wait_for_snapshots();
    job_.checkpoint->snapshot(done_, bytes_ + rest.size(), [&](formats::ContainerWriter& writer) {
      slabs.gather([&](Range /*rows*/, std::span<const T> cells) { writer.write(formats::chars_of(cells)); });
      writer.write(rest);
    });
  }

  const FileOptions& job_;
  const Operator& step_;
  JobOutputs<T>& outputs_;
  RunOptions options_;
  std::size_t bytes_;  // of all the fields
  std::size_t done_ = 0;
  std::optional<std::uint64_t> broke_at_;
  /// This is true on every rank if rank 0 has a checkpoint.
  bool has_checkpoint_ = false;
  std::shared_ptr<formats::ProgressFile> saved_;
};

}  // namespace yoke::stencil
