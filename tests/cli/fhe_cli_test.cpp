#include <nlohmann/json.hpp>
#include <sstream>

#include "yoke/tests/support/command_sandbox.hpp"

namespace yoke::test {
namespace {

double largest_difference(std::string a, std::string b) {
  for (std::string* text : {&a, &b}) std::ranges::replace(*text, ',', ' ');
  REQUIRE(std::ranges::count(a, ' ') == std::ranges::count(b, ' '));
  REQUIRE(std::ranges::count(a, '\n') == std::ranges::count(b, '\n'));
  std::istringstream first(a);
  std::istringstream second(b);
  double largest = 0;
  for (double x = 0, y = 0; first >> x && second >> y;) largest = std::max(largest, std::abs(x - y));
  return largest;
}

/// Holds a grid g, a plan p with the keys s and k, and the encrypted grid in.
struct FheSandbox : CommandSandbox {
  explicit FheSandbox(const std::string& options) : CommandSandbox("fhe") {
    write("g", "1,2,3,4\n-5,6.5,7,8\n0,1,0,-3\n");
    write("c", "1,0.5,1,1\n0.25,1,-1,1\n1,1,0,1\n");
    ok(fmt::format(R"(yoke fhe plan --like g --weights heat {} -o p
                      yoke fhe keygen --plan p --secret s --public k
                      yoke fhe encrypt --plan p --key s g -o in)",
                   options));
  }

  double error_of(const std::string& commands, const std::string& options) const {
    return largest_difference(ok(commands), ok(fmt::format("yoke stencil g --weights heat {}", options)));
  }
};

}  // namespace

TEST_CASE("fhe commands: client and server agree with the plain stencil, through files or pipes") {
  const FheSandbox sandbox("--steps 3 --boundary periodic");
  CHECK(
      sandbox.error_of("yoke fhe stencil --plan p --key k in -o out --report r; yoke fhe decrypt --plan p --key s out",
                       "--steps 3 --boundary periodic") <= 1e-6);
  CHECK(sandbox.error_of(
            "yoke fhe encrypt --plan p --key k - < g | yoke fhe stencil --plan p --key k - | "
            "yoke fhe decrypt --plan p --key s - -o result.npy; yoke stencil result.npy --weights heat --steps 0",
            "--steps 3 --boundary periodic") <= 1e-6);
  CHECK(sandbox.ok("stat -c %a s result.npy") == "600\n600\n");
  CHECK(nlohmann::json::parse(sandbox.read("r"))["workload"] == "fhe stencil");
  CHECK(nlohmann::json::parse(sandbox.read("p"))["problem"]["range"] == 8);
  CHECK_THAT(sandbox.run("yoke fhe plan --shape 512x512 --weights heat --steps 4").err,
             has("times the grid") && has("error   at most") && has("no refresh"));
}

TEST_CASE("fhe commands: rounds need a refresh between them, and coefficients may be encrypted") {
  const FheSandbox sandbox("--steps 3 --round-steps 2 --tolerance 1e-3 --coefficients c --encrypt-coefficients");
  sandbox.ok("yoke fhe encrypt-coefficients --plan p --key s c -o hidden");
  const std::string advance = "stencil --plan p --key k --coefficients hidden ";
  CHECK_THAT(sandbox.run("yoke fhe " + advance + "in -o half").err, has("1 of 2 rounds left"));
  CHECK_THAT(sandbox.error("decrypt --plan p --key s half"), has("only 2 of the 3 steps"));
  CHECK_THAT(sandbox.error(advance + "half -o out"), has("must refresh it first"));
  CHECK_THAT(sandbox.error("stencil --plan p --key k in -o out"), has("needs the client's encrypted coefficients"));
  CHECK_THAT(sandbox.error("stencil --plan p --key k --coefficients in in -o out"),
             has("and not encrypted coefficients"));
  CHECK(sandbox.error_of("yoke fhe decrypt --plan p --key s half --partial", "--steps 2 --coefficients c") <= 1e-3);
  CHECK(sandbox.error_of("yoke fhe refresh --plan p --key s half | yoke fhe " + advance +
                             "- -o out; yoke fhe decrypt --plan p --key s out",
                         "--steps 3 --coefficients c") <= 1e-3);
  CHECK_THAT(sandbox.error("refresh --plan p --key s out -o more"), has("needs no refresh"));
}

