#include "yoke/runtime/detail/machine/device_survey.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <ctime>
#include <nlohmann/json.hpp>
#include <set>

#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/detail/backend.hpp"
#include "yoke/runtime/detail/machine/build.hpp"
#include "yoke/runtime/detail/machine/cache.hpp"
#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/runtime/detail/starpu/library.hpp"

namespace yoke::detail {
namespace {

// A variable with one of these in its name may change which drivers are loaded, or what they report.
constexpr std::array kDriverVariables{"CUDA", "NVIDIA",     "GPU",        "OCL",        "OPENCL",   "RUSTICL",
                                      "HSA_", "CL_CONFIG_", "LD_LIBRARY", "LD_PRELOAD", "STAND_IN", "YOKE_KERNEL_DIR"};
constexpr std::time_t kRecordLifetimeSeconds = std::time_t{24} * 3600;

std::atomic<bool> has_asked_cuda = false;

// A job's own settings name the record, so that jobs with different ones do not replace each other's.
std::string survey_settings() {
  utsname host{};
  uname(&host);
  std::string text = fmt::format("{} {} {} {}\n", host.nodename, getuid(), build_cuda_version(), devices_in_reach());
  std::vector<std::string> names = environment_names();
  std::ranges::sort(names);
  for (const std::string& name : names) {
    const auto is_in_name = [&](const char* part) { return name.find(part) != std::string::npos; };
    if (std::ranges::any_of(kDriverVariables, is_in_name)) text += name + '=' + environment(name) + '\n';
  }
  return text;
}

// Installing a driver's library rewrites the loader's cache.
std::string installed_drivers() {
  std::error_code absent;
  std::string text = fmt::format(
      "{} {} {} {} {} {} {}\n", YOKE_VERSION, build_commit(), most_cuda_devices(), most_opencl_devices(),
      read_file("/proc/sys/kernel/random/boot_id").value_or(""), read_file("/sys/module/nvidia/version").value_or(""),
      std::filesystem::last_write_time("/etc/ld.so.cache", absent).time_since_epoch().count());
  for (const std::string& vendors :
       {environment("OCL_ICD_VENDORS"), environment("OPENCL_VENDOR_PATH"), std::string("/etc/OpenCL/vendors")}) {
    std::set<std::filesystem::path> files;
    for (const auto& entry : std::filesystem::directory_iterator(vendors, absent)) files.insert(entry.path());
    for (const std::filesystem::path& file : files) {
      if (file.extension() == ".icd") text += file.string() + read_file(file).value_or("");
    }
  }
  return text;
}

// The bindings stop compiling when either struct gains a member, which the record would otherwise lose.
template <class Info, class Visit>
void visit_members(Info& device, const Visit& visit) {
  auto& [worker, number, version, uuid, capabilities, unusable, not_in_auto, is_gpu, is_nvidia, for_other_rank] =
      device;
  auto& [index, name, kind, model, min_chunk, compute_units, memory_bytes, max_allocation_bytes, max_group_size,
         is_host_cpu, driver, architecture, fast_doubles, shares_host_memory, group_memory_bytes] = worker;
  visit(number, version, uuid, capabilities, unusable, not_in_auto, is_gpu, is_nvidia, for_other_rank, index, name,
        kind, model, min_chunk, compute_units, memory_bytes, max_allocation_bytes, max_group_size, is_host_cpu, driver,
        architecture, fast_doubles, shares_host_memory, group_memory_bytes);
}

std::string record_of(const Machine& machine, WorkerKind kind) {
  nlohmann::json devices = nlohmann::json::array();
  for (const DeviceInfo& device : machine.devices) {
    if (device.worker.kind != kind) continue;
    nlohmann::json entry = nlohmann::json::array();
    visit_members(device, [&](const auto&... members) { (entry.emplace_back(members), ...); });
    devices.push_back(std::move(entry));
  }
  const nlohmann::json record{{"devices", devices},
                              {"absent", kind == WorkerKind::cuda ? machine.no_cuda : machine.no_opencl}};
  return record.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// Throws if the text is not one that record_of() returned.
void add_recorded(Machine& machine, WorkerKind kind, const std::string& text) {
  const nlohmann::json record = nlohmann::json::parse(text);
  record.at("absent").get_to(kind == WorkerKind::cuda ? machine.no_cuda : machine.no_opencl);
  for (const nlohmann::json& entry : record.at("devices")) {
    std::size_t next = 0;
    visit_members(machine.devices.emplace_back(), [&](auto&... members) { (entry.at(next++).get_to(members), ...); });
  }
}

std::string ask_cuda() {
  has_asked_cuda = true;
  Machine found;
  survey_cuda(found);
  return record_of(found, WorkerKind::cuda);
}

}  // namespace

DeviceSurvey::DeviceSurvey()
    : path_(cache_directory() / "devices" / digest(survey_settings()).substr(0, 16)),
      identity_(digest(installed_drivers())) {}

void DeviceSurvey::ask_drivers(Machine& machine) {
  has_asked_cuda = true;
  machine.devices.clear();
  survey_opencl(machine);
  survey_cuda(machine);
  cuda_ = record_of(machine, WorkerKind::cuda);
  const nlohmann::json record{{"identity", identity_},
                              {"time", std::time(nullptr)},
                              {"opencl", record_of(machine, WorkerKind::opencl)},
                              {"cuda", cuda_}};
  store_cached(path_, record.dump());
  mark_automatic_choice(machine.devices);
}

bool DeviceSurvey::recall(Machine& machine, const Selection& selection, bool checks_later) {
  Machine found = machine;
  bool serves = false;
  // This fails for a record that is absent or damaged, and for a named device that it lacks. The drivers then decide.
  failure_of([&] {
    const nlohmann::json record = nlohmann::json::parse(load_cached(path_).value_or("{}"));
    const std::time_t age = std::time(nullptr) - record.value("time", std::time_t{0});
    if (age < 0 || age > kRecordLifetimeSeconds || record.at("identity") != identity_) return;
    record.at("cuda").get_to(cuda_);
    add_recorded(found, WorkerKind::opencl, record.at("opencl").get<std::string>());
    add_recorded(found, WorkerKind::cuda, cuda_);

    // A card that was absent or unusable is never opened, so nothing else would show that it has come back.
    const auto is_unusable_card = [](const DeviceInfo& each) {
      return each.worker.kind == WorkerKind::cuda && !each.usable();
    };
    const bool is_trusted =
        checks_later && found.no_cuda.empty() && std::ranges::none_of(found.devices, is_unusable_card);
    mark_automatic_choice(found.devices);
    const auto is_opencl = [](const DeviceInfo& each) { return each.worker.kind == WorkerKind::opencl; };
    serves = std::ranges::none_of(selection.devices(found), is_opencl) && (is_trusted || ask_cuda() == cuda_);
  });
  if (!serves) return false;
  is_first_to_start_cuda_ = !has_asked_cuda;
  machine = std::move(found);
  return true;
}

bool DeviceSurvey::cuda_has_changed() const {
  if (ask_cuda() == cuda_) return false;
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
  return true;
}

std::optional<double> DeviceSurvey::opening_seconds() const {
  const nlohmann::json seconds =
      nlohmann::json::parse(load_cached(path_.string() + ".opening").value_or(""), nullptr, false);
  return seconds.is_number() ? std::optional(seconds.get<double>()) : std::nullopt;
}

// The mean with the last figure halves the effect of one slow start.
void DeviceSurvey::keep_opening_seconds(double seconds) const {
  if (!is_first_to_start_cuda_) return;
  const double mean = (seconds + opening_seconds().value_or(seconds)) / 2;
  store_cached(path_.string() + ".opening", nlohmann::json(mean).dump());
}

void keep_slurm_device_order() {
  if (environment("SLURM_JOB_ID").empty() || !environment("CUDA_DEVICE_ORDER").empty()) return;
  setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
}

}  // namespace yoke::detail
