#include "yoke/workloads/function_workload.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>

namespace yoke {
namespace {

std::size_t parse_trial_size(const std::string& text) {
  return parse_count(text, "a size", 1, std::numeric_limits<std::ptrdiff_t>::max());
}

}  // namespace

std::size_t Trial::size(std::size_t usual) const {
  return request_.size.empty() ? usual : parse_trial_size(request_.size);
}

void Trial::time(const std::function<void()>& work) {
  const Report part = runtime_.measure(request_.run, work);
  if (!timed_) {
    timed_ = part;
    return;
  }
  timed_->add_work(part);
  timed_->items += part.items;
  timed_->seconds = timed_->phases["compute"] += part.seconds;
  for (const auto& [name, count] : part.result) timed_->result[name] += count;
}

JobModel FunctionWorkload::model(const RunRequest& request) const {
  if (!request.size.empty()) {
    if (!takes_trial_)
      throw std::invalid_argument(fmt::format("{} has no size, since its function takes no Trial", name_));
    parse_trial_size(request.size);
  }
  return Workload::model(request);
}

Report FunctionWorkload::run(Runtime& runtime, const RunRequest& request) const {
  model(request);
  Trial trial(runtime, request);
  std::optional<bool> is_right;
  const Report whole = runtime.measure(request.run, [&] { is_right = function_(runtime, trial); });
  Report report = trial.timed().value_or(whole);
  report.workload = name_;
  report.verified = whole.verified;
  if (is_right && (request.verify || !*is_right)) report.verified = *is_right && whole.verified.value_or(true);

  // Otherwise a sweep would take the CPUs' time for that of a device alone, or time nothing.
  const std::vector<std::string>& asked = request.run.workers;
  const auto did_work = [&](const WorkerReport& share) {
    return share.items != 0 && (asked.empty() || std::ranges::count(asked, share.worker.name) != 0);
  };
  if (std::ranges::none_of(report.workers, did_work)) {
    throw std::runtime_error(
        fmt::format("{} ran no timed job{}{}", name_, asked.empty() ? "" : " on ", fmt::join(asked, ", ")));
  }
  return report;
}

}  // namespace yoke
