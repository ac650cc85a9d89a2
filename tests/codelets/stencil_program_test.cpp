// The parser of stencil programs, and what follows from a formula. Nothing here is compiled or run.
#include <fmt/format.h>

#include <random>

#include "yoke/codelets/stencil/formula.hpp"
#include "yoke/runtime/common/failure.hpp"
#include "yoke/tests/support/catch.hpp"

namespace yoke::test::stencil_program {
namespace {

using stencil::Boundary;
using stencil::Node;
using stencil::Operator;
using stencil::Program;

std::string mistake_in(const std::string& text) {
  return failure_of([&] { const Program program(text, "p"); }).value_or("");
}

std::string repeated(std::size_t count, const std::string& pattern) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) text += fmt::format(fmt::runtime(pattern), i);
  return text;
}

/// Returns the first field's formula with every operation in parentheses.
std::string spelt_out(const std::string& text) {
  const Program program(text);
  std::vector<std::string> texts;
  for (const Node& node : program.formula().nodes) {
    std::array<std::string, 3> operands;
    for (std::size_t k = 0; k < node.arity(); ++k) operands[k] = texts.at(node.operands[k]);
    if (node.reads_array()) {
      texts.push_back((node.kind == Node::Kind::field ? program.fields() : program.inputs()).at(node.index));
    } else if (node.arity() == 0) {
      texts.push_back(node.kind == Node::Kind::step ? "step" : fmt::format("{:g}", node.value));
    } else {
      texts.push_back(fmt::format("({})", stencil::operation_text(node.kind, operands)));
    }
  }
  return texts.at(program.formula().results.at(0));
}

Operator on_arrays(const stencil::Shape& shape, const Program& program, const stencil::Boundaries& ends) {
  std::map<std::string, std::optional<double>> given;
  for (const std::string& name : program.fields()) given[name] = std::nullopt;
  for (const std::string& name : program.inputs()) given[name] = std::nullopt;
  return {shape, program, given, ends};
}

bool is_sound(const Program& program) {
  const std::vector<Node>& nodes = program.formula().nodes;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    const std::size_t names = (node.kind == Node::Kind::field ? program.fields() : program.inputs()).size();
    if (std::ranges::any_of(std::span(node.operands).first(node.arity()), [&](std::size_t k) { return k >= i; }) ||
        std::ranges::any_of(node.offset, [](std::int64_t offset) { return std::abs(offset) > Program::kMostOffset; }) ||
        (node.reads_array() && node.index >= names) || !std::isfinite(node.value))
      return false;
  }
  return program.formula().results.size() == program.fields().size() &&
         std::ranges::max(program.formula().results) < nodes.size();
}

}  // namespace

TEST_CASE("stencil program: operators bind as in Python, and nothing is reordered") {
  CHECK(spelt_out("u = a - b - c * d / e") == "((a - b) - ((c * d) / e))");
  CHECK(spelt_out("u = -a * +b - -2") == "(((-a) * b) - (-2))");
  CHECK(spelt_out("u = a + 1 > (b - c) * step") == "(((b - c) * step) < (a + 1) ? ONE : ZERO)");
  CHECK(spelt_out("let s = a + b\nu = s * s") == "((a + b) * (a + b))");
  CHECK(spelt_out("u = min(a, b, c)") == spelt_out("u = min(min(a, b), c)"));
  CHECK(spelt_out("u = 1. + .5e1 - 2E-1") == "((1 + 5) - 0.2)");
  const Program wave("u = 2*u - old + c * u[0,-1] + b\nold = u");
  CHECK(wave.fields() == std::vector<std::string>{"old", "u"});
  CHECK(wave.inputs() == std::vector<std::string>{"b", "c"});
  CHECK(wave.axes() == 2);
}

TEST_CASE("stencil program: line ends, marks and comments of any editor change nothing") {
  for (const char* text : {"\xEF\xBB\xBFlet s = a + b\r\nu = s * 2\r\n", "let s = a + b\ru = s * 2",
                           "# caf\xC3\xA9\n\n\tlet s = a + b # u = 1\n;u = s\xC2\xA0* 2;",
                           "let s = (a +  # first\r\n b); u = s \\\r\n * 2"}) {
    INFO(text);
    CHECK(spelt_out(text) == "((a + b) * 2)");
  }
  CHECK_THAT(mistake_in("\xEF\xBB\xBFu = ?"), has("p:1:5: "));
  CHECK_THAT(mistake_in("u = 1\r\n\r\nv = ?"), has("p:3:5: "));
}

