#include "yoke/study/sweep/parts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "yoke/formats/io/json_field.hpp"
#include "yoke/runtime/provenance.hpp"
#include "yoke/study/sweep.hpp"

namespace yoke::study {
namespace {

using formats::JsonField;
using PartJson = nlohmann::ordered_json;

constexpr const char* kPartFormat = "yoke sweep part";
constexpr double kLongestRun = 1e15;
constexpr std::size_t kLargestCount = std::numeric_limits<std::size_t>::max() / 2;

// Returns what all parts of one sweep have in common. Drivers may differ from node to node, and are only recorded.
PartJson plan_json(const SweepResult& result, const PartJson& record) {
  PartJson plan{{"version", record["version"]},
                {"commit", record["build"]["commit"]},
                {"parts", result.part.count},
                {"workload", result.workload},
                {"label", result.label},
                {"seed", std::to_string(result.seed)},  // a reader of doubles would round it
                {"warmups", result.warmups},
                {"repeats", result.repeats},
                {"platform", result.platform.value_or("")},
                {"platform_source", result.platform_source},
                {"simulated", result.simulated()},
                {"inputs", result.inputs},
                {"cpu", result.cpu_model},
                {"devices", PartJson::array()}};
  for (const Worker& device : result.devices) {
    plan["devices"].push_back({{"name", device.name},
                               {"kind", to_string(device.kind)},
                               {"model", device.model},
                               {"is_cpu", device.is_host_cpu}});
  }
  for (const SweepGroup& group : result.groups) {
    PartJson cases = PartJson::array();
    for (const SweepCase& one : group.cases) {
      PartJson entry{{"partitioner", one.policy}, {"solo", one.solo}};
      if (one.alpha) entry["alpha"] = *one.alpha;
      if (one.chunk) entry["chunk"] = *one.chunk;
      if (!one.twins.empty()) entry["twins"] = one.twins;
      cases.push_back(entry);
    }
    plan["groups"].push_back({{"size", group.size},
                              {"cpus", group.cpus},
                              {"memory", to_string(group.memory)},
                              {"placement", to_string(group.placement)},
                              {"cases", cases}});
  }
  return plan;
}

PartJson runs_json(const SweepCase& one) {
  PartJson json{
      {"error", one.error}, {"typical", one.typical}, {"runs", PartJson::array()}, {"lanes", PartJson::array()}};
  if (one.verified) json["verified"] = *one.verified;
  for (const Run& run : one.runs) {
    json["runs"].push_back({{"seconds", run.seconds},
                            {"phases", run.phases},
                            {"shares", run.shares},
                            {"chunks", run.chunks},
                            {"bytes_moved", run.bytes_moved},
                            {"shared_pages", run.shared_pages}});
  }
  for (const TimelineLane& lane : one.lanes) {
    PartJson bars = PartJson::array();
    for (const TimelineBar& bar : lane.bars) bars.push_back({bar.start, bar.end, bar.wait_seconds});
    json["lanes"].push_back({{"worker", lane.worker}, {"is_device", lane.is_device}, {"bars", bars}});
  }
  return json;
}

std::vector<JsonField> elements_of(const JsonField& list, std::size_t least, std::size_t most) {
  std::vector<JsonField> all = list.elements();
  if (all.size() >= least && all.size() <= most) return all;
  throw list.error(fmt::format("expected {} to {} entries, not {}", least, most, all.size()));
}

SweepGroup read_planned_group(const JsonField& field) {
  SweepGroup group{.size = field.at("size").text(),
                   .cpus = field.at("cpus").count(0, kLargestCount),
                   .memory = parse_memory_mode(field.at("memory").text()),
                   .placement = parse_placement(field.at("placement").text())};
  for (const JsonField& entry : elements_of(field.at("cases"), 1, kMostRuns)) {
    SweepCase one{entry.at("partitioner").text(), entry.at("solo").text()};
    if (const auto alpha = entry.find("alpha")) one.alpha = alpha->number(0, 1);
    if (const auto chunk = entry.find("chunk")) one.chunk = chunk->count(1, kLargestCount);
    if (const auto twins = entry.find("twins")) {
      for (const JsonField& twin : twins->elements()) one.twins.push_back(twin.text());
    }
    group.cases.push_back(one);
  }
  return group;
}

SweepResult read_plan(const JsonField& plan) {
  SweepResult result;
  result.workload = plan.at("workload").text();
  result.label = plan.at("label").text();
  if (plan.at("simulated").flag()) result.platform = plan.at("platform").text();
  result.platform_source = plan.at("platform_source").text();
  result.cpu_model = plan.at("cpu").text();
  result.seed = parse_count(plan.at("seed").text(), "a part's seed", 0, std::numeric_limits<std::size_t>::max());
  result.warmups = plan.at("warmups").count(0, kMostRuns);
  result.repeats = plan.at("repeats").count(1, kMostRuns);
  for (const JsonField& device : plan.at("devices").elements()) {
    result.devices.push_back({.name = device.at("name").text(),
                              .kind = device.at("kind").text() == "cuda" ? WorkerKind::cuda : WorkerKind::opencl,
                              .model = device.at("model").text(),
                              .is_host_cpu = device.at("is_cpu").flag()});
  }
  for (const JsonField& group : elements_of(plan.at("groups"), 1, kMostGroups)) {
    result.groups.push_back(read_planned_group(group));
  }
  return result;
}

std::map<std::string, double> read_figures(const JsonField& field) {
  std::map<std::string, double> figures;
  for (const std::string& name : field.keys()) figures[name] = field.at(name).number(-1, kLongestRun);
  return figures;
}

std::vector<TimelineLane> read_lanes(const JsonField& field) {
  std::vector<TimelineLane> lanes;
  for (const JsonField& entry : field.elements()) {
    lanes.push_back({entry.at("worker").text(), entry.at("is_device").flag()});
    for (const JsonField& bar : entry.at("bars").elements()) {
      const std::vector<JsonField> times = elements_of(bar, 3, 3);
      lanes.back().bars.push_back(
          {times[0].number(0, kLongestRun), times[1].number(0, kLongestRun), times[2].number(-1, kLongestRun)});
    }
  }
  return lanes;
}

void add_runs(SweepCase& one, const JsonField& field) {
  if (one.error.empty()) one.error = field.at("error").text();
  if (const auto verified = field.find("verified")) one.verified = verified->flag() && one.verified.value_or(true);
  const std::size_t before = one.runs.size();
  for (const JsonField& run : field.at("runs").elements()) {
    one.runs.push_back({run.at("seconds").number(1e-9, kLongestRun), read_figures(run.at("phases")),
                        read_figures(run.at("shares")), run.at("chunks").count(0, kLargestCount),
                        run.at("bytes_moved").count(0, kLargestCount), run.at("shared_pages").count(0, kLargestCount)});
  }
  if (one.runs.size() == before) return;
  const std::size_t typical = before + field.at("typical").count(0, one.runs.size() - before - 1);
  if (one.take_as_typical(typical)) one.lanes = read_lanes(field.at("lanes"));
}

void add_results(SweepResult& result, const JsonField& field) {
  const std::vector<JsonField> groups = elements_of(field, result.groups.size(), result.groups.size());
  for (std::size_t i = 0; i < groups.size(); ++i) {
    SweepGroup& group = result.groups[i];
    const std::vector<JsonField> cases = elements_of(groups[i].at("cases"), group.cases.size(), group.cases.size());
    // Some workloads know their items only once they have run.
    if (std::ranges::all_of(group.cases, [](const SweepCase& one) { return one.runs.empty(); })) {
      group.items = groups[i].at("items").count(0, kLargestCount);
    }
    for (std::size_t j = 0; j < cases.size(); ++j) add_runs(group.cases[j], cases[j]);
  }
}

struct PartFile {
  std::string path;
  JsonField top;
  PartJson plan;
  PartJson record;
  SweepPart part;
};

PartFile read_part(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::invalid_argument(fmt::format("{}: cannot open: {}", path, std::strerror(errno)));
  std::ostringstream text;
  text << file.rdbuf();
  const JsonField top = JsonField::parse(text.view(), path);
  const auto format = top.is_object() ? top.find("format") : std::nullopt;
  if (!format || format->text() != kPartFormat) throw top.error("this is not a file that yoke sweep --part wrote");
  if (top.at("schema").count(1, kLargestCount) != 1) throw top.error("a later yoke wrote this part; merge with that");
  const std::size_t count = top.at("plan").at("parts").count(1, kMostRuns);
  const std::size_t number = top.at("part").count(1, count);
  if (!top.at("record").is_object()) throw top.at("record").error("expected an object in { }");
  const PartJson whole = PartJson::parse(text.view(), nullptr, true, true);
  return {path, top, whole["plan"], whole["record"], {number, count}};
}

std::vector<std::string> part_paths_in(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) return {path};
  std::set<std::string> found;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("part-") && name.ends_with(".json")) found.insert(entry.path());
  }
  if (found.empty()) throw std::invalid_argument(fmt::format("{}: the directory has no part-*.json", path));
  return {found.begin(), found.end()};
}

