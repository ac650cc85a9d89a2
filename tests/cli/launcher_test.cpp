// Ranks that were not given the same job, tasks that MPI does not join, and signals under a launcher.
#include <fmt/format.h>

#include "yoke/tests/support/command_sandbox.hpp"
#include "yoke/tests/support/ranks.hpp"

namespace yoke::test {
namespace {

/// Runs yoke on two ranks, each in the directory that has its number.
Outcome run_in_own_directories(const Sandbox& sandbox, const std::string& arguments) {
  return sandbox.run(fmt::format("YOKE_DEVICES=cpu YOKE_CPUS=1 {} sh -c 'cd $OMPI_COMM_WORLD_RANK && exec yoke {} -q'",
                                 mpirun(2), arguments));
}

// `task N COMMAND` is one of three tasks of srun with no MPI.
const std::string kSlurmTask =
    "task() { SLURM_JOB_ID=7 SLURM_STEP_ID=${step:-0} SLURM_STEP_NUM_TASKS=3 SLURM_PROCID=$1 \"${@:2}\"; }\n";

}  // namespace

TEST_CASE("launchers: ranks whose inputs or keys differ under one name are refused, and copies are not") {
  NEEDS_MPI();
  const CommandSandbox sandbox("");
  sandbox.ok(R"(mkdir 0; seq 1000 1999 > 0/g; printf '0.25\n0.5\n0.25\n' > 0/w
    yoke paillier keygen --bits 1024 --private 0/k; cp -a 0 1)");
  const std::string stencil = "stencil g --weights w -o out";
  const std::string encrypt = "paillier encrypt --key k w -o out";
  REQUIRE(run_in_own_directories(sandbox, stencil).status == 0);
  CHECK(sandbox.ok("cat 0/out; rm 0/out") == sandbox.ok("yoke stencil 0/g --weights 0/w"));

  // Each has the size and the time of the other rank's file.
  for (const auto& [name, change, command] :
       {std::tuple{"g", "sed -i s/1500/1501/ 1/g", stencil},
        {"g", "sed -i s/1999/1998/ 1/g", "modexp g --exponent 3 --modulus 77 -o out"},
        {"w", "sed -i s/0.5/0.4/ 1/w", stencil},
        {"k", "yoke paillier keygen --bits 1024 --private 1/k --force", encrypt}}) {
    sandbox.ok(fmt::format("cp -a 0/* 1; {0}; touch -r 0/{1} 1/{1}", change, name));
    const Outcome outcome = run_in_own_directories(sandbox, command);
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, has(fmt::format("{}: ranks 0 and 1 see different content", name)));
    CHECK_FALSE(std::filesystem::exists(sandbox.path("0/out")));
  }
}

TEST_CASE("launchers: of tasks that MPI does not join, one writes each file") {
  const CommandSandbox sandbox("");
  const std::string keygen = "yoke rsa keygen --bits 1024 --force --private k --public p";
  for (const char* separator : {"&", ";"}) {  // together, and one after another
    CHECK(sandbox.ok(kSlurmTask + fmt::format(R"(step={2}
      for i in 0 1 2; do (task $i {0} 2> /dev/null && echo 0 || echo $?) {1} done | sort
      echo m | yoke rsa encrypt --key p | yoke rsa decrypt --key k)",
                                              keygen, separator, int{*separator})) == "0\n2\n2\nm\n");
  }
  const Outcome late = sandbox.run(kSlurmTask + "step=59; task 1 " + keygen);
  CHECK_THAT(late.err, has("another task of this launch") && has("--mpi=pmix"));

  // A task may write its own files again, and so may a later step, or the batch script.
  CHECK(sandbox.ok(kSlurmTask + R"(echo 2,10,1000 > t
    for i in 0 1 2 1; do task $i yoke modexp t -o out.$i; task $i yoke modexp t -o /dev/null; done
    step=1; task 2 yoke modexp t -o out.0
    SLURM_JOB_ID=7 SLURM_NTASKS=3 SLURM_PROCID=0 yoke modexp t -o out.1
    cat out.*)") == "24\n24\n24\n");
}

TEST_CASE("launchers: singletons that a foreign process manager starts write a file once") {
  NEEDS_MPI();
  const CommandSandbox sandbox("");
  CHECK(sandbox.ok(R"(echo 2,10,1000 > t; export ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0
    for i in 0 1; do PMI_SIZE=2 PMI_RANK=$i yoke modexp t -o out 2> /dev/null && echo 0 || echo $?; done
    cat out)") == "0\n2\n24\n");
}

TEST_CASE("launchers: a command that rank 0 runs alone exits 75 on a signal, on every rank") {
  NEEDS_MPI();
  const CommandSandbox sandbox("");
  sandbox.ok(R"(yoke fhe plan --shape 8x8 --weights heat -o plan; mkfifo pipe
    yoke fhe keygen --plan plan --secret s --public p)");
  // Each waits for its input, so the signal comes while the checkpoint is open.
  for (const char* command : {"fhe stencil --plan plan --key p pipe", "modexp pipe"}) {
    const Outcome outcome = sandbox.run(fmt::format(R"(rm -rf saved
      YOKE_DEVICES=cpu {} sh -c 'echo $$ > rank.$OMPI_COMM_WORLD_RANK; exec yoke {} --checkpoint saved -o out' &
      until test -e saved/yoke.lock; do sleep 0.05; done
      kill -USR1 $(cat rank.*); wait $!)",
                                                    mpirun(3), command));
    INFO(command << '\n' << outcome.err);
    CHECK(outcome.status == 75);
  }
}

}  // namespace yoke::test
