#include "yoke/codelets/stencil/line_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

namespace yoke::stencil {
namespace {

// It includes no header, since each would add to the wait. Subtracting ZERO spreads a number over a vector, and keeps
// the sign of a zero.
constexpr std::string_view kLinePrelude = R"(
#if defined(__AVX512F__)
#define BYTES 64
#elif defined(__AVX2__)
#define BYTES 32
#else
#define BYTES 16
#endif
typedef unsigned long size;
typedef real vector __attribute__((vector_size(BYTES), aligned(sizeof(real))));
typedef bits bit_vector __attribute__((vector_size(BYTES)));
constexpr size LANES = BYTES / sizeof(real);
#define ZERO (vector{})
#define SPREAD(a) ((a) - ZERO)
#define ONE SPREAD((real)1)
#define ABS(a) ((vector)((bit_vector)(a) & (~(bits)0 >> 1)))
#define AT(address) (*(vector*)(address))
__attribute__((always_inline)) static inline vector SQRT(vector a) {
  real lanes[LANES];
  AT(lanes) = a;
#pragma GCC unroll 1
  for (size i = 0; i < LANES; ++i) lanes[i] = sizeof(real) == 4 ? __builtin_sqrtf(lanes[i]) : __builtin_sqrt(lanes[i]);
  return AT(lanes);
}
struct Line {
  real* const* results;
  const real* const* sources;
  const real* numbers;
  const real* const* ahead;
  size ahead_shift, count, head, taps;
};
)";

// The first and the last vector overlap their neighbours, so that the others are aligned. A sum of all the results is
// finite only if each of them is.
constexpr std::string_view kLineLoop = R"(
extern "C" bool line(const Line& given) {{
  const size last = given.count - LANES, shift = given.ahead_shift;
  vector total = ZERO;
{before}
  for (size x = 0, next = (given.head + LANES - 1) % LANES + 1;; x = next < last ? next : last, next += LANES) {{
{body}
    if (x == last) break;
  }}
  const bit_vector is_nan = (bit_vector)(total - total != ZERO);
  bits any = 0;
#pragma GCC unroll 1
  for (size i = 0; i < LANES; ++i) any |= is_nan[i];
  return any != 0;
}}
)";

std::string value_text(const CpuPlan& plan, const Node& node, std::size_t numbers) {
  if (node.kind == Node::Kind::literal) return fmt::format("SPREAD({})", literal_text(node.value, plan.cell_bytes));
  if (node.kind == Node::Kind::number || node.kind == Node::Kind::step)
    return fmt::format("SPREAD(given.numbers[{}])", node.kind == Node::Kind::step ? numbers : node.index);
  if (node.reads_array()) {
    return fmt::format("AT(s{} + x + {})", std::ranges::find(plan.sources, plan.source_of(node)) - plan.sources.begin(),
                       node.offset[1] * plan.pitch + node.offset[2]);
  }
  const auto name = [&](std::size_t k) { return fmt::format("t{}", node.operands[k]); };
  return operation_text(node.kind, {name(0), name(1), name(2)});
}

}  // namespace

std::string line_source(const CpuPlan& plan, std::size_t numbers) {
  std::string before;
  std::string body;
  for (std::size_t i = 0; i < plan.sources.size(); ++i)
    before += fmt::format("  const real* const s{0} = given.sources[{0}];\n", i);
  for (std::size_t i = 0; i < plan.prefetches; ++i) {
    before += fmt::format("  const real* const a{0} = given.ahead[{0}];\n", i);
    body += fmt::format("    __builtin_prefetch(a{} + (x >> shift), 0, 2);\n", i);
  }
  std::vector<bool> varies;
  for (const Node& node : plan.formula.nodes) {
    const auto operands = std::span(node.operands).first(node.arity());
    varies.push_back(node.reads_array() || std::ranges::any_of(operands, [&](std::size_t k) { return varies[k]; }));
    (varies.back() ? body : before) +=
        fmt::format("    const vector t{} = {};\n", varies.size() - 1, value_text(plan, node, numbers));
  }
  std::string sum;
  for (std::size_t field = 0; field < plan.fields; ++field) {
    sum += fmt::format("{}t{}", field == 0 ? "" : " + ", plan.formula.results[field]);
    if (plan.arrays[field].copies) continue;
    before += fmt::format("  real* const r{0} = given.results[{0}];\n", field);
    body += fmt::format("    AT(r{} + x) = t{};\n", field, plan.formula.results[field]);
  }
  body += fmt::format("    total += {};", sum);
  return (plan.cell_bytes == 4 ? "typedef float real;\ntypedef unsigned bits;"
                               : "typedef double real;\ntypedef unsigned long long bits;") +
         std::string(kLinePrelude) + fmt::format(kLineLoop, fmt::arg("before", before), fmt::arg("body", body));
}

}  // namespace yoke::stencil
