// One block of a file job: its items' text, cut from the inputs in order, and then decoded and computed on any thread.
#pragma once

#include "yoke/workloads/rsa/detail/file_task.hpp"

namespace yoke::rsa {

/// Two files that are read in step differ in length.
struct UnevenFiles : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// Moves each of the task's inputs to its next item. Returns false at their end. Throws UnevenFiles, and what the
/// inputs throw.
bool advance_inputs(FileTask& task);

/// Holds a block's items, in memory that it reuses for the next.
class FileBlock {
 public:
  /// The runtime and the task must outlive it.
  FileBlock(Runtime& runtime, Evaluator evaluator, const FileTask& task);

  void clear();
  /// Adds the item at which the task's inputs stand.
  void add_item();
  /// Notes that reading failed after the items so far. compute() throws the error, unless one of those items has one.
  void end_with(std::exception_ptr error, bool is_uneven);

  /// Decodes the items, and has the task set the results. It throws for the first bad item, with its file and line.
  void compute(std::span<formats::SecretText> results);

 private:
  // The items of one input.
  class Column {
   public:
    /// `input` is null for a column that stays empty.
    explicit Column(const ItemCutter* input) : input_(input), rows_(input != nullptr ? input->reader() : nullptr) {}

    void add();
    void truncate(std::size_t count);
    const Strings& decode(Runtime& runtime);
    const std::vector<std::size_t>& lines() const { return lines_; }

   private:
    const ItemCutter* input_;
    std::vector<std::size_t> lines_;
    Strings items_;
    // Items in hex or base64 wait in these two for decode(), and all others go straight to items_.
    formats::RawRows rows_;
    std::vector<std::size_t> decoded_bytes_;
  };

  void truncate(std::size_t count);
  bool try_computing(std::span<formats::SecretText> results);

  Runtime& runtime_;
  Evaluator evaluator_;
  const FileTask& task_;
  Column items_, signatures_;
  Blinding state_;
  std::exception_ptr error_;
  bool is_uneven_ = false;
};

}  // namespace yoke::rsa
