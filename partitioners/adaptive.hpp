#pragma once

#include <map>

#include "yoke/partitioners/partitioner.hpp"

namespace yoke {

/// Measures each worker's rate as the batch runs, and sizes chunks so that all finish together. An object that is
/// used again starts from the rates it learnt, when the label is the same.
class Adaptive : public Partitioner {
 public:
  std::string name() const override { return "adaptive"; }
  void start(const Batch& batch) override;
  std::size_t next(const Worker& worker, const Progress& progress) override;
  void finished(const Worker& worker, std::size_t items, double seconds) override;

 private:
  /// Recent work, with older chunks fading.
  struct History {
    double items = 0;
    double seconds = 0;
    std::size_t largest_chunk = 0;

    bool known() const { return largest_chunk != 0; }
    double rate() const { return items / seconds; }
  };

  std::size_t first_chunk(const Worker& worker, const Progress& progress) const;
  double backlog_seconds(const Worker& worker, const Progress& progress) const;
  double soonest_finish(const Worker& worker, const Progress& progress) const;

  Batch batch_;
  std::vector<History> histories_;        // by Worker::index
  std::map<std::string, History> saved_;  // by Worker::name, between batches
};

}  // namespace yoke
