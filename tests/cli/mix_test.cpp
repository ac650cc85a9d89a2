// `yoke mix`: its file, the order of its lines, their failures, and its report.
#include <nlohmann/json.hpp>

#include "yoke/tests/support/command_sandbox.hpp"

namespace yoke::test {
namespace {

/// Holds tables t and u, whose powers are 24 and 1, a grid g, and a Paillier key k.
struct MixSandbox : CommandSandbox {
  MixSandbox() : CommandSandbox("mix") {
    write("t", "2,10,1000\n");
    write("u", "3,4,5\n");
    write("g", "1.5,2.5,3.5\n4.5,5.5,6.5\n7.5,8.5,9.5\n");
    write("k", read_text(YOKE_SOURCE_DIR "/tests/samples/paillier-private-1.json"));
  }

  Outcome mix(const std::string& jobs, const std::string& options = "") const {
    write("jobs", jobs);
    return run("YOKE_DEVICES=cpu yoke mix jobs --report r.json " + options);
  }

  /// The entries of the last report.
  nlohmann::json lines() const { return nlohmann::json::parse(read("r.json")).at("lines"); }

  /// The message for a file that must be refused before its first line, which is a good one, has run.
  std::string refusal(const std::string& later_lines, const std::string& options = "") const {
    write("jobs", "modexp t -o first\n" + later_lines);
    return error("jobs " + options);
  }
};

double end_of_mix_line(const nlohmann::json& line) {
  return line.at("start_seconds").get<double>() + line.at("seconds").get<double>();
}

}  // namespace

TEST_CASE("mix: a secret result makes standard output's file private, under any name and after other text") {
  const MixSandbox box;
  box.write("jobs", "paillier encrypt --key k g -o c\npaillier info c\npaillier decrypt --key k c -o out\n");
  CHECK(box.ok("umask 022; yoke mix jobs --devices cpu -q > out; stat -c %a out") == "600\n");
  CHECK_THAT(box.read("out"), has("9.5"));
}

TEST_CASE("mix: a message does not fall inside a result that shares its pipe") {
  const MixSandbox box;
  box.write("jobs", "modexp many\nmodexp slow -o a\n");
  // The reader lets the pipe fill, and ends the second line while the first is blocked in writing.
  const std::string all = box.ok(
      "seq 100000 | sed c2,10,1000 > many; mkfifo slow; unset YOKE_QUIET; yoke mix jobs 2>&1 |"
      " { dd bs=1 count=1 status=none; cat t > slow; until [ -e a ]; do sleep 0.01; done; sleep 0.1; cat; }");
  CHECK(all.find("jobs:") == 300000);
}

TEST_CASE("mix: unlike commands give what they give alone, in one report and one trace") {
  const MixSandbox box;
  const Outcome outcome = box.mix(R"(# a comment
modexp t -o a --partitioner dynamic:1
modexp u -o b --priority 3 -q

paillier encrypt --key k g -o c
paillier mul --key k c 2 -o d
paillier decrypt --key k d -o e --priority 7
stencil g --weights heat --steps 3 -o f
)",
                                  "--trace trace.json --partitioner static:1");
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK_THAT(outcome.err, has("jobs:2: modexp: 1 item in") && !has("jobs:3"));
  CHECK(box.read("a") + box.read("b") == "24\n1\n");
  CHECK(box.read("e") == box.ok("yoke paillier decrypt --key k d"));
  CHECK_THAT(box.read("e"), has("19"));
  CHECK(box.read("f") == box.ok("yoke stencil g --weights heat --steps 3"));
  CHECK(box.ok("stat -c %a a e") == "600\n600\n");

  const nlohmann::json lines = box.lines();
  std::vector<std::pair<int, int>> priorities;
  for (const nlohmann::json& line : lines) priorities.emplace_back(line.at("line"), line.at("priority"));
  CHECK(priorities == std::vector<std::pair<int, int>>{{2, 0}, {3, 3}, {5, 7}, {6, 7}, {7, 7}, {8, 0}});
  CHECK(lines[0]["partitioner"] == "dynamic:1");
  CHECK(lines[1]["partitioner"] == "static:1");
  CHECK(lines[1]["items"] == 1);
  CHECK(lines[3]["start_seconds"] >= end_of_mix_line(lines[2]));
  const nlohmann::json report = nlohmann::json::parse(box.read("r.json"));
  CHECK(report["workload"] == "mix");
  CHECK(report["command"] == "yoke mix jobs --report r.json --trace trace.json --partitioner static:1");
  std::ptrdiff_t chunks = 0;
  for (const nlohmann::json& worker : report["workers"]) chunks += worker["chunks"].get<std::ptrdiff_t>();
  const nlohmann::json events = nlohmann::json::parse(box.read("trace.json"))["traceEvents"];
  CHECK(std::ranges::count(events, "chunk", [](const auto& event) { return event.value("cat", ""); }) == chunks);
}

