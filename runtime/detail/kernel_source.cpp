#include "yoke/runtime/detail/kernel_source.hpp"

#include <fmt/format.h>

#include <bit>

#include "yoke/runtime/detail/source_text.hpp"

namespace yoke::detail {
namespace {

using RoleKind = KernelText::Role::Kind;

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::array<std::string_view, 5> kAtomics{"yoke_atomic_add", "yoke_group_add", "yoke_global_add",
                                                   "yoke_global_min", "yoke_global_min64"};
// Errors do not show the lines of this file.
constexpr std::string_view kGeneratedLines = "\n#line 1 \"<yoke>\"\n";

std::string_view type_in_dialect(FoldType type) {
  constexpr std::array<std::string_view, 6> kNames{"float", "double", "yoke_i32", "yoke_u32", "yoke_i64", "yoke_u64"};
  return kNames.at(static_cast<std::size_t>(type));
}

// Returns the text on one line, with a blank for each comment and #line directive.
std::string without_comments(std::string_view text) {
  std::string code;
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.starts_with("//") || text.starts_with("#line ")) length = text.find('\n');
    if (text.starts_with("/*")) length = std::min(text.find("*/", 2), text.size()) + 2;
    code += length == 1 && kBlanks.find(text.front()) == kNowhere ? text.front() : ' ';
    text.remove_prefix(std::min(length, text.size()));
  }
  return code;
}

std::string_view after_blanks(std::string_view text) {
  return text.substr(std::min(text.size(), text.find_first_not_of(' ')));
}

std::string_view before_any(std::string_view text, std::string_view letters) {
  return text.substr(0, text.find_last_not_of(letters) + 1);
}

// Returns what follows the bracket that closes the one at the text's start.
std::string_view after_brackets(std::string_view text) {
  std::size_t at = 0;
  for (int depth = 0; at < text.size() && (at == 0 || depth > 0); ++at) {
    if (text[at] == '(' || text[at] == '[' || text[at] == '{') ++depth;
    if (text[at] == ')' || text[at] == ']' || text[at] == '}') --depth;
  }
  return after_blanks(text.substr(at));
}

// Returns what follows the statement at the text's start, up to any `else`.
std::string_view after_statement(std::string_view text) {
  while (!text.empty()) {
    const char letter = text.front();
    text = letter == '(' || letter == '{' ? after_brackets(text) : after_blanks(text.substr(1));
    if (letter == ';' || letter == '{') break;
  }
  return text;
}

// Returns a group kernel's code without the statements that only its first thread runs. With `or_turns`, the loops
// whose turns the threads share go too.
std::string run_by_all_threads(std::string_view code, bool or_turns) {
  std::string kept;
  for (std::string_view rest = code; !rest.empty();) {
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(rest, is_in_name) - rest.begin());
    const std::string_view word = rest.substr(0, std::max<std::size_t>(1, length));
    rest.remove_prefix(word.size());
    kept += word;
    if (word != "if" && !(or_turns && (word == "YOKE_EACH" || word == "YOKE_EACH_OF_PART"))) continue;
    const std::string_view statement = after_brackets(after_blanks(rest));
    std::string head(rest.substr(0, rest.size() - statement.size()));
    std::erase(head, ' ');
    if (word != "if") {
      for (rest = after_statement(statement); rest.starts_with("else");) rest = after_statement(rest);
    } else if (head == "(yoke_thread()==0)" ||
               (head.starts_with("(yoke_thread()==0&&") && head.find("||") == kNowhere)) {
      rest = after_statement(statement);
    }
    kept += ' ';
  }
  return kept;
}

// Returns true for an element that is assigned to, given the text on either side of its array's name.
bool is_assigned(std::string_view before, std::string_view after) {
  before = before_any(before, " ");
  after = after_blanks(after);
  if (after.starts_with('[')) {
    after = after_brackets(after);
  } else if (before.ends_with('*')) {
    before.remove_suffix(1);
  } else {
    return false;
  }
  if (before.ends_with('(') && (after.starts_with(")++") || after.starts_with(")--"))) return true;
  const std::size_t equals = after.find_first_not_of("+-*/%|&^");
  return before.ends_with("++") || before.ends_with("--") || after.starts_with("++") || after.starts_with("--") ||
         (equals != kNowhere && after[equals] == '=' && !after.substr(equals).starts_with("=="));
}

bool is_first_argument_of_atomic(std::string_view before) {
  before = before_any(before, " (&");
  return std::ranges::any_of(kAtomics, [&](std::string_view atomic) { return before.ends_with(atomic); });
}

}  // namespace

std::string located(std::string_view text, std::string_view file, std::size_t line) {
  if (file.empty()) return fmt::format("\n{}\n", text);
  std::string name;
  for (const char letter : file.substr(file.rfind('/') + 1)) {
    if (letter == '"' || letter == '\\') name += '\\';
    name += static_cast<unsigned char>(letter) < ' ' || letter == '?' ? '_' : letter;  // "??" starts a trigraph
  }
  return fmt::format("\n#line {} \"{}\"\n{}\n", line, name, text);
}

std::size_t group_threads(const Worker& worker, std::size_t most) {
  return has_one_thread_groups(worker) ? 1 : std::bit_floor(std::min(most, worker.max_group_size));
}

std::string_view DeviceFold::fold() const {
  return role.fold == Fold::sum ? "sum" : role.fold == Fold::minimum ? "minimum" : "maximum";
}

std::string_view DeviceFold::type() const { return type_in_dialect(role.type); }

std::string DeviceFold::private_array() const {
  return fmt::format(
      "{0} {1}[{2}]; for (yoke_u32 yoke_e = 0; yoke_e < {2}; ++yoke_e) {1}[yoke_e] = yoke_{3}_start({0});\n", type(),
      name, size, fold());
}

