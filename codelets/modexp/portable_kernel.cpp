#include "yoke/codelets/modexp/portable_kernel.hpp"

#include <algorithm>
#include <bit>

#include "embedded/groups.hpp"
#include "embedded/modexp.hpp"
#include "embedded/montgomery.hpp"

namespace yoke::modexp {
namespace {

// A thread holds four numbers at once, so 16 limbs take 64 registers and leave room under a GPU's 128 or more.
constexpr std::size_t kMostLimbsInRegisters = 16;
constexpr std::size_t kThreadsPerUnit = 512;

// Each size is a separate compilation, so there are two an octave: 1, 2, 3, 4, 6, 8, 12, 16, 24 ... words.
std::size_t compiled_words(std::size_t words) {
  return round_up(words, std::max<std::size_t>(1, std::bit_ceil(words) / 4));
}

}  // namespace

bool ThreadMapping::valid() const {
  const bool limbs_fit = limbs >= 1 && limbs <= 512 && limb_bits * limbs * team % 64 == 0;
  return (limb_bits == 32 || (limb_bits == 64 && team == 1)) && std::has_single_bit(team) && team <= 32 && limbs_fit &&
         group >= team && group <= 1024 && group % team == 0 && resident >= 1 && resident <= 32;
}

ThreadMapping default_mapping(const Worker& device, std::size_t words) {
  words = compiled_words(words);
  // A CPU has a 64-bit multiplier and slow barriers. PoCL is the driver known to have 128-bit integers.
  if (device.is_host_cpu) {
    const bool pocl = device.model.starts_with("pthread") || device.model.starts_with("cpu-");
    return pocl ? ThreadMapping{64, words, 1, 1} : ThreadMapping{32, 2 * words, 1, 1};
  }
  const std::size_t group = std::bit_floor(std::min<std::size_t>(128, device.max_group_size));
  const std::size_t team = std::min(group, std::bit_ceil(divide_up(2 * words, kMostLimbsInRegisters)));
  return {32, 2 * words / team, team, group, std::min<std::size_t>(32, divide_up(kThreadsPerUnit, group))};
}

std::vector<ThreadMapping> neighbours(const ThreadMapping& mapping, std::size_t words) {
  const auto spread = [&](std::size_t limb_bits, std::size_t team) {
    const std::size_t limbs = round_up(divide_up(words * 64, limb_bits * team), team == 1 ? 64 / limb_bits : 1);
    return ThreadMapping{limb_bits, limbs, team, std::max(mapping.group, team), mapping.resident};
  };
  const auto grouped = [&](std::size_t group, std::size_t resident) {
    return ThreadMapping{mapping.limb_bits, mapping.limbs, mapping.team, group, resident};
  };
  return {grouped(mapping.group, mapping.resident * 2),
          grouped(mapping.group, mapping.resident - 1),
          spread(mapping.limb_bits == 32 ? 64 : 32, mapping.team),
          spread(mapping.limb_bits, divide_up(mapping.team, 2)),
          spread(mapping.limb_bits, mapping.team * 2),
          grouped(mapping.group / 2, mapping.resident * 2),
          grouped(mapping.group * 2, divide_up(mapping.resident, 2))};
}

Kernel make_kernel(const ThreadMapping& mapping, bool claims) {
  return make_kernel("modexp", embedded::modexp, mapping, claims);
}

Kernel make_kernel(const std::string& entry_point, std::string_view body, const ThreadMapping& mapping, bool claims) {
  const std::string source = std::string(embedded::montgomery).append(embedded::groups).append(body);
  const std::vector<Kernel::Define> defines{
      {"LIMB_BITS", mapping.limb_bits},
      {"LIMBS", mapping.limbs},
      {"TEAM", mapping.team},
      {"GROUP", mapping.group},
      {"UNROLLED", mapping.group > 1 && mapping.limbs <= kMostLimbsInRegisters ? 1 : 0}};
  return claims ? Kernel::claiming(entry_point, source, defines) : Kernel(entry_point, source, defines);
}

}  // namespace yoke::modexp
