#include "yoke/codelets/stencil/line_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace yoke::stencil {
namespace {

// It includes no header, since each would add to the wait. Subtracting ZERO spreads a number over a vector, and keeps
// the sign of a zero. IN_ORDER keeps the compiler from moving an operation past later ones. With AVX-512 every load of
// a neighbour along x would straddle two cache lines, so BESIDE joins two aligned vectors; a kept row has room for
// that.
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
#ifdef __AVX__
#define MOVE_PAST_CACHES "vmovntps"
#else
#define MOVE_PAST_CACHES "movntps"
#endif
#ifdef __x86_64__
#define IN_ORDER(a) asm volatile("" : : "v"(a))
#define STREAM(address, a) asm(MOVE_PAST_CACHES " %1, %0" : "=m"(AT(address)) : "v"(a))
#else
#define IN_ORDER(a)
#define STREAM(address, a) AT(address) = a
#endif
#define AT(address) (*(vector*)(address))
template <int distance>
__attribute__((always_inline)) static inline vector BESIDE(const real* cells) {
#if BYTES == 64
  if constexpr (distance % (int)LANES != 0) {
    const real* const first = distance < 0 ? cells - LANES : cells;
    vector joined;
    asm("valignd %3, %1, %2, %0" : "=v"(joined) : "v"(AT(first)), "v"(AT(first + LANES)),
        "n"((distance + LANES) % LANES * sizeof(real) / 4));
    return joined;
  }
#endif
  return AT(cells + distance);
}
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
  real* const* streamed;
};
)";

// Whole blocks of aligned vectors come first. Single vectors then cover the line's end and its start, and may overlap
// the others. A sum of all the results is finite only if each of them is.
constexpr std::string_view kLineLoop = R"(
extern "C" bool line(const Line& given) {{
  const size head = given.head % LANES, count = given.count, shift = given.ahead_shift;
  const bool streams = given.streamed != nullptr;
  vector total = ZERO;
{before}
  size next = head;
  for (; {vectors} > 1 && next + {vectors} * LANES <= count; next += {vectors} * LANES) {{
    const size x = next;
    for (size i = 0; i < {vectors} * LANES; i += 64 / sizeof(real)) {{
{prefetches}
    }}
{block}
  }}
  for (; next < count + (head != 0 ? LANES : 0); next += LANES) {{
    const size x = next >= count ? 0 : next + LANES < count ? next : count - LANES;
{single}
  }}
  const bit_vector is_nan = (bit_vector)(total - total != ZERO);
  bits any = 0;
#pragma GCC unroll 1
  for (size i = 0; i < LANES; ++i) any |= is_nan[i];
  return any != 0;
}}
)";

class LineWriter {
 public:
  LineWriter(const CpuPlan& plan, std::size_t numbers) : plan_(plan), numbers_(numbers) {
    for (const Node& node : plan.formula.nodes) {
      const auto operands = std::span(node.operands).first(node.arity());
      varies_.push_back(node.reads_array() || std::ranges::any_of(operands, [&](std::size_t k) { return varies_[k]; }));
    }
  }

  /// Returns the statements for all that is the same in every cell.
  std::string before() const {
    std::string text;
    for (std::size_t i = 0; i < plan_.sources.size(); ++i)
      text += fmt::format("const real* const s{0} = given.sources[{0}];\n", i);
    for (std::size_t i = 0; i < plan_.fields; ++i)
      text += fmt::format("real* const r{0} = (streams ? given.streamed : given.results)[{0}];\n", i);
    for (std::size_t i = 0; i < varies_.size(); ++i) text += varies_[i] ? "" : definition(i, 0);
    return text;
  }

  std::string prefetches() const {
    std::string text;
    for (std::size_t i = 0; i < plan_.prefetches; ++i)
      text += fmt::format("__builtin_prefetch(given.ahead[{}] + (x >> shift) + i, 0, 2);\n", i);
    return text;
  }

