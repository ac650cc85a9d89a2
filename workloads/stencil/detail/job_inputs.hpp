// The open input files of `yoke stencil`, and the operator that they describe.
#pragma once

#include "yoke/formats/arrays/array_file.hpp"
#include "yoke/workloads/stencil/detail/output_plan.hpp"

namespace yoke::stencil {

/// A grid for weights is held as a program's one field would be, under an empty name.
class JobInputs {
 public:
  /// Throws as FileJob's constructor does.
  JobInputs(Runtime& runtime, FileOptions options);

  Runtime& runtime() const { return runtime_; }
  const FileOptions& options() const { return options_; }
  const OutputPlan& plan() const { return plan_; }
  const Operator& step() const { return step_; }
  double seconds_to_open() const { return seconds_to_open_; }
  bool is_single() const;

  /// Gives the checkpoint everything that the result depends on. Files count by their content, and not by their names.
  void describe(Checkpoint& checkpoint) const;

  /// These return sources for Stepper, which this must outlive. T is float or double.
  template <class T>
  Source<T> fields(const Ranks& ranks) const;
  template <class T>
  Source<T> constants() const;

 private:
  using Files = std::map<std::string, formats::ArrayFile>;

  Files open_files() const;
  /// Returns null for a name that has a number.
  const formats::ArrayFile* file_of(const std::string& name) const;
  template <class T>
  Source<T> source_of(const std::string& name) const;
  Shape common_shape() const;
  Operator operator_of_program(const Program& program, const Shape& shape, const Boundaries& ends) const;
  Operator operator_of_weights() const;
  void check_for_floats() const;
  void describe_program(Checkpoint& checkpoint) const;
  void describe_weights(Checkpoint& checkpoint) const;

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Runtime& runtime_;
  FileOptions options_;
  std::optional<Program> program_;
  OutputPlan plan_;
  Files files_;  // by path, so that a file which serves several names is parsed once
  std::unique_ptr<formats::ArrayFile> coefficients_;
  Operator step_;
  double seconds_to_open_ = 0;
};

}  // namespace yoke::stencil
