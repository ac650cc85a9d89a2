#include "yoke/workloads/fhe/job.hpp"

#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/fhe/detail/tile_pass.hpp"

namespace yoke::fhe {

Job::Job(Runtime& runtime, Plan plan, RunOptions options, Checkpoint* checkpoint)
    : context_(std::make_unique<JobContext>(JobContext{runtime, std::move(plan), std::move(options), checkpoint})) {}

Job::~Job() = default;

const Plan& Job::plan() const { return context_->plan; }

const ckks::Parameters& Job::parameters() const { return context_->parameters; }

// The time between passes is the caller's, who spends it on putting the results in place.
Report Job::report() {
  Report report = context_->report;
  report.seconds = seconds_since(context_->start);
  report.phases["write"] += report.seconds - context_->report.seconds;
  report.partitioner = context_->options.partitioner()->name();
  report.items = context_->is_first_rank() ? plan().equation().cells() : 0;
  report.result["predicted_error"] = plan().error();
  report.result["rounds"] = static_cast<double>(plan().rounds());
  return report;
}

}  // namespace yoke::fhe
