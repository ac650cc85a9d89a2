// The ways in which StarPU, left to itself, would abort, hang, spin or fall back silently.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "yoke/runtime/detail/machine/selection.hpp"
#include "yoke/runtime/detail/machine/topology.hpp"
#include "yoke/tests/support/ranks.hpp"

namespace yoke::test {
namespace {

const std::string kSmallRun = " yoke run modexp --bits 128 --size 300 --report r.json ";

std::string output_of(const std::string& command) {
  const Outcome outcome = Sandbox().run(command);
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

nlohmann::json report_of(const std::string& command) {
  auto report = nlohmann::json::parse(output_of("(" + command + ") >/dev/null && cat r.json"));
  CHECK(report["verified"] == true);
  return report;
}

}  // namespace

// A spinning thread would use a whole second; these limits are on CPU time, not on speed.
TEST_CASE("process: an idle runtime uses no CPU") { CHECK(std::stod(output_of("runtime_probe idle")) < 0.02); }

TEST_CASE("process: a worker sleeps while its device runs, with the next chunk already copied in") {
  const std::string out = output_of("runtime_probe waiting");
  CHECK(std::stod(out) < 0.1);
  CHECK_THAT(out, has("worked\nworked\n"));
}

TEST_CASE("process: a device that fails in mid-kernel ends every job with an error") {
  const std::string out = output_of("ASAN_OPTIONS=detect_leaks=0 runtime_probe lost-device");
  CHECK_THAT(out, has("error: opencl0 was lost: a kernel failed while it ran") && !has("worked"));
}

TEST_CASE("process: a device whose memory another program holds fails only the jobs that need it") {
  CHECK_THAT(output_of("runtime_probe full-device"),
             has("failed on opencl0: it has no memory for") && has("no other worker can run the job\nworked\n"));
}

TEST_CASE("process: a copy that fails while it runs, or never ends, is an error") {
  CHECK_THAT(output_of("ASAN_OPTIONS=detect_leaks=0 runtime_probe failed-copy"),
             has("error: opencl0 was lost: a copy failed while it ran"));
  CHECK_THAT(output_of("runtime_probe stuck-copy"), has("error: opencl0 stopped answering"));
}

TEST_CASE("process: every thread stays inside the affinity mask") {
  const std::string cpu = std::to_string(detail::survey_cpus().cores.back().back());
  CHECK(output_of("taskset -c " + cpu + " runtime_probe masks") == cpu + "\n");
  CHECK(report_of("taskset -c " + cpu + kSmallRun)["workers"].size() == 1);
}

TEST_CASE("process: a mask with gaps is kept") {
  const std::vector<std::vector<unsigned>> cores = detail::survey_cpus().cores;
  SKIP_UNLESS(cores.size() >= 2, "needs two cores");
  // This topology puts a processor that the mask lacks between two real ones, so two cores are enough for a gap.
  const auto [low, high] = std::minmax(cores.front()[0], cores.back()[0]);
  const std::string gap =
      fmt::format("HWLOC_THISSYSTEM=1 HWLOC_SYNTHETIC='core:3 pu:1(indexes={},{},{})' taskset -c {},{}", low, high + 1,
                  high, low, high);
  CHECK(output_of(gap + " runtime_probe masks") == fmt::format("{}\n{}\n", low, high));
  CHECK(report_of(gap + kSmallRun)["workers"].size() == 2);
}

TEST_CASE("process: 256 CPU workers on a synthetic machine") {
  const auto report = report_of("unset ${!SLURM_@}; HWLOC_SYNTHETIC='package:2 numa:2 core:64 pu:2'" + kSmallRun +
                                "--partitioner static:1");
  REQUIRE(report["workers"].size() == 256);
  for (const auto& worker : report["workers"]) CHECK(worker["items"] > 0);
}

TEST_CASE("process: cgroup quotas are read, in both versions and from parents") {
  const Sandbox root;
  CHECK(detail::cgroup_cpu_quota(root.path("")) == 0);
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  CHECK(detail::cgroup_cpu_quota(root.path("")) == 0);
  root.write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  CHECK(detail::cgroup_cpu_quota(root.path("")) == 2.5);
  root.write("proc/self/cgroup", "4:cpuset:/\n3:cpu,cpuacct:/docker/a\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  CHECK(detail::cgroup_cpu_quota(root.path("")) == 0.5);

  Machine machine;
  machine.cores.resize(8);
  machine.cpu_quota = 2.5;
  CHECK(detail::Selection({}).cpu_workers(machine) == 3);
}

TEST_CASE("process: auto takes each real accelerator once") {
  Machine machine;
  const auto add = [&](WorkerKind kind, unsigned number, const std::string& model, const std::string& uuid) {
    DeviceInfo& device = machine.devices.emplace_back();
    device.worker = {.name = fmt::format("{}{}", to_string(kind), number), .kind = kind, .model = model};
    device.worker.is_host_cpu = model == "PoCL";
    device.number = number;
    device.uuid = uuid;
  };
  add(WorkerKind::opencl, 0, "PoCL", "");
  add(WorkerKind::opencl, 1, "Card", "aa");
  add(WorkerKind::opencl, 2, "Card", "");
  add(WorkerKind::opencl, 3, "Other", "cc");
  add(WorkerKind::opencl, 4, "Other, by a second driver", "cc");
  add(WorkerKind::cuda, 0, "Card", "aa");
  add(WorkerKind::cuda, 1, "Card", "bb");
  detail::mark_automatic_choice(machine.devices);
  const auto chosen = [&](const std::string& devices) {
    std::string names;
    for (const DeviceInfo& device : detail::Selection({devices}).devices(machine)) names += device.worker.name + ' ';
    return names;
  };
  CHECK(chosen("auto") == "opencl3 cuda0 cuda1 ");
  CHECK(chosen("cpu,cuda:1,opencl:0,cuda:1") == "opencl0 cuda1 ");
  CHECK_THROWS_WITH(chosen("cuda:2"), has("no device with that index"));
}

TEST_CASE("process: auto keeps a core for each GPU's thread") {
  using Counts = std::pair<std::size_t, std::size_t>;  // CPU workers beside open GPUs, and host threads
  const auto counts = [](const RuntimeOptions& options, std::size_t cores, std::size_t count, bool are_gpus = true) {
    Machine machine;
    machine.cores.resize(cores);
    std::vector<DeviceInfo> devices(count);
    for (DeviceInfo& device : devices) device.worker = {.kind = WorkerKind::opencl, .is_host_cpu = !are_gpus};
    const detail::Selection selection(options);
    return Counts{selection.cpu_workers(machine) - selection.kept_cores(machine, devices),
                  selection.host_threads(machine, devices)};
  };
  CHECK(counts({}, 16, 0) == Counts{16, 16});
  CHECK(counts({}, 16, 1) == Counts{15, 15});
  CHECK(counts({}, 16, 4) == Counts{12, 12});
  CHECK(counts({}, 4, 8) == Counts{1, 3});
  CHECK(counts({}, 2, 1) == Counts{1, 2});
  CHECK(counts({}, 1, 1) == Counts{1, 1});
  CHECK(counts({}, 16, 1, false) == Counts{16, 16});
  CHECK(counts({.cpus = 16}, 16, 1) == Counts{16, 16});
  CHECK(counts({.cpus = 3}, 16, 1) == Counts{3, 3});
  CHECK(counts({.devices = "cpu,opencl"}, 16, 1) == Counts{16, 16});
}

TEST_CASE("process: a home that cannot be written is no obstacle, and leaves nothing behind") {
  const std::string homeless = "mkdir tmp; env -u YOKE_CACHE_DIR -u XDG_CACHE_HOME HOME=/proc/none TMPDIR=$PWD/tmp";
  report_of(homeless + kSmallRun + "--devices cpu,opencl:0 --partitioner static && rmdir tmp");
}

TEST_CASE("process: jobs share a cold cache, and a damaged one is rebuilt") {
  const std::string run = "YOKE_CACHE_DIR=cache POCL_DEVICES=pthread" + kSmallRun;
  report_of(run + "& " + run + "&& wait $! && truncate -s 20 cache/starpu/*/bus/* && " + run);
}

TEST_CASE("process: a device that is requested and absent is an error") {
  const Sandbox sandbox;
  const Outcome cuda = sandbox.run("CUDA_VISIBLE_DEVICES=" + kSmallRun + "--devices cpu,cuda");
  CHECK(cuda.status == 1);
  CHECK_THAT(cuda.err, has("device cuda was requested, but "));
  const Outcome opencl = sandbox.run("OCL_ICD_VENDORS=$PWD" + kSmallRun + "--devices opencl");
  CHECK(opencl.status == 1);
  CHECK_THAT(opencl.err, has("no OpenCL driver"));
  CHECK(sandbox.file_count() == 0);
  report_of("OCL_ICD_VENDORS=$PWD" + kSmallRun);
}

TEST_CASE("process: a buffer past OpenCL's largest allocation is split, or refused when needed whole") {
  const std::string out = output_of("POCL_MEMORY_LIMIT=1 runtime_probe large-allocation");
  CHECK_THAT(out, has("in one piece, and opencl0 allocates at most") && has("\nworked\n"));
}

TEST_CASE("process: signal handlers are left alone") { CHECK(output_of("runtime_probe signals") == "kept\nkept\n"); }

TEST_CASE("process: a forked child gets an error, and its parent carries on") {
  const std::string refusal =
      "error: yoke cannot run in a process that was forked after a runtime started; fork first, "
      "or exec a new process\n";
  CHECK(output_of("runtime_probe fork") == refusal + refusal + "worked\n");
}

TEST_CASE("process: StarPU's own variables change nothing") {
  const auto report = report_of("STARPU_ENABLE_MAP=1 STARPU_NCPU=7 STARPU_NOPENCL=0 STARPU_DISABLE_KERNELS=1" +
                                kSmallRun + "--cpus 1 --devices cpu,opencl:1 --partitioner static");
  REQUIRE(report["workers"].size() == 2);
  CHECK(report["workers"][1]["name"] == "opencl1");
  CHECK(report["workers"][1]["items"] == 150);
}

TEST_CASE("process: ranks of one core each start under mpirun") {
  NEEDS_MPI();
  const std::string out =
      output_of("echo 2,10,1000 >t; " + mpirun(2, "--bind-to core:overload-allowed") + "yoke modexp t");
  CHECK(out == "24\n");
}

}  // namespace yoke::test
