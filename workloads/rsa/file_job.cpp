#include "yoke/workloads/rsa/file_job.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "yoke/codelets/modexp/codelet.hpp"
#include "yoke/workloads/common/accelerators.hpp"
#include "yoke/workloads/pipeline.hpp"
#include "yoke/workloads/rsa/detail/each_item.hpp"
#include "yoke/workloads/rsa/detail/file_block.hpp"
#include "yoke/workloads/rsa/detail/file_outputs.hpp"

namespace yoke::rsa {

// The open files, and how far they have been read and written. A block's size is its count of items.
class FileJob::Stream {
 public:
  Stream(FileOperation operation, Keys keys, const FileOptions& files, RunOptions options, Checkpoint* checkpoint)
      : operation_(operation),
        keys_(std::move(keys)),
        before_writing_(files.before_writing),
        options_(std::move(options)),
        checkpoint_(checkpoint),
        task_(make_file_task(operation, keys_.public_key, files, checkpoint != nullptr)) {
    const Ranks& ranks = options_.ranks;
    if (ranks.rank() == 0) outputs_ = std::make_unique<FileOutputs>(task_.outputs, checkpoint);
    if (ranks.size() == 1) return;
    // No block is more than one rank's share of the input, so that a short one still reaches every rank.
    const auto share_of = [&](const std::string& path) {
      std::error_code ignored;  // Reading the file will say what is wrong with it.
      return std::filesystem::file_size(path, ignored) / ranks.size() + 1;
    };
    most_block_bytes_ = share_of(files.input) + (task_.signatures ? share_of(files.signatures) : 0) +
                        (task_.state ? share_of(files.state) : 0);
  }

  FileOutcome run(Runtime& runtime);

 private:
  class PipelineBlock final : public Block {
   public:
    PipelineBlock(Stream& stream, Runtime& runtime, const Evaluator& evaluator)
        : stream_(stream), block_(runtime, evaluator, stream.task_) {}

    std::optional<Extent> read(std::size_t size, bool is_mine) override { return stream_.read(block_, size, is_mine); }
    void compute(std::span<formats::SecretText> results) override { block_.compute(results); }
    bool write(std::span<const std::string_view> results) override {
      stream_.write(results);
      return true;
    }

   private:
    Stream& stream_;
    FileBlock block_;
  };

  void resume(Pipeline& pipeline);
  void choose_sizes(const Runtime& runtime, const Pipeline& pipeline, PipelineJob& job) const;
  std::size_t bytes_of_present_item() const;
  std::optional<Block::Extent> read(FileBlock& block, std::size_t size, bool is_mine);
  void write(std::span<const std::string_view> results);
  void write_texts(const FileTask::Texts& texts);
  void start_writing();
  void commit();

  FileOperation operation_;
  Keys keys_;
  std::function<void()> before_writing_;
  RunOptions options_;
  Checkpoint* checkpoint_;
  FileTask task_;
  std::unique_ptr<FileOutputs> outputs_;  // on rank 0
  std::size_t most_block_bytes_ = SIZE_MAX;

