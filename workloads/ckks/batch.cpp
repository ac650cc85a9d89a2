#include "yoke/workloads/ckks/batch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "yoke/runtime/machine.hpp"

namespace yoke::ckks {

Batch::Batch(Parameters parameters, std::size_t count, Form form, bool is_secret)
    : parameters_(std::move(parameters)), count_(count), form_(form) {
  if (count == 0) throw std::invalid_argument("a batch needs one item or more");
  if (form.size == 0 || form.size > 16 || form.primes == 0 || form.primes > parameters_.primes().size()) {
    throw std::invalid_argument(fmt::format("an item must have 1 to 16 polynomials and 1 to {} primes, not {} and {}",
                                            parameters_.primes().size(), form.size, form.primes));
  }
  const auto memory = physical_memory_bytes();
  if (count > memory / item_bytes()) {
    throw std::invalid_argument(
        fmt::format("{} items of {} KiB do not fit this machine's {} MiB", count, item_bytes() >> 10, memory >> 20));
  }
  bounds.resize(count);
  const std::size_t bytes = count * item_bytes();
  constexpr std::align_val_t kCacheLine{64};
  memory_ = {static_cast<std::byte*>(operator new(bytes, kCacheLine)), [bytes, is_secret](std::byte* block) {
               if (is_secret) explicit_bzero(block, bytes);
               operator delete(block, kCacheLine);
             }};
}

Batch Batch::part(std::size_t first, std::size_t count) const {
  if (count == 0 || first >= count_ || count > count_ - first)
    throw std::invalid_argument(fmt::format("a batch of {} has no {} items from item {}", count_, count, first));
  Batch result = *this;
  result.count_ = count;
  result.memory_ = {memory_, memory_.get() + first * item_bytes()};
  if (!seeds.empty()) result.seeds.assign(&seeds[first], &seeds[first] + count);
  result.bounds.assign(&bounds[first], &bounds[first] + count);
  return result;
}

bool Batch::is_transparent(std::size_t item) const {
  const auto masks = bytes().subspan(item * item_bytes(), item_bytes()).subspan(polynomial_bytes());
  return !masks.empty() && std::ranges::all_of(masks, [](std::byte each) { return each == std::byte{}; });
}

Batch concatenate(const std::vector<Batch>& batches) {
  if (batches.empty()) throw std::invalid_argument("there is nothing to concatenate");
  if (batches.size() == 1) return batches[0];
  std::size_t count = 0;
  for (const Batch& batch : batches) {
    if (batch.parameters() != batches[0].parameters() || batch.form() != batches[0].form())
      throw std::invalid_argument("the items of a batch must have the same parameters, size, level and scale");
    count += batch.count();
  }
  Batch all(batches[0].parameters(), count, batches[0].form());
  auto next = all.bytes().begin();
  auto next_bound = all.bounds.begin();
  for (const Batch& batch : batches) {
    next = std::ranges::copy(batch.bytes(), next).out;
    next_bound = std::ranges::copy(batch.bounds, next_bound).out;
    all.seeds.insert(all.seeds.end(), batch.seeds.begin(), batch.seeds.end());
  }
  if (all.seeds.size() != count) all.seeds.clear();
  return all;
}

std::size_t galois_element(const Parameters& parameters, std::ptrdiff_t steps) {
  const auto slots = static_cast<std::ptrdiff_t>(parameters.degree() / 2);
  return power_mod(3, (steps % slots + slots) % slots, 2 * parameters.degree());
}

}  // namespace yoke::ckks
