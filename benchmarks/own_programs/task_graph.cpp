// Times graphs of dependent tasks, and chains of short split jobs, on yoke, on plain StarPU and on OpenMP.
//
//     bench_task_graph [--quick] [--workers N] [--only NAME]
//
// The figure for a graph is Task Bench's METG(50%): the least task granularity, which is the time on all workers for
// each task, at which half of that time is still the tasks' own work. It includes submitting them.
#include <sched.h>
#include <starpu.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>

#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/provenance.hpp"
#include "yoke/yoke.hpp"

namespace {

using Json = nlohmann::ordered_json;
using Word = std::uint64_t;

struct Settings {
  std::size_t workers = 1;
  std::size_t rounds = 9;
  double run_seconds = 0.01;  // about how long each timing lasts
  std::string only;           // the one contestant to run, for profiling
};

std::vector<int> usable_cpus() {
  cpu_set_t usable;
  if (sched_getaffinity(0, sizeof(usable), &usable) != 0) throw std::runtime_error("cannot read the affinity mask");
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &usable)) cpus.push_back(cpu);
  }
  return cpus;
}

template <class Step>
double seconds_of(const Step& step) {
  const auto start = std::chrono::steady_clock::now();
  step();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Each turn needs the one before, so the time is in proportion to the turns.
[[gnu::noinline]] Word churn(Word value, std::size_t turns) {
  for (std::size_t turn = 0; turn < turns; ++turn) value = (value ^ value >> 29) * 0x9e3779b97f4a7c15 + 1;
  return value;
}

Word next_cell(Word left, Word middle, Word right, std::size_t turns) {
  return churn(3 * left + 5 * middle + 7 * right + 1, turns);
}

[[gnu::noinline]] void churn_all(std::span<Word> values, std::size_t turns) {
  for (Word& value : values) value = churn(value, turns);
}

struct alignas(64) Cell {
  Word value = 0;
};

/// A stencil in one dimension. A task reads three cells of the step before, and there are two rows of cells.
struct Graph {
  std::size_t width;
  std::size_t steps;
  std::size_t turns;

  std::vector<Cell> first_cells() const {
    std::vector<Cell> cells(2 * width);
    for (std::size_t i = 0; i < cells.size(); ++i) cells[i].value = i;
    return cells;
  }

  /// Calls `visit` with the places of each task's three inputs and of its output.
  template <class Visit>
  void for_each_task(const Visit& visit) const {
    for (std::size_t step = 0; step < steps; ++step) {
      const std::size_t from = step % 2 * width;
      for (std::size_t x = 0; x < width; ++x)
        visit(std::array{from + (x == 0 ? 0 : x - 1), from + x, from + std::min(x + 1, width - 1), width - from + x});
    }
  }
};

using Places = std::array<std::size_t, 4>;

/// A runtime under test. Its calls return the seconds from the first submission to the last result.
class Contestant {
 public:
  virtual ~Contestant() = default;
  virtual double run_graph(const Graph& graph, std::vector<Cell>& cells) = 0;
  /// Churns every value, `jobs` times over, and waits after each. Returns 0 if the runtime has no such loop.
  virtual double run_jobs(std::size_t /*jobs*/, std::size_t /*turns*/, std::vector<Word>& /*values*/) { return 0; }
};

class Sequential : public Contestant {
 public:
  double run_graph(const Graph& graph, std::vector<Cell>& cells) override {
    return seconds_of([&] {
      graph.for_each_task([&](const Places& at) {
        cells[at[3]].value = next_cell(cells[at[0]].value, cells[at[1]].value, cells[at[2]].value, graph.turns);
      });
    });
  }
};

class Yoke : public Contestant {
 public:
  explicit Yoke(std::size_t workers) : runtime_({.devices = "cpu", .cpus = workers}) {}

  double run_graph(const Graph& graph, std::vector<Cell>& cells) override {
    using Input = yoke::In<Word>;
    using Read = std::span<const Word>;
    const yoke::Codelet<std::size_t, Input, Input, Input, yoke::Out<Word>> task{
        .name = "cell", .cpu = [](yoke::Range, std::size_t turns, Read left, Read middle, Read right, auto result) {
          result[0] = next_cell(left[0], middle[0], right[0], turns);
        }};
    std::vector<yoke::Buffer<Word>> buffers;
    buffers.reserve(cells.size());
    for (Cell& cell : cells) buffers.push_back(runtime_.wrap(std::span(&cell.value, 1)));
    return seconds_of([&] {
      graph.for_each_task([&](const Places& at) {
        runtime_.submit(
            task(graph.turns, in(buffers[at[0]]), in(buffers[at[1]]), in(buffers[at[2]]), out(buffers[at[3]]))
                .unsplit());
      });
      for (const auto& buffer : buffers) buffer.read();
    });
  }

  double run_jobs(std::size_t jobs, std::size_t turns, std::vector<Word>& values) override {
    const yoke::Codelet<yoke::InOut<Word>> loop{
        .name = "loop", .cpu = [turns](yoke::Range, std::span<Word> own) { churn_all(own, turns); }};
    auto buffer = runtime_.wrap(std::span(values));
    return seconds_of([&] {
      for (std::size_t job = 0; job < jobs; ++job) runtime_.run(loop(inout(buffer)));
    });
  }

 private:
  yoke::Runtime runtime_;
};

/// StarPU with its own threads, and tasks that are filled in by hand, which is its cheapest way to submit.
class PlainStarpu : public Contestant {
 public:
  /// If it `is_throttled`, it holds the submitting thread back at the numbers of tasks at which yoke does.
  PlainStarpu(std::size_t workers, const std::string& policy, bool is_throttled, const std::filesystem::path& home) {
    if (is_throttled) {
      setenv("STARPU_LIMIT_MAX_SUBMITTED_TASKS", std::to_string(128 * workers).c_str(), 1);
      setenv("STARPU_LIMIT_MIN_SUBMITTED_TASKS", std::to_string(64 * workers).c_str(), 1);
    }
    setenv("STARPU_HOME", home.c_str(), 1);
    setenv("STARPU_PERF_MODEL_DIR", home.c_str(), 1);
    setenv("STARPU_SILENT", "1", 1);
    starpu_conf conf{};
    starpu_conf_init(&conf);
    starpu_conf_noworker(&conf);
    conf.ncpus = static_cast<int>(workers);
    conf.sched_policy_name = policy.c_str();
    if (starpu_init(&conf) != 0) throw std::runtime_error("StarPU did not start");
    if (starpu_cpu_worker_get_count() != workers) throw std::runtime_error("StarPU did not start that many workers");
  }
  PlainStarpu(const PlainStarpu&) = delete;
  PlainStarpu& operator=(const PlainStarpu&) = delete;
  ~PlainStarpu() override { starpu_shutdown(); }

  double run_graph(const Graph& graph, std::vector<Cell>& cells) override {
    starpu_codelet codelet{};
    codelet.cpu_funcs[0] = [](void** buffers, void* turns) {
      const auto word = [&](int index) -> Word& {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        return *reinterpret_cast<Word*>(STARPU_VARIABLE_GET_PTR(buffers[index]));
      };
      word(3) = next_cell(word(0), word(1), word(2), *static_cast<const std::size_t*>(turns));
    };
    codelet.nbuffers = 4;
    std::ranges::copy(std::array{STARPU_R, STARPU_R, STARPU_R, STARPU_W}, std::begin(codelet.modes));
    std::vector<starpu_data_handle_t> handles(cells.size());
    for (std::size_t i = 0; i < cells.size(); ++i)
      starpu_variable_data_register(&handles[i], STARPU_MAIN_RAM, reinterpret_cast<uintptr_t>(&cells[i]), sizeof(Word));
    std::size_t turns = graph.turns;
    const double seconds = seconds_of([&] {
      graph.for_each_task([&](const Places& at) {
        starpu_task* task = starpu_task_create();
        task->cl = &codelet;
        task->cl_arg = &turns;
        for (std::size_t i = 0; i < at.size(); ++i) task->handles[i] = handles[at[i]];
        if (starpu_task_submit(task) != 0) throw std::runtime_error("StarPU refused a task");
      });
      starpu_task_wait_for_all();
    });
    for (starpu_data_handle_t handle : handles) starpu_data_unregister(handle);
    return seconds;
  }
};

class OpenMp : public Contestant {
 public:
  /// Gives each thread a CPU of its own if they fill the mask, as the other two runtimes do.
  explicit OpenMp(std::size_t workers) : threads_(static_cast<int>(workers)) {
    const std::vector<int> cpus = usable_cpus();
    if (cpus.size() != workers) return;
#pragma omp parallel for num_threads(threads_)
    for (const int cpu : cpus) {
      cpu_set_t own;
      CPU_ZERO(&own);
      CPU_SET(cpu, &own);
      sched_setaffinity(0, sizeof(own), &own);
    }
  }

  double run_graph(const Graph& graph, std::vector<Cell>& cells) override {
    const auto submit = [&](const Places& at) {
      const Word* left = &cells[at[0]].value;
      const Word* middle = &cells[at[1]].value;
      const Word* right = &cells[at[2]].value;
      Word* result = &cells[at[3]].value;
      const std::size_t turns = graph.turns;
#pragma omp task firstprivate(left, middle, right, result, turns) depend(in : *left, *middle, *right) \
    depend(out : *result)
      *result = next_cell(*left, *middle, *right, turns);
    };
    return seconds_of([&] {
#pragma omp parallel num_threads(threads_)
#pragma omp single
      graph.for_each_task(submit);
    });
  }

  double run_jobs(std::size_t jobs, std::size_t turns, std::vector<Word>& values) override {
    return seconds_of([&] {
      for (std::size_t job = 0; job < jobs; ++job) {
#pragma omp parallel for num_threads(threads_)
        for (int part = 0; part < threads_; ++part) {
          const std::size_t begin = values.size() * part / threads_;
          churn_all(std::span(values).subspan(begin, values.size() * (part + 1) / threads_ - begin), turns);
        }
      }
    });
  }

 private:
  int threads_;
};

/// What every contestant is given, and what it must return.
struct Course {
  struct GraphCase {
    Graph graph;
    double work_seconds;  // of all tasks, on one thread
    std::vector<Cell> result;
  };
  struct JobCase {
    double job_seconds;  // about, on all the workers
    std::size_t jobs;
    std::size_t items;
  };
  static constexpr std::size_t kItemTurns = 256;

  std::vector<std::vector<GraphCase>> ladders;  // one for each width, from long tasks to short
  std::vector<JobCase> chains;
};

Course make_course(const Settings& settings) {
  constexpr std::size_t kTimedTurns = 1 << 20;
  double turn_seconds = 1;
  volatile Word sink = 0;
  for (int attempt = 0; attempt < 20; ++attempt)
    turn_seconds = std::min(turn_seconds, seconds_of([&] { sink = churn(sink, kTimedTurns); }) / kTimedTurns);

  Course course;
  const auto workers = static_cast<double>(settings.workers);
  for (const std::size_t width : {settings.workers, 4 * settings.workers}) {
    auto& ladder = course.ladders.emplace_back();
    for (int halvings = 0; halvings < 8; ++halvings) {
      const double task_seconds = std::ldexp(64e-6, -halvings);
      const double tasks = settings.run_seconds * workers / (task_seconds + 4e-6);
      const Graph graph{width, static_cast<std::size_t>(tasks) / width + 2,
                        static_cast<std::size_t>(task_seconds / turn_seconds) + 1};
      std::vector<Cell> cells = graph.first_cells();
      Sequential().run_graph(graph, cells);
      ladder.push_back({graph, static_cast<double>(graph.width * graph.steps * graph.turns) * turn_seconds, cells});
    }
  }
  std::vector<Word> values(kTimedTurns / Course::kItemTurns);
  double item_seconds = 1;
  for (int attempt = 0; attempt < 20; ++attempt) {
    const double seconds = seconds_of([&] { churn_all(values, Course::kItemTurns); });
    item_seconds = std::min(item_seconds, seconds / static_cast<double>(values.size()));
  }
  for (const double job_seconds : {0.1e-3, 0.5e-3, 3e-3}) {
    course.chains.push_back({job_seconds, static_cast<std::size_t>(2 * settings.run_seconds / job_seconds) + 2,
                             static_cast<std::size_t>(job_seconds * workers / item_seconds)});
  }
  return course;
}

// Returns the seconds of every graph, and then of every chain.
std::vector<double> run_course(Contestant& contestant, const Course& course) {
  std::vector<double> seconds;
  for (const auto& ladder : course.ladders) {
    for (const auto& [graph, work_seconds, result] : ladder) {
      std::vector<Cell> cells = graph.first_cells();
      seconds.push_back(contestant.run_graph(graph, cells));
      if (!std::ranges::equal(cells, result, {}, &Cell::value, &Cell::value))
        throw std::runtime_error("a graph's result is not the sequential one");
    }
  }
  for (const Course::JobCase& chain : course.chains) {
    std::vector<Word> values(chain.items);
    contestant.run_jobs(2, Course::kItemTurns, values);
    seconds.push_back(contestant.run_jobs(chain.jobs, Course::kItemTurns, values));
    const Word expected = churn(0, (chain.jobs + 2) * Course::kItemTurns);
    if (seconds.back() != 0 && std::ranges::count(values, expected) != std::ssize(values))
      throw std::runtime_error("a chain's result is not the sequential one");
  }
  return seconds;
}

std::unique_ptr<Contestant> make_contestant(const std::string& name, std::size_t workers,
                                            const std::filesystem::path& home) {
  if (name == "yoke") return std::make_unique<Yoke>(workers);
  if (name == "openmp") return std::make_unique<OpenMp>(workers);
  const std::string rest = name.substr(name.find('-') + 1);
  return std::make_unique<PlainStarpu>(workers, rest.substr(0, rest.find('-')), rest.ends_with("-throttled"), home);
}

// A process can have one StarPU, and one runtime's idle threads would slow another, so each run has a process.
std::vector<double> in_child(const std::function<std::vector<double>()>& run) {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::runtime_error("cannot start a process");
  if (child == 0) {
    const std::optional<std::string> error = yoke::failure_of([&] {
      const std::vector<double> seconds = run();
      if (write(ends[1], seconds.data(), seconds.size() * sizeof(double)) < 0) throw std::runtime_error("no reader");
    });
    if (error) std::cerr << *error << '\n';
    _exit(error ? 1 : 0);
  }
  close(ends[1]);
  std::vector<double> seconds;
  for (double each = 0; read(ends[0], &each, sizeof(each)) == sizeof(each);) seconds.push_back(each);
  close(ends[0]);
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) throw std::runtime_error("a contestant failed");
  return seconds;
}

