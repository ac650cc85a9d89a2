// The half of Sweep that checks its options and lists its cases.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "yoke/partitioners/cuts.hpp"
#include "yoke/partitioners/parse_number.hpp"
#include "yoke/partitioners/registry.hpp"
#include "yoke/runtime/common/failure.hpp"
#include "yoke/study/report/text.hpp"
#include "yoke/study/sweep.hpp"
#include "yoke/study/sweep/axis.hpp"
#include "yoke/study/sweep/remembered.hpp"

namespace yoke::study {
namespace {

constexpr double kSimulatedSeconds = 3;

bool takes_chunk(const std::string& name) { return name == "dynamic" || name == "dmda" || name == "shared"; }

std::vector<std::string> policies_in(const SweepOptions& options) {
  std::vector<std::string> names = options.partitioners;
  const bool named = !names.empty();
  if (!named) {
    names = {"static", "adaptive", "hguided", "guided", "dynamic"};
    if (!options.platform) names.emplace_back("dmda");
    names.insert(names.end(), options.more_defaults.begin(), options.more_defaults.end());
    for (const auto& own : options.own_policies) names.push_back(own.first);
  }
  // Giving alphas or chunks implies the policy that takes them.
  if (!options.alphas.empty()) names.emplace_back("static");
  if (!options.chunks.empty() && std::ranges::none_of(names, takes_chunk)) names.emplace_back("dynamic");

  const std::vector<double> alphas = options.alphas.empty() ? parse_shares("0:1:0.05", "--alpha") : options.alphas;
  std::vector<std::string> policies;
  for (const std::string& name : names) {
    if (name == "static") {
      for (const double alpha : alphas) policies.push_back(fmt::format("static:{}", alpha));
    } else if (!options.chunks.empty() && (named ? takes_chunk(name) : name == "dynamic")) {
      for (const std::size_t chunk : options.chunks) policies.push_back(fmt::format("{}:{}", name, chunk));
    } else {
      policies.push_back(name);
    }
  }
  return policies;
}

std::string choices_for_simulation() {
  std::string choices = partitioner_choices();
  for (const char* real_only : {", dmda[", ", shared["}) {
    const std::size_t at = choices.find(real_only);
    if (at != std::string::npos) choices.erase(at, choices.find(']', at) + 1 - at);
  }
  return choices;
}

std::vector<SweepCase> joint_cases(const SweepOptions& options) {
  std::vector<SweepCase> cases;
  for (const std::string& policy : policies_in(options)) {
    if (make_swept_partitioner(policy, options.own_policies)->dispatch() != Dispatch::dealt && options.platform) {
      throw std::invalid_argument(fmt::format("{} needs a real runtime, and cannot be simulated; choose from {}",
                                              policy, choices_for_simulation()));
    }
    SweepCase one{policy};
    const std::string parameter = policy.substr(std::min(policy.size(), one.family().size() + 1));
    if (one.family() == "static") one.alpha = parse_number<double>(parameter);
    if (takes_chunk(one.family())) one.chunk = parse_number<std::size_t>(parameter);
    if (one.alpha) one.policy = fmt::format("static:{}", *one.alpha);
    if (std::ranges::find(cases, one.policy, &SweepCase::policy) == cases.end()) cases.push_back(one);
  }
  return cases;
}

// Adds the cases in which each side runs alone. With CPUs only or devices only, one static case replaces all alphas.
std::vector<SweepCase> with_solos(std::vector<SweepCase> cases, std::size_t cpus, const std::vector<Worker>& devices) {
  if ((cpus == 0 || devices.empty()) &&
      std::erase_if(cases, [](const SweepCase& one) { return one.alpha.has_value(); }) != 0) {
    const double alpha = cpus == 0 ? 0 : 1;  // any other would give the same run
    cases.push_back({.policy = fmt::format("static:{}", alpha), .alpha = alpha});
  }
  // A poor solo run would flatter every efficiency. Several CPUs may need balancing, and a device smaller
  // chunks to hide its copies, so the better of two policies counts.
  if (cpus > 0) cases.push_back({"static:1", kCpuSide});
  if (cpus > 1) cases.push_back({"adaptive", kCpuSide});
  for (const Worker& device : devices)
    cases.insert(cases.end(), {{"static:0", device.name}, {"adaptive", device.name}});
  return cases;
}

// On a grid with two sides or more, one case stands for all policies whose balancers make the same cuts, or the sweep
// would rank their noise. Each alpha is a point of a curve, so those stay.
std::vector<SweepCase> without_twins(const std::vector<SweepCase>& cases, const SweepOptions& options,
                                     const JobModel& job, std::size_t cpus, const std::vector<Worker>& devices) {
  std::vector<Worker> workers(cpus);
  workers.insert(workers.end(), devices.begin(), devices.end());
  if (!job.grid || count_sides(workers) < 2) return cases;
  for (std::size_t i = 0; i < workers.size(); ++i) {
    workers[i].index = i;
    workers[i].min_chunk = 1;
  }
  const Batch rows{job.label, job.grid->rows, workers};
  std::vector<SweepCase> kept;
  std::map<std::string, std::size_t> by_balancer;  // positions in `kept`
  for (const SweepCase& one : cases) {
    std::string name;
    // A policy that throws keeps its case, whose run then reports that.
    const auto find_name = [&] {
      name = balancer_for(*make_swept_partitioner(one.policy, options.own_policies), rows)->name();
    };
    if (one.alpha || failure_of(find_name) || by_balancer.try_emplace(name, kept.size()).second) {
      kept.push_back(one);
    } else {
      kept[by_balancer.at(name)].twins.push_back(one.policy);
    }
  }
  return kept;
}

// Starts each static policy that has weights, so that weights which do not match the workers are refused before any
// run.
void check_weights(const std::vector<SweepCase>& cases, bool has_cpus, std::vector<Worker> workers) {
  if (has_cpus) workers.insert(workers.begin(), Worker{});
  for (std::size_t i = 0; i < workers.size(); ++i) workers[i].index = i;
  for (const SweepCase& one : cases) {
    if (one.family() == "static" && !one.alpha) make_partitioner(one.policy)->start({"", 0, workers});
  }
}

void check_chunks(const std::vector<SweepCase>& cases, const JobModel& job) {
  const std::size_t least = divide_up(job.items, std::max<std::size_t>(1, kMostChunks / job.iterations));
  for (const SweepCase& one : cases) {
    // A claim from the shared counter is not a task, and leaves no record.
    if (one.chunk.value_or(least) >= least || one.family() == "shared") continue;
    throw std::invalid_argument(fmt::format("{} cuts {} items into more than {} chunks; give a chunk of {} or more",
                                            one.policy, job.items, kMostChunks, least));
  }
}

}  // namespace

Sweep::Sweep(const Workload& workload, SweepOptions options) : workload_(workload), options_(std::move(options)) {
  if (options_.memories.empty()) options_.memories = {MemoryMode::explicit_copies};
  if (options_.placements.empty()) options_.placements = {Placement::home};
  if (options_.sizes.empty()) options_.sizes = {""};
  if (options_.platform) options_.warmups = 0;
  if (options_.repeats == 0 || options_.repeats > kMostRuns || options_.warmups > kMostRuns) {
    throw std::invalid_argument(fmt::format("a sweep needs a repeat, and its limit is {} runs", kMostRuns));
  }
  if (std::ranges::count(options_.cpus, 0U) != 0) throw std::invalid_argument("a CPU count must be 1 or more");
  if (options_.platform && std::ranges::count(options_.memories, MemoryMode::unified) != 0) {
    throw std::invalid_argument("unified memory cannot be simulated; choose explicit, or sweep a real machine");
  }
  const std::size_t groups = std::max<std::size_t>(1, options_.cpus.size()) * options_.memories.size() *
                             options_.placements.size() * options_.sizes.size();
  if (groups > kMostGroups) {
    throw std::invalid_argument(fmt::format(
        "the sizes, CPU counts, memory modes and placements make {} groups; the limit is {}", groups, kMostGroups));
  }
  const SweepPart part = options_.part;
  if (part.number == 0 || part.number > part.count) {
    throw std::invalid_argument(fmt::format("there is no part {} of {}; they count from 1", part.number, part.count));
  }
  if (part.count > groups * options_.repeats) {
    throw std::invalid_argument(fmt::format("{} of {} make at most {}, not {}; give more repeats or fewer parts",
                                            count_text(groups, "group"), count_text(options_.repeats, "repeat"),
                                            count_text(groups * options_.repeats, "part"), part.count));
  }
  for (const auto& own : options_.own_policies) {
    const std::string& name = own.first;
    if (name.empty() || name.find(':') != std::string::npos || !own.second)
      throw std::invalid_argument(fmt::format("policy '{}' needs a function, and a name with no colon", name));
    if (!failure_of([&] { make_swept_partitioner(name, {}); }))
      throw std::invalid_argument(fmt::format("there is already a partitioner named '{}'", name));
  }
  const std::vector<SweepCase> cases = joint_cases(options_);

  plan_.command = options_.command;
  plan_.workload = workload_.name();
  const JobModel first = workload_.model({options_.sizes.front(), options_.seed, options_.parameters});
  if (options_.platform && !first.grid && workload_.cases(options_.parameters).empty()) {
    throw std::invalid_argument(fmt::format(
        "the simulator has no model of {}, which is neither one batch nor a grid; sweep it on a real machine",
        workload_.name()));
  }
  plan_.label = first.label;
  plan_.seed = options_.seed;
  plan_.warmups = options_.warmups;
  plan_.repeats = options_.repeats;
  plan_.part = part;
  for (const auto& [name, value] : options_.parameters) plan_.inputs += fmt::format("--{} {} ", name, value);
  if (options_.platform) plan_.inputs += options_.platform->to_json().dump();
  find_workers();
  check_weights(cases, options_.cpus.front() != 0, plan_.devices);
  for (const std::string& size : options_.sizes) check_chunks(cases, jobs_[size] = job_of(size));
  plan_groups(cases);
}

void Sweep::find_workers() {
  std::vector<Worker> workers;
  if (options_.platform) {
    plan_.platform = options_.platform->name;
    plan_.platform_source = options_.platform->source;
    const auto cpus = options_.cpus.empty() ? std::nullopt : std::optional(options_.cpus.front());
    for (const WorkerModel& model : options_.platform->workers_for(plan_.label, cpus)) workers.push_back(model.worker);
  } else {
    RuntimeOptions plain = RuntimeOptions::unsteered();
    plain.devices = options_.devices;
    workers = Runtime(plain).workers();
  }
  std::ranges::copy_if(workers, std::back_inserter(plan_.devices), &Worker::is_device);
  const std::size_t cpus = workers.size() - plan_.devices.size();
  if (cpus == 0 && options_.cpus.size() > 1) {
    throw std::invalid_argument("CPU counts cannot be swept with no CPU workers; add cpu to --devices");
  }
  if (cpus != 0) plan_.cpu_model = workers.front().model;
  if (cpus == 0 || options_.cpus.empty()) options_.cpus = {cpus};
}

JobModel Sweep::job_of(const std::string& size) const {
  JobModel job = workload_.model({size, options_.seed, options_.parameters});
  if (job.items == 0) throw std::invalid_argument(fmt::format("size {} has no items to split", size));
  if (!options_.platform) return job;

  double per_second = 0;
  for (const WorkerModel& model : options_.platform->workers_for(job.label, std::ranges::max(options_.cpus))) {
    per_second += model.per_second;
  }
  if (!size.empty() || job.grid) return job;
  // The default size is set here and not through the workload, which refuses a size that this machine could not hold.
  // It is rounded to two significant digits.
  const double items = std::clamp(kSimulatedSeconds * per_second / static_cast<double>(job.iterations), 10.0, 1e15);
  const double unit = std::pow(10, std::floor(std::log10(items)) - 1);
  job.items = static_cast<std::size_t>(std::round(items / unit) * unit);
  return job;
}

// The size varies fastest, so that the groups of one runtime lie together.
void Sweep::plan_groups(const std::vector<SweepCase>& cases) {
  std::size_t runs_of_a_round = 0;
  for (const std::size_t cpus : options_.cpus) {
    for (const MemoryMode memory : options_.memories) {
      for (const Placement placement : options_.placements) {
        for (const std::string& size : options_.sizes) {
          const JobModel& job = jobs_.at(size);
          plan_.groups.push_back(
              {size, job.items, cpus, memory, placement,
               with_solos(without_twins(cases, options_, job, cpus, plan_.devices), cpus, plan_.devices)});
          runs_of_a_round += plan_.groups.back().cases.size();
        }
      }
    }
  }
  const std::size_t runs = runs_of_a_round * (options_.warmups + options_.repeats);
  if (runs > kMostRuns) {
    throw std::invalid_argument(fmt::format("{} cases make {} runs; the limit is {}, so give fewer values or repeats",
                                            runs_of_a_round, runs, kMostRuns));
  }
  for (std::size_t i = 0; i < plan_.groups.size(); ++i) {
    if (!repeats_in(i).empty()) runs_ += plan_.groups[i].cases.size() * (options_.warmups + repeats_in(i).size());
  }
}

// Returns the repeats of a group that fall to this part. A part takes whole rounds, each of which runs every case of a
// group once, so that a slow node favours no case.
Range Sweep::repeats_in(std::size_t group) const {
  const std::size_t rounds = plan_.groups.size() * options_.repeats;
  const std::size_t first = group * options_.repeats;
  const auto after = [&](std::size_t parts) {
    return std::clamp(parts * rounds / options_.part.count, first, first + options_.repeats) - first;
  };
  return {after(options_.part.number - 1), after(options_.part.number)};
}

}  // namespace yoke::study
