#include "yoke/benchmarks/native/sides.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>
#include <thread>

#include "yoke/study/sweep_result.hpp"

namespace yoke {
namespace {

struct SidesSizes {
  std::string_view workload;
  const char* small;
  const char* large;               ///< A few cores take a fraction of a second.
  const char* accelerated;         ///< This fills an H100, and its input takes at most about 0.2 s to generate.
  bool is_dear_to_verify = false;  ///< The reference would take seconds at the last size.
};

constexpr std::array kSidesSizes{SidesSizes{"modexp", "64", "512", "50000", true},
                                 SidesSizes{"mandelbrot", "20000", "300000", "10000000", true},
                                 SidesSizes{"paillier", "16", "128", "16000", true},
                                 SidesSizes{"rsa", "32", "512", "30000", true},
                                 SidesSizes{"stencil", "256", "2048", "8192"},
                                 SidesSizes{"himeno", "XS", "S", "M"},
                                 SidesSizes{"fhe-stencil", "64", "512", "1024"},
                                 SidesSizes{"bezier", "300x300", "2000x2000", "5000x5000"},
                                 SidesSizes{"canny", "4x354x626", "110x354x626", "110x354x626"},
                                 SidesSizes{"histogram", "1024x1536", "4096x4096", "4096x8192"},
                                 SidesSizes{"histogram-bins", "128x192", "1024x1536", "4096x4096"},
                                 SidesSizes{"pad", "1000x999", "4000x3999", "6000x5999"},
                                 SidesSizes{"ransac", "200x5922", "10000x5922", "50000x5922"},
                                 SidesSizes{"compact", "1048576", "8388608", "16777216"},
                                 SidesSizes{"transpose", "197x3584", "197x35588", "197x142352"},
                                 SidesSizes{"ransac-tasks", "200x5922", "10000x5922", "50000x5922"},
                                 SidesSizes{"task-queue", "320", "12800", "128000"},
                                 SidesSizes{"frame-queue", "16x240x352", "320x240x352", "320x240x352"},
                                 SidesSizes{"bfs", "10000", "264346", "1000000"},
                                 SidesSizes{"sssp", "10000", "100000", "264346"},
                                 SidesSizes{"canny-pipeline", "4x354x626", "110x354x626", "110x354x626"}};

// A side that takes this many times as long as the default, and this many seconds, cannot be the best one.
constexpr double kSlowSideFactor = 3;
constexpr double kSlowSideSeconds = 0.3;

/// The default policy with nothing remembered. Records are kept by a policy's name, and this one leaves none.
class FirstRunAdaptive : public Adaptive {
 public:
  std::string name() const override { return "adaptive-first"; }
  std::string record() const override { return {}; }
};

// This unwinds a run on a slow side. It is no std::exception, so that no handler takes it for a failed job.
struct SlowSideStopped {};

std::string side_name_of(const Worker& worker) { return worker.is_device() ? worker.name : study::kCpuSide; }

/// The cases of one row: the default with its remembered costs, the default on a first run, and each side alone.
class SidesMeasurement {
 public:
  SidesMeasurement(Runtime& runtime, const SidesRow& row, const RunRequest& request)
      : runtime_(runtime), row_(row), request_(request) {
    group_.cases = {{.policy = "remembered"}, {.policy = "first"}};
    for (const std::string& side : side_names(runtime)) group_.cases.push_back({.policy = "first", .solo = side});
  }

  /// Has the kernels compiled and the pools filled, verifies, and gives the default something to remember.
  void warm_up() {
    for (study::SweepCase& one : group_.cases) {
      if (!one.solo.empty() && (one.solo != study::kCpuSide || row_.verifies_each_side))
        run(one, row_.verifies_each_side, kNoLimit);
    }
    run(group_.cases[kRemembered], row_.verifies_default, kNoLimit);
  }

  void run_round() {
    for (study::SweepCase& one : group_.cases) {
      if (!one.error.empty() || slower_than_.contains(one.solo)) continue;
      const std::optional<double> usual = study::seconds_of(&group_.cases[kRemembered]);
      const double limit = one.solo.empty() || !usual ? kNoLimit : std::max(kSlowSideSeconds, kSlowSideFactor * *usual);
      if (one.ok() && one.least_seconds() > limit) continue;
      if (const std::optional<Report> report = run(one, false, one.runs.empty() ? limit : kNoLimit)) one.add(*report);
    }
  }

