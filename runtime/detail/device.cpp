#include "yoke/runtime/device.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "embedded/claims.hpp"
#include "embedded/dialect.hpp"
#include "yoke/runtime/detail/kernel_maths.hpp"
#include "yoke/runtime/detail/machine/cache.hpp"
#include "yoke/runtime/detail/source_text.hpp"

namespace yoke {
namespace {

std::string checked_define_name(std::string_view name) {
  if (!detail::is_identifier(name))
    throw std::invalid_argument(fmt::format("a kernel's constant needs an identifier for its name, not '{}'", name));
  return std::string(name);
}

// A minus sign is an operator, and the lowest value's magnitude does not fit its type.
template <class Signed>
std::string signed_literal(Signed value, std::string_view suffix) {
  if (value == std::numeric_limits<Signed>::min()) return fmt::format("({}{} - 1)", value + 1, suffix);
  return value < 0 ? fmt::format("({}{})", value, suffix) : fmt::format("{}{}", value, suffix);
}

// Hexadecimal is exact whatever a compiler's way of rounding decimals. NVRTC has no INFINITY or NAN.
std::string floating_literal(double value, std::string_view suffix) {
  if (std::isnan(value)) return fmt::format("(0.0{0} / 0.0{0})", suffix);
  if (std::isinf(value)) return fmt::format("({1}1.0{0} / 0.0{0})", suffix, value < 0 ? "-" : "");
  return std::signbit(value) ? fmt::format("({:a}{})", value, suffix) : fmt::format("{:a}{}", value, suffix);
}

}  // namespace

// The suffix L means 64 bits on every worker, and OpenCL C has no LL.
Kernel::Define::Define(std::string_view identifier, int value)
    : name(checked_define_name(identifier)), text(signed_literal(value, "")) {}
Kernel::Define::Define(std::string_view identifier, unsigned value)
    : name(checked_define_name(identifier)), text(fmt::format("{}U", value)) {}
Kernel::Define::Define(std::string_view identifier, long value)
    : name(checked_define_name(identifier)), text(signed_literal(value, "L")) {}
Kernel::Define::Define(std::string_view identifier, unsigned long value)
    : name(checked_define_name(identifier)), text(fmt::format("{}{}", value, std::in_range<long>(value) ? "" : "UL")) {}
Kernel::Define::Define(std::string_view identifier, long long value) : Define(identifier, static_cast<long>(value)) {}
Kernel::Define::Define(std::string_view identifier, unsigned long long value)
    : name(checked_define_name(identifier)), text(fmt::format("{}UL", value)) {}
Kernel::Define::Define(std::string_view identifier, float value)
    : name(checked_define_name(identifier)), text(floating_literal(value, "f")) {}
Kernel::Define::Define(std::string_view identifier, double value)
    : name(checked_define_name(identifier)), text(floating_literal(value, "")) {}

Kernel::Kernel(std::string entry_point, std::string_view source, const std::vector<Define>& defines)
    : name(std::move(entry_point)), text(detail::maths_for(source)) {
  // A constant must not replace a word of yoke's own text, such as `x` in the maths or `size` in the dialect.
  static const std::set<std::string_view> dialect_words = detail::identifiers_in(embedded::dialect);
  std::string after_dialect;
  for (const Define& define : defines) {
    (dialect_words.contains(define.name) ? after_dialect : text) +=
        fmt::format("#define {} {}\n", define.name, define.text);
  }
  // #line makes the compiler's messages count from the top of the caller's source.
  text += fmt::format("{}\n{}#line 1\n", embedded::dialect, after_dialect);
  source_offset = text.size();
  text += fmt::format("{}\n", source);
  digest = detail::digest(name + '\n' + text);
}

Kernel Kernel::claiming(std::string entry_point, std::string_view source, const std::vector<Define>& defines) {
  const std::string macros = fmt::format("{}\n#line 1\n", embedded::claims);
  Kernel kernel(std::move(entry_point), macros + std::string(source), defines);
  kernel.source_offset += macros.size();
  kernel.claims = true;
  return kernel;
}

Kernel Kernel::from_ptx(std::string entry_point, std::string ptx) {
  Kernel kernel;
  kernel.name = std::move(entry_point);
  kernel.text = std::move(ptx);
  kernel.is_ptx = true;
  kernel.digest = detail::digest(kernel.name + '\n' + kernel.text);
  return kernel;
}

Kernel Kernel::from_binary(std::string entry_point, std::string binary) {
  Kernel kernel = from_ptx(std::move(entry_point), std::move(binary));
  kernel.is_binary = std::exchange(kernel.is_ptx, false);
  return kernel;
}

}  // namespace yoke
