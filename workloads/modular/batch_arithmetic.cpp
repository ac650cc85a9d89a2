#include "yoke/workloads/modular/batch_arithmetic.hpp"

#include <fmt/format.h>

#include <numeric>

namespace yoke::modular {
namespace {

// A set is cut into runs of at most this many rows, each of which pays for one more product and a store.
constexpr std::size_t kLongestRun = 32;
// The host inverts this few rows sooner than one more level of jobs would halve them.
constexpr std::size_t kRowsInvertedOnHost = 4;

const char* name_of(Form form) { return form == Form::plain ? "plain" : "montgomery"; }

/// GMP's constant-time inverse takes milliseconds, so this gives its fast one a random multiple of x, whose timing
/// shows nothing of x.
Natural blinded_inverse(const Natural& x, const Natural& m) {
  Natural blind = m;
  random_below(blind.words(), blind.size(), m);
  mpz_class inverse = (x * blind % m).to_mpz();
  if (mpz_invert(inverse.get_mpz_t(), inverse.get_mpz_t(), m.to_mpz().get_mpz_t()) != 0)
    return Natural::from_mpz(inverse) * blind % m;
  if (const std::optional<Natural> slow = inverse_mod(x, m)) return *slow;  // only the blinding factor had no inverse
  throw NoInverse("a number has no inverse, since it shares a factor with the modulus");
}

void write_run_product(Program& program) {
  const std::int64_t scale = program.scale_of(Form::montgomery);
  const Operand row = program.listed_row();
  // Each of `count` rows brings a factor of the form's scale, and each product takes an R.
  const std::size_t first = program.constants.size();
  for (std::int64_t count = 0; count <= std::int64_t{kLongestRun}; ++count)
    program.constants.push_back({1, count, (1 - count) * scale, true});
  program.load({Source::counted_constant, first});
  program.multiply(row);
  program.again_from(1);
  program.store();
}

}  // namespace

BatchArithmetic::BatchArithmetic(Runtime& runtime, std::string name, Modulus modulus, modexp::Variant variant)
    : runtime_(runtime), name_(std::move(name)), modulus_(std::move(modulus)), variant_(variant) {}

std::shared_ptr<const Routine> BatchArithmetic::cached(const std::string& name,
                                                       const std::function<Program()>& make) const {
  constexpr std::size_t kMostRoutines = 256;  // shapes and bounds that keep changing must not fill memory
  std::shared_ptr<CachedRoutine> entry;
  {
    const std::scoped_lock lock(mutex_);
    if (routines_.size() >= kMostRoutines && !routines_.contains(name)) routines_.clear();
    std::shared_ptr<CachedRoutine>& kept = routines_[name];
    if (!kept) kept = std::make_shared<CachedRoutine>();
    entry = kept;
  }
  // The routine is made outside the cache's lock, since writing a program may run others.
  const std::scoped_lock lock(entry->mutex);
  if (!entry->routine)
    entry->routine = std::make_shared<const Routine>(runtime_, fmt::format("{}-{}", name_, name), make(), variant_);
  return entry->routine;
}

std::shared_ptr<const Routine> BatchArithmetic::routine(const std::string& name,
                                                        const std::function<void(Program&)>& write) const {
  return cached(name, [&] {
    Program program(modulus_);
    write(program);
    return program;
  });
}

Filling BatchArithmetic::filling(const Runner& runner, double products) const {
  return runner.filling(*routine("run-product", write_run_product), products);
}

Rows BatchArithmetic::convert(Runner& runner, const Rows& rows, Form from, Form to) const {
  const auto converting = routine(fmt::format("{}-to-{}", name_of(from), name_of(to)), [&](Program& program) {
    program.load(Program::own_row(0));
    program.multiply(program.constant({1, 1, program.scale_of(to) - program.scale_of(from), true}));
    program.store();
  });
  return runner.run(*converting, rows.count(), {.first = rows.buffer.get(), .strides = {.first = rows.words}},
                    to == Form::plain);
}

Rows BatchArithmetic::multiply(Runner& runner, const Rows& a, const Rows& b) const {
  const auto product =
      cached("product", [&] { return Program::product_of_pair(modulus_, Program::own_row(0), Program::own_row(1)); });
  return runner.run(*product, a.count(), {a.buffer.get(), b.buffer.get(), nullptr, nullptr, {words(), words()}});
}

Rows BatchArithmetic::multiply_pairs(Runner& runner, const Rows& first, const Rows& second,
                                     const Indices& pairs) const {
  const auto product = cached(
      "listed-product", [&] { return Program::product_of_pair(modulus_, {Source::listed_row}, {Source::listed_row}); });
  const auto lists = runner.lists_of(pairs, 2);
  return runner.run(*product, pairs.size() / 2,
                    {first.buffer.get(), second.buffer.get(), &lists, nullptr, {.list = 3}});
}

Rows BatchArithmetic::take(Runner& runner, const Rows& first, const Rows& second, const Indices& indices) const {
  const auto copying = routine("copy", [](Program& program) {
    program.modulus.root.reset();  // in two digits, a load and a store would not cancel
    program.load(program.listed_row());
    program.store();
  });
  const auto lists = runner.lists_of(indices, 1);
  return runner.run(*copying, indices.size(), {first.buffer.get(), second.buffer.get(), &lists, nullptr, {.list = 2}});
}

IndexedRows BatchArithmetic::products(Runner& runner, const Rows& first, const Rows& second,
                                      const IndexSets& sets) const {
  const auto multiplying = routine("run-product", write_run_product);
  // Runs are shorter where long ones would leave workers idle.
  const std::size_t terms = sets.indices.size();
  const std::size_t fill = runner.filling(*multiplying, static_cast<double>(terms)).items;
  const std::size_t longest = std::clamp<std::size_t>(terms / fill, 4, kLongestRun);
  const Runs runs(sets, longest);
  const auto lists = runner.buffer_of<std::uint32_t>(runs.lists(sets.indices));
  const Rows rows =
      runner.run(*multiplying, runs.size(),
                 {first.buffer.get(), second.buffer.get(), &lists, nullptr, {.list = 1 + runs.longest()}});

  const IndexSets& runs_of = runs.by_set();
  IndexedRows result{rows, rows, Indices(sets.size(), kNoRow)};
  IndexSets unfinished;
  for (std::size_t set = 0; set < sets.size(); ++set) {
    const std::span<const std::uint32_t> own = runs_of[set];
    if (own.size() == 1) result.places[set] = own[0];
    if (own.size() <= 1) continue;
    result.places[set] = kSecondInput + static_cast<std::uint32_t>(unfinished.size());
    unfinished.indices.insert(unfinished.indices.end(), own.begin(), own.end());
    unfinished.end_set();
  }
  if (unfinished.size() != 0) result.second = take(runner, products(runner, rows, rows, unfinished));
  return result;
}

Rows BatchArithmetic::shifted_products(Runner& runner, const Rows& rows, const Indices& indices, std::size_t count,
                                       std::size_t shift) const {
  if (count == 1) return take(runner, rows, rows, indices);
  const auto shifting = routine(fmt::format("horner-{}x{}", count, shift), [&](Program& program) {
    const std::size_t higher = program.new_slots(1);
    program.enter(program.listed_row(), Form::montgomery);
    const std::size_t loop = program.steps.size();
    program.square(shift);
    program.put(higher);
    program.enter(program.listed_row(), Form::montgomery);
    program.multiply(Program::slot(higher));
    program.again_from(loop);
    program.leave(Form::montgomery);
  });
  const auto lists = runner.lists_of(indices, count, count - 1);
  return runner.run(*shifting, indices.size() / count,
                    {rows.buffer.get(), nullptr, &lists, nullptr, {.list = 1 + count}});
}

// The inverse of a row is the inverse of its product with a neighbour, times that neighbour.
Rows BatchArithmetic::invert(Runner& runner, const Rows& rows) const {
  const std::size_t count = rows.count();
  if (count <= kRowsInvertedOnHost) {
    Natural scale_squared = Natural().resized(2 * words() + 1);
    scale_squared.words().back() = 1;
    Rows inverses = runner.rows(count, words());
    for (std::size_t first = 0; first < count * words(); first += words()) {
      const Natural inverse = blinded_inverse(Natural(rows.read().subspan(first, words())), modulus_.value);
      (inverse * scale_squared % modulus_.value).to_words(inverses.buffer->write().subspan(first, words()));
    }
    return inverses;
  }
  Indices pairs(round_up(count, 2), kNoRow);
  std::iota(pairs.begin(), pairs.begin() + static_cast<std::ptrdiff_t>(count), 0);
  const Rows of_pairs = invert(runner, multiply_pairs(runner, rows, rows, pairs));
  pairs.clear();
  for (std::uint32_t row = 0; row < count; ++row)
    pairs.insert(pairs.end(), {kSecondInput + row / 2, (row ^ 1) < count ? row ^ 1 : kNoRow});
  return multiply_pairs(runner, rows, of_pairs, pairs);
}

Rows BatchArithmetic::raise(Runner& runner, const Rows& rows, Form from, Form to, const Natural& exponent,
                            const std::string& name) const {
  const auto raising = routine(fmt::format("{}-{}-to-{}", name, name_of(from), name_of(to)), [&](Program& program) {
    program.enter(Program::own_row(0), from);
    program.raise(exponent);
    program.leave(to);
  });
  return runner.run(*raising, rows.count(), {.first = rows.buffer.get(), .strides = {.first = rows.words}},
                    to == Form::plain);
}

}  // namespace yoke::modular
