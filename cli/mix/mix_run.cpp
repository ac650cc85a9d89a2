#include "yoke/cli/mix/mix_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "yoke/cli/common/file_guards.hpp"
#include "yoke/cli/mix/line_command.hpp"
#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/common/phase_timer.hpp"

namespace yoke::cli {
namespace {

using Json = nlohmann::ordered_json;

/// How a line ended. Its thread fills this in, and no one else looks before that has ended.
struct LineOutcome {
  int status = 0;
  bool is_skipped = false;
  bool is_quiet = false;
  std::string error{};
  std::string command{};  // with no secrets in it, as the error is
  double start_seconds = 0;
  double seconds = 0;
  std::optional<Report> report{};
  CapturedText text{};

  bool is_done() const { return status == 0 && !is_skipped; }
};

std::size_t bytes_in_files(const std::vector<std::string>& paths) {
  std::size_t bytes = 0;
  for (const std::string& path : paths) {
    std::error_code error;
    const std::size_t size = std::filesystem::file_size(path, error);
    if (!error) bytes += size;
  }
  return bytes;
}

Json line_entry(const PlannedLine& line, const LineOutcome& outcome) {
  const char* const failure = outcome.is_skipped ? "skipped" : "failed";
  Json entry{{"line", line.number},
             {"command", outcome.command},
             {"priority", line.priority},
             {"outcome", outcome.is_done() ? "done" : failure},
             {"error", outcome.is_done() ? Json() : Json(outcome.error)},
             {"start_seconds", outcome.start_seconds},
             {"seconds", outcome.seconds}};
  if (!outcome.report) return entry;
  const Report& report = *outcome.report;
  entry["workload"] = report.workload;
  entry["items"] = report.items;
  entry["verified"] = report.verified ? Json(*report.verified) : Json();
  entry["partitioner"] = report.partitioner;
  entry["bytes_moved"] = report.bytes_moved();
  entry["workers"] = Json::array();
  for (const WorkerReport& share : report.workers) {
    entry["workers"].push_back({{"name", share.worker.name},
                                {"items", share.items},
                                {"chunks", share.chunks},
                                {"busy_seconds", share.busy_seconds}});
  }
  entry["result"] = report.result;
  return entry;
}

/// The caller's thread starts the lines and does all the printing, so that no two lines' text is interleaved.
class MixRun {
 public:
  MixRun(const MixPlan& plan, ComputeSession& session, const ComputeArguments& options, std::size_t at_once)
      : plan_(plan), session_(session), options_(options), at_once_(at_once), states_(plan.lines.size()) {
    for (std::size_t place = 0; place < states_.size(); ++place) {
      states_[place].unended = plan.lines[place].waits_for.size();
      for (const std::size_t earlier : plan.lines[place].waits_for) states_[earlier].waiting.push_back(place);
      if (states_[place].unended == 0) make_ready(place);
    }
  }

  int run() {
    PhaseTimer timer(runtime_, total_);
    // A result on a terminal would run into the progress bar.
    const bool shows_progress = std::ranges::none_of(plan_.lines, &PlannedLine::streams);
    for (std::size_t ended = 0; ended < states_.size();) {
      start_ready_lines();
      for (const std::size_t place : take_ended()) {
        conclude(place);
        ++ended;
      }
      tell_ended_lines();
      print_in_order();
      if (shows_progress) session_.progress()(ended, states_.size());
    }
    timer.end("host");
    return finish();
  }

 private:
  struct LineState {
    std::size_t unended = 0;           // how many of the lines that it waits for
    std::vector<std::size_t> waiting;  // the lines that wait for it
    std::size_t input_bytes = 0;
    bool has_ended = false;
    LineOutcome outcome;
  };

  void make_ready(std::size_t place) {
    states_[place].input_bytes = bytes_in_files(plan_.lines[place].inputs);
    ready_.emplace(-std::int64_t{plan_.lines[place].priority}, place);
  }