TEST_CASE("stencil program: a mistake is named with its line and column") {
  const std::vector<std::array<std::string, 3>> mistakes{
      {"", "1:1", "assigns no field"},
      {"let a = 1", "1:1", "assigns no field"},
      {"u", "1:2", "expected '='"},
      {"u += 1", "1:3", "expected '='"},
      {"3 = u", "1:1", "expected a name"},
      {"u = 1\nv = u +\n", "2:8", "the line's end; to spread a formula over lines"},
      {"u = 1\n  + u\n", "2:3", "to spread a formula over lines"},
      {"u = u v", "1:7", "expected an operator"},
      {"u = (u + 1\nv = 2", "2:1", "')' for the '(' at line 1, column 5"},
      {"u = u)", "1:6", "found ')'"},
      {"u[0] = 1", "1:2", "no offset"},
      {"u = 1\n u = 2", "2:2", "line 1 has already"},
      {"let u = 1\nu = 2", "2:1", "line 1 has already"},
      {"u = a\nlet a = 1", "1:5", "before its let on line 2"},
      {"let a = a + 1\nu = a", "1:9", "before its let"},
      {"let a = u\nu = a[1]", "2:6", "only at this cell"},
      {"step = 1", "1:1", "a word of the language"},
      {"u = min", "1:5", "a word of the language"},
      {"u = exp(u)", "1:5", "no function"},
      {"u = u(1)", "1:5", "stands in [ ]"},
      {"u = abs(u, u)", "1:5", "takes 1 argument, and has 2"},
      {"u = max(u)", "1:5", "2 arguments or more"},
      {"u = where(u, 1)", "1:5", "takes 3 arguments"},
      {"u = 0 < u < 1", "1:11", "do not chain"},
      {"u = u**2", "1:6", "no powers"},
      {"u = 2u", "1:5", "a product has *"},
      {"u = 0x10", "1:5", "no number"},
      {"u = 1e999", "1:5", "a double can hold"},
      {"u = 1.2.3", "1:5", "no number"},
      {"u = u[i]", "1:7", "a whole number"},
      {"u = u[0.5]", "1:7", "a whole number"},
      {"u = u[]", "1:7", "a whole number"},
      {"u = u[1:]", "1:8", "no slices"},
      {"u = u[-9]", "1:8", "from -8 to 8"},
      {"u = u[99999999999999999999]", "1:7", "from -8 to 8"},
      {"u = u[1][0]", "1:9", "one pair of brackets"},
      {"u = u[0,0,0,0]", "1:13", "at most 3 axes"},
      {"u = u[0,1]\nv = u[1]", "2:6", "on line 1, is for 2"},
      {"u = u \xE2\x88\x92 1", "1:7", "minus sign"},
      {"\xC3\xA9 = 1", "1:1", "only ASCII"},
      {std::string("u = \0", 5), "1:5", "control character 0x00"},
      {"u = \"*/\"", "1:5", "cannot have '\"'"}};
  for (const auto& [text, place, cause] : mistakes) {
    INFO(text);
    CHECK_THAT(mistake_in(text), has("p:" + place + ": ") && has(cause));
  }
}

