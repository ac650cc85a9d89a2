// Ranks::merge sends each rank's report as CBOR. It has a file of its own because a source that reads JSON is compiled
// with less optimisation.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "yoke/runtime/ranks.hpp"
#include "yoke/runtime/report.hpp"

namespace yoke {

void Ranks::merge(Report& report) const {
  if (size() == 1) return;
  nlohmann::ordered_json own = report.to_json();
  for (std::size_t i = 0; i < report.workers.size(); ++i) {
    own["workers"][i]["is_host_cpu"] = report.workers[i].worker.is_host_cpu;
    own["workers"][i]["driver"] = report.workers[i].worker.driver;
  }
  for (const ChunkReport& chunk : report.timeline) {
    own["timeline"].push_back(
        {chunk.worker, chunk.range.begin, chunk.range.end, chunk.start, chunk.end, chunk.wait_seconds, chunk.job});
  }
  const std::vector<std::uint8_t> bytes = nlohmann::ordered_json::to_cbor(own);
  const std::vector<std::string> all = gather_all({bytes.begin(), bytes.end()});

  report.items = report.shared_pages = 0;
  report.workers.clear();
  report.timeline.clear();
  report.faults.clear();
  for (std::size_t from = 0; from < all.size(); ++from) {
    const auto part = nlohmann::ordered_json::from_cbor(all[from]);
    const auto renamed = [from](const std::string& name) { return fmt::format("rank{}.{}", from, name); };
    report.rank_hosts.resize(all.size());
    report.rank_hosts[from] = part["host"]["name"];
    report.items += part["items"].get<std::size_t>();
    report.shared_pages += part["shared_pages"].get<std::size_t>();
    if (part["verified"].is_boolean()) report.verified = report.verified.value_or(true) && part["verified"].get<bool>();
    for (const auto& share : part["workers"]) {
      const WorkerKind kind = share["kind"] == "cpu"    ? WorkerKind::cpu
                              : share["kind"] == "cuda" ? WorkerKind::cuda
                                                        : WorkerKind::opencl;
      const Worker worker{.index = report.workers.size(),
                          .name = renamed(share["name"]),
                          .kind = kind,
                          .model = share["model"],
                          .is_host_cpu = share["is_host_cpu"],
                          .driver = share["driver"]};
      report.workers.push_back(
          {worker, share["items"], share["chunks"], share["busy_seconds"], share["bytes_in"], share["bytes_out"]});
    }
    for (const auto& fault : part["faults"]) {
      report.faults.push_back({renamed(fault["worker"]), fault["job"], fault["error"], fault["items"]});
    }
    for (const auto& chunk : part.value("timeline", nlohmann::ordered_json::array())) {
      report.timeline.push_back({renamed(chunk[0]), {chunk[1], chunk[2]}, chunk[3], chunk[4], chunk[5], chunk[6]});
    }
  }
  report.result["ranks"] = static_cast<double>(size());
}

}  // namespace yoke
