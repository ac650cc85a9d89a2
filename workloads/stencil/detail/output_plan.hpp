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
  /// Returns this run's steps up to `last` that have a snapshot. All steps count on from FileOptions::first_step.
  std::vector<std::size_t> snapshot_steps(std::size_t last) const;
  std::string at_step(const std::string& result, std::size_t step) const;
  /// Returns the files that the run may write or remove. Of those of unfinished(), it has only the ones that exist.
  OutputPaths paths() const;

  /// Says whether files are still to be written once the first has appeared, so that a run could stop between them.
  bool writes_in_stages() const;
  /// Returns the plan with its files in the subdirectories where they wait for the run's end, so that an earlier run's
  /// stay until then. It needs writes_in_stages().
  OutputPlan unfinished() const;
  /// Returns the paths of the arrays and pictures that are not snapshots.
  std::vector<std::string> results() const;

  /// What earlier runs have left beside the results.
  struct Leftovers {
    std::vector<std::string> to_remove;  ///< This run may write these snapshots.
    std::vector<std::string> to_keep;    ///< This run writes nothing of their series.
    std::vector<std::string> continued;  ///< These snapshots are from before this run's first step.
  };
  /// Looks for them, but for the snapshots up to step `done`. It changes nothing. Throws std::invalid_argument for a
  /// snapshot that would pass for one of this run's, or that may not be replaced.
  Leftovers find_leftovers(std::size_t done) const;

 private:
  void pad_as_continued_series();
  void look_beside(const std::string& result, bool has_snapshots, std::size_t done, Leftovers& found) const;

  std::size_t first_, last_, every_;
  std::size_t digits_;  // Steps are padded to so many.
  std::vector<Field> fields_;
};

}  // namespace yoke::stencil