KernelSource::KernelSource(KernelText text) : text_(std::move(text)), code_(without_comments(text_.body)) {
  const std::string list = without_comments(text_.parameters);
  const auto count = after_blanks(list).empty() ? 0 : static_cast<std::size_t>(std::ranges::count(list, ',')) + 1;
  if (count != text_.roles.size()) {
    throw std::invalid_argument(
        fmt::format("kernel '{}' has {} parameters and {} arguments", name(), count, text_.roles.size()));
  }
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view declaration = after_blanks(declaration_at(list, i));
    Declared& parameter =
        parameters_.emplace_back(Declared{std::string(declaration), std::string(name_in(declaration)), text_.roles[i]});
    if (parameter.name.empty()) throw std::invalid_argument(fmt::format("kernel '{}' has an empty parameter", name()));
    if (parameter.role.kind == RoleKind::folded) parameter.elements_named = elements_named(code_, parameter.name);
    if (parameter.role.kind != RoleKind::plain) check_use(parameter);
  }
}

bool KernelSource::mentions(std::string_view word) const {
  return identifiers_in(code_).contains(word) || identifiers_in(text_.helpers).contains(word);
}

// This reads the text and does not follow pointers. So a reduce() that is handed on passes if the kernel has any
// atomic.
void KernelSource::check_use(const Declared& parameter) const {
  const std::string_view code = code_;
  const std::string& own = parameter.name;
  const bool has_atomics = std::ranges::any_of(kAtomics, [&](std::string_view atomic) { return mentions(atomic); });
  for (std::size_t at = 0; (at = find_name(code, own, at)) != kNowhere; at += own.size()) {
    if (parameter.role.kind == RoleKind::folded && is_first_argument_of_atomic(code.substr(0, at))) {
      throw std::invalid_argument(fmt::format(
          "kernel '{0}' uses an atomic on '{1}', which is private to the item; write plainly, as in {1}[0] += x",
          name(), own));
    }
    if (parameter.role.kind == RoleKind::reduced &&
        (!has_atomics || is_assigned(code.substr(0, at), code.substr(at + own.size())))) {
      throw std::invalid_argument(
          fmt::format("kernel '{}' writes '{}' without an atomic, and a device's threads share a reduce() buffer; pass "
                      "it as yoke::sum(), yoke::minimum() or yoke::maximum(), or write with yoke_atomic_add",
                      name(), own));
    }
  }
}

// A statement that all threads run adds once on a CPU and up to 128 times on a device. Shared turns add once each, but
// in an order that depends on the threads.
void KernelSource::check_sums_of_group() const {
  for (const Declared& each : parameters_) {
    if (each.role.kind != RoleKind::folded || each.role.fold != Fold::sum) continue;
    const bool is_integer = !each.role.is_ordered();
    if (find_name(run_by_all_threads(code_, is_integer), each.name) == kNowhere) continue;
    throw std::invalid_argument(fmt::format(
        "kernel '{0}' lets all of a group's threads add to '{1}', so the sum would depend on the worker; {3}write "
        "YOKE_GROUP_SUM({2}, total, k, count, value); if (yoke_thread() == 0) {1}[0] += total;",
        name(), each.name, type_in_dialect(each.role.type), is_integer ? "add inside YOKE_EACH, or " : ""));
  }
}

std::vector<DeviceFold> KernelSource::folds(std::span<const KernelArgument> arguments) const {
  if (arguments.size() != parameters_.size()) {
    throw std::invalid_argument(
        fmt::format("kernel '{}' has {} parameters and {} arguments", name(), parameters_.size(), arguments.size()));
  }
  std::vector<DeviceFold> found;
  std::size_t row = 0;
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    const Declared& each = parameters_[i];
    if (each.role.kind != RoleKind::folded) continue;
    if (arguments[i].folded < std::max<std::size_t>(1, each.elements_named)) {
      throw std::invalid_argument(fmt::format("kernel '{}' names an element past the end of '{}', which has {}", name(),
                                              each.name, arguments[i].folded));
    }
    row += found.emplace_back(DeviceFold{each.role, each.name, arguments[i].folded, row, arguments[i].value}).size;
  }
  if (row > kMostFoldElementsInKernel) {
    throw std::invalid_argument(
        fmt::format("the sums, minima and maxima of kernel '{}' have {} elements; the most is {}", name(), row,
                    kMostFoldElementsInKernel));
  }
  return found;
}

// The constants follow the dialect, whose own names they could otherwise replace.
std::string KernelSource::item_function(std::string_view leading) const {
  std::string source(kGeneratedLines);
  for (const Kernel::Define& constant : text_.constants)
    source += fmt::format("#undef {0}\n#define {0} {1}\n", constant.name, constant.text);
  std::string declarations;
  for (const Declared& each : parameters_) {
    declarations += each.role.kind == RoleKind::folded
                        ? fmt::format(", {}* {}", type_in_dialect(each.role.type), each.name)
                        : ", " + each.declaration;
  }
  return fmt::format("{}\n{}{}YOKE_FUNCTION void yoke_item({}{}){}{}", source, text_.helpers, kGeneratedLines, leading,
                     located(declarations, text_.file, text_.line), located(text_.body, text_.file, text_.line),
                     kGeneratedLines);
}

std::string KernelSource::entry_parameters() const {
  std::string list;
  for (const Declared& each : parameters_)
    list +=
        ", " + (each.role.kind == RoleKind::folded ? "YOKE_GLOBAL yoke_u8* yoke_into_" + each.name : each.declaration);
  return list;
}

std::string KernelSource::names() const {
  std::string list;
  for (const Declared& each : parameters_) list += ", " + each.name;
  return list;
}

}  // namespace yoke::detail