  /// Returns the statements for so many vectors from x on. Each operation is made for all of them before the next,
  /// since a formula's order may not change, and is mostly one long chain.
  std::string block(std::size_t vectors) const {
    std::string text;
    // A read is made just before its first use, so that it need not wait in a register.
    std::vector<bool> is_read(varies_.size());
    const auto read = [&](std::size_t index) {
      if (!plan_.formula.nodes[index].reads_array() || is_read[index]) return;
      is_read[index] = true;
      for (std::size_t v = 0; v < vectors; ++v) text += definition(index, v);
    };
    for (std::size_t i = 0; i < varies_.size(); ++i) {
      const Node& node = plan_.formula.nodes[i];
      if (!varies_[i] || node.reads_array()) continue;
      for (std::size_t k = 0; k < node.arity(); ++k) read(node.operands[k]);
      for (std::size_t v = 0; v < vectors; ++v) text += definition(i, v);
      for (std::size_t v = 0; v < vectors && vectors > 1; ++v) text += fmt::format("IN_ORDER({});\n", value(i, v));
    }
    std::vector<std::string> results;
    std::string stores;
    std::string streams;
    for (std::size_t field = 0; field < plan_.fields; ++field) {
      read(plan_.formula.results[field]);
      for (std::size_t v = 0; v < vectors; ++v) {
        results.push_back(value(plan_.formula.results[field], v));
        streams += fmt::format("STREAM(r{} + x + {} * LANES, {});\n", field, v, results.back());
        if (plan_.arrays[field].copies) continue;
        stores += fmt::format("AT(r{} + x + {} * LANES) = {};\n", field, v, results.back());
      }
    }
    return fmt::format("{}if (streams) {{\n{}}} else {{\n{}}}\ntotal += {};", text, streams, stores,
                       fmt::join(results, " + "));
  }

 private:
  std::string value(std::size_t index, std::size_t vector) const {
    return fmt::format("t{}_{}", index, varies_[index] ? vector : 0);
  }

  std::string definition(std::size_t index, std::size_t vector) const {
    const Node& node = plan_.formula.nodes[index];
    std::string text;
    if (node.reads_array()) {
      text = fmt::format("BESIDE<{}>(s{} + x + {} * LANES + {})", node.offset[2],
                         std::ranges::find(plan_.sources, plan_.source_of(node)) - plan_.sources.begin(), vector,
                         node.offset[1] * plan_.pitch);
    } else if (node.kind == Node::Kind::literal) {
      text = fmt::format("SPREAD({})", literal_text(node.value, plan_.cell_bytes));
    } else if (node.arity() == 0) {
      text = fmt::format("SPREAD(given.numbers[{}])", node.kind == Node::Kind::step ? numbers_ : node.index);
    } else {
      std::array<std::string, 3> operands;
      for (std::size_t k = 0; k < node.arity(); ++k) operands[k] = value(node.operands[k], vector);
      text = operation_text(node.kind, operands);
    }
    return fmt::format("const vector {} = {};\n", value(index, vector), text);
  }

  const CpuPlan& plan_;
  std::size_t numbers_;
  std::vector<bool> varies_;  // It says, for each node, whether that differs from cell to cell.
};

}  // namespace

std::string line_source(const CpuPlan& plan, std::size_t numbers) {
  const LineWriter writer(plan, numbers);
  // A long formula has enough to do at once, and would only take longer to compile.
  constexpr std::size_t kMostNodesInPairs = 256;
  const std::size_t vectors = plan.formula.nodes.size() <= kMostNodesInPairs ? 2 : 1;
  return (plan.cell_bytes == 4 ? "typedef float real;\ntypedef unsigned bits;"
                               : "typedef double real;\ntypedef unsigned long long bits;") +
         std::string(kLinePrelude) +
         fmt::format(kLineLoop, fmt::arg("before", writer.before()), fmt::arg("vectors", vectors),
                     fmt::arg("prefetches", writer.prefetches()),
                     fmt::arg("block", vectors > 1 ? writer.block(vectors) : ""), fmt::arg("single", writer.block(1)));
}

}  // namespace yoke::stencil
