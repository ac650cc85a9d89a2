#include "yoke/runtime/detail/steering/defaults.hpp"

#include <atomic>
#include <mutex>

#include "yoke/runtime/detail/machine/process.hpp"

namespace yoke {
namespace {

struct DefaultsInForce {
  std::mutex mutex;
  std::list<detail::ScopedDefaults::Defaults> entries;
  std::atomic<bool> has_any = false;  // spares most programs the mutex at each job
};

// It is never destroyed, since a static Runtime may end after it.
DefaultsInForce& defaults_in_force() {
  static auto* const all = new DefaultsInForce;
  return *all;
}

// A default's factory may itself call default_partitioner(), as that of a RunOptions which chose none does. It then
// gets the default before its own. This counts the defaults that the thread is within.
thread_local std::size_t defaults_entered = 0;

template <class Value>
Value latest_default(Value detail::ScopedDefaults::Defaults::* member) {
  DefaultsInForce& all = defaults_in_force();
  if (!all.has_any || detail::is_forked_child()) return {};
  const std::scoped_lock lock(all.mutex);
  if (all.entries.size() <= defaults_entered) return {};
  return (*std::next(all.entries.rbegin(), static_cast<std::ptrdiff_t>(defaults_entered))).*member;
}

}  // namespace

std::shared_ptr<Partitioner> default_partitioner() {
  const PartitionerFactory make = latest_default(&detail::ScopedDefaults::Defaults::partitioner);
  if (!make) return std::make_shared<Adaptive>();
  ++defaults_entered;
  const std::unique_ptr<std::size_t, void (*)(std::size_t*)> leave(&defaults_entered, [](std::size_t* n) { --*n; });
  return make();
}

std::vector<std::string> default_workers() { return latest_default(&detail::ScopedDefaults::Defaults::workers); }

namespace detail {

ScopedDefaults::ScopedDefaults(Defaults defaults) {
  DefaultsInForce& all = defaults_in_force();
  const std::scoped_lock lock(all.mutex);
  entry_ = all.entries.insert(all.entries.end(), std::move(defaults));
  all.has_any = true;
}

ScopedDefaults::~ScopedDefaults() {
  if (is_forked_child()) return;
  DefaultsInForce& all = defaults_in_force();
  std::list<Defaults> ended;  // the user's factory is destroyed outside the lock
  const std::scoped_lock lock(all.mutex);
  ended.splice(ended.end(), all.entries, entry_);
  all.has_any = !all.entries.empty();
}

bool can_run_on(const Launch& launch, const Worker& worker) {
  const DeviceFunction& on_device = worker.kind == WorkerKind::cuda ? launch.cuda : launch.opencl;
  if (worker.is_device() ? !on_device : !launch.cpu) return false;
  return launch.workers.empty() || std::ranges::count(launch.workers, worker.name) != 0;
}

void keep_to_default_workers(Launch& launch, const std::vector<Worker>& workers) {
  std::vector<std::string> kept = default_workers();
  std::erase_if(kept, [&](const std::string& name) {
    const auto worker = std::ranges::find(workers, name, &Worker::name);
    return worker == workers.end() || !can_run_on(launch, *worker);
  });
  if (!kept.empty()) launch.workers = std::move(kept);
}

}  // namespace detail
}  // namespace yoke
