// What a batch job lacks, and what its report records.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "yoke/runtime/provenance.hpp"
#include "yoke/runtime/report.hpp"
#include "yoke/tests/support/command_sandbox.hpp"
#include "yoke/tests/support/samples.hpp"

namespace yoke::test {
namespace {

const std::string kOnBothKinds =
    " yoke run mandelbrot --size 2000 --cpus 1 --devices cpu,opencl:0 --partitioner static";

nlohmann::json record_of(const CommandSandbox& sandbox, const std::string& command) {
  sandbox.ok(command + " --report r.json");
  return nlohmann::json::parse(sandbox.read("r.json"));
}

}  // namespace

TEST_CASE("batch job: a home that is unset or missing is no obstacle, and is not made") {
  const std::string home = GENERATE("-u HOME", "HOME=$PWD/absent");
  const CommandSandbox sandbox("");
  sandbox.ok(fmt::format("mkdir tmp; env -u YOKE_CACHE_DIR -u XDG_CACHE_HOME {} TMPDIR=$PWD/tmp{}; rmdir tmp", home,
                         kOnBothKinds));
  CHECK(sandbox.file_count() == 0);
}

TEST_CASE("batch job: a read-only home with an old cache in it is left alone") {
  const CommandSandbox sandbox("");
  SKIP_UNLESS(sandbox.run("unshare --map-root-user --mount true").status == 0, "needs a mount namespace");
  const std::string folder = GENERATE("home", "home/.cache/yoke/starpu");
  sandbox.ok(fmt::format(R"(
    unset YOKE_CACHE_DIR XDG_CACHE_HOME; mkdir home; export HOME=$PWD/home
    yoke devices; rm home/.cache/yoke/starpu/*.sum
    unshare --map-root-user --mount sh -c 'mount --bind -o ro {0} {0} && ! touch {0}/x && yoke run mandelbrot --size 9')",
                         folder));
}

TEST_CASE("batch job: eight jobs start at once on one empty cache") {
  const CommandSandbox sandbox("");
  sandbox.ok(fmt::format(R"(
    export YOKE_CACHE_DIR=$PWD/cache POCL_DEVICES=pthread
    for i in 1 2; do {0} --report $i.json & jobs[i]=$!; done
    for i in 3 4 5 6 7 8; do yoke run mandelbrot --size 9 --report $i.json & jobs[i]=$!; done
    for job in ${{jobs[*]}}; do wait $job; done)",
                         kOnBothKinds));
  CHECK(sandbox.ok("grep -l '\"verified\": true' *.json | wc -l") == "8\n");
  // StarPU has at most one set of files for each of the two choices of devices.
  CHECK(std::stoi(sandbox.ok("ls cache/starpu/*.sum | wc -l")) <= 2);
}

TEST_CASE("batch job: with no terminal, or closed streams, messages stay out of the results") {
  const CommandSandbox sandbox("");
  sandbox.write("t.csv", "base,exponent,modulus\n2,10,1000\n");
  const Outcome detached = sandbox.run("env -u TERM setsid --wait yoke modexp t.csv");
  CHECK(detached.out == "24\n");
  CHECK_THAT(detached.err, has("1 item") && !has("\r") && !has("\x1b"));

  // This warns that the option overrides a column, by which time the report is open.
  for (const char* closed : {"2>&-", "<&- >&- 2>&-"}) {
    sandbox.ok(fmt::format("yoke modexp t.csv --modulus 100 -o out --report r.json {}", closed));
    CHECK(sandbox.read("out") == "24\n");
    CHECK(nlohmann::json::accept(sandbox.read("r.json")));
  }
  CHECK(sandbox.run("yoke modexp t.csv --report r.json >&-").status == 1);
}

TEST_CASE("provenance: the report has the build, host, devices and job, and no other variable") {
  const CommandSandbox sandbox("");
  const nlohmann::json report =
      record_of(sandbox, "SLURM_JOB_ID=41 SLURM_JWT=hush YOKE_TOKEN=hush YOKE_CPU_PATH=portable" + kOnBothKinds);
  check_has_fields(report, sample("report-provenance-1.json"));
  CHECK(report["version"] == YOKE_VERSION);
  CHECK(report["command"] == kOnBothKinds.substr(1) + " --report r.json");
  CHECK(report["directory"].get<std::string>() + '\n' == sandbox.ok("pwd -P"));
  CHECK(report["host"]["name"].get<std::string>() + '\n' == sandbox.ok("uname -n"));
  CHECK(report["devices"].at(0)["name"] == "opencl0");
  CHECK(report["job"]["id"] == "41");
  CHECK(report["environment"]["YOKE_CPU_PATH"] == "portable");
  CHECK_THAT(report.dump(), !has("hush"));

  const Outcome head = sandbox.run("test -e '" YOKE_SOURCE_DIR "/.git' && git -C '" YOKE_SOURCE_DIR "' rev-parse HEAD");
  if (head.status == 0) CHECK(report["build"]["commit"].get<std::string>().size() >= 40);
}

TEST_CASE("provenance: the other reports have it too, and a program's has no command") {
  const CommandSandbox sandbox("");
  for (const char* command :
       {"yoke bench mandelbrot --size 9 --rounds 1", "yoke sweep modexp --simulate laptop --partitioner guided -o s"}) {
    const nlohmann::json report = record_of(sandbox, fmt::format("SLURM_JOB_ID=41 {}", command));
    CHECK(report["job"]["id"] == "41");
    CHECK(report["command"] == fmt::format("{} --report r.json", command));
  }
  const nlohmann::ordered_json own = Report().to_json();
  CHECK(own.at("command").is_null());
  CHECK(own.at("program") == "yoke_tests");
}

TEST_CASE("provenance: the command can be pasted") {
  const CommandSandbox sandbox("");
  for (const std::string text : {"", "a b", "it's", R"($x `y` \ "z" *)", "~", "größe", "a\nb'\\", "\xff\x61"}) {
    CHECK(sandbox.ok("printf %s, " + shell_word(text) + " end") == text + ",end,");
    CHECK_NOTHROW(nlohmann::json(shell_word(text)).dump());
  }
  sandbox.write("Bob's rows", "2,10,1000\n");
  const std::string command = record_of(sandbox, R"(yoke modexp "Bob's rows" -o $'\xff out')")["command"];
  CHECK(sandbox.ok(R"(rm $'\xff out'; )" + command + R"(; cat $'\xff out')") == "24\n");
}

TEST_CASE("provenance: values that may be secret are left out of the command") {
  const CommandSandbox sandbox("");
  sandbox.write("t", "2\n");
  const std::string command = record_of(sandbox, "yoke modexp --exponent 0x10 t --modulus=1000 --cpus 1")["command"];
  CHECK(command == R"(yoke modexp --exponent "${EXPONENT:?}" t --modulus "${MODULUS:?}" --cpus 1 --report r.json)");
  CHECK(sandbox.ok("EXPONENT=16 MODULUS=1000; " + command) == "536\n");
  CHECK_THAT(record_of(sandbox, "yoke modexp t --exponent 16 --modulus 1000 --public")["command"].get<std::string>(),
             has("--exponent 16 --modulus 1000"));

  sandbox.ok("yoke paillier keygen --bits 1024 --private k --public p");
  CHECK(record_of(sandbox, "yoke paillier encrypt --key p -q 7.5 --exponent -4 -o a")["command"] ==
        R"(yoke paillier encrypt --key p -q "${NUMBER1:?}" --exponent -4 -o a --report r.json)");
  CHECK(record_of(sandbox, "yoke paillier mul --cpus 1 --key=p a -31 -o c")["command"] ==
        R"(yoke paillier mul --cpus 1 --key=p a "${NUMBER1:?}" -o c --report r.json)");
}

}  // namespace yoke::test
