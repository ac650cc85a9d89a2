// Batches that between them use every action and source of a modular::Program.
#pragma once

#include <random>

#include "yoke/codelets/modular/reference.hpp"

namespace yoke::test {

struct ProgramCase {
  std::string name;
  modular::Program program;
  modular::Strides strides{};
  std::vector<modular::Word> first{}, second{};
  std::vector<std::uint32_t> lists{};
  std::vector<std::uint8_t> digits{};
  std::size_t items = 0;

  std::vector<modular::Word> room() const {
    return std::vector<modular::Word>(items * program.results * program.modulus.words());
  }

  /// With a radix that no worker has, so that agreement shows the results not to depend on it.
  std::vector<modular::Word> expected() const {
    std::vector<modular::Word> results = room();
    modular::run_reference(program, {program.modulus.words() * 64 + 77, 0}, strides,
                           {first, second, lists, digits, results});
    return results;
  }
};

/// Reduced rows, among them 0, 1 and m - 1; or rows of any value, among them all ones.
inline std::vector<modular::Word> some_rows(std::mt19937_64& random, const modular::Modulus& m, std::size_t count,
                                            bool reduced = true) {
  std::vector<modular::Word> rows(count * m.words());
  for (std::size_t i = 0; i < count; ++i) {
    modular::Natural value = m.value;
    const auto kind = random() % 8;
    for (modular::Word& word : value.words()) word = kind == 0 ? ~modular::Word{0} : random();
    if (kind >= 1 && kind <= 3) value = kind == 3 ? m.value - 1 : modular::Natural(kind - 1);
    (reduced ? value % m.value : value).to_words(std::span(rows).subspan(i * m.words(), m.words()));
  }
  return rows;
}

inline std::vector<ProgramCase> program_cases(const modular::Modulus& m, std::size_t items, std::uint64_t seed) {
  using namespace modular;
  std::mt19937_64 random(seed);
  const std::size_t words = m.words();
  std::vector<ProgramCase> cases;
  const auto start = [&](const char* name, Program program) -> ProgramCase& {
    return cases.emplace_back(ProgramCase{.name = name, .program = std::move(program), .items = items});
  };
  const auto add_digits = [&](ProgramCase& made, std::size_t each, std::size_t below) {
    made.strides.digits = each;
    for (std::size_t i = 0; i < items * each; ++i) made.digits.push_back(static_cast<std::uint8_t>(random() % below));
  };
  {
    ProgramCase& pair = start("pair", Program::product_of_pair(m, Program::own_row(0), Program::own_row(1)));
    pair.strides = {words, words};
    pair.first = some_rows(random, m, items);
    pair.second = some_rows(random, m, items);
  }
  {
    ProgramCase& powers = start("wide input and powers", Program(m));
    powers.strides.first = 3 * words - words / 2;
    powers.first = some_rows(random, m, 3 * items, false);
    powers.first.resize(items * powers.strides.first);
    powers.program.enter_wide(0, powers.strides.first, -3);
    powers.program.raise(0x4b1);
    const std::size_t kept = powers.program.new_slots(1);
    powers.program.put(kept);
    powers.program.leave(Form::montgomery, 1);
    powers.program.load(Program::slot(kept));
    powers.program.raise_to_secret(10);
    powers.program.leave(Form::plain, 0);
    add_digits(powers, 2, 32);
  }
  {
    ProgramCase& table = start("table", Program(m));
    const std::vector<Word> entries = some_rows(random, m, 10);
    table.program.table.assign(entries.begin(), entries.end());
    table.program.load({Source::picked_entry, 0, 4});
    table.program.multiply({Source::picked_entry, 4, 6});
    table.program.multiply(table.program.constant({5, 2, 0, true}));
    table.program.store();
    add_digits(table, 2, 4);
  }
  {
    ProgramCase& listed = start("lists", Program(m));
    const Operand row = listed.program.listed_row();
    const std::int64_t scale = listed.program.scale_of(Form::montgomery);
    for (std::int64_t count = 0; count <= 4; ++count)
      listed.program.constants.push_back({1, count, -count * scale, true});
    listed.program.load({Source::counted_constant, 1});
    listed.program.multiply(row);
    listed.program.again_from(1);
    listed.program.store();
    listed.first = some_rows(random, m, 5);
    listed.second = some_rows(random, m, 7);
    listed.strides.list = 5;
    for (std::size_t item = 0; item < items; ++item) {
      const auto count = static_cast<std::uint32_t>(4 - 4 * item / items);
      listed.lists.push_back(count);
      for (std::uint32_t i = 0; i < 4; ++i) {
        const auto index = static_cast<std::uint32_t>(random() % 12);
        listed.lists.push_back(i >= count ? kNoRow : index < 5 ? index : kSecondInput + index - 5);
      }
    }
  }
  return cases;
}

}  // namespace yoke::test
