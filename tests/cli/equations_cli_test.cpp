// `yoke stencil --program`: its refusals, snapshots, checkpoints and ranks. tests/python compares it with NumPy.
#include <nlohmann/json.hpp>

#include "yoke/tests/support/ranks.hpp"
#include "yoke/tests/support/resumable_jobs.hpp"

namespace yoke::test::equations_cli {
namespace {

// With k = 0.2 it converges after the source has stopped, and with k = 1e100 it overflows in step 4.
const std::string kJob = "--program p --field u=g --field old=g --field source=c ";
const std::string kSettling = kJob + "--field k=0.2 --steps 500 --until 1e-3 --every 10 --time-block 2 ";
const std::string kExploding = kJob + "--field k=1e100 --steps 40 --every 3 --time-block 2 ";

/// Holds the program p and the tables g and c, which the stored checkpoint was made from.
struct ProgramSandbox : CommandSandbox {
  ProgramSandbox() : CommandSandbox("stencil") {
    ok("cp " YOKE_SOURCE_DIR "/tests/samples/checkpoint-program-1/{p,g,c} .");
  }

  /// Saves at every chance, if it is given a checkpoint.
  Outcome stencil(const std::string& arguments, const std::string& prefix = "") const {
    return run(
        fmt::format("export YOKE_DEVICES=cpu YOKE_CPUS=1 YOKE_QUIET=1 YOKE_CHECKPOINT_SECONDS=0\n{} yoke stencil {}",
                    prefix, arguments));
  }

