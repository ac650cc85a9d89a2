#include "yoke/workloads/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <nlohmann/json.hpp>

#include "yoke/runtime/phase_timer.hpp"
#include "yoke/runtime/tuning.hpp"

namespace yoke {
namespace {

constexpr double kWorthExploring = 0.9;  // of the best rate
constexpr double kWorthChanging = 1.01;  // times the default's rate; less may be noise

struct Trial {
  nlohmann::json setting;
  double rate = 0;
  std::string failure{};
  bool explored = false;
};

class Search {
 public:
  Search(Runtime& runtime, const Worker& device, SearchSpace& space, double seconds)
      : runtime_(runtime), device_(device), space_(space), seconds_(seconds) {}

  nlohmann::ordered_json run() {
    enqueue(space_.starting_points());
    bool in_time = true;
    while (in_time && (!waiting_.empty() || explore())) in_time = try_some();
    if (fastest().rate == 0) {
      throw std::runtime_error(
          fmt::format("no setting of {} works on {}: {}", space_.problem(), device_.name, trials_.front().failure));
    }
    return summary(confirmed_best(), in_time);
  }

 private:
  // Leaves room for one more step like the slowest so far, and for the final comparison.
  bool has_time(double step) const {
    return trials_.empty() || seconds_since(start_) + step + longest_rate_ * 2 < seconds_;
  }

  Trial& fastest() { return *std::ranges::max_element(trials_, {}, &Trial::rate); }

  void enqueue(const std::vector<nlohmann::json>& settings) {
    for (const nlohmann::json& setting : settings) {
      if (std::ranges::count(waiting_, setting) == 0 && std::ranges::count(trials_, setting, &Trial::setting) == 0) {
        waiting_.push_back(setting);
      }
    }
  }

  bool explore() {
    while (waiting_.empty()) {
      Trial& next =
          *std::ranges::max_element(trials_, {}, [](const Trial& each) { return each.explored ? 0 : each.rate; });
      if (next.explored || next.rate <= kWorthExploring * fastest().rate) return false;
      next.explored = true;
      enqueue(space_.neighbours(next.setting));
    }
    return true;
  }

  // Compiles a setting on each core, then measures them one by one. False when time has run out.
  bool try_some() {
    if (!has_time(longest_compile_ + longest_trial_)) return false;
    const std::size_t count = std::min(waiting_.size(), runtime_.machine().usable_cores());
    std::vector<std::string> failures(count);
    longest_compile_ = std::max(longest_compile_, timed([&] {
                                  runtime_.parallel_for(count, [&](Range part) {
                                    for (std::size_t i = part.begin; i < part.end; ++i)
                                      failures[i] = compile(waiting_[i]);
                                  });
                                }));
    for (const std::string& failure : failures) {
      if (!has_time(longest_trial_)) return false;
      Trial trial{.setting = waiting_.front(), .failure = failure};
      waiting_.pop_front();
      if (failure.empty()) longest_trial_ = std::max(longest_trial_, timed([&] { measure(trial); }));
      trials_.push_back(std::move(trial));
    }
    return true;
  }

  std::string compile(const nlohmann::json& setting) const {
    try {
      runtime_.precompile(device_, space_.kernel(setting));
      return "";
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  }

  void measure(Trial& trial) {
    try {
      if (!space_.is_right(trial.setting)) throw std::runtime_error("its results differ from the reference");
      const double seconds = timed([&] { trial.rate = space_.rate(trial.setting); });
      if (trials_.empty() || trial.rate > fastest().rate) longest_rate_ = std::max(longest_rate_, seconds);
    } catch (const std::runtime_error& error) {
      trial.failure = error.what();
    }
  }

  // The fastest of many noisy readings is too high, so the winner must beat the default once more.
  const Trial& confirmed_best() {
    Trial& standard = trials_.front();
    Trial& best = fastest();
    if (&best == &standard || standard.rate == 0) return best;
    standard.rate = space_.rate(standard.setting);
    best.rate = space_.rate(best.setting);
    return best.rate > kWorthChanging * standard.rate ? best : standard;
  }

  nlohmann::ordered_json summary(const Trial& best, bool complete) const {
    nlohmann::ordered_json tried = nlohmann::ordered_json::array();
    for (const Trial& trial : trials_) {
      tried.push_back({{"setting", trial.setting}, {"per_second", std::round(trial.rate * 100) / 100}});
      if (!trial.failure.empty()) tried.back()["failure"] = trial.failure;
    }
    return {{"device", device_.name},
            {"problem", space_.problem()},
            {"best", best.setting},
            {"per_second", tried.at(static_cast<std::size_t>(&best - trials_.data())).at("per_second")},
            {"default_per_second", tried.front().at("per_second")},
            {"complete", complete},
            {"seconds", std::round(seconds_since(start_) * 100) / 100},
            {"file", remember_tuning(device_, space_.problem(), best.setting)},
            {"tried", tried}};
  }

  static double timed(const std::function<void()>& step) {
    const auto start = std::chrono::steady_clock::now();
    step();
    return seconds_since(start);
  }

  Runtime& runtime_;
  const Worker& device_;
  SearchSpace& space_;
  double seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double longest_compile_ = 0, longest_trial_ = 0, longest_rate_ = 0;
  std::deque<nlohmann::json> waiting_;
  std::vector<Trial> trials_;
};

}  // namespace

nlohmann::ordered_json search(Runtime& runtime, const Worker& device, SearchSpace& space, double seconds) {
  return Search(runtime, device, space, seconds).run();
}

}  // namespace yoke