TEST_CASE("mix: lines run at the same time, and with one at a time the higher priority starts first") {
  const MixSandbox box;
  // The first line's table arrives only once the second line has ended.
  box.write("jobs", "modexp - -o a\nmodexp u -o b\n");
  CHECK(box.ok("{ until [ -e b ]; do sleep 0.02; done; cat t; } | yoke mix jobs; cat a b") == "24\n1\n");

  REQUIRE(box.mix("modexp t -o a --priority -1\nmodexp t -o b\nmodexp t -o c --priority=2\n", "--at-once 1").status ==
          0);
  const nlohmann::json lines = box.lines();
  CHECK(lines[1]["start_seconds"] >= end_of_mix_line(lines[2]));
  CHECK(lines[0]["start_seconds"] >= end_of_mix_line(lines[1]));
}

TEST_CASE("mix: files end as if the lines ran in turn, by any name or link") {
  const MixSandbox box;
  box.ok(R"(ln -s x soft; ln -s . here; mkdir frames; { echo P2 16 16 255; seq 0 255; } > p.pgm; cp g old)");
  const std::string jobs = R"(stencil g --weights heat --steps 2000 -o x
stencil soft --weights jacobi -o y
stencil old --weights jacobi --steps 2 -o here/x
stencil ./x --weights jacobi -o g
run canny --input p.pgm -o frames/edges.pgm
run histogram --input frames --bins 2
modexp t
paillier info k
modexp u
)";
  const std::string in_turn = box.ok(fmt::format(
      "cp -a . ../turn; cd ../turn; while read -r line; do yoke $line; done <<'END'\n{}END\ncat x y g", jobs));
  box.write("jobs", jobs);
  CHECK(box.ok("yoke mix jobs; cat x y g") == in_turn);
}

TEST_CASE("mix: a line that fails names itself, and only the lines that need its output are skipped") {
  const MixSandbox box;
  box.write("bad", "2,x,5\n2,3,y\n");
  box.write("a", "2,2,7\n");
  const Outcome outcome =
      box.mix("modexp bad -o a\nmodexp a -o b\nmodexp b -o c\nmodexp t -o d\nmodexp none -o e\n", "-q");
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, has("yoke: jobs:1: bad:") && has("yoke: jobs:2: skipped, since line 1") &&
                              has("yoke: jobs:3: skipped, since line 2") && has("yoke: jobs:5: none") &&
                              has("4 of 5 commands") && !has("jobs:4"));
  CHECK(box.ok("cat a d; ls [b-e]") == "2,2,7\n24\nd\n");
  std::string outcomes;
  for (const nlohmann::json& line : box.lines()) outcomes += line["outcome"].get<std::string>() + ' ';
  CHECK(outcomes == "failed skipped skipped done failed ");

  const Outcome full = box.mix("modexp t\nmodexp u -o f\n", "> /dev/full");
  CHECK(full.status == 1);
  CHECK_THAT(full.err, has("jobs:1: standard output"));
  CHECK(box.read("f") == "1\n");
}

