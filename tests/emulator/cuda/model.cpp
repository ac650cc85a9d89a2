#include "yoke/tests/emulator/cuda/model.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <mutex>
#include <numeric>
#include <sstream>
#include <thread>

namespace yoke::stand_in {
namespace {

// These are the file's names for the values of Counted, in order.
constexpr std::array kCountNames{
    "device_allocations", "pinned_allocations", "managed_allocations", "registrations", "pageable_copies",
    "pinned_copies",      "device_copies",      "host_callbacks",      "driver_starts", "contexts"};

struct Counts {
  std::string path;
  std::mutex mutex{};
  std::array<std::size_t, kCountNames.size()> totals{};
  double busy_seconds = 0, arithmetic_seconds = 0, own_cpu_seconds = 0;
  std::string launches{};  // as JSON objects with commas between them
};

void end_process(bool runs_exit_handlers);

// Returns null unless the device is modelled. The counts are never destroyed, since streams may be running at exit.
Counts* model_counts() {
  static Counts* const kept = []() -> Counts* {
    const char* path = std::getenv("YOKE_STAND_IN_MODEL");
    if (path == nullptr || *path == '\0') return nullptr;
    std::atexit([] { end_process(true); });
    std::at_quick_exit([] { end_process(false); });
    return new Counts{path};
  }();
  return kept;
}

void end_process(bool runs_exit_handlers) {
  Counts& counts = *model_counts();
  const std::scoped_lock lock(counts.mutex);
  std::ofstream file(counts.path);
  file << "{\n  \"exit_handlers_ran\": " << (runs_exit_handlers ? "true" : "false") << ",\n";
  for (std::size_t i = 0; i < kCountNames.size(); ++i)
    file << "  \"" << kCountNames[i] << "\": " << counts.totals[i] << ",\n";
  file << "  \"busy_seconds\": " << counts.busy_seconds << ",\n  \"arithmetic_seconds\": " << counts.arithmetic_seconds
       << ",\n  \"own_cpu_seconds\": " << counts.own_cpu_seconds << ",\n  \"launches\": [" << counts.launches
       << "]\n}\n";
  if (!file.flush()) std::fputs("CUDA stand-in: cannot write to the file that YOKE_STAND_IN_MODEL names\n", stderr);
  const auto contexts = static_cast<double>(counts.totals[static_cast<std::size_t>(Counted::context)]);
  std::this_thread::sleep_for(std::chrono::duration<double>(contexts * h100::kTeardownSeconds));
}

}  // namespace

bool is_modelled() { return model_counts() != nullptr; }

void count(Counted what) {
  if (!is_modelled()) return;
  const std::scoped_lock lock(model_counts()->mutex);
  ++model_counts()->totals[static_cast<std::size_t>(what)];
}

void count_and_wait(Counted what, double seconds) {
  count(what);
  if (is_modelled()) std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

void count(const ModelledLaunch& launch) {
  if (!is_modelled()) return;
  Counts& counts = *model_counts();
  const std::scoped_lock lock(counts.mutex);
  if (counts.launches.empty()) std::fputs("CUDA stand-in: the GPU is modelled, so its results are junk\n", stderr);
  counts.busy_seconds += launch.seconds;
  counts.arithmetic_seconds += launch.arithmetic_seconds;

  constexpr auto kFirstCopy = static_cast<std::size_t>(Counted::pageable_copy);
  const std::size_t allocations = std::accumulate(counts.totals.data(), &counts.totals[kFirstCopy], std::size_t{0});
  std::ostringstream entry;
  entry << (counts.launches.empty() ? "\n" : ",\n") << R"(    {"kernel": ")" << launch.kernel << R"(", "blocks": )"
        << launch.blocks << R"(, "block_threads": )" << launch.block_threads << R"(, "rows": )" << launch.rows
        << R"(, "bits": )" << launch.bits << R"(, "products": )" << launch.products << R"(, "arithmetic_seconds": )"
        << launch.arithmetic_seconds << R"(, "seconds": )" << launch.seconds << R"(, "allocations_so_far": )"
        << allocations << R"(, "pageable_copies_so_far": )" << counts.totals[kFirstCopy] << '}';
  counts.launches += entry.str();
}

void count_this_thread() {
  if (!is_modelled()) return;
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  const std::scoped_lock lock(model_counts()->mutex);
  model_counts()->own_cpu_seconds += static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace yoke::stand_in