void require_same_sweep(const PartFile& part, const PartFile& first) {
  // The plans are compared without the order of their keys, which a JSON tool may have changed.
  const nlohmann::json plan = part.plan;
  const nlohmann::json differences = nlohmann::json::diff(nlohmann::json(first.plan), plan);
  if (differences.empty()) return;
  const std::string place = differences[0].at("path");
  const std::string key = place.substr(1, place.find('/', 1) - 1);
  const auto shown = [&](const PartFile& file) {
    const PartJson::json_pointer pointer(place);
    return file.plan.contains(pointer) ? file.plan[pointer].dump() : "nothing";
  };
  throw std::invalid_argument(
      fmt::format("{} and {} are not parts of one sweep: they differ in {}{}", first.path, part.path, key,
                  place.ends_with("/-")
                      ? ""
                      : fmt::format(" ({}{:.80} and {:.80})",
                                    place.size() > key.size() + 1 ? place.substr(place.rfind('/') + 1) + ": " : "",
                                    shown(first), shown(part))));
}

std::map<std::size_t, PartFile> read_all_parts(const std::vector<std::string>& paths) {
  std::map<std::size_t, PartFile> parts;
  for (const std::string& given : paths) {
    for (const std::string& path : part_paths_in(given)) {
      const PartFile file = read_part(path);
      if (!parts.empty()) require_same_sweep(file, parts.begin()->second);
      const auto [earlier, is_new] = parts.emplace(file.part.number, file);
      if (is_new) continue;
      throw std::invalid_argument(
          fmt::format("part {} is given twice: {} and {}", file.part.number, earlier->second.path, path));
    }
  }
  if (parts.empty()) throw std::invalid_argument("there are no parts to merge");
  const std::size_t count = parts.begin()->second.part.count;
  std::vector<std::size_t> missing;
  for (std::size_t number = 1; number <= count; ++number) {
    if (!parts.contains(number)) missing.push_back(number);
  }
  if (missing.empty()) return parts;
  throw std::invalid_argument(
      fmt::format("the sweep has {} parts, and these are missing: {}", count, fmt::join(missing, ",")));
}

}  // namespace

