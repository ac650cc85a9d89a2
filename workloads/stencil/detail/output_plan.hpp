// Names the files of `yoke stencil`, and keeps the snapshots of different runs apart.
#pragma once

#include "yoke/workloads/stencil/file_job.hpp"

namespace yoke::stencil {

/// A snapshot's name is that of the result, with its step before the extension.
class OutputPlan {
 public:
  /// The files of one field.
  struct Field {
    std::string name;                  ///< It is empty for weights.
    std::optional<std::string> array;  ///< This is as FileOptions::output is for weights.
    std::string picture;               ///< It is empty for none.
    bool has_snapshots = false;
  };

  /// `assigned` has a program's fields, and is ignored for weights. Throws std::invalid_argument if the options do not
  /// go together.
  OutputPlan(const FileOptions& options, const std::vector<std::string>& assigned);

  const std::vector<Field>& fields() const { return fields_; }
  /// Returns the steps up to `last` that have a snapshot.
  std::vector<std::size_t> snapshot_steps(std::size_t last) const;
  std::string at_step(const std::string& result, std::size_t step) const;
  OutputPaths paths() const;

  /// What earlier runs have left beside the results.
  struct Leftovers {
    std::vector<std::string> to_remove;  ///< This run may write these snapshots.
    std::vector<std::string> to_keep;    ///< This run writes nothing of their series.
  };
  /// Looks for them, but for the snapshots up to step `done`. It changes nothing. Throws std::invalid_argument for a
  /// snapshot that would pass for one of this run's, or that may not be replaced.
  Leftovers find_leftovers(std::size_t done) const;

 private:
  void look_beside(const std::string& result, bool has_snapshots, std::size_t done, Leftovers& found) const;

  std::size_t steps_, every_;
  std::vector<Field> fields_;
};

}  // namespace yoke::stencil
