// 200 seeded faults and kills, 50 for each group of commands. After each, the output is right or absent, and the same
// command then finishes the job.
#include "yoke/tests/support/faults.hpp"
#include "yoke/tests/support/resumable_jobs.hpp"

namespace yoke::test {
namespace {

constexpr int kFaultsInGroup = kSanitized ? 6 : 50;

struct InjectedFault {
  std::string prefix;
  std::string options;
  std::vector<int> statuses;  ///< that the run may end with
};

InjectedFault draw_fault(std::mt19937& random, std::size_t disk_calls) {
  const std::vector<std::pair<std::string, int>> of_disk{{"kill", 137}, {"kill", 137}, {"kill", 137}, {"term", 75},
                                                         {"int", 75},   {"usr1", 75},  {"full", 1},   {"full", 1}};
  const std::vector<std::string> of_device{"allocate", "build", "launch", "copy-in", "copy-out", "hang", "corrupt"};
  if (random() % 3 != 0) {
    const auto& [kind, status] = of_disk[random() % of_disk.size()];
    return {ResumableJobs::disk_fault(kind, 1 + random() % disk_calls), "", {0, status}};
  }
  const std::string& kind = of_device[random() % of_device.size()];
  return {with_fault("opencl", fmt::format("{}:{}", kind, kind == "build" ? 1 : 1 + random() % 6)),
          fmt::format("--devices cpu,opencl --partitioner {} {}", random() % 2 == 0 ? "static:0.5" : "dynamic",
                      kind == "hang"      ? "--device-timeout 1"
                      : kind == "corrupt" ? "--verify all"
                                          : ""),
          {0, 1}};
}

void survive_faults(const std::string& group, unsigned seed) {
  ResumableJobs sandbox(group);
  std::vector<std::size_t> disk_calls;
  disk_calls.reserve(sandbox.jobs.size());
  for (const ResumableJob& job : sandbox.jobs) disk_calls.push_back(sandbox.disk_calls(job));
  std::mt19937 random(seed);
  // A fault counts only if it struck: a run may end before the call that was drawn.
  int struck = 0;
  for (std::size_t trial = 0; struck < kFaultsInGroup; ++trial) {
    REQUIRE(trial < 10 + 3 * kFaultsInGroup);
    const ResumableJob& job = sandbox.jobs[trial % sandbox.jobs.size()];
    const InjectedFault fault = draw_fault(random, disk_calls[trial % sandbox.jobs.size()]);
    const Outcome first = sandbox.attempt(job, fault.prefix, fault.options);
    INFO(fault.prefix << " yoke " << job.command << ' ' << fault.options << '\n' << first.err);
    REQUIRE(std::ranges::count(fault.statuses, first.status) == 1);
    const bool was_noticed =
        first.err.find("struck") != std::string::npos || first.err.find("opencl0") != std::string::npos;
    struck += first.status != 0 || was_noticed ? 1 : 0;
    if (first.status == 0 || std::filesystem::exists(sandbox.path(job.output))) REQUIRE(sandbox.is_right(job));

    if (first.status != 0) {
      const bool was_delivered = std::filesystem::exists(sandbox.path(job.output));
      const Outcome second = sandbox.attempt(job, "", fault.options.ends_with("all") ? "--verify all" : "");
      INFO(second.err);
      REQUIRE(second.status == 0);
      CHECK((second.err.find("from the beginning") == std::string::npos || was_delivered));
      REQUIRE(sandbox.is_right(job));
    }
    CHECK(std::filesystem::is_empty(sandbox.path("saved")));
    std::filesystem::remove(sandbox.path(job.output));
  }
}

}  // namespace

TEST_CASE("seeded faults and kills: modexp") { survive_faults("modexp", 1); }
TEST_CASE("seeded faults and kills: Paillier") { survive_faults("paillier", 2); }
TEST_CASE("seeded faults and kills: stencils") { survive_faults("stencil", 3); }
TEST_CASE("seeded faults and kills: encrypted stencils") { survive_faults("fhe", 4); }

}  // namespace yoke::test
