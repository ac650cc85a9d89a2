#include "yoke/runtime/detail/compiler/text_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

#include "embedded/host_dialect.hpp"
#include "embedded/maths.hpp"

namespace yoke::detail {
namespace {

// By kind, and by the logarithm of the size.
constexpr std::array<std::array<std::string_view, 4>, 3> kNumberSpellings{
    {{"signed char", "short", "yoke_i32", "yoke_i64"},
     {"yoke_u8", "yoke_u16", "yoke_u32", "yoke_u64"},
     {"", "", "float", "double"}}};

std::string declaration_of(const TextKernel::Parameter& parameter, const TextFold& fold, std::string_view name) {
  const bool is_global = parameter.is_pointer && fold.size == 0;
  return fmt::format("{}{}{}{} {}", is_global ? "YOKE_GLOBAL " : "", parameter.is_const ? "const " : "",
                     spelling_of(parameter.type), parameter.is_pointer ? "*" : "", name);
}

// Returns the helpers, and the body as the function yoke_body. The user's names and macros are seen nowhere else.
std::string users_functions(const TextVariant& variant) {
  std::string defines;
  std::string undefines;
  const auto define = [&](std::string_view name, std::string_view value) {
    defines += fmt::format("#undef {0}\n#define {0} {1}\n", name, value);
    undefines += fmt::format("#undef {}\n", name);
  };
  for (std::size_t size = 0; size < 4; ++size) {
    define(fmt::format("int{}_t", 8 << size), kNumberSpellings[0][size]);
    define(fmt::format("uint{}_t", 8 << size), kNumberSpellings[1][size]);
  }
  for (const Kernel::Define& constant : variant.source.constants) define(constant.name, constant.text);
  std::vector<std::string> declarations;
  declarations.reserve(variant.parameters.size());
  for (std::size_t k = 0; k < variant.parameters.size(); ++k)
    declarations.push_back(declaration_of(variant.parameters[k], variant.folds[k], variant.parameters[k].name));
  // The body may leave out its last semicolon. The closing line counts as the body's, since an error in the last
  // statement may be found only there.
  return fmt::format(
      "{}#line 1 \"helpers\"\n{}\n#line 1 \"parameters\"\nYOKE_FUNCTION void yoke_body(const yoke_i64 i, {}) {{\n"
      "#line 1 \"body\"\n{}\n;}}\n#line 1 \"<yoke>\"\n{}",
      defines, variant.source.helpers, fmt::join(declarations, ", "), variant.source.body, undefines);
}

// Returns a test that the integers which follow a `<` in the body are positive, or "" if there are none.
std::string loops_are_entered(const TextVariant& variant) {
  const std::string code = blank_comments(variant.source.body + "\n" + variant.source.helpers);
  std::vector<std::string> tests;
  for (std::size_t k = 0; k < variant.parameters.size(); ++k) {
    const TextKernel::Parameter& each = variant.parameters[k];
    if (each.is_pointer || each.type.kind == NumberType::Kind::floating) continue;
    bool ends_loop = false;
    for (std::size_t at = 0; !ends_loop && (at = find_name(code, each.name, at)) != std::string_view::npos; ++at) {
      const std::size_t before = code.find_last_not_of(kBlanks, at - 1);
      const std::size_t after = code.find_first_not_of(kBlanks, at + each.name.size());
      ends_loop = before < at && code[before] == '<' && after < code.size() && code[after] == ';';
    }
    if (ends_loop) tests.push_back(fmt::format("yoke_{} > 0", k));
  }
  return fmt::format("{}", fmt::join(tests, " && "));
}

// The embedded headers are pasted together, so those of yoke's that they include are there already.
std::string without_own_includes(std::string_view header) {
  std::string text;
  while (!header.empty()) {
    const std::string_view line = header.substr(0, std::min(header.find('\n'), header.size() - 1) + 1);
    if (!line.starts_with("#pragma once") && !line.starts_with("#include \"")) text += line;
    header.remove_prefix(line.size());
  }
  return text;
}

}  // namespace

std::string_view spelling_of(NumberType type) {
  return kNumberSpellings.at(static_cast<std::size_t>(type.kind)).at(std::countr_zero(type.bytes));
}

FoldType fold_type_of(const TextKernel::Parameter& parameter) {
  const auto [kind, bytes] = parameter.type;
  if (bytes < 4) {
    throw std::invalid_argument(
        fmt::format("'{}' is a sum, minimum or maximum, so it needs a type of 32 or 64 bits", parameter.name));
  }
  if (kind == NumberType::Kind::floating) return bytes == 4 ? FoldType::f32 : FoldType::f64;
  if (kind == NumberType::Kind::signed_integer) return bytes == 4 ? FoldType::i32 : FoldType::i64;
  return bytes == 4 ? FoldType::u32 : FoldType::u64;
}

KernelText text_for_devices(const TextVariant& variant) {
  KernelText text{.name = "yoke_text_" + variant.source.name, .parameters = {}, .body = {}};
  text.helpers = users_functions(variant);
  std::vector<std::string> declarations;
  std::string widths;
  std::string arguments;
  std::size_t width_count = 0;
  for (std::size_t k = 0; k < variant.parameters.size(); ++k) {
    const TextKernel::Parameter& each = variant.parameters[k];
    const TextFold& fold = variant.folds[k];
    declarations.push_back(declaration_of(each, fold, fmt::format("yoke_{}", k)));
    arguments += fmt::format(", yoke_{}", k);
    text.roles.emplace_back();
    if (fold.size != 0) {
      text.roles.back() = {KernelText::Role::Kind::folded, fold.fold, fold_type_of(each)};
    } else if (each.is_pointer) {
      widths += fmt::format(", yoke_u64 yoke_width_{}", k);
      arguments += fmt::format(" - first * yoke_width_{}", k);
      ++width_count;
    }
  }
  text.roles.resize(text.roles.size() + width_count);
  text.parameters = fmt::format("{}{}", fmt::join(declarations, ", "), widths);
  text.body = fmt::format("{{ yoke_body((yoke_i64)(first + i){}); }}", arguments);
  return text;
}

std::string text_for_host(const TextVariant& variant) {
  std::string declarations;
  std::string values;
  std::string unpacked;
  for (std::size_t k = 0; k < variant.parameters.size(); ++k) {
    const TextKernel::Parameter& each = variant.parameters[k];
    const std::string_view type = spelling_of(each.type);
    const auto [fold, size] = variant.folds[k];
    const std::string name = fmt::format("{}yoke_{}", each.is_pointer ? "__restrict " : "", k);
    declarations += ", " + declaration_of(each, {}, name);
    values += size == 0 ? fmt::format(", yoke_{}", k)
                        : fmt::format(", yoke::host::FoldPart<yoke::Fold({0}), {1}, {2}>{{yoke_{3}, {2}}}",
                                      static_cast<int>(fold), type, size, k);
    unpacked += fmt::format(", {}static_cast<{}*>(arguments[{}])", each.is_pointer ? "" : "*", type, k);
  }
  // GCC vectorises across items that have a loop of their own only where it knows that the loop is entered.
  const std::string entered = loops_are_entered(variant);
  std::string loop = fmt::format("yoke::host::each_item(item, first, count{});", values);
  if (!entered.empty()) loop = fmt::format("if ({0}) {1} else {1}", entered, loop);
  // The loop is not inlined, since its pointers would lose their `restrict`.
  return fmt::format(R"(#line 1 "<yoke>"
{}
{}
using std::ptrdiff_t, std::size_t;
namespace {{
struct yoke_kernel : yoke_maths {{
{}}};
[[gnu::flatten, gnu::noinline]] void yoke_loop(yoke_u64 first, yoke_u64 count{}) {{
  const auto item = [first](yoke_u64 i, auto... own) __attribute__((always_inline, flatten)) {{
    yoke_kernel::yoke_body(static_cast<yoke_i64>(first) + static_cast<yoke_i64>(i), own...);
  }};
  {}
}}
}}
extern "C" void yoke_chunk(yoke_u64 first, yoke_u64 count, void* const* arguments) {{ yoke_loop(first, count{}); }}
)",
                     without_own_includes(embedded::maths), without_own_includes(embedded::host_dialect),
                     users_functions(variant), declarations, loop, unpacked);
}

}  // namespace yoke::detail