TEST_CASE("stencil program: each limit can be reached, and is refused just past it") {
  const auto check = [](std::size_t most, const std::string& cause, const auto& text_with) {
    CHECK(mistake_in(text_with(most)).empty());
    CHECK_THAT(mistake_in(text_with(most + 1)), has(cause));
  };
  check(Program::kMostBytes, "65536 bytes", [](std::size_t n) { return std::string("u=1#").append(n - 4, '('); });
  check(Program::kMostNesting, "nest 64 deep",
        [](std::size_t n) { return fmt::format("u={}1{}", repeated(n, "("), repeated(n, ")")); });
  check(Program::kMostNodes, "4096 operations", [](std::size_t n) { return "u=u" + repeated(n - 1, "+u"); });
  check(Program::kMostFields, "assign 16 fields", [](std::size_t n) { return repeated(n, "u{}=1\n"); });
  check(Program::kMostInputs, "128 names", [](std::size_t n) { return "u=u" + repeated(n, "+a{}"); });
  check(Program::kLongestName, "64 characters", [](std::size_t n) { return std::string(n, 'u') + "=1"; });
  for (const char* opening : {"(", "-", "+", "abs("})
    CHECK_THAT(mistake_in("u=" + repeated(16'000, opening)), has("nest 64 deep"));
  // Written out, this would have 2^1000 terms.
  std::string doubling = "let a0=u\n";
  for (int i = 0; i < 1000; ++i) doubling += fmt::format("let a{0}=a{1}+a{1}\n", i + 1, i);
  CHECK(Program(doubling + "u=a1000").formula().nodes.size() == 1001);
}

TEST_CASE("stencil program: names and offsets must suit the values and the grid") {
  const Program program("u = u[1,0] * c\nv = f[0,1]", "p");
  using Given = std::map<std::string, std::optional<double>>;
  const Given all{{"u", {}}, {"v", 1}, {"c", 2}, {"f", 3}};
  const Operator step({4, 4}, program, all, {});
  CHECK(step.names.numbers == std::vector<std::string>{"c"});
  CHECK(step.names.constants == std::vector<std::string>{"f"});
  CHECK_THROWS_WITH(Operator({4}, program, all, {}), has("p:1:6: this offset is for 2 axes"));
  CHECK_THROWS_WITH(Operator({4, 4}, program, Given{{"u", {}}, {"v", 1}, {"f", 3}}, {}),
                    has("p:1:14: 'c' has no value"));
  CHECK_THROWS_WITH(on_arrays({4, 4}, program, std::vector(3, Boundary::zero)), has("3 boundaries"));
  CHECK_THROWS_WITH(on_arrays({4}, Program("u=u" + repeated(17, "+a{}")), {}), has("16 constant arrays"));
}

TEST_CASE("stencil program: only the halos that a program reads are asked for") {
  using Rows = std::vector<std::array<std::size_t, 2>>;
  const auto rows = [](const std::string& text, std::size_t steps, Boundary boundary = Boundary::zero) {
    return stencil::rows_read(on_arrays({50, 50}, Program(text), boundary), steps);
  };
  const std::string wave = "u = u[-1,0] + u[1,0] - old + c[5,0]; old = u";
  CHECK(rows(wave, 1) == Rows{{0, 0}, {1, 1}});
  CHECK(rows(wave, 4) == Rows{{3, 3}, {4, 4}});
  CHECK(rows("u = u[-2,8]", 3) == Rows{{6, 0}});
  CHECK(rows("u = u[-2,8]", 3, Boundary::mirror) == Rows{{6, 6}});
  CHECK(rows("let unused = u[3,0]\nu = u[0,1]", 5) == Rows{{0, 0}});
  CHECK(rows("a = b[1,0]; b = a[-1,0]", 9) == Rows{{1, 0}, {0, 1}});
}

TEST_CASE("fuzz: words of stencil programs in any order give a sound formula or a place") {
  const std::vector<std::string> words{
      "u", "v", "c",  "step", "1",    "2.5e-3", "+",  "-", "*",    "/",   "(",      ")", "u[-1]", "c[8]", "[",    "]",
      ",", "<", "==", "=",    "min(", "abs(",   "\n", ";", "let ", "v =", "where(", "#", "\\\n",  " ",    "\xFF", "1e"};
  const char* const asked = std::getenv("YOKE_FUZZ_ROUNDS");
  std::size_t taken = 0;
  for (std::size_t round = 0; round < (asked != nullptr ? std::stoul(asked) : 5000); ++round) {
    std::minstd_rand random(round * 7919 + 1);
    std::string text = round % 8 == 0 ? "" : "u =";
    for (std::size_t left = 1 + random() % 9; left != 0; --left)
      text.append(words[random() % words.size()]).append(" ");
    try {
      const Program program(text, "p");
      if (!is_sound(program) || stencil::rows_read(on_arrays({9}, program, {}), 2).size() != program.fields().size())
        FAIL(text);
      ++taken;
    } catch (const std::invalid_argument& error) {
      const std::string_view message = error.what();
      if (!message.starts_with("p:") || message[2] < '1' || message[2] > '9') FAIL(text << " gave " << message);
    }
  }
  CHECK(taken != 0);
}

}  // namespace yoke::test::stencil_program