// A busy machine only ever makes a run slower, and the tasks' own work was timed at its fastest too.
double fastest_at(const std::vector<std::vector<double>>& rounds, std::size_t place) {
  return std::ranges::min(rounds, {}, [&](const auto& round) { return round.at(place); }).at(place);
}

/// Returns a ladder's points, and its METG: the least granularity that keeps 50%, interpolated toward the next point.
/// That is null if no point keeps 50%.
Json graph_figures(const std::vector<Course::GraphCase>& ladder, const std::vector<double>& seconds, double workers) {
  Json points = Json::array();
  std::vector<double> granularities;
  std::vector<double> efficiencies;
  for (std::size_t i = 0; i < ladder.size(); ++i) {
    const auto tasks = static_cast<double>(ladder[i].graph.width * ladder[i].graph.steps);
    granularities.push_back(1e6 * seconds[i] * workers / tasks);
    efficiencies.push_back(ladder[i].work_seconds / (seconds[i] * workers));
    points.push_back({{"work_us", 1e6 * ladder[i].work_seconds / tasks},
                      {"granularity_us", granularities[i]},
                      {"efficiency", efficiencies[i]}});
  }
  Json metg;
  for (std::size_t i = 0; i < ladder.size(); ++i) {
    if (efficiencies[i] < 0.5) continue;
    const bool crosses = i + 1 < ladder.size() && efficiencies[i + 1] < 0.5;
    const double part = crosses ? (efficiencies[i] - 0.5) / (efficiencies[i] - efficiencies[i + 1]) : 0;
    metg = crosses ? std::lerp(granularities[i], granularities[i + 1], part) : granularities[i];
  }
  return {{"metg_us", metg}, {"points", points}};
}