  /// The standard error of a run that must succeed.
  std::string says(const std::string& arguments, const std::string& prefix = "") const {
    const Outcome outcome = stencil(arguments, prefix);
    INFO(arguments << '\n' << outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome.err;
  }

  /// The message of a run that must be refused, and leave every file as it was.
  std::string refusal(const std::string& arguments) const {
    const std::string list = "find . | sort; find . -type f | sort | xargs cksum";
    const std::string before = ok(list);
    const std::string message = error(arguments);
    CHECK(ok(list) == before);
    return message;
  }

  std::string names_in(const std::string& directory) const { return ok("cd " + directory + "; LC_ALL=C; echo *"); }
  nlohmann::json result() const { return nlohmann::json::parse(read("r"))["result"]; }

  /// Stops a run in the directory `out` at some write after its first snapshots, with a checkpoint in `saved`.
  void interrupt(const std::string& arguments, const std::string& fault, std::size_t call = 60) const {
    const Outcome outcome = stencil(arguments + "-o out --checkpoint saved", ResumableJobs::disk_fault(fault, call));
    INFO(outcome.err);
    REQUIRE(outcome.status == (fault == "kill" ? 137 : fault == "full" ? 1 : 75));
    REQUIRE_FALSE(std::filesystem::exists(path("out/u.npy")));
  }
};

}  // namespace

TEST_CASE("stencil --program: bad arguments are refused, and touch no file") {
  const ProgramSandbox box;
  box.write("short", "1.5,2.5\n3.5,4.5\n");
  box.write("line", "1.5\n2.5\n");
  box.write("bad", "# a comment\r\nu = u +\r\n");
  box.write("7", "1.5\n");
  box.ok("yoke stencil g --weights heat -o u.npy; mkdir m; cp u.npy m/u.20.npy; seq -f '# %g' 20000 >long");
  const std::string job = kJob + "--field k=0.2 -o out ";
  const std::string but_u = "--program p --field old=0 --field source=0 --field k=0.2 ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {job + "g", "--program takes no GRID"},
      {job + "--weights heat", "--program takes no GRID"},
      {"g --weights heat --field k=1", "are for --program"},
      {"g", "--weights is required"},
      {"g --weights heat --png", "--png needs a file"},
      {"g --weights heat --steps 4 --every 2", "give -o NAME.npy"},
      {"g --weights heat --until 1", "--until needs --steps"},
      {kJob + "--field k=1", "give -o DIR"},
      {job + "-o out.npy", "-o names a directory"},
      {job + "--png out.png", "--png names a directory"},
      {job + "--field k=0.3", "--field k is given twice"},
      {job + "--field z=1", "no use for 'z'"},
      {job + "--field ../z=1", "NAME=FILE or NAME=NUMBER"},
      {kJob + "-o out", "'k' has no value"},
      {kJob + "-o out --field k=7", "write k=./7 for the file"},
      {kJob + "-o out --field k=1,000", "no comma"},
      {kJob + "-o out --field k=1/4", "k=1/4: this is neither a number"},
      {job + "--first-step 10 --steps 9 --every 10", "no snapshot"},
      {kJob + "-o out --field k=1e300 --type float", "too large for a float"},
      {kJob + "-o out --field k=short", "c has shape (12, 10), and short has (2, 2)"},
      {job + "--shape 3x4", "--shape has shape (3, 4)"},
      {but_u + "-o out --field u=0", "--shape"},
      {but_u + "-o out --field u=line", "this offset is for 2 axes"},
      {but_u + "-o . --field u=u.npy", "would overwrite u.npy"},
      {but_u + "-o m --field u=m/u.20.npy --steps 40 --every 10", "would overwrite m/u.20.npy"},
      {job + "--png --report out/old.png", "two outputs"},
      {job + "--boundary zero,zero,zero", "one for each axis"},
      {job + "--steps 9 --until -1", "0 or more"},
      {job + "--every 5", "no snapshot"},
      {job + "--steps 10001 --every 1", "the limit is 10000"},
      {job + "--steps 9 --every 3 --snapshot k", "does not assign 'k'"},
      {job + "--png --scale 2:1", "below its HIGH"},
      {job + "--png --slice 1", "three axes"},
      {job + "--program bad", "bad:2:8: "},
      {job + "--program u.npy", "not a text file"},
      {job + "--program long", "65536 bytes"},
      {job + "--program /dev/zero", "not a text file"}};
  for (const auto& [arguments, cause] : cases) CHECK_THAT(box.refusal(arguments), has(cause));
}

TEST_CASE("stencil --program: text comes in any encoding, and a constant may lie beside the results") {
  const ProgramSandbox box;
  const std::string job = kJob + "--field k=0.2 --steps 5 ";
  box.says(job + "-o plain");
  box.ok("sed 's/$/\\r/' p | iconv -t UTF-16 >wide; yoke stencil c --weights heat --steps 0 -o source.npy");
  box.says(job + "--program - -o piped <wide");
  box.says("--program wide --field u=- --field old=- --field source=source.npy --field k=0.2 --steps 5 -o . <g");
  box.ok("diff -r plain piped; cmp u.npy plain/u.npy; cmp old.npy plain/old.npy");
}

TEST_CASE("stencil --program: it says where a run converged or broke") {
  const ProgramSandbox box;
  const std::string said = box.says(kSettling + "-o a --report r", "YOKE_QUIET=0");
  const auto steps = box.result()["steps"].get<int>();
  CHECK_THAT(said, has(fmt::format("yoke: converged at step {}\n", steps)));
  CHECK(box.result()["converged"] == 1);
  CHECK(box.ok("ls a/u.*.npy | wc -l") == fmt::format("{}\n", steps / 10));

  CHECK_THAT(box.says(kSettling + fmt::format("--steps {} -o b --report r", steps - 1)), has("did not converge"));
  CHECK(box.result()["converged"] == 0);
  box.ok("cmp a/old.npy b/u.npy");

  CHECK_THAT(box.says(kExploding + "-o d --report r"), has("warning: step 4 "));
  CHECK(box.result()["not_finite_at_step"] == 4);
  const Outcome ended = box.stencil(kExploding + "--until 0 --png -o e");
  CHECK(ended.status == 1);
  CHECK_THAT(ended.err, has("step 4 "));
  CHECK(box.names_in("e") == "old.03.npy u.03.npy\n");
}

TEST_CASE("stencil --program: snapshots of two runs are never mixed") {
  const ProgramSandbox box;
  const std::string job = kJob + "--field k=0.2 --snapshot u -o out --steps 30 --every 10 ";
  CHECK(box.says(job + "--png").empty());
  CHECK(box.names_in("out") == "old.npy old.png u.10.npy u.10.png u.20.npy u.20.png u.30.npy u.30.png u.npy u.png\n");
  for (const char* change : {"--every 15", "--steps 20", "--steps 100"})
    CHECK_THAT(box.refusal(job + change), has("two runs would be mixed"));
  CHECK_THAT(box.refusal(kJob + "--field k=missing -o out --steps 30 --every 10"), has("nor a file"));

  CHECK_THAT(box.says(job + "--png --until 1e9"), !has("converged"));
  CHECK(box.names_in("out") == "old.npy old.png u.npy u.png\n");
  CHECK_THAT(box.says(job), has("stay beside this one's: out/old.png and 1 more"));
}

TEST_CASE("stencil --every: a rerun replaces nothing until it finishes") {
  const ProgramSandbox box;
  const std::string job = kJob + "--steps 40 --every 3 --time-block 2 --png ";
  box.says(job + "--field k=0.1 -o out --report out/r");
  box.ok("rm out/r && chmod 600 out/u.06.npy");
  box.says(job + "--field k=0.2 -o whole");
  box.ok("cp -r out first");
  const Outcome broken = box.stencil(job + "--field k=1e100 --until 0 -o out");
  CHECK(broken.status == 1);
  CHECK_THAT(broken.err, has("its snapshots are in out/yoke-unfinished/"));
  CHECK(box.names_in("out/yoke-unfinished") == "old.03.npy u.03.npy\n");
  const std::string go_on =
      "--program p --field u=out/yoke-unfinished/u.03.npy --field old=0 --field source=0 --field k=0 ";
  CHECK_THAT(box.refusal(go_on + "--steps 40 --every 3 -o out"), has("would overwrite out/yoke-unfinished/u.03.npy"));
  CHECK_THAT(box.refusal(go_on + "--first-step 3 --steps 37 --every 3 -o out"), has("did not finish"));

  const std::string again = job + "--field k=0.2 -o out --checkpoint saved";
  CHECK(box.stencil(again, ResumableJobs::disk_fault("kill", 60)).status == 137);
  box.ok("diff -r -x yoke-unfinished first out");
  box.says(again + " --report r");
  CHECK(box.result()["checkpoint_resumed_at"] > 3);
  box.ok("diff -r whole out && test $(stat -c %a out/u.06.npy) = 600");
  CHECK_THAT(box.says(job + "--field k=0.2 --until 1e9 -o out"), has("which are removed: out/old.03.npy and"));

  box.write("huge", "1e200,1e200,1e200\n");
  const std::string weights = "g --steps 4 --every 1 --until 0 -o w/h.npy --png w/h.png --weights ";
  box.ok("mkdir w");
  box.says(weights + "heat");
  box.ok("cp -r w kept");
  CHECK(box.stencil(weights + "huge").status == 1);
  box.ok("diff -r -x h.yoke-unfinished kept w");
  CHECK(box.names_in("w/h.yoke-unfinished") == "h.1.npy\n");
  box.says(weights + "heat");
  box.ok("diff -r kept w");
}

TEST_CASE("stencil --first-step: a run that is continued gives the files of a whole one") {
  const ProgramSandbox box;
  const std::string job = "--program p --field source=c --field k=0.2 --every 3 ";
  box.says(job + "--field u=g --field old=g --steps 12 -o whole");
  // The source is still on at step 4, which is no multiple of --every.
  box.says(job + "--field u=g --field old=g --steps 4 -o out");
  const std::string go_on = job + "--field u=u.npy --field old=old.npy --first-step 4 --steps 8 ";
  box.ok("cp out/u.npy out/old.npy .");
  box.says(go_on + "-o out --snapshot u --report r");
  CHECK(box.result()["steps"] == 12);
  CHECK(box.names_in("out") == "old.3.npy old.npy u.12.npy u.3.npy u.6.npy u.9.npy u.npy\n");
  box.ok("for n in 3 6 9; do cmp out/u.$n.npy whole/u.0$n.npy || exit; done; cmp out/u.npy whole/u.npy");

  // A series keeps its padding, though these steps alone would need less.
  box.ok("cp -r whole part; rm part/*.0[69].npy part/*.12.npy");
  box.says(job + "--field u=part/u.03.npy --field old=part/old.03.npy --first-step 3 --steps 3 -o part");
  box.ok("cmp part/u.06.npy whole/u.06.npy; cmp part/u.03.npy whole/u.03.npy; rm -r out whole");

  const std::string late = kExploding + "--first-step 1000 ";
  CHECK_THAT(box.says(late + "-o whole"), has("warning: step 1004 "));
  box.interrupt(late, "kill");
  box.says(late + "-o out --checkpoint saved");
  box.ok("diff -r whole out; test -e out/u.1002.npy");
}

TEST_CASE("stencil --program: a snapshot that cannot be written ends the run") {
  const ProgramSandbox box;
  const Outcome outcome =
      box.stencil(kJob + "--field k=0.2 --steps 10000000 --every 5000 -o out", ResumableJobs::disk_fault("full", 3));
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, has("00005000.npy: cannot write: No space left"));
  CHECK_FALSE(std::filesystem::exists(box.path("out")));
}

