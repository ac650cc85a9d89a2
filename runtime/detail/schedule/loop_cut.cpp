#include "yoke/runtime/detail/schedule/loop_cut.hpp"

#include <algorithm>

namespace yoke::detail {
namespace {

// Each piece is a launch in every later job, so a device's items make about four, of whole minimum chunks. A piece
// whose bounds change goes through the host, so their size stays as it was `before` while that makes two to six.
std::vector<Range> in_few_pieces(const std::vector<Range>& runs, const std::vector<Range>& before,
                                 std::size_t min_chunk) {
  std::size_t items = 0;
  for (const Range run : runs) items += run.size();
  std::size_t size = before.empty() ? 0 : std::ranges::max(before, {}, &Range::size).size();
  if (items <= size || items > 6 * size) size = round_up(divide_up(items, 4), min_chunk);
  std::vector<Range> pieces;
  for (const Range run : runs) {
    // A device's region grows and shrinks at its lower end, so the pieces are counted from the upper one.
    for (std::size_t end = run.end; end != run.begin; end = pieces.back().begin)
      pieces.push_back({end - std::min(size, end - run.begin), end});
  }
  std::ranges::sort(pieces, {}, &Range::begin);
  return pieces;
}

}  // namespace

LoopCut* LoopCut::of(const JobState& job) {
  // A library's chains pass new data through the same buffers, and choose their own cuts.
  if (job.launch.origin != Origin::program || !job.is_flexible || job.batch.placement != Placement::home ||
      job.batch.items < 2 || job.launch.is_one_task || count_sides(job.batch.workers) < 2) {
    return nullptr;
  }
  const auto is_split = [](const Argument& each) { return each.item_bytes != 0 && !each.box; };
  std::shared_ptr<LoopCut> loop;
  for (const Argument& argument : job.launch.arguments) {
    const std::shared_ptr<LoopCut>& known = argument.storage->loop_cut;
    if (is_split(argument) && known && known->items_ == job.batch.items && (!loop || known->jobs_ > loop->jobs_))
      loop = known;
  }
  LoopCut* found = nullptr;
  for (const Argument& argument : job.launch.arguments) {
    if (!is_split(argument)) continue;
    if (!loop) (loop = std::make_shared<LoopCut>())->items_ = job.batch.items;
    found = (argument.storage->loop_cut = loop).get();
  }
  return found;
}

bool LoopCut::is_led_by(const std::string& label) const {
  return std::ranges::max_element(steps_, {}, [](const auto& entry) { return entry.second.seconds; })->first == label;
}

void LoopCut::apply(JobState& job) {
  const LoopCut* loop = of(job);
  if (loop == nullptr || loop->steps_.size() < 2 || !loop->steps_.contains(job.batch.label)) return;
  if (loop->turns_to_choice_ == 0 && loop->is_led_by(job.batch.label)) return;
  job.batch.is_cut_fixed = true;
  for (const auto& [worker, state] : job.worker_states) {
    const auto held = loop->pieces_.find(worker);
    job.batch.resident[state.index] = held != loop->pieces_.end() ? held->second : std::vector<Range>{};
  }
}

void LoopCut::record(const JobState& job) {
  constexpr std::size_t kJobsRemembered = 64;  // a label that has not run for so many jobs has left the loop
  constexpr std::size_t kEarlyChoices = 3;     // these come at once, since data moves to a GPU over several iterations
  constexpr std::size_t kMostDoublings = 8;

  LoopCut* loop = of(job);
  if (loop == nullptr) return;
  double seconds = 0;
  for (const auto& tally : job.tallies) seconds += tally.busy_seconds;
  // A stall only ever makes a job longer, and must not make it the leader.
  const auto [step, is_new] = loop->steps_.try_emplace(job.batch.label, Step{seconds, 0});
  step->second = {std::min(seconds, 1.25 * step->second.seconds), ++loop->jobs_};
  const std::size_t left = std::erase_if(
      loop->steps_, [&](const auto& entry) { return entry.second.index + kJobsRemembered < loop->jobs_; });
  if (is_new || left != 0) loop->choices_ = loop->turns_to_choice_ = 0;
  if (!loop->is_led_by(job.batch.label)) return;
  if (job.batch.is_cut_fixed) {
    loop->turns_to_choice_ -= std::min<std::size_t>(loop->turns_to_choice_, 1);
    return;
  }

  bool had_all_workers = true;
  for (const auto& [worker, state] : job.worker_states) {
    const Worker& each = job.batch.workers[state.index];
    std::vector<Range>& pieces = loop->pieces_[worker];
    if (each.is_device()) pieces = in_few_pieces(job.writers.written_by(worker + 1), pieces, each.min_chunk);
    had_all_workers = had_all_workers && !state.is_preparing;
  }
  if (had_all_workers && ++loop->choices_ > kEarlyChoices)
    loop->turns_to_choice_ = std::size_t{1} << std::min(loop->choices_ - kEarlyChoices, kMostDoublings);
}

}  // namespace yoke::detail
