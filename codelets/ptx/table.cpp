#include "yoke/codelets/ptx/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "yoke/codelets/ptx/limbs.hpp"
#include "yoke/partitioners/range.hpp"

namespace yoke::ptx {
namespace {

constexpr std::size_t kVectorBytes = 16;

}  // namespace

Table::Table(const Team& team, const Value& address, const Value& place, std::size_t width)
    : team_(team), own_(team.writer().b64("mad.wide.u32", place, kVectorBytes, address)), width_(width) {}

std::size_t Table::entry_bytes(const Layout& layout, std::size_t width) {
  return round_up(layout.limbs * layout.limb_bytes(), kVectorBytes) * width;
}

Table Table::from(const Value& entry) const {
  Table rest = *this;
  rest.own_ = address_of(entry);
  return rest;
}

void Table::put(const Value& entry, const Registers& x) const { transfer(true, entry, x); }

void Table::get(const Value& entry, const Registers& x) const { transfer(false, entry, x); }

void Table::get_secret(const Value& entry, const Value& entries, const Registers& x) const {
  pick(team_.writer(), entry, entries, x, [&](const Value& index) {
    Registers candidate = team_.writer().fresh(team_.limb_type(), x.size());
    get(index, candidate);
    return candidate;
  });
}

Value Table::address_of(const Value& entry) const {
  return team_.writer().b64("mad.wide.u32", entry, entry_bytes(team_.layout(), width_), own_);
}

void Table::transfer(bool storing, const Value& entry, const Registers& x) const {
  Writer& out = team_.writer();
  const Type type = team_.limb_type();
  const Value address = address_of(entry);
  const std::size_t per_vector = kVectorBytes / bytes_of(type);
  for (std::size_t i = 0; i < x.size(); i += per_vector) {
    const Registers part(&x[i], &x[i] + std::min(per_vector, x.size() - i));  // 1, 2 or 4
    const std::string form = part.size() == 1 ? suffix(type) : fmt::format("v{}.{}", part.size(), suffix(type));
    const Value registers = part.size() == 1 ? part[0] : braced(part);
    const Value memory = at(address, i / per_vector * width_ * kVectorBytes);
    if (storing) {
      out.emit("st.global." + form, memory, registers);
    } else {
      out.emit("ld.global." + form, registers, memory);
    }
  }
}

}  // namespace yoke::ptx
