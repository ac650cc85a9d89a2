#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "yoke/runtime/detail/compiler/text_source.hpp"

namespace yoke::detail {
namespace {

using NumberKind = NumberType::Kind;

template <class T>
constexpr NumberType kNumber = NumberType::of<T>();

// The types that are one word, and take no `unsigned` or `long`.
const std::map<std::string_view, NumberType>& named_number_types() {
  static const std::map<std::string_view, NumberType> types{
      {"float", kNumber<float>},          {"double", kNumber<double>},
      {"size_t", kNumber<std::uint64_t>}, {"ptrdiff_t", kNumber<std::int64_t>},
      {"int8_t", kNumber<std::int8_t>},   {"uint8_t", kNumber<std::uint8_t>},
      {"int16_t", kNumber<std::int16_t>}, {"uint16_t", kNumber<std::uint16_t>},
      {"int32_t", kNumber<std::int32_t>}, {"uint32_t", kNumber<std::uint32_t>},
      {"int64_t", kNumber<std::int64_t>}, {"uint64_t", kNumber<std::uint64_t>},
      {"yoke_u8", kNumber<yoke_u8>},      {"yoke_u16", kNumber<yoke_u16>},
      {"yoke_i32", kNumber<yoke_i32>},    {"yoke_u32", kNumber<yoke_u32>},
      {"yoke_i64", kNumber<yoke_i64>},    {"yoke_u64", kNumber<yoke_u64>}};
  return types;
}

std::optional<NumberType> number_type_of(std::vector<std::string_view> words) {
  if (words.size() == 1 && named_number_types().contains(words[0])) return named_number_types().at(words[0]);
  const auto take = [&](std::string_view word) { return std::erase(words, word); };
  const std::size_t unsigneds = take("unsigned");
  const std::size_t signs = unsigneds + take("signed");
  const std::size_t chars = take("char");
  const std::size_t shorts = take("short");
  const std::size_t longs = take("long");
  const std::size_t ints = take("int");
  const std::size_t sizes = chars + shorts + (longs + 1) / 2;
  if (!words.empty() || signs > 1 || sizes > 1 || ints + chars > 1 || signs + sizes + ints == 0) return std::nullopt;
  const std::size_t bytes = chars != 0 ? 1 : shorts != 0 ? 2 : longs != 0 ? 8 : 4;
  return NumberType{unsigneds != 0 ? NumberKind::unsigned_integer : NumberKind::signed_integer, bytes};
}

// Returns the names, and each other character but blanks by itself.
std::vector<std::string_view> words_of_declaration(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::size_t at = 0, end = 0; (at = text.find_first_not_of(kBlanks, end)) != std::string_view::npos;) {
    for (end = at + 1; is_in_name(text[at]) && end < text.size() && is_in_name(text[end]);) ++end;
    words.push_back(text.substr(at, end - at));
  }
  return words;
}

TextKernel::Parameter parse_declaration(std::string_view text) {
  std::vector<std::string_view> words = words_of_declaration(text);
  const std::string shown = fmt::format("{:.80}", fmt::format("{}", fmt::join(words, " ")));
  const auto refusal = [&](std::string_view why) {
    return std::invalid_argument(fmt::format("the parameter '{}' {}", shown, why));
  };
  if (std::ranges::any_of(text, [](char letter) { return letter == 0 || (letter & 0x80) != 0; }))
    throw std::invalid_argument("a kernel's parameters must be in ASCII");
  for (const char* ignored : {"YOKE_GLOBAL", "restrict", "__restrict", "__restrict__"}) std::erase(words, ignored);
  const bool is_array = words.size() > 2 && words.back() == "]" && words[words.size() - 2] == "[";
  if (is_array) words.resize(words.size() - 2);
  const auto is_word = [](std::string_view word) { return is_in_name(word.front()); };
  if (words.size() < 2 || !is_word(words.back()) || words.back() == "const" || number_type_of({words.back()}))
    throw refusal("must be a type and a name, as in 'float a' or 'const float* x'");
  const std::string name(words.back());
  words.pop_back();
  require_free_name(name);

  if (words.size() > 1 && words.back() == "const" && words[words.size() - 2] == "*") words.pop_back();
  const bool has_star = !is_array && words.back() == "*";
  if (has_star) words.pop_back();
  if (!std::ranges::all_of(words, is_word))
    throw refusal(
        "must be a number or a plain pointer; an array of several axes is one pointer, indexed as x[3*i + k]");
  const bool is_const = std::erase(words, "const") != 0;
  const std::optional<NumberType> type = number_type_of(words);
  if (!type) {
    throw refusal(
        "has a type that a kernel cannot take; use float, double, or an integer such as int, unsigned, long, size_t, "
        "int64_t or uint8_t");
  }
  const bool is_pointer = is_array || has_star;
  return {name, *type, is_pointer, is_pointer && is_const};
}

}  // namespace

std::string blank_comments(std::string_view text) {
  std::string code;
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.starts_with("//")) length = text.find('\n');
    if (text.starts_with("/*") && text.find("*/", 2) != std::string_view::npos) length = text.find("*/", 2) + 2;
    code += length == 1 ? text.front() : ' ';
    text.remove_prefix(std::min(length, text.size()));
  }
  return code;
}

void require_free_name(std::string_view name) {
  // A compiler refuses C's own keywords at once. These are OpenCL's, which would pass on a CPU.
  static const std::set<std::string_view> keywords{"constant", "global", "half", "kernel", "local"};
  if (name.empty() || (name.front() >= '0' && name.front() <= '9'))
    throw std::invalid_argument(fmt::format("'{:.80}' is not a name", name));
  if (name == "i") throw std::invalid_argument("the name 'i' is the item's index, which the body has already");
  if (keywords.contains(name) || name.starts_with("yoke") || name.starts_with("YOKE") || name.starts_with("__"))
    throw std::invalid_argument(fmt::format("the name '{:.80}' is reserved in a kernel", name));
}

std::vector<TextKernel::Parameter> parse_parameters(std::string_view list) {
  const std::string code = blank_comments(list);
  std::vector<TextKernel::Parameter> parameters;
  // A comma may follow the last one.
  for (std::string_view rest = code; rest.find_first_not_of(kBlanks) != std::string_view::npos;) {
    if (parameters.size() == TextKernel::kMostParameters)
      throw std::invalid_argument(fmt::format("a kernel may have {} parameters", TextKernel::kMostParameters));
    const std::string_view declaration = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), declaration.size() + 1));
    TextKernel::Parameter parameter = parse_declaration(declaration);
    if (std::ranges::count(parameters, parameter.name, &TextKernel::Parameter::name) != 0)
      throw std::invalid_argument(fmt::format("two parameters have the name '{:.80}'", parameter.name));
    parameters.push_back(std::move(parameter));
  }
  if (parameters.empty()) throw std::invalid_argument("a kernel needs a parameter to write its results to");
  return parameters;
}

}  // namespace yoke::detail
