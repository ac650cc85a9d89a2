// Powers and products of powers in constant time, from tables that are read whole.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "yoke/workloads/paillier/detail/multipliers.hpp"

namespace yoke::paillier {
namespace {

using modular::Form;
using modular::Operand;
using modular::Program;

constexpr unsigned kWidestTable = 6;
constexpr std::size_t kMostSums = 512;   // slots of an item, unless one output has more digits
constexpr std::size_t kMostTerms = 256;  // of an item, so that a large job has many to share out

// These are the costs, in products on a CPU, of a square and of reading one table entry.
constexpr double kSquareCost = 0.7;
constexpr double kEntryCost = 0.007;
// An accelerator's tables do not fit its caches, so an entry costs this many products, over its words. At an H100's
// 3 TB/s and an H200's rate of products that would be 3.2, and other warps' arithmetic hides a part of it.
constexpr double kAcceleratorEntryCost = 2.5;

double table_cost(const SignedDigits& digits) { return 1.7 * static_cast<double>(digits.half()) + 1; }
double reading_cost(const SignedDigits& digits, double entry_cost) {
  return static_cast<double>(digits.count) * (1 + 2 * static_cast<double>(digits.half()) * entry_cost);
}

/// What a job is laid out for.
struct TableWorkers {
  /// The job reads tables with this many multipliers, of this many bits.
  TableWorkers(const modular::BatchArithmetic& arithmetic, const modular::Runner& runner, double multipliers,
               std::size_t bits) {
    constexpr double kUsualWindow = 4;
    const modular::Filling filling = arithmetic.filling(runner, multipliers * static_cast<double>(bits) / kUsualWindow);
    fill = static_cast<double>(filling.items);
    if (filling.is_of_accelerators) entry_cost = kAcceleratorEntryCost / static_cast<double>(arithmetic.words());
  }

  double fill = 1;  ///< the items of one wave
  double entry_cost = kEntryCost;
};

/// The window that costs least when `sharers` multipliers read each table.
SignedDigits best_digits(std::size_t bits, std::size_t sharers, double entry_cost) {
  const auto cost = [&](const SignedDigits& digits) {
    return table_cost(digits) / static_cast<double>(sharers) + reading_cost(digits, entry_cost);
  };
  SignedDigits best(bits, 2);
  for (unsigned window = 3; window <= kWidestTable; ++window) {
    if (cost({bits, window}) < cost(best)) best = {bits, window};
  }
  return best;
}

/// Fills slots with a base's powers from -half to half - 1, and returns the operand that picks one.
Operand write_table(Program& program, std::size_t half, Operand base, Operand inverse) {
  const std::size_t middle = program.new_slots(2 * half) + half;
  program.load(program.one());
  program.put(middle);
  for (const bool negative : {false, true}) {
    const auto slot_of = [&](std::size_t power) { return negative ? middle - power : middle + power; };
    program.enter(negative ? inverse : base, Form::montgomery);
    program.put(slot_of(1));
    for (std::size_t power = 2; power < half + (negative ? 1 : 0); ++power) {
      if (power % 2 == 0) {
        program.load(Program::slot(slot_of(power / 2)));
        program.square(1);
      } else {
        program.multiply(Program::slot(slot_of(1)));
      }
      program.put(slot_of(power));
    }
  }
  return {modular::Source::picked_slot, middle - half, 2 * half};
}

/// Each item takes a run of one set's terms, for a block of outputs. It keeps a product for each place of a digit in
/// each output, so that it holds one table at a time, and squares only at the end.
class TableCombiner : public Combiner {
 public:
  explicit TableCombiner(const CombinationInputs& inputs) : inputs_(inputs), digits_(inputs.bits, 2) {
    // Long runs and wide blocks do the least work, and short ones fill a large machine, so search for the quickest
    // pair.
    const Combination& combination = inputs.combination;
    const auto multipliers = static_cast<double>(combination.terms.indices.size() * combination.outputs);
    const auto [fill, entry_cost] = TableWorkers(inputs.arithmetic, inputs.runner, multipliers, inputs.bits);
    double quickest = std::numeric_limits<double>::infinity();
    for (std::size_t most = std::min(combination.outputs, kMostSums); most != 0; most = most * 3 / 4) {
      const std::size_t blocks = divide_up(combination.outputs, most);
      const std::size_t width = divide_up(combination.outputs, blocks);
      const SignedDigits digits = best_digits(inputs.bits, width, entry_cost);
      if (width > 1 && width * digits.count > kMostSums) continue;
      const double per_term = table_cost(digits) + static_cast<double>(width) * reading_cost(digits, entry_cost);
      const double at_end = static_cast<double>(width * digits.count) * (1 + kSquareCost * digits.window);
      for (std::size_t terms = kMostTerms; terms != 0; --terms) {
        const double runs = std::ceil(combination.mean_terms() / static_cast<double>(terms));
        const double item = per_term * combination.mean_terms() / runs + at_end;
        const double time = std::ceil(static_cast<double>(combination.terms.size() * blocks) * runs / fill) * item;
        if (time >= quickest) continue;
        quickest = time;
        cost_ = runs * item / static_cast<double>(width);
        width_ = width;
        most_terms_ = std::min(terms, 2 * static_cast<std::size_t>(std::ceil(combination.mean_terms())));
        digits_ = digits;
      }
    }
  }

  double cost() const override { return cost_; }
  std::size_t outputs_in_unit() const override { return width_; }
  std::size_t bytes_for(std::size_t terms) const override {
    return round_up(terms, most_terms_) * (width_ * digits_.count + 16) +
           divide_up(terms, most_terms_) * width_ * inputs_.arithmetic.words() * sizeof(modular::Word);
  }