  std::size_t items_read_ = 0, items_expected_ = 0;
  bool has_read_all_ = false;
  std::exception_ptr read_error_;
  bool has_written_start_ = false;
  std::string carried_;
};

void FileJob::Stream::resume(Pipeline& pipeline) {
  if (checkpoint_ != nullptr) {
    const PublicKey& key = keys_.public_key;
    checkpoint_->depends_on("command", fmt::format("rsa {}", name_of(operation_)));
    checkpoint_->depends_on("key", fmt::format("{} {}", key.n().get_str(16), key.e().get_str(16)));
    checkpoint_->depends_on("input", task_.items->checksum());
    if (task_.signatures) checkpoint_->depends_on("--signature", task_.signatures->checksum());
    if (task_.state) checkpoint_->depends_on("--state", task_.state->checksum());
    for (const auto& [name, value] : task_.identity) checkpoint_->depends_on(name, value);
  }
  Pipeline::Resumed resumed = pipeline.resume();
  while (items_read_ < resumed.units && advance_inputs(task_)) ++items_read_;
  has_written_start_ = resumed.units != 0;
  carried_ = std::move(resumed.state);
}

// It is collective.
void FileJob::Stream::choose_sizes(const Runtime& runtime, const Pipeline& pipeline, PipelineJob& job) const {
  // These count a block's numbers. Its text and its temporaries take about eight times as much.
  constexpr std::size_t kBytesForEachCore = std::size_t{256} << 10;
  constexpr std::size_t kMostBytesForCores = std::size_t{8} << 20;
  constexpr std::size_t kMostBytes = std::size_t{64} << 20;
  constexpr std::size_t kLeastItemsWithNoJobs = 64;
  constexpr std::size_t kMostThreadsWithNoJobs = 32;  // Reading and writing cannot keep up with more.

  const bool is_one_item = task_.items->coding() == Coding::whole;  // which needs no thread
  if (!task_.runs_jobs) {
    // Each block is one thread's work from start to end, so it stays in that core's cache.
    job.least_size = kLeastItemsWithNoJobs;
    job.most_size = kItemsToHash;
    job.in_flight = is_one_item ? 1 : std::clamp<std::size_t>(pipeline.cores(), 2, kMostThreadsWithNoJobs);
    return;
  }

  const PublicKey& key = keys_.public_key;
  // The private power works modulo each prime, and a device holds more of those shorter numbers.
  const std::size_t words = divide_up(key.bytes(), needs_private_key(operation_) ? 16 : 8);
  const Waves waves(runtime, options_, [&](const Worker& worker) { return modexp::min_chunk(worker, words); });
  const std::size_t for_cores = std::min(pipeline.cores() * kBytesForEachCore, kMostBytesForCores) / key.bytes();
  job.least_size = waves.size();
  job.size_on_cpus = std::max(for_cores, 2 * waves.of_cores);
  // One wave is enough for an accelerator, since it computes other blocks while this one is copied.
  job.most_size = std::min(waves.whole(job.size_on_cpus), kMostBytes / key.bytes());
  if (pipeline.ranks().size() > 1) job.most_size = std::ranges::max(pipeline.ranks().gather_values(job.most_size));
  // A block allocates and wipes its batches on one thread, so more cores need more blocks to keep them busy.
  job.in_flight = is_one_item ? 1 : std::clamp<std::size_t>(pipeline.cores() / 3, 3, 6);
}

std::size_t FileJob::Stream::bytes_of_present_item() const {
  return task_.items->text().size() + 1 + (task_.signatures ? task_.signatures->text().size() : 0) +
         (task_.state ? task_.state->message().size() + task_.state->inverse().size() : 0);
}

// An error in reading ends the block, and waits until the items before it have been checked.
std::optional<Block::Extent> FileJob::Stream::read(FileBlock& block, std::size_t size, bool is_mine) {
  if (read_error_) std::rethrow_exception(read_error_);
  // Long messages make a block of fewer items. Two numbers in hex, with their line ends, do not.
  const std::size_t most_bytes = std::min(most_block_bytes_, size * (4 * keys_.public_key.bytes() + 8));
  std::size_t count = 0;
  block.clear();
  try {
    for (std::size_t bytes = 0; count < size && bytes < most_bytes && !has_read_all_;) {
      has_read_all_ = !advance_inputs(task_);
      if (has_read_all_) break;
      if (is_mine) block.add_item();
      bytes += bytes_of_present_item();
      ++count;
    }
  } catch (const std::invalid_argument& error) {
    read_error_ = std::current_exception();
    if (count == 0) throw;
    block.end_with(read_error_, dynamic_cast<const UnevenFiles*>(&error) != nullptr);
  }
  if (count == 0) return std::nullopt;
  items_read_ += count;
  const double fraction = has_read_all_ ? 1 : task_.items->fraction_read();
  items_expected_ = fraction > 0 ? static_cast<std::size_t>(static_cast<double>(items_read_) / fraction) : 0;
  return Block::Extent{count};
}

void FileJob::Stream::write_texts(const FileTask::Texts& texts) {
  for (std::size_t i = 0; i < task_.outputs.size(); ++i) outputs_->write(i, texts.at(i));
}

void FileJob::Stream::start_writing() {
  if (before_writing_) before_writing_();
  if (!std::exchange(has_written_start_, true)) write_texts(task_.start);
}

void FileJob::Stream::write(std::span<const std::string_view> results) {
  start_writing();
  for (std::size_t i = 0; i < task_.outputs.size(); ++i) outputs_->write(i, results[i]);
  if (task_.carry) task_.carry(carried_, results.back());
}

// The ends come after the last mark, so a job that resumes writes them again.
void FileJob::Stream::commit() {
  if (before_writing_) before_writing_();
  if (task_.end) {
    const FileTask::Texts ends = task_.end(carried_, items_read_);
    start_writing();
    write_texts(ends);
  }
  outputs_->commit();
}

FileOutcome FileJob::Stream::run(Runtime& runtime) {
  Pipeline pipeline(runtime, options_, checkpoint_);
  resume(pipeline);
  const Evaluator first = keys_.private_key && needs_private_key(operation_) ? Evaluator(runtime, *keys_.private_key)
                                                                             : Evaluator(runtime, keys_.public_key);
  // Jobs of one name take turns within an evaluator, so each block has its own, and fills the others' gaps.
  std::vector<Evaluator> evaluators;
  PipelineJob job{.make_block = [&] {
    evaluators.push_back(first.with(pipeline.block_options()));
    return std::make_unique<PipelineBlock>(*this, runtime, evaluators.back());
  }};
  choose_sizes(runtime, pipeline, job);
  job.results = task_.outputs.size() + (task_.carry ? 1 : 0);
  job.total_work = [this] { return items_expected_; };
  job.state = [this] { return carried_; };
  job.commit = [this] { commit(); };
  const auto take_report = [&] {
    Report jobs = runtime.empty_report();
    for (const Evaluator& evaluator : evaluators) jobs.add_work(evaluator.take_report());
    return jobs;
  };
  if (task_.runs_jobs) job.take_report = take_report;
  pipeline.run(job);

  FileOutcome outcome{pipeline.report(), items_read_};
  Report& report = outcome.report;
  report.workload = fmt::format("rsa {}", name_of(operation_));
  report.result["bits"] = static_cast<double>(keys_.public_key.bits());
  if (task_.signatures && !carried_.empty()) outcome.first_invalid = task_.signatures->place_of(std::stoul(carried_));
  // These operations check each of their results with the public exponent.
  if (needs_private_key(operation_) || task_.state || task_.signatures) report.verified = !outcome.first_invalid;
  return outcome;
}

FileJob::FileJob(FileOperation operation, Keys keys, const FileOptions& files, RunOptions options,
                 Checkpoint* checkpoint)
    : stream_(std::make_unique<Stream>(operation, std::move(keys), files, std::move(options), checkpoint)) {}

FileJob::~FileJob() = default;

FileOutcome FileJob::run(Runtime& runtime) { return stream_->run(runtime); }

}  // namespace yoke::rsa
