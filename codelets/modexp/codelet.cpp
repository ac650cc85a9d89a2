#include "yoke/codelets/modexp/codelet.hpp"

#include <fmt/format.h>

#include <map>
#include <memory>
#include <mutex>

#include "yoke/codelets/modexp/cpu.hpp"
#include "yoke/codelets/modexp/device.hpp"
#include "yoke/codelets/montgomery/dispatch.hpp"

namespace yoke::modexp {
namespace {

const montgomery::Path& path_of(const Variant& variant) {
  return variant.path != nullptr ? *variant.path : montgomery::chosen_path();
}

Setting setting_of(const Variant& variant, const Worker& device, std::size_t words) {
  return variant.setting ? *variant.setting : chosen_setting(device, words);
}

// The settings of one launch. Looking one up in the tuning is too slow for every chunk, so each device's is kept.
class LaunchSettings {
 public:
  LaunchSettings(const Variant& variant, std::size_t words) : variant_(variant), words_(words) {}

  const Setting& of(const Worker& device) {
    const std::scoped_lock lock(mutex_);
    auto found = by_name_.find(device.name);
    if (found == by_name_.end()) found = by_name_.emplace(device.name, setting_of(variant_, device, words_)).first;
    return found->second;
  }

 private:
  Variant variant_;
  std::size_t words_;
  std::mutex mutex_;
  std::map<std::string, Setting> by_name_;
};

In<std::uint64_t> rows_or_one(const Buffer<std::uint64_t>& buffer, std::size_t words, bool shared) {
  if (shared && buffer.size() != words) throw std::invalid_argument("a shared exponent or modulus must be one row");
  return shared ? whole(buffer) : in(buffer, words);
}

}  // namespace

std::size_t min_chunk(const Worker& worker, std::size_t words, const Variant& variant) {
  return worker.is_device() ? rows_to_fill(worker, setting_of(variant, worker, words)) : path_of(variant).lanes;
}

Launch power(const Shape& shape, const Buffer<std::uint64_t>& bases, const Buffer<std::uint64_t>& exponents,
             const Buffer<std::uint64_t>& moduli, Buffer<std::uint64_t>& results, const Variant& variant) {
  if (shape.shortest_words == 0 || shape.shortest_words > shape.words || shape.words > kMaxModulusBits / 64 ||
      shape.exponent_bits == 0 || shape.exponent_bits >> 31 != 0) {
    throw std::invalid_argument(fmt::format(
        "a Shape needs moduli of 1 to {} words, and exponents of 1 to 2^31 - 1 bits", kMaxModulusBits / 64));
  }
  const auto settings = std::make_shared<LaunchSettings>(variant, shape.words);
  const Codelet<In<std::uint64_t>, In<std::uint64_t>, In<std::uint64_t>, Out<std::uint64_t>> codelet{
      .name = fmt::format("modexp-{}-{}", 64 * shape.words, shape.exponent_bits),
      .cpu = [shape, &path = path_of(variant)](Range /*range*/, auto... rows) { power_on_cpu(path, shape, rows...); },
      .device = [shape, settings](
                    Device& device, Range /*range*/,
                    auto... rows) { power_on_device(device, settings->of(device.worker()), shape, rows...); },
      .min_chunk =
          [settings, lanes = path_of(variant).lanes](const Worker& worker) {
            return worker.is_device() ? rows_to_fill(worker, settings->of(worker)) : lanes;
          },
      .claiming =
          [shape, settings](Device& device, Worklist& worklist, auto... rows) {
            power_on_device(device, settings->of(device.worker()), shape, rows..., &worklist);
          },
      .origin = Origin::library};
  return codelet(in(bases, shape.words), rows_or_one(exponents, shape.exponent_words(), shape.shared_exponent),
                 rows_or_one(moduli, shape.words, shape.shared_modulus), out(results, shape.words).copied_back());
}

}  // namespace yoke::modexp