Json run_all(const Settings& settings, const std::filesystem::path& home) {
  const Course course = make_course(settings);
  std::map<std::string, std::vector<std::vector<double>>> rounds;
  for (const char* name : {"yoke", "starpu-eager", "starpu-lws", "starpu-prio", "starpu-eager-throttled",
                           "starpu-lws-throttled", "starpu-prio-throttled", "openmp"}) {
    if (settings.only.empty() || settings.only == name) rounds[name];
  }
  if (rounds.empty()) throw std::invalid_argument("--only takes a name from the results, such as yoke");
  for (std::size_t round = 0; round < settings.rounds; ++round) {
    for (auto& entry : rounds) {
      entry.second.push_back(
          in_child([&] { return run_course(*make_contestant(entry.first, settings.workers, home), course); }));
    }
  }

  Json result{{"benchmark", "task_graph"}, {"workers", settings.workers}, {"fastest_of_rounds", settings.rounds}};
  std::size_t place = 0;
  for (const auto& ladder : course.ladders) {
    Json& graph = result["stencil_graphs"].emplace_back(Json{{"width", ladder.front().graph.width}});
    std::optional<double> best_starpu;
    for (const auto& [name, own] : rounds) {
      std::vector<double> seconds(ladder.size());
      for (std::size_t i = 0; i < ladder.size(); ++i) seconds[i] = fastest_at(own, place + i);
      graph[name] = graph_figures(ladder, seconds, static_cast<double>(settings.workers));
      const Json& metg = graph[name]["metg_us"];
      if (name.starts_with("starpu") && !metg.is_null() && (!best_starpu || metg.get<double>() < *best_starpu))
        best_starpu = metg.get<double>();
    }
    if (best_starpu && graph.contains("yoke") && !graph["yoke"]["metg_us"].is_null())
      graph["yoke_over_best_starpu"] = graph["yoke"]["metg_us"].get<double>() / *best_starpu;
    place += ladder.size();
  }
  for (const Course::JobCase& chain : course.chains) {
    Json& jobs = result["split_jobs"].emplace_back(Json{{"items", chain.items}});
    for (const auto& [name, own] : rounds) {
      if (const double seconds = fastest_at(own, place); seconds != 0)
        jobs[name + "_us"] = 1e6 * seconds / static_cast<double>(chain.jobs);
    }
    if (settings.only.empty())
      jobs["rate_over_openmp"] = jobs["openmp_us"].get<double>() / jobs["yoke_us"].get<double>();
    ++place;
  }
  yoke::add_provenance(result, yoke::Runtime({.devices = "cpu", .cpus = settings.workers}).workers());
  return result;
}