  // A line may hold several copies of its inputs. The largest is not counted, since it must run at some time, and
  // small lines should not have to wait for it.
  bool fits_in_memory(std::size_t place) const {
    std::size_t all = states_[place].input_bytes;
    std::size_t largest = all;
    for (const auto& running : threads_) {
      all += states_[running.first].input_bytes;
      largest = std::max(largest, states_[running.first].input_bytes);
    }
    return all - largest <= most_input_bytes_;
  }

  void start_ready_lines() {
    for (auto next = ready_.begin(); next != ready_.end() && threads_.size() < at_once_;) {
      const std::size_t place = next->second;
      if (!fits_in_memory(place)) {
        ++next;
        continue;
      }
      next = ready_.erase(next);
      LineOutcome& outcome = states_[place].outcome;
      for (const std::size_t writer : plan_.lines[place].reads_from) {
        if (states_[writer].outcome.is_done()) continue;
        outcome.is_skipped = true;
        outcome.error = fmt::format("skipped, since line {} did not write its input", plan_.lines[writer].number);
      }
      std::jthread& thread = threads_[place];
      const auto start = [&] {
        thread = std::jthread([this, place] {
          run_line(plan_.lines[place], states_[place].outcome);
          announce_end(place);
        });
      };
      if (const std::optional<std::string> why = yoke::failure_of(start)) {
        outcome = {.status = kFailed, .error = "cannot start a thread: " + *why};
        announce_end(place);
      }
    }
  }

  // This runs on the line's own thread.
  void run_line(const PlannedLine& line, LineOutcome& outcome) const {
    outcome.start_seconds = seconds_since(start_);
    const TextCapture capture(outcome.text);
    std::optional<LineCommand> command;
    MixLine share{runtime_, line.priority, fmt::format("line {}", line.number)};
    try {
      command.emplace(line.words, options_);
      outcome.command = command->text().recordable();
      if (outcome.is_skipped) return;
      command->parse();
      outcome.command = command->text().recordable();  // Parsing may have made values public.
      outcome.status = command->run(share);
      outcome.is_quiet = command->is_quiet();
      if (outcome.status != 0) outcome.error = fmt::format("it ended with status {}", outcome.status);
      if (share.report && share.report->verified == false) outcome.error = "the verification failed";
    } catch (...) {
      const Failure failure = current_failure();
      outcome.status = failure.status;
      outcome.error = command ? command->text().without_secrets(failure.message) : failure.message;
    }
    outcome.report = std::move(share.report);
    outcome.seconds = seconds_since(start_) - outcome.start_seconds;
  }

  void announce_end(std::size_t place) {
    const std::scoped_lock lock(mutex_);
    ended_.push_back(place);
    some_ended_.notify_one();
  }

  // Returns none if no line ends soon, so that the progress bar's clock moves.
  std::vector<std::size_t> take_ended() {
    std::unique_lock lock(mutex_);
    some_ended_.wait_for(lock, std::chrono::milliseconds(250), [&] { return !ended_.empty(); });
    return std::exchange(ended_, {});
  }

  void conclude(std::size_t place) {
    threads_.erase(place);
    LineState& state = states_[place];
    state.has_ended = true;
    for (const std::size_t later : state.waiting) {
      if (--states_[later].unended == 0) make_ready(later);
    }
    if (std::optional<Report>& report = state.outcome.report; report && !report->workers.empty()) {
      total_.add_work(*report);
      total_.items += report->items;
      report->timeline = std::vector<ChunkReport>();
    }
    untold_.push_back(place);
  }

  // Where standard output and standard error are one file or pipe, a message could fall inside a line's result.
  void tell_ended_lines() {
    const auto streams = [&](const auto& running) { return plan_.lines[running.first].streams; };
    if (shares_streams_ && std::ranges::any_of(threads_, streams)) return;
    for (const std::size_t place : std::exchange(untold_, {})) tell(plan_.lines[place], states_[place].outcome);
  }