TEST_CASE("stencil --program: a run that resumes gives the same files") {
  const ProgramSandbox box;
  for (const auto& [job, fault] : {std::pair{kSettling + "--png ", "kill"}, std::pair{kExploding, "full"}}) {
    INFO(job << fault);
    box.says(job + "-o whole --report r");
    const nlohmann::json whole = box.result();
    box.interrupt(job, fault);
    box.says(job + "-o out --checkpoint saved --report r");
    box.ok("diff -r whole out; rm -r whole out");
    CHECK(box.result()["checkpoint_resumed_at"] > 4);
    for (const char* figure : {"steps", "converged", "not_finite_at_step", "png_highest_u"})
      CHECK(box.result().value(figure, -1.0) == whole.value(figure, -1.0));
  }
}

TEST_CASE("stencil --program: the stored checkpoint resumes, and only for its own job and snapshots") {
  const ProgramSandbox box;
  box.ok("cp -r " YOKE_SOURCE_DIR "/tests/samples/checkpoint-program-1/{saved,out} .; touch saved/yoke.output");
  box.ok("sed s/8/9/ p >other; sed 's/ = /=/; s/$/ # Words do not count./' p >same; cp -r out kept");
  const auto with = [](const std::string& from, const std::string& to) {
    return std::regex_replace(kSettling, std::regex(from), to) + "-o out --checkpoint saved";
  };
  const auto refusal = [&](const std::string& arguments) {
    const Outcome outcome = box.stencil(arguments);
    CHECK(outcome.status == 2);
    return outcome.err;
  };
  const std::vector<std::array<std::string, 3>> changes{
      {"program p", "program other", "--program"}, {"k=0.2", "k=0.21", "--field k"},
      {"old=g", "old=c", "--field old"},           {"--until 1e-3", "", "--until"},
      {"every 10", "every 5", "--every"},          {"$", "--snapshot u ", "--snapshot"},
      {"$", "--first-step 10 ", "--first-step"},   {"$", "--boundary zero,mirror ", "--boundary"}};
  for (const auto& [from, to, name] : changes) CHECK_THAT(refusal(with(from, to)), has("is for another " + name));
  box.ok("cp out/old.010.npy out/u.010.npy");
  CHECK_THAT(refusal(with("$", "")), has("out/u.010.npy: this is not the snapshot"));

  box.ok("rm out/u.010.npy");
  CHECK_THAT(box.says(with("program p", "program same") + " --report r"), has("are not made again: out/u.010.npy"));
  CHECK(box.result()["checkpoint_resumed_at"] >= 10);
  box.says(kSettling + "-o whole");
  box.ok("cp kept/u.010.npy out; diff -r whole out");
}

