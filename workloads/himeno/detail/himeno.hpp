// The Himeno benchmark, written from its definition. "gosa" is its name for the sum of an iteration's squared
// residuals.
#pragma once

#include "yoke/codelets/himeno/codelet.hpp"

namespace yoke::himeno {

inline constexpr double kFlopsPerPoint = 34;

/// Reads XS, S, M, L, XL or IxJxK. Throws std::invalid_argument for other text, or sides that the codelet cannot take.
Size parse_size(const std::string& text);

/// The benchmark's standard arrays or, with a seed, random ones, since the standard's zeros and ones hide mistakes.
struct InitialArrays {
  float pressure(std::size_t cell) const;
  float constant(std::size_t cell, std::size_t field) const;
  void fill_pressure(Range planes, std::span<float> values) const;
  void fill_constants(Range planes, std::span<float> values) const;

  Size size;
  std::optional<std::uint64_t> seed{};
};

/// Returns this rank's planes, ready to advance. It is collective.
Slabs<float> load(Runtime& runtime, const InitialArrays& initial, const RunOptions& options,
                  std::size_t planned_steps = 0);

/// Some planes after some iterations, and each one's share of the last gosa.
struct Planes {
  Range range;
  std::vector<float> pressure;
  std::vector<double> gosa;
};

/// Appends the sum of each plane's notes, added in double, to `sums`.
void add_up_planes(const Size& size, std::span<const float> notes, std::vector<double>& sums);

/// Adds every rank's planes in order, so that the total does not depend on the cuts. It is collective.
double total_gosa(const std::vector<double>& own_planes, const Ranks& ranks);

/// Computes some planes after so many iterations, in plain loops. It only checks the codelets. It is collective: the
/// ranks that have planes must have them all, in order.
Planes reference(Runtime& runtime, const InitialArrays& initial, Range planes, std::size_t iterations,
                 const Ranks& ranks = {});

/// Compares planes' shares of gosa to one part in a million, since a codelet adds each block's 32 squares in float.
bool gosa_agrees(const std::vector<double>& sums, const std::vector<double>& expected);

/// Returns the share of the last iteration's gosa that each of this rank's planes has.
std::vector<double> plane_sums(Slabs<float>& slabs, const Size& size);

/// Compares this rank's pressures, bit for bit, and its gosa with the reference after so many iterations. It is
/// collective.
bool matches_reference(Runtime& runtime, Slabs<float>& slabs, const InitialArrays& initial, std::size_t iterations,
                       const Ranks& ranks);

/// Runs all iterations in one kernel on each rank, which exchanges its halos through cl_intel_channels. Returns this
/// rank's planes. It is collective, and throws std::invalid_argument for planes larger than size M's, or fewer planes
/// than ranks.
Planes run_streaming(Runtime& runtime, const InitialArrays& initial, std::size_t iterations, const Ranks& ranks,
                     Report& report);

}  // namespace yoke::himeno
