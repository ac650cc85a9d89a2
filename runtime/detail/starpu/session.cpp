#include "yoke/runtime/detail/starpu/session.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <starpu.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>
#include <set>

#include "yoke/runtime/detail/machine/cache.hpp"
#include "yoke/runtime/detail/opencl/opencl_api.hpp"
#include "yoke/runtime/detail/starpu/library.hpp"

namespace yoke::detail {
namespace {

namespace fs = std::filesystem;

/// The directory where StarPU keeps its measurements of the bus. It aborts on a file that is damaged or half written,
/// so starts take turns, and files that do not match the checksum of the last good start are thrown away.
class CalibrationDirectory {
 public:
  CalibrationDirectory(const Machine& machine, const std::vector<DeviceInfo>& chosen) {
    // StarPU measures again whenever the devices that it counts differ from its files, so each configuration gets its
    // own.
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    std::string key = fmt::format("{} {} {} {}.{}", host.data(), machine.total_cores, machine.numa_nodes,
                                  STARPU_MINOR_VERSION, STARPU_RELEASE_VERSION);
    key += machine.no_cuda + std::to_string(getuid());  // StarPU makes its directories private
    for (const DeviceInfo& device : machine.devices) key += device.worker.model + device.uuid;
    // A StarPU with yoke's patches counts only the kinds of device that it is given.
    if (!cuda_starts_with_starpu()) {
      for (const DeviceInfo& device : chosen) key += device.worker.name;
    }
    path_ = cache_directory() / "starpu" / digest(key).substr(0, 16);
    fs::create_directories(path_.parent_path());

    lock_ = open((path_.string() + ".lock").c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0666);
    if (lock_ >= 0) flock(lock_, LOCK_EX);
    if (load_cached(checksum_path()) != checksum()) fs::remove_all(path_);

    // StarPU keeps a file's path in 256 bytes, of which it may need 90 for what it adds.
    constexpr std::size_t kLongestPath = 160;
    if (path_.native().size() <= kLongestPath) return;
    fs::create_directory(path_);
    opened_ = open(path_.c_str(), O_PATH | O_CLOEXEC);
  }
  CalibrationDirectory(const CalibrationDirectory&) = delete;
  CalibrationDirectory& operator=(const CalibrationDirectory&) = delete;
  ~CalibrationDirectory() {
    if (lock_ >= 0) close(lock_);
    if (opened_ >= 0) close(opened_);
  }

  /// Names the directory to StarPU, which looks there only while it starts.
  void announce(ScopedEnvironment& environment) const {
    const std::string name = opened_ < 0 ? path_.string() : fmt::format("/proc/self/fd/{}", opened_);
    environment.set("STARPU_PERF_MODEL_DIR", name);
    environment.set("STARPU_HOME", name);
    // StarPU prefers this one to STARPU_HOME.
    environment.set("XDG_CACHE_HOME", opened_ < 0 ? std::optional(cache_directory().string()) : std::nullopt);
  }

  void mark_good() const {
    const std::string sum = checksum();
    if (load_cached(checksum_path()) != sum) store_cached(checksum_path(), sum);
  }

 private:
  fs::path checksum_path() const { return path_.string() + ".sum"; }

  std::string checksum() const {
    std::error_code missing;
    const std::set<fs::path> files(fs::directory_iterator(path_ / "bus", missing), fs::directory_iterator{});
    std::string contents;
    for (const fs::path& file : files) contents += file.filename().string() + read_file(file).value_or("");
    return digest(contents);
  }

