// Adaptive is the default partitioner. Use it unless the right shares are known in advance.
#pragma once

#include <memory>

#include "yoke/partitioners/partitioner.hpp"

namespace yoke {

/// Learns each worker's costs, leaves out a side that does not pay, and sizes chunks so that the others finish
/// together. It starts from Batch::remembered, or from its own last batch if the label is the same.
class Adaptive : public Partitioner {
 public:
  Adaptive();
  Adaptive(const Adaptive& other);
  Adaptive& operator=(const Adaptive& other);
  ~Adaptive() override;

  std::string name() const override { return "adaptive"; }
  bool waits_for_devices() const override { return false; }
  std::shared_ptr<Balancer> balancer() const override;
  void start(const Batch& batch) override;
  std::size_t next(const Worker& worker, const Progress& progress) override;
  void dealt(const Worker& worker, Range chunk) override;
  void taken_back(const Worker& worker, Range chunk) override;
  void measured(const Worker& worker, const Timing& timing) override;
  void returned(const Worker& worker, std::size_t items, double seconds) override;
  std::string record() const override;

 private:
  class State;
  std::unique_ptr<State> state_;  // null until the first batch, since a task's partitioner never starts
};

}  // namespace yoke
