#include "yoke/workloads/rsa/detail/file_block.hpp"

#include <fmt/format.h>

#include "yoke/workloads/rsa/detail/each_item.hpp"
#include "yoke/workloads/rsa/detail/item_coding.hpp"

namespace yoke::rsa {
namespace {

template <class Leader>
bool advance_in_step(Leader& leader, ItemCutter& follower) {
  const bool has_item = leader.next();
  if (follower.next() == has_item) return has_item;
  throw UnevenFiles(
      fmt::format("{} has {} items than {}", follower.name(), has_item ? "fewer" : "more", leader.name()));
}

}  // namespace

bool advance_inputs(FileTask& task) {
  if (task.state) return advance_in_step(*task.state, *task.items);
  if (task.signatures) return advance_in_step(*task.items, *task.signatures);
  return task.items->next();
}

void FileBlock::Column::add() {
  lines_.push_back(input_->line());
  if (!is_encoded(input_->coding())) return items_.push_back(input_->text());
  rows_.add(input_->row());
  decoded_bytes_.push_back(decoded_bytes(input_->text(), input_->coding()));
}

void FileBlock::Column::truncate(std::size_t count) {
  if (count >= lines_.size()) return;
  lines_.resize(count);
  if (!is_encoded(input_->coding())) return items_.truncate(count);
  rows_.truncate(count);
  decoded_bytes_.resize(count);
}

// Throws BadItem for the first text that is not valid.
const Strings& FileBlock::Column::decode(Runtime& runtime) {
  if (input_ == nullptr || !is_encoded(input_->coding())) return items_;
  const Coding coding = input_->coding();
  items_.reshape(rows_.size(), [&](std::size_t i) { return decoded_bytes_[i]; });
  for_each_piece(runtime, rows_.size(), kItemsToCopy, [&](Range piece) {
    rows_.visit(piece.begin, piece.end, [&](std::size_t i, const formats::RawRow& row) {
      if (!decode_item(row.text, coding, items_[i])) throw BadItem(i, decoding_failure(coding));
    });
  });
  return items_;
}

FileBlock::FileBlock(Runtime& runtime, Evaluator evaluator, const FileTask& task)
    : runtime_(runtime),
      evaluator_(std::move(evaluator)),
      task_(task),
      items_(task.items.get()),
      signatures_(task.signatures.get()) {
  if (task.state) state_.variant = task.state->variant();
}

void FileBlock::truncate(std::size_t count) {
  items_.truncate(count);
  signatures_.truncate(count);
  state_.messages.truncate(count);
  state_.inverses.truncate(count);
}

void FileBlock::clear() {
  truncate(0);
  end_with(nullptr, false);
}

void FileBlock::add_item() {
  items_.add();
  if (task_.signatures) signatures_.add();
  if (!task_.state) return;
  state_.messages.push_back(task_.state->message());
  state_.inverses.push_back(task_.state->inverse());
}

void FileBlock::end_with(std::exception_ptr error, bool is_uneven) {
  error_ = std::move(error);
  is_uneven_ = is_uneven;
}

// Each check goes through the whole block, so a later check may yet find fault with an earlier item. The items before a
// bad one are therefore tried again, and the error does not depend on where blocks end.
void FileBlock::compute(std::span<formats::SecretText> results) {
  while (!items_.lines().empty() && !try_computing(results)) {
  }
  if (error_) std::rethrow_exception(error_);
}

// If an item is bad, this keeps its error, drops it and those after it, and returns false.
bool FileBlock::try_computing(std::span<formats::SecretText> results) {
  bool is_at_signatures = false;
  const auto with_place = [&](const auto& error) {
    const ItemCutter& input = is_at_signatures ? *task_.signatures : *task_.items;
    const std::size_t line = (is_at_signatures ? signatures_ : items_).lines().at(error.index);
    return fmt::format("{}: {}", input.place_of(line), error.what());
  };
  try {
    const Strings& items = items_.decode(runtime_);
    is_at_signatures = true;
    const Strings& signatures = signatures_.decode(runtime_);
    is_at_signatures = false;
    // After a line that is missing or extra, every signature is wrong, and the files' lengths tell better why.
    if (!is_uneven_) task_.compute({runtime_, evaluator_, items, signatures, signatures_.lines(), state_, results});
    return true;
  } catch (const BadItem& error) {
    error_ = std::make_exception_ptr(std::invalid_argument(with_place(error)));
    truncate(error.index);
  } catch (const BadSignature& error) {
    error_ = std::make_exception_ptr(std::runtime_error(with_place(error)));
    truncate(error.index);
  }
  return false;
}

}  // namespace yoke::rsa