std::string part_file_name(SweepPart part) { return fmt::format("part-{}-of-{}.json", part.number, part.count); }

std::string part_text(const SweepResult& result) {
  PartJson record{{"command", result.command}};
  add_provenance(record, result.simulated() ? std::span<const Worker>() : result.devices);
  PartJson json{{"schema", 1},
                {"format", kPartFormat},
                {"part", result.part.number},
                {"stopped", result.stopped},
                {"record", record},
                {"plan", plan_json(result, record)}};
  for (const SweepGroup& group : result.groups) {
    PartJson cases = PartJson::array();
    for (const SweepCase& one : group.cases) cases.push_back(runs_json(one));
    json["results"].push_back({{"items", group.items}, {"cases", cases}});
  }
  return json.dump(-1, ' ', false, PartJson::error_handler_t::replace) + '\n';
}

SweepResult merge_parts(const std::vector<std::string>& paths, const std::function<void(const std::string&)>& warn) {
  const std::map<std::size_t, PartFile> parts = read_all_parts(paths);
  const JsonField first = parts.begin()->second.top;
  SweepResult result = read_plan(first.at("plan"));
  result.command = first.at("record").at("command").text();
  if (!result.simulated()) {
    const auto devices = elements_of(first.at("record").at("devices"), result.devices.size(), result.devices.size());
    for (std::size_t i = 0; i < devices.size(); ++i) result.devices[i].driver = devices[i].at("driver").text();
  }
  for (const auto& [number, file] : parts) {
    add_results(result, file.top.at("results"));
    result.part_records.push_back(file.record.dump());
    if (!file.top.at("stopped").flag()) continue;
    result.stopped = true;
    warn(fmt::format("{}: part {} was stopped before its end", file.path, number));
  }
  result.mark_unrun_cases();
  return result;
}

}  // namespace yoke::study
