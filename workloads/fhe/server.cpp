#include "yoke/workloads/fhe/job.hpp"
#include "yoke/workloads/fhe/strip_job.hpp"

namespace yoke::fhe {
namespace {

void check_coefficients(const Equation& equation, const ServerCoefficients& given) {
  const bool has_any = equation.coefficients != stencil::Coefficients::none;
  if (!has_any && given.index() != 0) throw std::invalid_argument("the plan has no coefficients");
  if (has_any && given.index() != (equation.encrypts_coefficients ? 2 : 1)) {
    throw std::invalid_argument(equation.encrypts_coefficients ? "the plan needs the client's encrypted coefficients"
                                                               : "the plan needs the array of coefficients");
  }
}

}  // namespace

// Where the weights or coefficients are zero for all of a ciphertext's cells, it comes out as zeros, which anyone could
// read. It becomes a fresh encryption of zero, for which the plan's error allows.
void Job::hide_zeros(const ckks::Batch& results, const PublicKey& key) {
  constexpr std::array kZero{0.0};
  for (std::size_t item = 0; item < results.count(); ++item) {
    if (!results.is_transparent(item)) continue;
    const ckks::Batch zero = evaluator_.encrypt(ckks::in_slots(parameters(), kZero), key.key, 1);
    for (std::size_t c = 0; c < 2; ++c)
      std::copy_n(zero.polynomial(0, c).begin(), results.polynomial_bytes(), results.polynomial(item, c).begin());
  }
}

std::size_t Job::advance(const formats::ByteSource& input, const PublicKey& key, const formats::ByteSink& sink,
                         const ServerCoefficients& coefficients) {
  const Equation& equation = plan_.equation();
  check_coefficients(equation, coefficients);
  RecordReader reader(input, plan_, Content::input, key.id);
  const ckks::RelinKey* const relin = key.relin ? &*key.relin : nullptr;
  if (equation.relinearizes() && relin == nullptr)
    throw std::invalid_argument("the public key was made for a plan that multiplies no ciphertexts; make one for this");
  std::optional<RecordReader> encrypted;
  if (const auto* const file = std::get_if<const formats::ByteSource*>(&coefficients))
    encrypted.emplace(**file, plan_, Content::coefficients, key.id);
  const NamedSource plain = coefficients.index() == 1 ? std::get<NamedSource>(coefficients) : NamedSource{};
  if (plain.read) require_visible(Content::coefficients, plain);

  // Relinearizing needs whole rows, so it ends a job on strips.
  const std::size_t round = reader.label().round;
  const std::vector<Step>& steps = plan_.steps(round);
  const std::size_t together = equation.relinearizes() ? 1 : steps.size();
  std::vector<StripJob> jobs;
  for (std::size_t first = 0; first < steps.size(); first += together)
    jobs.emplace_back(evaluator_, plan_, round, Range{first, first + together});

  depends_on("input", reader);
  if (encrypted) depends_on("--coefficients", *encrypted);
  if (plain.read) depends_on("--coefficients", plain, equation.coefficient_shape());
  const Resumed resumed = resume("stencil", key.id);
  RecordWriter writer(runtime_, sink, plan_, {Content::result, round, key.id, false}, resumed.state);
  ckks::Words inputs;
  ckks::Words field_strips;
  ckks::Words results;
  const auto advance_batch = [&](Range tiles) {
    ckks::Batch batch = reader.read(runtime_, parameters(), tiles);
    std::optional<ckks::Batch> fields;
    if (encrypted) fields = encrypted->read(runtime_, parameters(), tiles);
    timer_.end("read");
    if (equation.has_fields && !encrypted) {
      const Lanes lanes = field_lanes(runtime_, plan_, round, plain, tiles);
      fields = evaluator_.encode(messages_of(plan_, parameters(), lanes), plan_.design().field_scale);
    }
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      jobs[i].cut(batch, tiles.size(), inputs);
      if (fields && (i == 0 || steps[i - 1].dropped_primes != 0)) jobs[i].cut(*fields, tiles.size(), field_strips);
      jobs[i].run(tiles.size(), inputs, fields ? &field_strips : nullptr, results);
      batch = jobs[i].join(results, tiles.size());
      if (equation.relinearizes()) batch = evaluator_.finish(batch, {relin, steps[i].dropped_primes});
    }
    hide_zeros(batch, key);
    timer_.end("host");
    writer.write(batch);
    timer_.end("write");
  };
  for_each_batch(plan_.sizes().tile, resumed.tiles, advance_batch, [&] { return writer.state(); });
  writer.finish();
  return plan_.rounds() - 1 - round;
}

}  // namespace yoke::fhe
