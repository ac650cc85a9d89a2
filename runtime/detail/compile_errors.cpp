#include "yoke/runtime/detail/compile_errors.hpp"

#include <algorithm>
#include <utility>

#include "yoke/runtime/detail/kernel_loader.hpp"

namespace yoke::detail {

CompileErrors& CompileErrors::of_process() {
  static auto* const kept = new CompileErrors;  // a runtime or a compiler may outlive static objects
  return *kept;
}

void CompileErrors::add(std::size_t worker, const std::string& label, const std::string& message, bool is_reported) {
  const std::scoped_lock lock(mutex_);
  auto entry = std::ranges::find(entries_, message, &Entry::message);  // which names the device and the label
  if (entry == entries_.end()) entry = entries_.insert(entry, {worker, label, message});
  entry->is_reported = entry->is_reported || is_reported;
  entry->is_current = true;
  has_entries_ = true;
}

void CompileErrors::note_success(std::size_t worker, const std::string& label) {
  if (!has_entries_) return;
  const std::scoped_lock lock(mutex_);
  for (Entry& entry : entries_) {
    if (entry.worker == worker && entry.label == label) entry.is_current = false;
  }
}

std::vector<std::size_t> CompileErrors::failing_workers(const std::string& label) const {
  std::vector<std::size_t> workers;
  if (!has_entries_) return workers;
  const std::scoped_lock lock(mutex_);
  for (const Entry& entry : entries_) {
    if (entry.is_current && entry.label == label) workers.push_back(entry.worker);
  }
  return workers;
}

std::vector<std::string> CompileErrors::finish() {
  if (is_expecting_.exchange(false)) wait_for_compilers();
  const std::scoped_lock lock(mutex_);
  has_entries_ = false;
  std::vector<std::string> unreported;
  for (Entry& entry : std::exchange(entries_, {})) {
    if (!entry.is_reported) unreported.push_back(std::move(entry.message));
  }
  return unreported;
}

}  // namespace yoke::detail
