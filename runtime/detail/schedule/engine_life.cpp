// The part of Engine that finds and starts the workers, and stops them.
#include <dlfcn.h>
#include <fmt/format.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "yoke/runtime/common/quick_exit.hpp"
#include "yoke/runtime/cpu_path.hpp"
#include "yoke/runtime/detail/kernel_loader.hpp"
#include "yoke/runtime/detail/machine/cache.hpp"
#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/runtime/detail/machine/topology.hpp"
#include "yoke/runtime/detail/schedule/engine.hpp"
#include "yoke/runtime/detail/starpu/library.hpp"
#include "yoke/runtime/detail/warning.hpp"

namespace yoke::detail {
namespace {

std::atomic<bool> engine_exists = false;

// An engine that cannot be shut down stays here until the process ends.
const Engine* volatile abandoned_engine = nullptr;

// Under run_and_exit_quickly(), an engine that has used CUDA is only stopped. It stays here until the next one starts.
std::atomic<bool> may_park_engines = false;
std::atomic<bool> has_parked_an_engine = false;
Engine* parked_engine = nullptr;

// PoCL reads these variables once. It would start a thread for every core of the machine, and it needs a cache to write
// in.
void set_pocl_environment(ScopedEnvironment& environment, const Machine& machine, const Selection& selection) {
  const std::size_t most_cpus = selection.cpu_workers(machine);
  const std::size_t spare_cores = machine.usable_cores() > most_cpus ? machine.usable_cores() - most_cpus : 1;
  environment.set_default("POCL_MAX_PTHREAD_COUNT", std::to_string(spare_cores));
  environment.set_default("POCL_CACHE_DIR", cache_directory() / "pocl");
}

bool is_watched_by_a_tool() {
  const auto injects = [](const std::string& name) { return name.find("_INJECTION") != std::string::npos; };
  return dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace") != nullptr || !environment("LD_PRELOAD").empty() ||
         std::ranges::any_of(environment_names(), injects);
}

}  // namespace

std::shared_ptr<Engine> Engine::start(const RuntimeOptions& options) {
  require_original_process();
  if (engine_exists.exchange(true)) {
    throw std::runtime_error(abandoned_engine != nullptr
                                 ? "no runtime can start in a process that has lost a device"
                                 : "a process can have one Runtime at a time, and its Buffers and Jobs keep it alive");
  }
  wait_for_compilers();
  const auto shut_down = [](Engine* engine) {
    if (!is_forked_child()) engine->stop_threads(may_park_engines);
    if (is_forked_child() || engine->abandoned_) {
      abandoned_engine = engine;
      return;
    }
    if (engine->is_parked_) {
      engine->scheduler_.reset();  // it holds the user's objects, and what is to be remembered
      parked_engine = engine;
      has_parked_an_engine = true;
    } else {
      delete engine;
    }
    engine_exists = false;
  };
  try {
    if (Engine* parked = std::exchange(parked_engine, nullptr)) {
      for (const auto& thread : parked->threads_) thread->join();
      delete parked;
    }
    return {new Engine(options), shut_down};
  } catch (...) {
    engine_exists = false;
    throw;
  }
}

Engine::Engine(const RuntimeOptions& options)
    : options_(options), scheduler_(std::make_unique<Scheduler>(threads_, options_)) {
  if (std::isnan(options.device_timeout_seconds) || options.device_timeout_seconds < 0) {
    throw std::invalid_argument("the device time-out must be a number of seconds, or 0 for none");
  }
  cpu_path();  // refuses a wrong YOKE_CPU_PATH here, and not within a job
  const Selection selection(options);
  const ScopedSignalHandlers handlers;
  ScopedEnvironment environment;
  // These plug-ins of hwloc are slow to start, and "gl" connects to X displays.
  environment.set_default("HWLOC_PLUGINS_BLACKLIST",
                          "hwloc_gl,hwloc_pci,hwloc_opencl,hwloc_cuda,hwloc_nvml,hwloc_rsmi");
  machine_ = survey_cpus();
  set_pocl_environment(environment, machine_, selection);

  const bool opens_late =
      selection.is_automatic() && options.memory == MemoryMode::explicit_copies && !cuda_starts_with_starpu();
  has_surveyed_ = selection.may_take_devices() || cuda_starts_with_starpu();
  if (has_surveyed_ && !survey_.recall(machine_, selection, opens_late)) survey_.ask_drivers(machine_);
  choose_devices(selection, opens_late);
  if (options.memory == MemoryMode::unified) require_unified_memory(devices_);
  const std::size_t cpus = selection.cpu_workers(machine_);
  kept_workers_ = {cpus - selection.kept_cores(machine_, devices_), cpus};
  // CUDA workers come last.
  const auto open_end =
      opens_late ? std::ranges::find(devices_, WorkerKind::cuda, [](const auto& each) { return each.worker.kind; })
                 : devices_.end();
  const std::vector<DeviceInfo> open_at_start(devices_.begin(), open_end);
  host_threads_ = selection.host_threads(machine_, open_at_start);
  host_threads_beside_gpus_ = selection.host_threads(machine_, devices_);
  has_open_gpu_ = std::ranges::any_of(open_at_start, &Worker::is_accelerator, &DeviceInfo::worker);
  if (open_end != devices_.end()) {
    keep_slurm_device_order();
    opening_rule_.emplace(cpus + open_at_start.size(), survey_.opening_seconds());
    pinner_.expect_cuda();
  }

  session_ = std::make_unique<StarpuSession>(machine_, cpus, devices_, options.device_memory_mib, environment);
  // The worker threads start even if unified memory fails, since StarPU cannot stop before they have.
  const std::optional<std::string> no_memory = failure_of([&] { start_unified_memory(cpus); });
  try {
    start_threads(cpus);
    if (no_memory) throw std::runtime_error(*no_memory);
    start_pinned_pool();
    start_watchdog(cpus);
  } catch (...) {
    stop_threads(false);
    throw;
  }
}

const Machine& Engine::machine() {
  const std::scoped_lock lock(survey_mutex_);
  if (has_surveyed_) return machine_;
  require_original_process();
  const ScopedSignalHandlers handlers;
  ScopedEnvironment environment;
  set_pocl_environment(environment, machine_, Selection(options_));
  survey_.ask_drivers(machine_);
  has_surveyed_ = true;
  return machine_;
}

// Only opening a card shows that another process has it to itself, so the choice is made again without those that fail.
void Engine::choose_devices(const Selection& selection, bool opens_cuda_late) {
  std::vector<std::string> left_out;
  for (const DeviceInfo& chosen : selection.devices(machine_)) {
    if (!chosen.is_gpu || chosen.worker.is_host_cpu) continue;
    const Worker& worker = chosen.worker;
    if (opens_cuda_late && worker.kind == WorkerKind::cuda) continue;
    const std::string error = (worker.kind == WorkerKind::cuda ? try_cuda_device : try_opencl_device)(chosen.number);
    if (error.empty()) continue;
    const auto device =
        std::ranges::find(machine_.devices, worker.name, [](const auto& each) { return each.worker.name; });
    device->unusable = "it cannot be opened: " + error;
    left_out.push_back(fmt::format("{} is left out, as {}", worker.name, device->unusable));
  }
  devices_ = selection.devices(machine_);
  for (const std::string& text : left_out) give_warning(options_, text);
}

void Engine::start_unified_memory(std::size_t cpus) {
  if (options_.memory != MemoryMode::unified || devices_.empty()) return;
  std::vector<UnifiedMemory::Member> members;
  for (const DeviceInfo& device : devices_) {
    const std::size_t limit =
        options_.device_memory_mib != 0 ? options_.device_memory_mib << 20 : device.worker.memory_bytes / 10 * 9;
    members.push_back({device, session_->workers()[cpus + members.size()].memory_node, limit});
  }
  unified_ = devices_.front().worker.kind == WorkerKind::cuda ? make_managed_memory(members) : make_svm_memory(members);
}

void Engine::start_threads(std::size_t cpus) {
  const std::size_t count = cpus + devices_.size();
  // Workers are tied to cores only when they fill the mask. Otherwise every small job on a shared node would crowd onto
  // its first cores.
  const std::size_t cores = machine_.cores.size();
  const bool bound = cpus % cores == 0;

  std::latch started(static_cast<std::ptrdiff_t>(count));
  threads_.reserve(count);
  try {
    for (std::size_t i = 0; i < count; ++i) {
      Worker worker =
          i < cpus ? Worker{.name = fmt::format("cpu{}", i), .model = machine_.cpu_model} : devices_[i - cpus].worker;
      worker.index = i;
      const std::vector<unsigned> binding = bound && i < cpus ? machine_.cores[i % cores] : std::vector<unsigned>{};
      const bool is_closed = opening_rule_ && worker.kind == WorkerKind::cuda;
      if (is_closed) worker.memory_bytes = cuda_memory_limit(worker.memory_bytes, options_.device_memory_mib);
      threads_.push_back(
          std::make_unique<WorkerThread>(*this, worker, session_->workers()[i], binding, is_closed, started));
    }
  } catch (const std::system_error& error) {
    started.arrive_and_wait(static_cast<std::ptrdiff_t>(count - threads_.size()));
    throw std::runtime_error(fmt::format("cannot start {} worker threads: {}", count, error.what()));
  }
  started.wait();
  for (const auto& thread : threads_) {
    if (!thread->failure().empty()) throw std::runtime_error(thread->failure());
    workers_.push_back(thread->worker());
  }
}

void Engine::start_pinned_pool() {
  // CUDA workers come last, and their pinning serves every CUDA device.
  for (auto thread = threads_.rbegin(); thread != threads_.rend() && !opening_rule_; ++thread) {
    if (const Backend* device = (*thread)->backend(); device != nullptr && device->wants_pinned())
      pinner_.start(*device);
  }
  if (!pinner_.pins(false)) return;
  pinned_pool_.start([this](std::size_t bytes) { return pinner_.allocate(bytes); }, physical_memory_bytes() / 8);
}

void Engine::start_watchdog(std::size_t cpus) {
  if (devices_.empty() || options_.device_timeout_seconds == 0) return;
  std::vector<Heartbeat*> heartbeats;
  for (std::size_t i = cpus; i < threads_.size(); ++i) heartbeats.push_back(&threads_[i]->heartbeat);
  watchdog_.emplace(
      std::move(heartbeats), options_.device_timeout_seconds,
      [this, cpus](std::size_t device, double overdue) { return time_out(*threads_[cpus + device], overdue); });
}

void Engine::stop_threads(bool may_park) {
  std::vector<WorkerThread*> awaited;
  {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    is_parked_ = may_park && std::ranges::any_of(threads_, [](const auto& thread) {
                   return thread->worker().kind == WorkerKind::cuda && thread->stage != WorkerThread::Stage::closed;
                 });
    cards_wanted_.notify_all();
    for (const auto& thread : threads_) {
      thread->wakeup()->notify();
      // A card that is being opened holds no data.
      if (is_parked_ && thread->stage == WorkerThread::Stage::opening) {
        count_as_stopped(*thread);
      } else {
        awaited.push_back(thread.get());
      }
    }
    changed_.wait(lock, [&] { return stopped_ == threads_.size(); });
  }
  for (WorkerThread* thread : awaited) thread->join();
}

}  // namespace yoke::detail

int yoke::run_and_exit_quickly(const std::function<int()>& program) {
  detail::may_park_engines = !detail::is_watched_by_a_tool();
  if (detail::may_park_engines) detail::leave_compilers_running();
  const int status = program();
  const bool leaves_a_compiler = detail::may_park_engines && detail::compilers_are_running();
  if (!detail::has_parked_an_engine && !leaves_a_compiler) return status;
  std::fflush(nullptr);
  std::quick_exit(status);
}
