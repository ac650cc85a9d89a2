// Streams a job from file to file, with several blocks in flight. See docs/pipeline.md.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "yoke/formats/io/secret.hpp"
#include "yoke/runtime/runtime.hpp"
#include "yoke/workloads/checkpoint.hpp"

namespace yoke {

/// One block of a streaming job, with its buffers. A pipeline makes a few, and takes each through read(), compute() and
/// write() many times. What a call throws is thrown by Pipeline::run once all earlier blocks have been written.
class Block {
 public:
  /// How much of the job a block is.
  struct Extent {
    /// What a checkpoint counts, such as rows. It is 0 for a block that completes none.
    std::size_t units = 0;
    /// What RunOptions::progress counts. By default that is the units.
    std::optional<std::size_t> work{};
  };

  virtual ~Block() = default;

  /// Takes the next part of the input, of about `size` in the job's own measure, or returns nothing at its end. It runs
  /// in order, on the caller's thread and on every rank, so it should do no more than find the block's bounds, and all
  /// ranks must find the same. Unless the block `is_mine`, this rank will not compute it, and need not keep its input.
  virtual std::optional<Extent> read(std::size_t size, bool is_mine) = 0;

  /// Decodes, computes and encodes the block, on a thread of its own while other blocks do the same. It may run jobs
  /// and Runtime::parallel_for. It must set each of `results`, which still hold the bytes of an earlier block.
  virtual void compute(std::span<formats::SecretText> results) = 0;

  /// Writes the results, which another rank may have computed. It runs in order, on the caller's thread of rank 0.
  /// Returns false if a checkpoint could not resume the job from just after this block.
  virtual bool write(std::span<const std::string_view> results) = 0;
};

/// What a job gives a pipeline. Only `make_block` and `most_size` are required.
struct PipelineJob {
  std::function<std::unique_ptr<Block>()> make_block;
  /// The size that Block::read is asked for, which is 1 or more. Ranks use rank 0's.
  std::size_t most_size = 0;
  /// With a checkpoint, the size starts here and follows the clock, so that a stop loses little work.
  std::size_t least_size = 1;
  std::size_t results = 1;  ///< how many strings of bytes a block yields, each under 2 GiB
  /// The most blocks that one rank computes at once, from 1 to 1024. With 1, compute() runs on the caller's thread just
  /// before write(), so a block may use what the one before it left. Ranks use rank 0's.
  std::size_t in_flight = 3;
  /// Returns the work of the whole job, which may be an estimate, or 0 if it is unknown.
  std::function<std::size_t()> total_work{};
  /// The work that earlier runs did. By default that is the units that Pipeline::resume found.
  std::optional<std::size_t> resumed_work{};
  /// Returns what a checkpoint needs, beside the units and the output, to go on from the last block that was written.
  std::function<std::string()> state{};
  /// Puts the outputs in place, on rank 0, once all blocks are written.
  std::function<void()> commit{};
  /// Returns the report of the blocks' jobs that have ended since the last call, as JobRunner::take_report does. It is
  /// called on the caller's thread, while blocks are computed. The pipeline adds these to its own report, and with
  /// `total_work` it forecasts the CPUs' time from them, so that a GPU that will pay is opened early.
  std::function<Report()> take_report{};
  /// While the accelerators are closed (see Runtime::is_open), Block::read is asked for at most this size, and at first
  /// for less. With 0, or on several ranks, that limit does not apply.
  std::size_t size_on_cpus = 0;
};

/// Runs a job that streams. The caller's thread reads and writes blocks in order, while other threads compute them.
/// Ranks take the blocks in turn, and rank 0 writes them all. The pipeline tells the progress, marks the checkpoint,
/// and divides the time among a report's phases. Its memory does not grow with the input.
class Pipeline {
 public:
  /// Where an earlier run stopped. Both members are empty on a fresh start.
  struct Resumed {
    std::size_t units = 0;
    std::string state{};
  };

  /// Starts the report's clock. `checkpoint` may be null, and is on rank 0 alone.
  Pipeline(Runtime& runtime, RunOptions options, Checkpoint* checkpoint = nullptr);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  /// Returns the options for the blocks' own jobs. They have no other ranks, and their progress moves the pipeline's
  /// and stops those jobs when the pipeline fails. They must not be used once the pipeline is gone.
  const RunOptions& block_options() const;
  const Ranks& ranks() const;
  /// Returns the cores that this rank may use for decoding and encoding.
  std::size_t cores() const;

  /// Opens the checkpoint, which must have been told all that the job depends on, and tells every rank where to go on.
  /// The job must then skip that much of its input. It is collective, and throws as Checkpoint::resume does.
  Resumed resume();

  /// Runs the job's blocks to the end of the input, and commits. It is collective. Throws std::invalid_argument for a
  /// bad `job`, Stopped if the checkpoint was stopped, and the first error of any block, in the order of the input.
  void run(const PipelineJob& job);

  /// Counts the time since the last phase ended, apart from that in which jobs ran, towards this phase of the report.
  void end_phase(const std::string& phase);
  /// Returns the report so far, with the workers' shares that PipelineJob::take_report gave. Its items are the units
  /// that this rank has computed. The phases are "read", "compute", "write", and "host" for decoding and encoding while
  /// no job ran.
  Report& report();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace yoke