TEST_CASE("fhe commands: a wrong key, plan, grid or file is refused, and no key is overwritten") {
  const FheSandbox sandbox("--steps 2");
  sandbox.ok(R"(yoke fhe stencil --plan p --key k in -o out
                yoke fhe keygen --plan p --secret s2 --public k2
                yoke fhe plan --like g --weights heat:0.2 --steps 2 -o other
                yoke fhe plan --like g --weights heat --degree 8192 -o wide
                head -c 20000 out > short
                cp out flipped; printf 'damage' | dd of=flipped bs=1 seek=9000 conv=notrunc
                sed 's/"steps": 2/"steps": 3/' p > edited
                sed 's/"schema": 1/"schema": 2/' p > newer
                sed 's/6.5/8.5/' g > large; sed 1d g > small)");
  const auto error = [&](const std::string& arguments) { return sandbox.error(arguments + " -o new"); };
  CHECK_THAT(error("decrypt --plan p --key s2 out"), has("out: it was encrypted with another key"));
  CHECK_THAT(error("stencil --plan p --key k2 in"), has("another key"));
  CHECK_THAT(error("decrypt --plan other --key s out"), has("another plan"));
  CHECK_THAT(error("stencil --plan edited --key k in"), has("edited: ") || has("another plan"));
  CHECK_THAT(error("stencil --plan newer --key k in"), has("use a newer yoke"));
  CHECK_THAT(error("stencil --plan wide --key k in"), has("another degree or other primes"));
  CHECK_THAT(error("stencil --plan p --key s in"), has("must stay with the client"));
  CHECK_THAT(error("decrypt --plan p --key k out"), has("the secret one is needed"));
  CHECK_THAT(error("decrypt --plan p --key s in"), has("has not yet advanced"));
  CHECK_THAT(error("stencil --plan p --key k out"), has("a server's result"));
  CHECK_THAT(error("stencil --plan p --key k in --coefficients c"), has("no coefficients"));
  CHECK_THAT(error("decrypt --plan p --key s short"), has("short: the file is truncated"));
  CHECK_THAT(error("decrypt --plan p --key s flipped"), has("wrong checksum"));
  CHECK_THAT(error("decrypt --plan g --key s out"), has("g: "));
  CHECK_THAT(error("encrypt --plan p --key s large"),
             has("large: the value at (1, 1) is outside the plan's range") && !has("8.5"));
  CHECK_THAT(error("encrypt --plan p --key s small"), has("shape (2, 4), and the plan is for (3, 4)"));
  CHECK_THAT(error("plan --shape 512x512 --weights heat --steps 40 --method mfp"), has("auto fits"));
  CHECK_THAT(error("plan --shape 512x512 --weights heat --method mop --max-size 1MiB"), has("the limit is 1 MiB"));

  const std::string keys = sandbox.read("s2") + sandbox.read("k2");
  CHECK_THAT(sandbox.error("keygen --plan p --secret s2 --public k3"), has("s2"));
  CHECK_THAT(sandbox.error("encrypt --plan p --key s g -o s2"), has("a key"));
  CHECK_THAT(sandbox.error("plan --like g --weights heat -o k2"), has("a key"));
  CHECK((sandbox.read("s2") + sandbox.read("k2") == keys));
}

TEST_CASE("fhe commands: tiny cells get an error far below them, or are refused") {
  const CommandSandbox sandbox("fhe");
  sandbox.write("g", "1e-9,5e-10,0\n-1e-9,2e-10,7e-10\n");
  const std::string plain = sandbox.ok("yoke stencil g --weights heat --steps 3");
  for (const char* options : {"--like g", "--shape 2x3 --range 1e-9"}) {
    const std::string result = sandbox.ok(fmt::format(R"(yoke fhe plan {} --weights heat --steps 3 -o p
        yoke fhe keygen --plan p --secret s --public k --force
        yoke fhe encrypt --plan p --key s g | yoke fhe stencil --plan p --key k - | yoke fhe decrypt --plan p --key s -)",
                                                      options));
    CHECK(largest_difference(result, plain) < 2e-15);
  }
  sandbox.ok(R"(yoke fhe plan --shape 2x3 --weights heat -o p
                yoke fhe keygen --plan p --secret s --public k --force)");
  CHECK_THAT(sandbox.error("encrypt --plan p --key s g -o in"), has("g: its values are so far below") && !has("e-09"));
}

// Between them, the three plans have each stored code of a boundary, a method and a kind of coefficients.
TEST_CASE("fhe commands: stored plans, keys and ciphertexts of version 1 still work") {
  const CommandSandbox sandbox("fhe");
  sandbox.write("g", "1\n0.5\n-1\n0.25\n0\n");
  const auto run = [&](const std::string& command, const std::string& plan) {
    return sandbox.ok(
        fmt::format("d=" YOKE_SOURCE_DIR "/tests/samples/fhe-1; yoke fhe {} --plan $d/{}.json", command, plan));
  };
  for (const std::string plan : {"packed", "mop"}) {
    const std::string coefficients = plan == "mop" ? "--coefficients $d/mop.coefficients" : "";
    run(fmt::format("stencil --key $d/public.key $d/{}.input -o out {}", plan, coefficients), plan);
    const std::string grid = run(fmt::format("decrypt --key $d/secret.key $d/{}.result", plan), plan);
    CHECK(grid == run("decrypt --key $d/secret.key out", plan));
    const std::string plain = plan == "mop" ? "--steps 1 --coefficients g" : "--steps 4 --boundary periodic";
    CHECK(largest_difference(grid, sandbox.ok("yoke stencil g --weights heat " + plain)) <=
          (plan == "mop" ? 0.1 : 1e-6));
  }
  CHECK(largest_difference(run("decrypt --key $d/secret.key $d/mfp.result", "mfp"), "1\n0.09375\n-0.55\n0.0075\n0\n") <=
        0.1);
}

TEST_CASE("fhe commands: memory does not grow with the file") {
  const CommandSandbox sandbox("fhe");
  SKIP_UNLESS(!kSanitized && sandbox.has_program("/usr/bin/time"), "needs GNU time, and a build without sanitizers");
  const auto most_kilobytes = [&](std::size_t rows) {
    return std::stol(sandbox.ok(fmt::format(R"(seq {} | sed "s/.*/$(seq -s, 300 | sed 's/[0-9]\+/1/g')/" > g
        yoke fhe plan --like g --weights heat --steps 2 --method mfp -o p
        yoke fhe keygen --plan p --secret s --public k --force
        measured() {{ /usr/bin/time -f %M -a -o peaks yoke fhe "$@" --plan p --cpus 2; }}
        measured encrypt --key k g -o in; measured stencil --key k in -o out; measured decrypt --key s out -o result.npy
        sort -n peaks | tail -1)",
                                            rows)));
  };
  const long small = most_kilobytes(300);
  // Buffers fill up to their fixed sizes, by about 30 MB, and the peak moves by 15 MB from run to run.
  CHECK(most_kilobytes(3000) - small < 80'000);
  CHECK(std::filesystem::file_size(sandbox.path("in")) > 150'000'000);
}

}  // namespace yoke::test