TEST_CASE("stencil --program: a line of a mix waits for the fields that it reads") {
  const ProgramSandbox box;
  const std::string first = kJob + "--field k=0.2 --steps 20 --every 10 -o ";
  const std::string second =
      "--program p --field u=a/u.10.npy --field old=a/old.npy --field source=0 --field k=0.2 -o ";
  box.write("jobs", fmt::format("stencil {}a\nstencil {}b --priority 1\n", first, second));
  box.ok(fmt::format("yoke mix jobs; yoke stencil {}alone; diff -r b alone", second));
}

TEST_CASE("selftest: with no compiler, the check of a program is skipped") {
  const CommandSandbox box("selftest");
  CHECK_THAT(box.ok("env -u YOKE_CXX -u CXX PATH=/none YOKE_CACHE_DIR=$PWD/cache " YOKE_BIN_DIR "/yoke selftest"),
             has("skip   cpu0     stencil") && has(" skipped\n") && !has("FAILED"));
}

TEST_CASE("mpirun: a program's files are those of one process, from the start or from its checkpoint") {
  NEEDS_MPI();
  const ProgramSandbox box;
  const std::string job = kSettling + "--png ";
  const std::string alone = box.says(job + "-o whole");
  CHECK(box.says(job + "-o three --verify sample", mpirun(3)) == alone);
  box.interrupt(job, "usr1");
  box.says(job + "-o out --checkpoint saved", mpirun(2));
  box.ok("diff -r whole three; diff -r whole out; mkdir 0 1; cp p g c 0; cp p c 1; cp c 1/g");
  const Outcome unequal = box.run(mpirun(2) + "sh -c 'cd $OMPI_COMM_WORLD_RANK && exec yoke stencil " + job + "-o o'");
  CHECK(unequal.status == 2);
  CHECK_THAT(unequal.err, has("g: ranks 0 and 1 see different content"));
}

TEST_CASE("equations: the C++ example keeps its rod's heat, and spreads it evenly") {
  const Outcome outcome = Sandbox().run("insulated_rod cpu");
  CHECK(outcome.status == 0);
  CHECK(outcome.out.ends_with("the ends are at 25 and 25\n"));
}

}  // namespace yoke::test::equations_cli
