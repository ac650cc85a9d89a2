#include "yoke/workloads/paillier/workload.hpp"

#include <fmt/format.h>

#include "yoke/partitioners/range.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/paillier/detail/reference.hpp"
#include "yoke/workloads/paillier/evaluator.hpp"

namespace yoke::paillier {
namespace {

Plain small_integers(const std::vector<std::int64_t>& values, Shape shape) {
  return Plain::from_integers(values, std::move(shape), Role::multiplier, {.bound = 30});
}

/// Tries every kind of step that Paillier's programs have, on a few small numbers.
bool arithmetic_is_right(Runtime& runtime, const Evaluator& evaluator, const PrivateKey& key) {
  const Tensor x = evaluator.encrypt(small_integers({3, -1, 4, -1, 5, -9}, {6}), {Obfuscation::none});
  const Tensor y = evaluator.subtract(evaluator.multiply(x, small_integers({2, 7, -1, 8, -2, 0}, {6})), x);
  const Tensor z = evaluator.matmul(small_integers({1, 0, -3, 2, 1, 1, -30, 30, 0, 0, 1, 0}, {2, 6}), y);
  return holds_mantissas(runtime, key, z, Plain::from_integers(std::array<std::int64_t, 2>{7, -285}, {2}));
}

class Paillier : public Workload {
 public:
  std::string name() const override { return "paillier"; }
  std::string description() const override {
    return "Paillier encryption with a public key; --size is the number of values";
  }
  std::vector<Option> options() const override { return {{"bits", "paillier: the key's length (default 2048)"}}; }

  Spread spread() const override { return Spread::by_items; }

  Report run(Runtime& runtime, const RunRequest& request) const override {
    const std::size_t count = values_in(request);
    Report report = runtime.empty_report();
    report.workload = name();
    report.partitioner = request.run.partitioner()->name();
    report.items = count;
    const PrivateKey& key = throwaway_key(key_bits_in(request));

    PhaseTimer timer(runtime, report);
    const Evaluator evaluator(runtime, key.public_key(), request.run);
    const Plain plain = Plain::from_reals(seeded_values(count, request.seed), {count});
    const Tensor tensor = evaluator.encrypt(plain);
    timer.end("read");
    tensor.rows.read();
    timer.end("write");
    report.add_work(evaluator.take_report());
    report.result["bits"] = static_cast<double>(key.public_key().bits());
    if (count != 0) report.result["per_second"] = static_cast<double>(count) / report.phases["compute"];
    if (!request.verify) return report;

    report.verified = holds_mantissas(runtime, key, tensor, plain);
    timer.end("verify");
    return report;
  }

  JobModel model(const RunRequest& request) const override {
    const std::size_t bits = key_bits_in(request);
    const std::size_t bytes = 16 * divide_up(bits, 64);
    return {.label = fmt::format("paillier-{}", bits), .items = values_in(request), .bytes_in = bytes, .bytes_out = 0};
  }

  std::vector<Check> checks(Runtime& runtime, const Worker& worker) const override {
    const auto on_worker = [&runtime, name = worker.name](const auto& key) {
      return Evaluator(runtime, key, {.workers = {name}});
    };
    const auto arithmetic = [&runtime, on_worker] {
      const PrivateKey& key = throwaway_key(kLeastKeyBits);
      return arithmetic_is_right(runtime, on_worker(key.public_key()), key);
    };
    const auto round_trip = [&runtime, on_worker] {
      const PrivateKey& key = throwaway_key(kLeastKeyBits);
      const Evaluator evaluator = on_worker(key);
      const Plain plain = small_integers({-17, 0, 30}, {3});
      const Tensor tensor = evaluator.encrypt(plain, {Obfuscation::short_exponent});
      return holds_mantissas(runtime, key, tensor, plain) && evaluator.decrypt(tensor).reals() == plain.reals();
    };
    return {{"arithmetic", arithmetic}, {"encrypt and decrypt", round_trip}};
  }

 private:
  static std::size_t values_in(const RunRequest& request) {
    constexpr std::size_t kMostValues = 4'000'000;  // about 12 GiB with the longest key
    return request.size.empty() ? 512 : parse_count(request.size, "--size", 0, kMostValues);
  }
};

}  // namespace

std::size_t key_bits_in(const RunRequest& request) {
  if (!request.parameters.contains("bits")) return kDefaultKeyBits;
  return parse_count(request.parameters.at("bits"), "paillier's --bits", kLeastKeyBits, kMostKeyBits);
}

const Workload& workload() {
  static const Paillier paillier;
  return paillier;
}

}  // namespace yoke::paillier
