#include "yoke/workloads/rsa/workload.hpp"

#include <fmt/format.h>

#include <atomic>

#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/rsa/detail/generated.hpp"
#include "yoke/workloads/rsa/detail/reference.hpp"
#include "yoke/workloads/rsa/evaluator.hpp"

namespace yoke::rsa {
namespace {

constexpr std::size_t kMostGeneratedBytes = std::size_t{8} << 30;
constexpr std::size_t kMessageBytes = 32;

bool openssl_agrees(Runtime& runtime, const PrivateKey& key, Reference::Operation operation, const Strings& inputs,
                    const Strings& results) {
  std::atomic<bool> agrees = inputs.size() == results.size();
  runtime.parallel_for(std::min(inputs.size(), results.size()), [&](Range part) {
    Reference reference(key, operation);
    for (std::size_t i = part.begin; i < part.end; ++i) {
      if (!reference.gives(inputs[i], results[i])) agrees = false;
    }
  });
  return agrees;
}

class Rsa : public Workload {
 public:
  std::string name() const override { return "rsa"; }
  std::string description() const override { return "RSA-OAEP, there and back; --size is the number of messages"; }
  std::vector<Option> options() const override { return {{"bits", "rsa: the length of the key (default 2048)"}}; }

  Spread spread() const override { return Spread::by_items; }

  Report run(Runtime& runtime, const RunRequest& request) const override {
    const std::size_t bits = key_bits_in(request);
    const std::size_t count = messages_in(request);

    Report report = runtime.empty_report();
    report.workload = name();
    report.partitioner = request.run.partitioner()->name();
    PhaseTimer timer(runtime, report);
    const PrivateKey& key = throwaway_key(bits);
    const Strings messages = seeded_strings(count, kMessageBytes, request.seed);
    const Evaluator evaluator(runtime, key, request.run);
    timer.end("read");
    const auto timed = [&](const std::string& figure, const auto& operation) {
      const auto start = std::chrono::steady_clock::now();
      Strings results = operation();
      if (count != 0) report.result[figure] = static_cast<double>(count) / seconds_since(start);
      return results;
    };
    const Strings ciphertexts = timed("encrypt_per_second", [&] { return evaluator.encrypt(messages); });
    const Strings decrypted = timed("decrypt_per_second", [&] { return evaluator.decrypt(ciphertexts); });
    timer.end("host");
    report.add_work(evaluator.take_report());
    report.items = count;
    report.result["bits"] = static_cast<double>(bits);
    if (!request.verify) return report;

    report.verified = decrypted == messages &&
                      openssl_agrees(runtime, key, Reference::Operation::decrypt_oaep, ciphertexts, messages);
    timer.end("verify");
    return report;
  }

  JobModel model(const RunRequest& request) const override {
    const std::size_t bits = key_bits_in(request);
    const std::size_t number_bytes = 8 * divide_up(bits, 64);
    // Encrypting, decrypting and checking each take a number there and back.
    return {.label = fmt::format("rsa-{}", bits),
            .items = messages_in(request),
            .bytes_in = 3 * number_bytes,
            .bytes_out = 3 * number_bytes};
  }

  std::vector<Check> checks(Runtime& runtime, const Worker& worker) const override {
    const auto passes = [&runtime, name = worker.name] {
      const PrivateKey& key = throwaway_key(kLeastKeyBits);
      const Evaluator evaluator(runtime, key, {.workers = {name}});
      const Strings numbers = seeded_strings(3, key.public_key().bytes(), 1);
      const Blinded blinded = evaluator.blind(numbers, BlindVariant::raw);
      const Strings signatures = evaluator.unblind(blinded.state, evaluator.sign(blinded.blinded));
      return openssl_agrees(runtime, key, Reference::Operation::decrypt_raw, numbers, signatures);
    };
    return {{"1024 bits, blind, sign and unblind", passes}};
  }

 private:
  static std::size_t messages_in(const RunRequest& request) {
    const std::size_t most = kMostGeneratedBytes / (2 * key_bits_in(request));  // sixteen copies of a number
    return request.size.empty() ? 1024 : parse_count(request.size, "--size", 0, most);
  }
};

}  // namespace

std::size_t key_bits_in(const RunRequest& request) {
  if (!request.parameters.contains("bits")) return kDefaultKeyBits;
  return parse_count(request.parameters.at("bits"), "rsa's --bits", kLeastKeyBits, kMostKeyBits);
}

const Workload& workload() {
  static const Rsa rsa;
  return rsa;
}

}  // namespace yoke::rsa