  fs::path path_;
  int lock_ = -1;
  int opened_ = -1;  // the directory, if its path is too long for StarPU
};

void set_starpu_environment(ScopedEnvironment& environment, const CalibrationDirectory& directory,
                            std::size_t device_memory_mib) {
  // Variables left over from other StarPU programs would override the options, and some (STARPU_ENABLE_MAP) abort.
  for (const std::string& name : environment_names()) {
    if (name.starts_with("STARPU_")) environment.set(name, std::nullopt);
  }
  directory.announce(environment);
  environment.set("STARPU_SILENT", "1");
  environment.set("STARPU_SUBALLOCATOR", "0");  // DevicePool takes its place
  environment.set("STARPU_OPENCL_ON_CPUS", "1");
  environment.set("STARPU_CUDA_THREAD_PER_DEV", "1");
  // Otherwise, once a device holds twenty results, StarPU copies some to the host in case it has to evict them.
  environment.set("STARPU_MINIMUM_CLEAN_BUFFERS", "0");
  // StarPU's own binding leaves a mask that has gaps, so the worker threads bind themselves.
  environment.set("STARPU_WORKERS_NOBIND", "1");
  environment.set("STARPU_WORKERS_GETBIND", "0");
  if (device_memory_mib != 0) {
    environment.set("STARPU_LIMIT_OPENCL_MEM", std::to_string(device_memory_mib));
    environment.set("STARPU_LIMIT_CUDA_MEM", std::to_string(device_memory_mib));
  }
}

starpu_worker_archtype starpu_type(WorkerKind kind) {
  if (kind == WorkerKind::cpu) return STARPU_CPU_WORKER;
  return kind == WorkerKind::opencl ? STARPU_OPENCL_WORKER : STARPU_CUDA_WORKER;
}

starpu_driver driver_of(WorkerKind kind, unsigned number) {
  starpu_driver driver{};
  driver.type = starpu_type(kind);
  if (kind == WorkerKind::cpu) driver.id.cpu_id = number;
  if (kind == WorkerKind::cuda) driver.id.cuda_id = number;
  if (kind == WorkerKind::opencl) driver.id.opencl_id = opencl_devices().at(number);
  return driver;
}

}  // namespace

StarpuSession::StarpuSession(const Machine& machine, std::size_t cpus, const std::vector<DeviceInfo>& devices,
                             std::size_t device_memory_mib, ScopedEnvironment& environment) {
  if (starpu_is_initialized() != 0) throw std::runtime_error("StarPU is already in use in this process");
  const bool reuses_memory = detail::environment("STARPU_SUBALLOCATOR") != "0";
  const CalibrationDirectory calibration(machine, devices);
  set_starpu_environment(environment, calibration, device_memory_mib);

  starpu_conf conf{};
  starpu_conf_init(&conf);
  starpu_conf_noworker(&conf);
  conf.sched_policy_name = "dmda";  // for the Dmda partitioner; other tasks name their worker
  conf.catch_signals = 0;
  conf.ncpus = static_cast<int>(cpus);
  conf.use_explicit_workers_opencl_gpuid = 1;
  conf.use_explicit_workers_cuda_gpuid = 1;
  drivers_.reserve(cpus + devices.size());
  const auto add_worker = [&](WorkerKind kind, unsigned number) {
    workers_.push_back(
        {.number = number, .reuses_memory = reuses_memory, .driver = &drivers_.emplace_back(driver_of(kind, number))});
  };
  for (unsigned number = 0; number < cpus; ++number) add_worker(WorkerKind::cpu, number);
  for (const DeviceInfo& device : devices) {
    if (device.worker.kind == WorkerKind::cuda) conf.workers_cuda_gpuid[conf.ncuda++] = device.number;
    if (device.worker.kind == WorkerKind::opencl) conf.workers_opencl_gpuid[conf.nopencl++] = device.number;
    add_worker(device.worker.kind, device.number);
  }
  const bool has_cuda = !devices.empty() && devices.back().worker.kind == WorkerKind::cuda;
  assume_cuda_devices(has_cuda ? devices.back().number + 1 : 0);
  conf.not_launched_drivers = drivers_.data();
  conf.n_not_launched_drivers = static_cast<unsigned>(drivers_.size());

  if (const int status = starpu_init(&conf); status != 0) {
    throw std::runtime_error(std::string("starpu_init failed: ") + std::strerror(-status));
  }
  calibration.mark_good();

  for (StarpuWorker& worker : workers_) {
    worker.id = starpu_worker_get_by_devid(worker.driver->type, static_cast<int>(worker.number));
    if (worker.id < 0) {
      const std::string kind = starpu_worker_get_type_as_string(worker.driver->type);
      starpu_shutdown();
      throw std::runtime_error(fmt::format(
          "StarPU did not start {} device {}; unless built by scripts/starpu, it cannot use an OpenCL device and a "
          "CUDA device that have the same index",
          kind, worker.number));
    }
    worker.memory_node = starpu_worker_get_memory_node(static_cast<unsigned>(worker.id));
  }
}

StarpuSession::~StarpuSession() { starpu_shutdown(); }

}  // namespace yoke::detail
