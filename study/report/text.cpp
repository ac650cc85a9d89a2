#include "yoke/study/report/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace yoke::study {
namespace {

std::string compared_with(const SweepCase& one, const SweepCase& other) {
  const double factor = one.seconds() / other.seconds();
  return fmt::format("{:.{}f} times as long as", factor, factor < 0.1 ? 4 : 2);
}

std::string time_and_efficiency(const SweepGroup& group, const SweepCase& one) {
  const std::optional<double> efficiency = ratio(group.ideal_seconds(), one.seconds());
  return seconds_text(one.seconds()) + (efficiency ? fmt::format(", efficiency {:.2f}", *efficiency) : "");
}

}  // namespace

std::string seconds_text(double seconds) {
  if (seconds >= 99.95) return fmt::format("{:.0f} s", seconds);
  const auto digits = [](double value) {
    return fmt::format("{:.{}f}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
  };
  if (seconds >= 0.9995) return digits(seconds) + " s";
  return seconds >= 0.9995e-3 ? digits(seconds * 1e3) + " ms" : digits(seconds * 1e6) + " µs";
}

std::string count_text(std::size_t count, const std::string& noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

std::string large_number_text(double value) {
  for (const char* prefix : {"", "k", "M"}) {
    if (value < 999.5) return fmt::format("{:.3g}{}", value, prefix);
    value /= 1000;
  }
  return fmt::format("{:.4g}G", value);
}

std::string model_text(const Worker& device) {
  return device.model + (device.is_host_cpu ? " (the CPU itself, not a GPU)" : "");
}

std::string machine_text(const SweepResult& result, const SweepGroup* group) {
  std::vector<std::string> parts;
  if (result.groups.front().cpus != 0) {
    if (group == nullptr && result.groups.front().cpus == result.groups.back().cpus) group = &result.groups.front();
    const std::string cpus = group != nullptr ? count_text(group->cpus, "CPU worker") : "CPU workers";
    parts.push_back(result.simulated() ? cpus : fmt::format("{} ({})", cpus, result.cpu_model));
  }
  for (const Worker& device : result.devices) {
    if (device.is_host_cpu) {
      parts.push_back(device.name + " (the CPU itself)");
    } else {
      parts.push_back(result.simulated() ? device.name : fmt::format("{} ({})", device.name, device.model));
    }
  }
  return result.platform ? fmt::format("SIMULATED on {}: {}", *result.platform, fmt::join(parts, " + "))
                         : fmt::format("Measured on {}", fmt::join(parts, " + "));
}

std::string group_text(const SweepResult& result, const SweepGroup& group) {
  const auto varies = [&](auto member) {
    return std::ranges::any_of(result.groups, [&](const SweepGroup& other) { return other.*member != group.*member; });
  };
  std::vector<std::string> parts;
  if (varies(&SweepGroup::size) || result.groups.size() == 1) {
    const bool counts_items = group.size.empty() || group.size == std::to_string(group.items);
    parts.push_back(counts_items ? count_text(group.items, "item") : fmt::format("size {}", group.size));
  }
  if (varies(&SweepGroup::cpus)) parts.push_back(count_text(group.cpus, "CPU"));
  if (varies(&SweepGroup::memory)) parts.emplace_back(to_string(group.memory));
  if (varies(&SweepGroup::placement)) parts.emplace_back(to_string(group.placement));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string conclusion_text(const SweepGroup& group) {
  const SweepCase* fastest = group.fastest();
  if (fastest == nullptr) return "No policy finished.";
  std::string text =
      fmt::format("{} is the fastest policy: {}.", fastest->policy, time_and_efficiency(group, *fastest));

  const SweepCase* policy = group.best_policy();
  const SweepCase* subject = policy != nullptr ? policy : fastest;
  std::vector<std::string> comparisons;
  if (const SweepCase* split = group.best_static(); split != nullptr && split != subject) {
    comparisons.push_back(
        fmt::format("{} the best static split (alpha {})", compared_with(*subject, *split), split->alpha.value_or(0)));
  }
  if (const SweepCase* solo = group.best_solo(); solo != nullptr) {
    comparisons.push_back(fmt::format("{} {}", compared_with(*subject, *solo), solo->title()));
  }
  if (comparisons.empty()) return text;
  return fmt::format("{} {} takes {}.", text,
                     subject == fastest ? "It" : fmt::format("The best dynamic one, {},", subject->policy),
                     fmt::join(comparisons, ", and "));
}

std::string conclusion_text(const SweepResult& result) {
  if (result.groups.size() == 1) return conclusion_text(result.groups.front());
  std::map<std::string, std::size_t> wins;
  const SweepGroup* best = nullptr;
  double best_rate = 0;
  for (const SweepGroup& group : result.groups) {
    const SweepCase* fastest = group.fastest();
    if (fastest == nullptr) continue;
    ++wins[fastest->alpha ? "the best static split" : fastest->family()];
    const double rate = static_cast<double>(group.items) / fastest->seconds();
    if (rate > best_rate) best = &group;
    best_rate = std::max(best_rate, rate);
  }
  if (best == nullptr) return "No policy finished.";
  std::vector<std::pair<std::string, std::size_t>> ranking(wins.begin(), wins.end());
  std::ranges::stable_sort(ranking, std::greater{}, [](const auto& entry) { return entry.second; });
  std::string text =
      fmt::format("Of {} groups, {} is fastest in {}", result.groups.size(), ranking[0].first, ranking[0].second);
  for (std::size_t i = 1; i < ranking.size(); ++i)
    text += fmt::format(", {} in {}", ranking[i].first, ranking[i].second);
  return fmt::format("{}. The highest rate, {} items a second, is from {} with {}.", text, large_number_text(best_rate),
                     best->fastest()->policy, group_text(result, *best));
}

std::vector<std::string> notes_on(const SweepResult& result, const SweepGroup& group) {
  std::vector<std::string> notes;
  if (result.devices.empty() || group.cpus == 0) {
    notes.push_back(
        fmt::format("There is no {}, so alpha has nothing to split.", group.cpus == 0 ? "CPU worker" : "device"));
  }
  for (const SweepCase& one : group.cases) {
    if (one.twins.empty()) continue;
    notes.push_back(fmt::format("{} also stands for {}: they cut the grid in the same way.", one.policy,
                                fmt::join(one.twins, ", ")));
  }
  const SweepCase* fastest = group.fastest();
  if (fastest == nullptr) return notes;
  if (result.devices.size() > 1 && group.best_static() != nullptr) {
    notes.emplace_back("Under static:ALPHA the devices get equal shares, which suits unequal devices badly.");
  }
  if (fastest->seconds() < 0.02) notes.emplace_back("Runs this short mostly show fixed costs; try a larger --size.");

  if (!result.simulated() && group.size.empty() && std::ranges::any_of(result.devices, &Worker::is_accelerator)) {
    notes.emplace_back("The default size may not fill an accelerator; try a larger --size.");
  }

  if (ratio(group.ideal_seconds(), fastest->seconds()) > 1.02) {
    notes.emplace_back(
        "An efficiency above 1 means that a solo run was slow, as on a busy host, or suits the items badly.");
  }

  std::vector<const SweepCase*> rivals = group.leaders();
  rivals.push_back(group.best_static());
  std::vector<std::string> close;
  for (const SweepCase* rival : rivals) {
    if (rival != nullptr && rival != fastest && rival->least_seconds() <= fastest->most_seconds())
      close.push_back(rival->policy);
  }
  if (!close.empty()) {
    notes.push_back(fmt::format("The repeats of {} overlap those of {}, so its lead may be noise.", fastest->policy,
                                fmt::join(close, ", ")));
  }
  return notes;
}

std::vector<std::string> failures_in(const SweepGroup& group) {
  std::map<std::string, std::vector<std::string>> by_message;
  for (const SweepCase& one : group.cases) {
    if (!one.error.empty()) by_message[one.error].push_back(one.title());
  }
  std::vector<std::string> lines;
  for (auto& [message, names] : by_message) {
    if (names.size() == group.cases.size()) names = {"every case"};
    if (names.size() > 4) names = {names[0], names[1], fmt::format("{} and {} more", names[2], names.size() - 3)};
    lines.push_back(fmt::format("{} failed: {}", fmt::join(names, ", "), message));
  }
  return lines;
}

}  // namespace yoke::study
