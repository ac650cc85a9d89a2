#include "yoke/workloads/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <nlohmann/json.hpp>

#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/runtime/tuning.hpp"

namespace yoke {
namespace {

// A setting's neighbours are tried only if it reaches this share of the best rate.
constexpr double kWorthExploring = 0.9;
// A winner must be this many times as fast as the setting in use, since less may be noise.
constexpr double kWorthChanging = 1.01;

struct Trial {
  nlohmann::json setting;
  double rate = 0;
  std::string failure{};
  bool explored = false;

  double rounded_rate() const { return std::round(rate * 100) / 100; }
};

class Search {
 public:
  Search(const Worker& device, SearchSpace& space, double seconds)
      : device_(device), space_(space), seconds_(seconds) {}

  nlohmann::ordered_json run() {
    enqueue(space_.starting_points());
    if (waiting_.size() > 1 && waiting_[1] == recall_tuning(device_, space_.problem())) in_use_ = 1;
    bool in_time = true;
    while (in_time && (!waiting_.empty() || explore())) in_time = try_next();

    nlohmann::ordered_json result{{"device", device_.name}, {"problem", space_.problem()}, {"failure", nullptr}};
    if (wrong_ != 0) result["failure"] = fmt::format("{} of the settings gave wrong results", wrong_);
    try {
      const Trial& best = confirmed_best();
      result["file"] = remember_tuning(device_, space_.problem(), best.setting);
      result["best"] = best.setting;
      result["per_second"] = best.rounded_rate();
      result["default_per_second"] = trials_.front().rounded_rate();
    } catch (const std::runtime_error& error) {
      result["failure"] = error.what();
    }
    result["complete"] = in_time;
    result["seconds"] = std::round(seconds_since(start_) * 100) / 100;
    for (const Trial& trial : trials_) {
      result["tried"].push_back({{"setting", trial.setting}, {"per_second", trial.rounded_rate()}});
      if (!trial.failure.empty()) result["tried"].back()["failure"] = trial.failure;
    }
    return result;
  }

 private:
  // Leaves room for one more trial like the slowest so far, and for the final comparison.
  bool has_time() const {
    return trials_.size() <= in_use_ || seconds_since(start_) + longest_trial_ + longest_timing_ * 2 < seconds_;
  }

  Trial& fastest() { return *std::ranges::max_element(trials_, {}, &Trial::rate); }

  void enqueue(const std::vector<nlohmann::json>& settings) {
    for (const nlohmann::json& setting : settings) {
      if (std::ranges::count(waiting_, setting) == 0 && std::ranges::count(trials_, setting, &Trial::setting) == 0) {
        waiting_.push_back(setting);
      }
    }
  }

  // Queues the neighbours of the fastest unexplored setting. Returns false if none is worth exploring.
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

  // Returns false when time has run out.
  bool try_next() {
    if (!has_time()) return false;
    Trial trial{.setting = waiting_.front()};
    waiting_.pop_front();
    longest_trial_ = std::max(longest_trial_, timed([&] { measure(trial); }));
    trials_.push_back(std::move(trial));
    return true;
  }

  void measure(Trial& trial) {
    try {
      if (!space_.is_right(trial.setting)) throw WrongResult();
      const double seconds = timed([&] { trial.rate = space_.rate(trial.setting); });
      if (trials_.empty() || trial.rate > fastest().rate) longest_timing_ = std::max(longest_timing_, seconds);
    } catch (const std::runtime_error& error) {
      trial.failure = error.what();
      if (dynamic_cast<const WrongResult*>(&error) != nullptr) ++wrong_;
    }
  }

  // The fastest of many noisy readings is too high, so the winner must beat the setting in use once more.
  const Trial& confirmed_best() {
    Trial& best = fastest();
    if (best.rate == 0) throw std::runtime_error("no setting works: " + trials_.front().failure);
    Trial& incumbent = trials_[trials_[in_use_].rate != 0 ? in_use_ : 0];
    if (&best == &incumbent || incumbent.rate == 0) return best;
    incumbent.rate = space_.rate(incumbent.setting);
    best.rate = space_.rate(best.setting);
    return best.rate > kWorthChanging * incumbent.rate ? best : incumbent;
  }

  static double timed(const std::function<void()>& step) {
    const auto start = std::chrono::steady_clock::now();
    step();
    return seconds_since(start);
  }

  const Worker& device_;
  SearchSpace& space_;
  double seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double longest_trial_ = 0, longest_timing_ = 0;
  std::size_t in_use_ = 0;  // This indexes the trial of the remembered setting, or else of the default.
  std::size_t wrong_ = 0;
  std::deque<nlohmann::json> waiting_;
  std::vector<Trial> trials_;
};

}  // namespace

nlohmann::ordered_json search(const Worker& device, SearchSpace& space, double seconds) {
  return Search(device, space, seconds).run();
}

}  // namespace yoke
