#include "yoke/runtime/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

namespace yoke {

void WorkerReport::add(const WorkerReport& more) {
  items += more.items;
  chunks += more.chunks;
  busy_seconds += more.busy_seconds;
  bytes_in += more.bytes_in;
  bytes_out += more.bytes_out;
}

std::size_t Report::bytes_moved() const {
  std::size_t bytes = 0;
  for (const WorkerReport& share : workers) bytes += share.bytes_in + share.bytes_out;
  return bytes;
}

double Report::overlap_seconds() const {
  std::set<std::string> devices;
  for (const WorkerReport& share : workers) {
    if (share.worker.is_device()) devices.insert(share.worker.name);
  }
  std::vector<std::tuple<double, std::size_t, int>> changes;  // when, on which side, and by how many chunks
  for (const ChunkReport& chunk : timeline) {
    changes.emplace_back(chunk.start, devices.count(chunk.worker), 1);
    changes.emplace_back(chunk.end, devices.count(chunk.worker), -1);
  }
  std::ranges::sort(changes);
  std::array<int, 2> running{};
  double both = 0;
  double since = 0;
  for (const auto& [time, side, change] : changes) {
    if (running[0] > 0 && running[1] > 0) both += time - since;
    running.at(side) += change;
    since = time;
  }
  return both;
}

void Report::add_work(const Report& part) {
  memory = part.memory;
  shared_pages += part.shared_pages;
  workers.resize(part.workers.size());
  for (std::size_t i = 0; i < workers.size(); ++i) {
    workers[i].worker = part.workers[i].worker;
    workers[i].add(part.workers[i]);
  }
  timeline.insert(timeline.end(), part.timeline.begin(), part.timeline.end());
  faults.insert(faults.end(), part.faults.begin(), part.faults.end());
  if (part.verified) verified = verified.value_or(true) && *part.verified;
}

std::string Report::summary() const {
  std::string text = fmt::format("{}: {} item{} in {:.3f} s, partitioner {}", workload, items, items == 1 ? "" : "s",
                                 seconds, partitioner);
  if (verified) text += *verified ? ", verified" : ", VERIFICATION FAILED";
  text += '\n';

  // More CPU workers than this would push the devices off the screen, so they share a line.
  constexpr std::size_t kMostCpuLines = 8;
  std::vector<WorkerReport> lines;
  const bool crowded = workers.size() > kMostCpuLines && !workers[kMostCpuLines].worker.is_device();
  for (const WorkerReport& share : workers) {
    if (!crowded || share.worker.is_device() || lines.empty()) {
      lines.push_back(share);
      continue;
    }
    lines[0].worker.name = fmt::format("cpu0-{}", share.worker.index);
    lines[0].items += share.items;
    lines[0].chunks += share.chunks;
    lines[0].busy_seconds += share.busy_seconds;
  }
  std::size_t done = 0;  // not `items`, since a workload may count cells where its jobs count strips
  for (const WorkerReport& line : lines) done += line.items;
  for (const WorkerReport& line : lines) {
    const double percent = done == 0 ? 0 : 100.0 * static_cast<double>(line.items) / static_cast<double>(done);
    text += fmt::format("  {:<8} {:5.1f}% {:>9} items {:>5} chunks {:8.3f} s busy  {}{}\n", line.worker.name, percent,
                        line.items, line.chunks, line.busy_seconds, line.worker.model,
                        line.worker.is_host_cpu ? " (this OpenCL device is the CPU)" : "");
  }
  return text;
}

std::string wrong_result(std::string_view operation, std::string_view place, std::string_view worker) {
  return fmt::format("verification failed: {}: {}{} differs from the reference", operation, place,
                     worker.empty() ? "" : fmt::format(", computed by {},", worker));
}

}  // namespace yoke