  void tell(const PlannedLine& line, const LineOutcome& outcome) {
    const std::string where = fmt::format("{}:{}", plan_.name, line.number);
    session_.clear_progress();
    for (const std::string& warning : outcome.text.warnings) warn(fmt::format("{}: {}", where, warning));
    std::string text;
    if (!outcome.is_done()) {
      text = fmt::format("yoke: {}: {}\n", where, outcome.error);
    } else if (!outcome.is_quiet && outcome.report) {
      const Report& report = *outcome.report;
      text = fmt::format("{}: {}: {} item{} in {:.3f} s{}\n", where, report.workload, report.items,
                         report.items == 1 ? "" : "s", outcome.seconds, report.verified ? ", verified" : "");
    } else if (!outcome.is_quiet) {
      text = fmt::format("{}: done in {:.3f} s\n", where, outcome.seconds);
    }
    std::fputs(text.c_str(), stderr);
  }

  // Standard output gets what it would if the lines ran in turn.
  void print_in_order() {
    for (; printed_ < states_.size(); ++printed_) {
      const PlannedLine& line = plan_.lines[printed_];
      LineState& state = states_[printed_];
      if (!line.prints && !line.streams) continue;
      if (!state.has_ended) return;
      if (state.outcome.text.printed.empty()) continue;
      if (const std::optional<std::string> why = yoke::failure_of([&] { print(state.outcome.text.printed); })) {
        std::fputs(fmt::format("yoke: {}:{}: {}\n", plan_.name, line.number, *why).c_str(), stderr);
        has_lost_text_ = true;
      }
    }
  }

  int finish() {
    Json more{{"lines", Json::array()}};
    int status = 0;
    std::size_t done = 0;
    for (std::size_t place = 0; place < states_.size(); ++place) {
      const LineOutcome& outcome = states_[place].outcome;
      more["lines"].push_back(line_entry(plan_.lines[place], outcome));
      if (status == 0) status = outcome.status;
      if (outcome.is_done()) ++done;
      // The mix counts as verified only if every line that computed was.
      const bool is_unchecked =
          !outcome.is_done() || (outcome.report && !outcome.report->workers.empty() && !outcome.report->verified);
      if (is_unchecked && total_.verified == true) total_.verified.reset();
    }
    total_.workload = "mix";
    total_.partitioner = session_.partitioner()()->name();
    session_.finish(std::move(total_), more);
    if (done != states_.size()) {
      std::fputs(fmt::format("yoke: {}: {} of {} commands failed or were skipped\n", plan_.name, states_.size() - done,
                             states_.size())
                     .c_str(),
                 stderr);
    }
    return status == 0 && has_lost_text_ ? kFailed : status;
  }

  const MixPlan& plan_;
  ComputeSession& session_;
  const ComputeArguments& options_;
  const std::size_t at_once_;
  const std::size_t most_input_bytes_ = physical_memory_bytes() / 8;
  const bool shares_streams_ = identity_of_output("-") == identity_of_output("/dev/stderr");
  Runtime& runtime_ = session_.runtime();
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Report total_ = runtime_.empty_report();
  std::vector<LineState> states_;
  std::set<std::pair<std::int64_t, std::size_t>> ready_;  // by falling priority, and then by place
  std::size_t printed_ = 0;                               // the first line whose text is not out yet
  std::vector<std::size_t> untold_;  // the lines that have ended, and whose messages are not out yet
  bool has_lost_text_ = false;

  std::mutex mutex_;  // This guards ended_.
  std::condition_variable some_ended_;
  std::vector<std::size_t> ended_;
  std::map<std::size_t, std::jthread> threads_;  // These are joined before the members above are destroyed.
};

}  // namespace

int run_mix(const MixPlan& plan, ComputeSession& session, const ComputeArguments& options, std::size_t at_once) {
  return MixRun(plan, session, options, at_once).run();
}

}  // namespace yoke::cli