TEST_CASE("mix: a mistake on any line is refused before anything runs") {
  const MixSandbox box;
  box.ok("ln -s first soft; mkfifo pipe");
  for (const auto& [lines, cause] : std::vector<std::pair<std::string, std::string>>{
           {"modexq t", "jobs:2: it names no command of yoke; choose from modexp"},
           {"yoke", "jobs:2: it names no command"},
           {"paillier", "jobs:2: it names no command of yoke paillier"},
           {"modexp t --nonsense", "jobs:2: not expected: '--nonsense'"},
           {"modexp t --help", "jobs:2: a line cannot ask for --help"},
           {"modexp t --priority high", "jobs:2: --priority must be a whole number"},
           {"modexp t --partitioner best", "adaptive"},
           {"modexp t --devices cpu", "jobs:2: --devices is for all the lines together"},
           {"modexp t --checkpoint c", "jobs:2: --checkpoint is for all"},
           {"modexp t --report own.json", "jobs:2: --report is for all"},
           {"mix jobs", "jobs:2: yoke mix needs the workers to itself"},
           {"sweep modexp -o s", "jobs:2: yoke sweep needs the workers to itself"},
           {"modexp u -o u", "jobs:2: -o would overwrite u"},
           {"modexp u -o soft", "jobs:2: -o would overwrite soft, which line 1 writes"},
           {"modexp u -o jobs", "jobs:2: -o would overwrite the mix's JOBS"},
           {"modexp -o a\nmodexp - -o b", "jobs:3: TABLE would be standard input, which line 2 reads"},
           {"modexp t -o pipe\nmodexp pipe", "jobs:3: pipe is a pipe that line 2 uses too"},
           {"modexp t > a", "jobs:2: no shell reads this file, so >"},
           {"modexp t -o 'a", "jobs:2: a ' is not closed"},
           {"modexp t -o \u201Ca b\u201D", "jobs:2: it has a curly quote"},
           {"modexp t \u2013o a", "jobs:2: it has a long dash"},
           {"modexp t -o a\u00A0", "jobs:2: it has a non-breaking or invisible space"},
           {"modexp t -o out\\a", "jobs:2: a backslash stands before a letter"},
           {"modexp t \\", "jobs:2: the file ends after a backslash"},
           {"modexp " + std::string(70000, 'x'), "jobs:2: the command is too long"}}) {
    CHECK_THAT(box.refusal(lines), has(cause));
  }
  CHECK_THAT(box.refusal("", "--report first"), has("jobs:1: -o would overwrite the mix's --report"));
  CHECK_THAT(box.refusal("", "--trace t"), has("jobs:1: the mix's --trace would overwrite t"));
  CHECK_THAT(box.refusal("modexp u", ">> t"), has("jobs:1: the mix's standard output would overwrite t"));
  CHECK_THAT(box.run("echo modexp | yoke mix -").err, has("standard input:1: TABLE would be standard input"));
  CHECK_THAT(box.run("yes modexp t | yoke mix -").err, has("standard input:10001: a mix has at most 10000"));
}

TEST_CASE("mix: the file is read as people save it, and nothing in it is expanded") {
  const MixSandbox box;
  box.write("plain", "yoke\tmodexp t \\ \n  -o 'a b'  \n\n./yoke modexp \"u\" -o $HOME*#\\ \"\\\"\"  # it's u");
  for (const char* save :
       {"cat", "sed 's/$/\\r/'", R"(tr '\n' '\r')", R"((printf '\xef\xbb\xbf'; cat))", "iconv -t UTF-16"}) {
    CHECK(box.ok(fmt::format(R"({} < plain > jobs; yoke mix jobs; cat 'a b' '$HOME*# "'; rm 'a b' \$HOME*)", save)) ==
          "24\n1\n");
  }
  const Outcome empty = box.mix("# nothing\n");
  CHECK(empty.status == 0);
  CHECK_THAT(empty.err, has("jobs has no commands"));
}

TEST_CASE("mix: no message, report or trace holds a line's secret") {
  const MixSandbox box;
  box.write("bases", "2\n");
  const Outcome outcome = box.mix(R"(modexp bases --exponent 918273645 --modulus 1000 -o a
modexp bases --exponent 918273645x --modulus 1000 -o b
modexp b --exponent=918273645 --modulus 1000 -o c
paillier encrypt --key k 918273645 -o d
)",
                                  "--trace trace.json");
  CHECK(outcome.status == 2);
  CHECK(box.read("a") == "832\n");
  CHECK_THAT(outcome.err + box.read("r.json") + box.read("trace.json"), !has("918273645") && has("EXPONENT"));
  for (const char* lines :
       {"918273645", "--exponent=918273645", "modexp t --exponent '918273645", "modexp t 918273645"})
    CHECK_THAT(box.refusal(lines), !has("918273645") && has("jobs:2"));

  box.write("jobs", "paillier info k\nmodexp t\n");
  CHECK(box.ok("umask 022; yoke mix jobs > all; stat -c %a all") == "600\n");
}

TEST_CASE("mix: the variables of computing options are the mix's, and not each line's") {
  const MixSandbox box;
  box.write("jobs", "run modexp --size 4 --bits 64\nrun mandelbrot --size 100\n");
  box.ok("YOKE_REPORT=r.json YOKE_PARTITIONER=guided yoke mix jobs");
  CHECK(nlohmann::json::parse(box.read("r.json"))["verified"] == true);
  CHECK(box.lines()[1]["partitioner"] == "guided");

  REQUIRE(box.mix("run modexp --size 4 --bits 64\nmodexp t -o a\n").status == 0);
  CHECK(nlohmann::json::parse(box.read("r.json"))["verified"].is_null());
}

}  // namespace yoke::test