  nlohmann::ordered_json to_json() const {
    using Json = nlohmann::ordered_json;
    const auto or_null = [](const auto& value) { return value ? Json(*value) : Json(); };
    const study::SweepCase* best = group_.best_solo();
    Json json{{"workload", row_.workload->name()}, {"size", row_.size}, {"sides", Json::object()}};
    std::string error = verified_ == false ? "the result differs from the reference" : "";
    for (const study::SweepCase& one : group_.cases) {
      Json figures{{"seconds", or_null(study::seconds_of(&one))}, {"runs", one.runs.size()}};
      if (error.empty() && !one.error.empty())
        error = fmt::format("{}: {}", one.solo.empty() ? "the default" : one.title(), one.error);
      if (!one.solo.empty()) {
        figures["stopped_after_seconds"] = slower_than_.contains(one.solo) ? Json(slower_than_.at(one.solo)) : Json();
        json["sides"][one.solo] = figures;
        continue;
      }
      figures["ratio"] = or_null(study::ratio(study::seconds_of(&one), study::seconds_of(best)));
      figures["shares"] = one.ok() ? Json(one.typical_run().shares) : Json();
      json[one.policy] = figures;
    }
    json["best_side"] = best != nullptr ? Json(best->solo) : Json();
    json["verified"] = or_null(verified_);
    json["error"] = error.empty() ? Json() : Json(error);
    return json;
  }

 private:
  static constexpr std::size_t kRemembered = 0;
  static constexpr double kNoLimit = std::numeric_limits<double>::infinity();

  // Returns nothing if the run failed, or was stopped when its jobs had run for `limit` seconds.
  std::optional<Report> run(study::SweepCase& one, bool verify, double limit) {
    RunRequest request{.size = row_.size, .seed = request_.seed, .parameters = request_.parameters, .verify = verify};
    if (&one != &group_.cases[kRemembered])
      request.run.partitioner = [] { return std::make_shared<FirstRunAdaptive>(); };
    for (const Worker& worker : runtime_.workers()) {
      if (side_name_of(worker) == one.solo) request.run.workers.push_back(worker.name);
    }
    request.run.progress = [this, end = runtime_.busy_seconds() + limit](std::size_t done, std::size_t total) {
      if (done != total && runtime_.busy_seconds() > end) throw SlowSideStopped{};
    };
    try {
      Report report = row_.workload->run(runtime_, request);
      if (report.verified) verified_ = verified_.value_or(true) && *report.verified;
      report.phases["compute"] += report.phases["exchange"];
      return report;
    } catch (const SlowSideStopped&) {
      slower_than_[one.solo] = limit;
    } catch (const std::exception& error) {
      one.error = error.what();
    }
    wait_until_idle();
    return std::nullopt;
  }

  // A run that was left may still have chunks on the workers, which would count against the next one.
  void wait_until_idle() const {
    for (double before = -1; runtime_.busy_seconds() > before;) {
      before = runtime_.busy_seconds();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  Runtime& runtime_;
  const SidesRow& row_;
  const RunRequest& request_;
  study::SweepGroup group_{};
  std::map<std::string, double> slower_than_;  // the seconds after which each slow side was stopped
  std::optional<bool> verified_;
};

}  // namespace

std::vector<SidesRow> sides_rows(const Workload& workload, const std::string& size, const Runtime& runtime) {
  if (!size.empty() && size != "small" && size != "large") return {{&workload, size, false}};
  const auto* const sizes = std::ranges::find(kSidesSizes, workload.name(), &SidesSizes::workload);
  std::vector<SidesRow> rows;
  if (sizes == kSidesSizes.end()) return rows;
  if (size != "large") rows.push_back({&workload, sizes->small});
  if (size == "small") return rows;
  const bool is_accelerated = std::ranges::any_of(runtime.workers(), &Worker::is_accelerator);
  rows.push_back({&workload, is_accelerated ? sizes->accelerated : sizes->large, false,
                  !is_accelerated || !sizes->is_dear_to_verify});
  return rows;
}

std::vector<std::string> side_names(const Runtime& runtime) {
  std::vector<std::string> names;
  for (const Worker& worker : runtime.workers()) {
    if (runtime.is_open(worker) && std::ranges::count(names, side_name_of(worker)) == 0)
      names.push_back(side_name_of(worker));
  }
  return names;
}

nlohmann::ordered_json measure_sides(Runtime& runtime, const SidesRow& row, const RunRequest& request,
                                     std::size_t rounds) {
  SidesMeasurement measurement(runtime, row, request);
  measurement.warm_up();
  for (std::size_t round = 0; round < rounds; ++round) measurement.run_round();
  return measurement.to_json();
}

std::string sides_method() {
  return fmt::format(
      "Times are those of computing, with copies and exchanges, on open devices whose kernels are compiled. They are "
      "medians over rounds, each of which runs every case once on one runtime. A first run is the default with no "
      "remembered costs, and a ratio is the default's time over the best side's. A side that takes {} times as long as "
      "the default, and {} s, is stopped or not run again.",
      kSlowSideFactor, kSlowSideSeconds);
}

}  // namespace yoke
