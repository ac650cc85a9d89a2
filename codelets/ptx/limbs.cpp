// In PTX a shift by 64 or more gives zero, which several functions here rely on.

#include "yoke/codelets/ptx/limbs.hpp"

#include "yoke/partitioners/range.hpp"

namespace yoke::ptx {
namespace {

std::uint64_t limb_mask(const Team& team) { return (std::uint64_t{1} << team.layout().limb_bits()) - 1; }

Value first_bit(const Team& team) {
  return team.writer().b32("mul.lo.u32", team.member(), team.layout().limbs * team.layout().limb_bits());
}

Value to_limb(const Team& team, const Value& wide) {
  Writer& out = team.writer();
  return team.limb_type() == Type::b32 ? out.b32("cvt.u32.u64", wide) : out.b64("and.b64", wide, limb_mask(team));
}

std::size_t own_bits(const Team& team) { return team.layout().limbs * team.layout().limb_bits(); }

bool starts_at_a_word(const Team& team) { return own_bits(team) % 64 == 0 || team.layout().team == 1; }

std::size_t own_words(const Team& team) { return divide_up(own_bits(team), 64) + (starts_at_a_word(team) ? 0 : 1); }

// The 64-bit words that hold this member's bits of a row. They are zero past the row's end.
Registers load_own_words(const Team& team, const Row& row) {
  Writer& out = team.writer();
  const Value first = out.b32("shr.u32", first_bit(team), 6);
  const Value address = out.b64("mad.wide.u32", first, 8, row.address);
  const Value left = out.b32("sub.s32", row.words, first);
  Registers words;
  for (std::size_t i = 0; i < own_words(team); ++i) {
    words.push_back(out.copy(Type::b64, 0));
    out.emit_if(out.pred("setp.gt.s32", left, i), "ld.global.b64", words.back(), at(address, 8 * i));
  }
  return words;
}

Registers limbs_of(const Team& team, Registers words) {
  Writer& out = team.writer();
  if (!starts_at_a_word(team)) {
    const Value down = out.b32("and.b32", first_bit(team), 63);
    const Value up = out.b32("sub.u32", 64, down);
    for (std::size_t i = 0; i + 1 < words.size(); ++i) {
      words[i] = out.b64("or.b64", out.b64("shr.u64", words[i], down), out.b64("shl.b64", words[i + 1], up));
    }
  }
  const std::size_t bits = team.layout().limb_bits();
  Registers x;
  for (std::size_t bit = 0; bit < own_bits(team); bit += bits) {
    Value limb = out.b64("shr.u64", words[bit / 64], bit % 64);
    if (bit % 64 + bits > 64) limb = out.b64("or.b64", limb, out.b64("shl.b64", words[bit / 64 + 1], 64 - bit % 64));
    x.push_back(to_limb(team, limb));
  }
  return x;
}

// A limb of the number in shared memory, as 64 bits. Zero past the number's end.
Value load_shared_limb(const Team& team, const Value& index) {
  Writer& out = team.writer();
  const Layout& layout = team.layout();
  const Value owner = out.b32("div.u32", index, layout.limbs);
  const Value address = out.b32("mad.lo.u32", out.b32("rem.u32", index, layout.limbs), team.limb_stride(),
                                out.b32("mad.lo.u32", owner, layout.limb_bytes(), team.shared_address()));
  const Value limb = out.copy(team.limb_type(), 0);
  out.emit_if(out.pred("setp.lt.u32", owner, layout.team), "ld.shared." + suffix(limb.type), limb, at(address));
  return limb.type == Type::b64 ? limb : out.b64("cvt.u64.u32", limb);
}

// The sum of this member's limbs alone.
Sum add_own(const Team& team, const Registers& a, const Registers& b, const Value& carry) {
  Writer& out = team.writer();
  Sum sum;
  if (team.limb_type() == Type::b32) {
    out.b32("add.cc.u32", carry, limb_mask(team));  // moves the carry into the flag
    for (std::size_t i = 0; i < a.size(); ++i) sum.limbs.push_back(out.b32("addc.cc.u32", a[i], b[i]));
    sum.carry = out.b32("addc.u32", 0, 0);
    return sum;
  }
  Value above = out.b64("cvt.u64.u32", carry);
  for (std::size_t i = 0; i < a.size(); ++i) {
    const Value total = out.b64("add.u64", out.b64("add.u64", a[i], b[i]), above);
    sum.limbs.push_back(to_limb(team, total));
    above = out.b64("shr.u64", total, team.layout().limb_bits());
  }
  sum.carry = out.b32("cvt.u32.u64", above);
  return sum;
}

}  // namespace

Registers load_limbs(const Team& team, const Row& row) { return limbs_of(team, load_own_words(team, row)); }

Registers load_secret_limbs(const Team& team, const Row& first, const Value& entry, const Value& entries) {
  Writer& out = team.writer();
  const Registers words = out.fresh(Type::b64, own_words(team));
  pick(out, entry, entries, words, [&](const Value& index) {
    const Value address = out.b64("mad.wide.u32", index, out.b32("shl.b32", first.words, 3), first.address);
    return load_own_words(team, {address, first.words});
  });
  return limbs_of(team, words);
}

void store_limbs(const Team& team, const Registers& x, const Row& row, const Value& wanted) {
  Writer& out = team.writer();
  const std::size_t bits = team.layout().limb_bits();
  const std::size_t members = team.layout().team;
  team.share(x);
  // Members take words in turn, and a word has parts of up to three limbs.
  out.repeat(out.b32("div.u32", out.b32("add.u32", row.words, members - 1), members), [&](const Value& turn) {
    const Value index = out.b32("mad.lo.u32", turn, members, team.member());
    const Value bit = out.b32("shl.b32", index, 6);
    const Value limb = out.b32("div.u32", bit, bits);
    const Value shift = out.b32("rem.u32", bit, bits);
    Value word = out.b64("shr.u64", load_shared_limb(team, limb), shift);
    for (const std::size_t next : {1U, 2U}) {
      const Value part = load_shared_limb(team, out.b32("add.u32", limb, next));
      word = out.b64("or.b64", word, out.b64("shl.b64", part, out.b32("sub.u32", next * bits, shift)));
    }
    out.emit_if(out.pred("setp.lt.and.u32", index, row.words, wanted), "st.global.b64",
                at(out.b64("mad.wide.u32", index, 8, row.address)), word);
  });
}

void pick(Writer& out, const Value& entry, const Value& entries, const Registers& x,
          const std::function<Registers(const Value&)>& candidate) {
  const Type type = x.front().type;
  out.assign(x, Registers(x.size(), 0));
  out.repeat(entries, [&](const Value& index) {
    // A mask and not a predicate, which the assembler could move onto the loads.
    Value mask = out.b32("shr.s32", out.b32("sub.u32", out.b32("xor.b32", index, entry), 1), 31);
    if (type == Type::b64) mask = out.b64("mov.b64", braced({mask, mask}));
    const Registers parts = candidate(index);
    for (std::size_t i = 0; i < x.size(); ++i) {
      out.emit("or." + suffix(type), x[i], x[i], out.make(type, "and." + suffix(type), parts[i], mask));
    }
  });
}

Registers power_of_two(const Team& team, const Value& exponent) {
  Writer& out = team.writer();
  const Value own = out.b32("sub.u32", exponent, first_bit(team));
  Registers x;
  for (std::size_t i = 0; i < team.layout().limbs; ++i) {
    x.push_back(to_limb(team, out.b64("shl.b64", 1, out.b32("sub.u32", own, i * team.layout().limb_bits()))));
  }
  return x;
}

Sum add(const Team& team, const Registers& a, const Registers& b, const Value& carry) {
  Writer& out = team.writer();
  Sum own = add_own(team, a, b, out.b32("selp.b32", carry, 0, out.pred("setp.eq.u32", team.member(), 0)));
  if (team.layout().team == 1) return own;

  const std::string type = suffix(team.limb_type());
  Value common = limb_mask(team);
  for (const Value& limb : own.limbs) common = out.make(limb.type, "and." + type, limb, common);
  const Team::Carries carries =
      team.ripple(out.pred("setp.ne.u32", own.carry, 0), out.pred("setp.eq." + type, common, limb_mask(team)));
  return {add_own(team, own.limbs, Registers(a.size(), 0), carries.in).limbs, carries.out};
}

Registers subtract_if_fits(const Team& team, const Sum& sum, const Registers& m) {
  Writer& out = team.writer();
  const std::string type = suffix(team.limb_type());
  Registers complement;
  for (const Value& limb : m) complement.push_back(out.make(limb.type, "xor." + type, limb, limb_mask(team)));
  Sum difference = add(team, sum.limbs, complement, 1);
  const Value fits = out.pred("setp.ne.u32", out.b32("or.b32", sum.carry, difference.carry), 0);
  for (std::size_t i = 0; i < m.size(); ++i) {
    difference.limbs[i] = out.make(m[i].type, "selp." + type, difference.limbs[i], sum.limbs[i], fits);
  }
  return difference.limbs;
}

Value negated_inverse(const Team& team, const Registers& m) {
  Writer& out = team.writer();
  const Type type = team.limb_type();
  const std::string number = type == Type::b64 ? "s64" : "s32";
  const Value lowest = team.read(m[0], 0);
  Value inverse = out.make(type, "neg." + number, lowest);  // right to 3 bits, and each Newton step doubles that
  for (std::size_t right = 3; right < team.layout().limb_bits(); right *= 2) {
    inverse = out.make(type, "mul.lo." + number, inverse, out.make(type, "mad.lo." + number, lowest, inverse, 2));
  }
  return inverse;
}

}  // namespace yoke::ptx
