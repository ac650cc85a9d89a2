#include "yoke/codelets/ptx/team.hpp"

#include <stdexcept>

namespace yoke::ptx {
namespace {

constexpr std::uint32_t kWholeWarp = 0xffffffff;

}  // namespace

Team::Team(Writer& writer, const Layout& layout) : out_(writer), layout_(layout) {
  if (!layout.valid()) throw std::invalid_argument("a ptx::Layout has a field out of its range");
  thread_ = out_.b32("mov.u32", Value("%tid.x", Type::b32));
  member_ = out_.b32("and.b32", thread_, layout.team - 1);
  shared_ = out_.b32("mad.lo.u32", out_.b32("sub.u32", thread_, member_), layout.limb_bytes(),
                     out_.shared_array(layout.shared_bytes()));
}

Value Team::read(const Value& value, const Value& member) const {
  if (layout_.team == 1) return value;
  const std::size_t segments = (32 - layout_.team) << 8 | 31;
  if (value.type == Type::b32) return out_.b32("shfl.sync.idx.b32", value, member, segments, kWholeWarp);
  const Registers halves = out_.fresh(Type::b32, 2);
  out_.emit("mov.b64", braced(halves), value);
  return out_.b64("mov.b64", braced({read(halves[0], member), read(halves[1], member)}));
}

Value Team::from_above(const Value& value) const { return read(value, out_.b32("add.u32", thread_, 1)); }

Value Team::from_below(const Value& value, const Value& first) const {
  if (layout_.team == 1) return out_.copy(value.type, first);
  const Value below = read(value, out_.b32("sub.u32", thread_, 1));
  return out_.make(value.type, "selp." + suffix(value.type), first, below, out_.pred("setp.eq.u32", member_, 0));
}

// Bit t is member t's flag.
Value Team::flags(const Value& flag) const {
  const Value warp = out_.b32("vote.sync.ballot.b32", flag, kWholeWarp);
  const Value own = out_.b32("shr.u32", warp, out_.b32("and.b32", thread_, 32 - layout_.team));
  return out_.b64("cvt.u64.u32", out_.b32("and.b32", own, kWholeWarp >> (32 - layout_.team)));
}

Team::Carries Team::ripple(const Value& makes, const Value& passes) const {
  // One addition runs every carry through the members that pass it on.
  const Value passed = flags(passes);
  const Value carries = out_.b64("xor.b64", out_.b64("add.u64", out_.b64("shl.b64", flags(makes), 1), passed), passed);
  const auto bit = [&](const Value& position) {
    return out_.b32("and.b32", out_.b32("cvt.u32.u64", out_.b64("shr.u64", carries, position)), 1);
  };
  return {bit(member_), bit(layout_.team)};
}

Value Team::own_address() const { return out_.b32("mad.lo.u32", member_, layout_.limb_bytes(), shared_); }

void Team::share(const Registers& number) const {
  const Value own = own_address();
  if (layout_.team > 1) out_.emit("bar.warp.sync", kWholeWarp);
  for (std::size_t i = 0; i < number.size(); ++i) {
    out_.emit("st.shared." + suffix(limb_type()), at(own, i * limb_stride()), number[i]);
  }
  if (layout_.team > 1) out_.emit("bar.warp.sync", kWholeWarp);
}

Registers Team::own_share() const {
  const Value own = own_address();
  Registers number;
  for (std::size_t i = 0; i < layout_.limbs; ++i) {
    number.push_back(out_.make(limb_type(), "ld.shared." + suffix(limb_type()), at(own, i * limb_stride())));
  }
  return number;
}

}  // namespace yoke::ptx
