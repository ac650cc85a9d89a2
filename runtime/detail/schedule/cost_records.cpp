#include "yoke/runtime/detail/schedule/cost_records.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <sstream>
#include <thread>
#include <utility>

#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/cpu_path.hpp"
#include "yoke/runtime/detail/machine/cache.hpp"
#include "yoke/runtime/detail/machine/process.hpp"

namespace yoke::detail {
namespace {

// After its checksum, the file has for each record a line "KEY BYTES" and then those bytes, the oldest first.
constexpr const char* kCostFileName = "records-1";

// Another user's directory is not used, since its records would be wrong for this one, or readable by that one.
bool is_own_directory(const std::filesystem::path& directory) {
  struct stat status{};
  return lstat(directory.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

CostFile& costs_of_this_process() {
  // It is never destroyed, since a runtime may be, after this function's statics.
  static auto* const file = new CostFile(cache_directory() / "costs");
  // A run that a signal stops leaves by quick_exit, and destroys no runtime.
  [[maybe_unused]] static const int registered = std::at_quick_exit([] {
    if (!is_forked_child()) file->save();
  });
  return *file;
}

}  // namespace

CostFile::CostFile(std::filesystem::path directory) : directory_(std::move(directory)), entries_(load()) {}

CostFile::Entries CostFile::load() {
  Entries entries;
  if (!is_own_directory(directory_)) return entries;
  std::istringstream text(load_cached(directory_ / kCostFileName).value_or(""));
  text.imbue(std::locale::classic());
  std::uint64_t key = 0;
  for (std::size_t bytes = 0; text >> key >> bytes && bytes <= kMostRecordBytes && text.get() == '\n';) {
    std::string record(bytes, '\0');
    if (!text.read(record.data(), static_cast<std::streamsize>(bytes))) break;
    entries.insert_or_assign(key, Entry{std::move(record), next_order_++, true});
  }
  return entries;
}

void CostFile::trim(Entries& entries) {
  while (entries.size() > kMostRecords) {
    entries.erase(std::ranges::min_element(entries, {}, [](const auto& each) { return each.second.age_order; }));
  }
}

std::string CostFile::get(std::uint64_t key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(key);
  return found == entries_.end() ? std::string() : found->second.record;
}

void CostFile::put(std::uint64_t key, std::string record) {
  if (record.empty() || record.size() > kMostRecordBytes) return;
  const std::scoped_lock lock(mutex_);
  entries_.insert_or_assign(key, Entry{std::move(record), next_order_++, false});
  trim(entries_);
}

void CostFile::save() noexcept {
  const auto in_age_order = [](const Entries& entries) {
    std::map<std::uint64_t, const Entries::value_type*> ordered;
    for (const auto& each : entries) ordered[each.second.age_order] = &each;
    return ordered;
  };
  failure_of([&] {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::all_of(entries_, [](const auto& each) { return each.second.is_saved; })) return;
    mkdir(directory_.c_str(), S_IRWXU);
    if (!is_own_directory(directory_) || chmod(directory_.c_str(), S_IRWXU) != 0) return;

    // Other processes may have saved since this one read. Two that save at one moment lose one's news, and no more.
    Entries merged = load();
    for (const auto& [order, each] : in_age_order(entries_)) {
      if (!each->second.is_saved) merged.insert_or_assign(each->first, Entry{each->second.record, next_order_++, true});
    }
    trim(merged);
    std::string text;
    for (const auto& [order, each] : in_age_order(merged)) {
      text += fmt::format("{} {}\n{}", each->first, each->second.record.size(), each->second.record);
    }
    if (!store_cached(directory_ / kCostFileName, text)) return;
    chmod((directory_ / kCostFileName).c_str(), S_IRUSR | S_IWUSR);
    entries_ = std::move(merged);
  });
}

std::uint64_t cost_key(const std::string& machine, const std::string& policy, const Batch& batch) {
  std::uint64_t key = 0;
  const auto add = [&](const auto&... parts) {
    constexpr std::uint64_t kOddFactor = 0x9e3779b97f4a7c15;
    ((key = std::rotl(key * kOddFactor, 31) ^ std::hash<std::decay_t<decltype(parts)>>{}(parts)), ...);
  };
  // One label may serve numbers of several lengths, which the bytes of an item and the minimum chunks tell apart.
  add(machine, policy, batch.label, batch.bytes_in, batch.bytes_out, batch.exact_pieces, to_string(batch.placement));
  bool has_cpu = false;
  for (const Worker& worker : batch.workers) {
    if (!worker.is_device() && std::exchange(has_cpu, true)) continue;
    add(worker.is_device() ? std::string_view(worker.name) : "cpu", worker.model, worker.compute_units, worker.driver,
        worker.min_chunk);
  }
  return key;
}

CostRecords::CostRecords(bool is_on) {
  if (!is_on || environment("YOKE_REMEMBER_COSTS") == "0") return;
  file_ = &costs_of_this_process();
  // Nodes that are alike share their records, so the host's name is left out.
  machine_ = fmt::format("{} {} {} {}", YOKE_VERSION, std::thread::hardware_concurrency(), to_string(widest_cpu_path()),
                         environment("YOKE_CPU_PATH"));
}

CostRecords::~CostRecords() {
  if (file_ != nullptr && !is_forked_child()) file_->save();
}

std::string CostRecords::recall(const Batch& batch, const Partitioner& partitioner) const {
  return file_ == nullptr ? std::string() : file_->get(cost_key(machine_, partitioner.name(), batch));
}

void CostRecords::keep(const Batch& batch, const Partitioner& partitioner) {
  if (file_ == nullptr) return;
  std::string record = partitioner.record();
  if (!record.empty()) file_->put(cost_key(machine_, partitioner.name(), batch), std::move(record));
}

}  // namespace yoke::detail
