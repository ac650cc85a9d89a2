#include "yoke/runtime/detail/kernel_maths.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "embedded/maths.hpp"
#include "yoke/runtime/detail/source_text.hpp"

namespace yoke::detail {
namespace {

/// A line of maths.cl that makes a function available under these names.
struct MathsOffer {
  std::string_view line;
  std::set<std::string_view> names;
};

struct MathsSection {
  bool is_elementary = false;
  std::string code{};  // without its comments and its offers
  std::vector<MathsOffer> offers{};
};

// OpenCL C has no templates, so it compiles the code a second time, for doubles.
std::string for_each_real_type(const std::string& code) {
  return fmt::format(
      "{0}#if defined(__OPENCL_VERSION__) && defined(YOKE_M_DOUBLES)\n"
      "#undef YOKE_M_EITHER\n#define YOKE_M_EITHER(for_float, for_double) for_double\n{0}"
      "#undef YOKE_M_EITHER\n#define YOKE_M_EITHER(for_float, for_double) for_float\n#endif\n",
      code);
}

std::vector<MathsSection> read_maths_sections() {
  constexpr std::string_view kHeading = "\n// Section: ";
  std::vector<MathsSection> sections;
  for (std::size_t begin = embedded::maths.find(kHeading); begin != std::string_view::npos;) {
    const std::size_t end = embedded::maths.find(kHeading, begin + 1);
    const std::vector<std::string_view> lines = source_lines(embedded::maths.substr(begin + 1, end - begin - 1));
    MathsSection section{.is_elementary = lines.front().find("elementary") != std::string_view::npos};
    for (const std::string_view line : lines) {
      if (line.starts_with("YOKE_M_OFFER_")) {
        section.offers.push_back({line, identifiers_in(line.substr(line.find('(')))});
      } else if (!line.empty() && !line.starts_with("//")) {
        section.code.append(line).push_back('\n');
      }
    }
    if (lines.front().ends_with("for each type")) section.code = for_each_real_type(section.code);
    sections.push_back(std::move(section));
    begin = end;
  }
  return sections;
}

}  // namespace

std::string maths_for(std::string_view source) {
  static const std::vector<MathsSection> sections = read_maths_sections();
  const std::set<std::string_view> identifiers = identifiers_in(source);
  const auto is_named = [&](std::string_view name) { return identifiers.contains(name); };
  const auto is_taken = [&](const MathsOffer& offer) { return std::ranges::any_of(offer.names, is_named); };

  bool needs_any = is_named("INFINITY") || is_named("NAN") || is_named("M_PI");
  bool needs_elementary = false;
  for (const MathsSection& section : sections) {
    if (std::ranges::none_of(section.offers, is_taken)) continue;
    needs_any = true;
    needs_elementary = needs_elementary || section.is_elementary;
  }
  if (!needs_any) return "";

  std::string text;
  for (const MathsSection& section : sections) {
    if (section.is_elementary && !needs_elementary) continue;
    text += section.code;
    for (const MathsOffer& offer : section.offers) {
      if (!is_taken(offer)) continue;
      // The compiler has functions of these names already, and PoCL's are macros.
      for (const std::string_view name : offer.names)
        text += fmt::format("#undef {0}\n#define {0} {1}{0}\n", name, kMathsPrefix);
      text.append(offer.line).push_back('\n');
    }
  }
  return text;
}

}  // namespace yoke::detail
