// The policy that a sweep calls "remembered": Adaptive, as it is on a later run.
#pragma once

#include <map>
#include <stdexcept>
#include <tuple>

#include "yoke/partitioners/adaptive.hpp"
#include "yoke/partitioners/registry.hpp"
#include "yoke/runtime/options.hpp"

namespace yoke::study {

inline constexpr const char* kRememberedPolicy = "remembered";

/// Keeps its records with its case and not in the cache, so that no other case or earlier process affects them.
class RememberedAdaptive : public Adaptive {
 public:
  /// By label, and the bytes of an item in and out. The calls of one runtime's partitioners never overlap.
  using Records = std::map<std::tuple<std::string, std::size_t, std::size_t>, std::string>;

  explicit RememberedAdaptive(std::shared_ptr<Records> records) : records_(std::move(records)) {}

  void start(const Batch& batch) override {
    record_ = &(*records_)[{batch.label, batch.bytes_in, batch.bytes_out}];
    unfinished_ = batch.items;
    Batch informed = batch;
    informed.remembered = *record_;
    Adaptive::start(informed);
  }
  void measured(const Worker& worker, const Timing& timing) override {
    Adaptive::measured(worker, timing);
    unfinished_ -= timing.range.size();
    keep_if_done();
  }
  void returned(const Worker& worker, std::size_t items, double seconds) override {
    Adaptive::returned(worker, items, seconds);
    keep_if_done();
  }

 private:
  void keep_if_done() {
    if (unfinished_ == 0) *record_ = record();
  }

  std::shared_ptr<Records> records_;
  std::string* record_ = nullptr;
  std::size_t unfinished_ = 0;
};

/// Does as make_partitioner, and also knows kRememberedPolicy and SweepOptions::own_policies.
inline std::shared_ptr<Partitioner> make_swept_partitioner(
    const std::string& policy, const std::map<std::string, PartitionerFactory>& own,
    std::shared_ptr<RememberedAdaptive::Records> records = std::make_shared<RememberedAdaptive::Records>()) {
  if (const auto found = own.find(policy); found != own.end()) {
    std::shared_ptr<Partitioner> made = found->second();
    if (!made) throw std::invalid_argument("the function for '" + policy + "' made no partitioner");
    return made;
  }
  if (policy == kRememberedPolicy) return std::make_unique<RememberedAdaptive>(std::move(records));
  return make_partitioner(policy);
}

}  // namespace yoke::study