  modular::IndexedRows compute(Range units) const override {
    const Combination& combination = inputs_.combination;
    const std::size_t blocks = divide_up(combination.outputs, width_);
    modular::IndexSets terms;
    for (std::size_t unit = units.begin; unit < units.end; ++unit) {
      const std::span<const std::uint32_t> own = combination.terms[unit / blocks];
      terms.indices.insert(terms.indices.end(), own.begin(), own.end());
      terms.end_set();
    }
    const modular::Runs runs(terms, most_terms_);
    const std::size_t stride = runs.longest() * width_ * digits_.count;

    // Whatever digit a missing term has, it picks a power of 1.
    auto digits = inputs_.runner.runtime().secret_buffer<std::uint8_t>(runs.size() * stride);
    std::uint8_t* const all = digits.write().data();
    inputs_.runner.runtime().parallel_for(runs.size(), [&](Range part) {
      for (std::size_t run = part.begin; run < part.end; ++run) {
        const auto i =
            static_cast<std::size_t>(std::ranges::upper_bound(terms.starts, runs[run].begin) - terms.starts.begin()) -
            1;
        const std::size_t unit = units.begin + i;
        const std::size_t offset = combination.terms.starts[unit / blocks] - terms.starts[i];
        write_digits({runs[run].begin + offset, runs[run].end + offset}, unit % blocks * width_, all + run * stride);
      }
    });
    const auto lists = inputs_.runner.buffer_of<std::uint32_t>(runs.lists(terms.indices, true));
    const auto routine = inputs_.arithmetic.routine(
        fmt::format("combine-{}x{}x{}x{}", runs.longest(), width_, digits_.count, digits_.window),
        [&](Program& program) { write_program(program); });
    const modular::Rows parts = inputs_.runner.run(*routine, runs.size(),
                                                   {inputs_.bases.rows.buffer.get(),
                                                    inputs_.bases.inverses.buffer.get(),
                                                    &lists,
                                                    &digits,
                                                    {.list = 1 + 2 * runs.longest(), .digits = stride}});

    modular::IndexSets sums;
    for (std::size_t i = 0; i < units.size() * width_; ++i) {
      for (const std::uint32_t run : runs.by_set()[i / width_])
        sums.indices.push_back(static_cast<std::uint32_t>(run * width_ + i % width_));
      sums.end_set();
    }
    return inputs_.arithmetic.products(inputs_.runner, parts, parts, sums);
  }

 private:
  void write_digits(Range places, std::size_t first_output, std::uint8_t* digits) const {
    const Combination& combination = inputs_.combination;
    for (std::size_t place = places.begin; place < places.end; ++place) {
      for (std::size_t output = first_output; output < first_output + width_; ++output, digits += digits_.count) {
        if (output < combination.outputs)
          digits_.write(inputs_.multipliers.words(combination.multiplier(place, output)), digits);
      }
    }
  }

  void write_program(Program& program) const {
    const std::size_t count = width_ * digits_.count;
    const std::size_t sums = program.new_slots(count);
    program.load(program.one());
    for (std::size_t i = 0; i < count; ++i) program.put(sums + i);

    const std::size_t loop = program.steps.size();
    const Operand power = write_table(program, digits_.half(), program.listed_row(), program.listed_row());
    for (std::size_t i = 0; i < count; ++i) {
      program.load(power);
      program.multiply(Program::slot(sums + i));
      program.put(sums + i);
    }
    program.again_from(loop);

    for (std::size_t output = 0; output < width_; ++output) {
      program.load(Program::slot(sums + output * digits_.count));
      for (std::size_t digit = 1; digit < digits_.count; ++digit) {
        program.square(digits_.window);
        program.multiply(Program::slot(sums + output * digits_.count + digit));
      }
      program.leave(Form::montgomery, output);
    }
  }

  CombinationInputs inputs_;
  SignedDigits digits_;
  std::size_t width_ = 1;
  std::size_t most_terms_ = 1;
  double cost_ = 0;
};

}  // namespace

std::unique_ptr<Combiner> make_table_combiner(const CombinationInputs& inputs) {
  return std::make_unique<TableCombiner>(inputs);
}

modular::Rows raise_each(const modular::BatchArithmetic& arithmetic, modular::Runner& runner, const SignedRows& bases,
                         const Plain& multipliers, std::span<const std::uint32_t> which) {
  const SignedDigits recoding = best_digits(bits_in(multipliers.encoding().limit), 1, kEntryCost);
  const auto routine =
      arithmetic.routine(fmt::format("multiply-{}x{}", recoding.count, recoding.window), [&](Program& program) {
        const Operand power = write_table(program, recoding.half(), Program::own_row(0), Program::own_row(1));
        program.load(power);
        for (std::size_t digit = 1; digit < recoding.count; ++digit) {
          program.square(recoding.window);
          program.multiply(power);
        }
        program.leave(Form::montgomery);
      });
  auto digits = runner.runtime().secret_buffer<std::uint8_t>(which.size() * recoding.count);
  std::uint8_t* const all = digits.write().data();
  runner.runtime().parallel_for(which.size(), [&](Range part) {
    for (std::size_t i = part.begin; i < part.end; ++i)
      recoding.write(multipliers.words(which[i]), all + i * recoding.count);
  });
  return runner.run(*routine, which.size(),
                    {bases.rows.buffer.get(),
                     bases.inverses.buffer.get(),
                     nullptr,
                     &digits,
                     {arithmetic.words(), arithmetic.words(), 0, recoding.count}});
}

}  // namespace yoke::paillier