Settings parse_settings(const std::vector<std::string>& words) {
  Settings settings;
  settings.workers = usable_cpus().size();
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == "--quick") {
      settings.rounds = 1;
      settings.run_seconds = 0.002;
    } else if (words[i] == "--workers" && i + 1 < words.size()) {
      settings.workers = std::strtoul(words[++i].c_str(), nullptr, 10);
      if (settings.workers == 0 || settings.workers > 1024) throw std::invalid_argument("--workers takes 1 to 1024");
    } else if (words[i] == "--only" && i + 1 < words.size()) {
      settings.only = words[++i];
    } else {
      throw std::invalid_argument("usage: bench_task_graph [--quick] [--workers N] [--only NAME]");
    }
  }
  return settings;
}

}  // namespace

int main(int count, char** words) {
  std::string home;
  const std::optional<std::string> error = yoke::failure_of([&] {
    const Settings settings = parse_settings({words + 1, words + count});
    std::string command = "bench_task_graph";
    for (const char* word : std::span(words + 1, words + count)) command += ' ' + yoke::shell_word(word);
    yoke::record_command(command);
    std::string pattern = std::filesystem::temp_directory_path() / "task_graph.XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make a directory for StarPU's files");
    home = pattern;
    std::cout << run_all(settings, home).dump(2) << '\n';
  });
  std::error_code ignored;
  if (!home.empty()) std::filesystem::remove_all(home, ignored);
  if (error) std::cerr << "bench_task_graph: " << *error << '\n';
  return error ? 1 : 0;
}
