// Writes the snapshots, results and pictures of `yoke stencil`, as the grid streams past rank 0.
#pragma once

#include <deque>

#include "yoke/workloads/stencil/detail/background_writer.hpp"
#include "yoke/workloads/stencil/detail/job_inputs.hpp"
#include "yoke/workloads/stencil/detail/pictures.hpp"

namespace yoke::stencil {

/// Directories that are made for outputs. Those that are still empty at the end are removed again.
class NewDirectories {
 public:
  NewDirectories() = default;
  NewDirectories(const NewDirectories&) = delete;
  NewDirectories& operator=(const NewDirectories&) = delete;
  ~NewDirectories();

  /// Makes the directory, and those above it, unless it exists. Throws std::invalid_argument if that fails.
  void make(const std::string& directory);

 private:
  std::vector<std::string> made_;  // Inner ones come first.
};

/// Every rank has one, and on ranks other than 0 it only sends their rows. T is float or double.
template <class T>
class JobOutputs {
 public:
  /// Opens the results, so that a bad path or slice fails before any work is done. `inputs` must outlive this.
  JobOutputs(const JobInputs& inputs, const Ranks& ranks);

  /// Takes over the snapshots up to step `done`, given what wait_for_snapshots() returned then, and looks for those of
  /// other runs. It changes no file. Throws std::invalid_argument if two runs would be mixed.
  void resume_from(std::size_t done, std::string checksums);
  /// Removes the snapshots of earlier runs that this one may write.
  void remove_leftovers() const;

  /// Calls FileOptions::warn, on rank 0.
  void warn(const std::string& message) const;

  /// Queues the snapshots of this step. It is collective.
  void take_snapshot(Slabs<T>& slabs, std::size_t step);
  /// Throws if a snapshot could not be written. Any thread may call it.
  void check() const;
  /// Waits until the snapshots are on disk, and returns their checksums, by step and then by field.
  std::string wait_for_snapshots();

  /// Writes the results, which do not appear yet. It is collective.
  void write_results(Slabs<T>& slabs);
  /// Puts the results in place, and draws the pictures up to step `last`. Returns their scales, for the report.
  std::map<std::string, double> commit(std::size_t last);

 private:
  void check_kept_snapshots(std::size_t done) const;
  std::vector<ArrayAndPicture> to_draw(const OutputPlan::Field& field, std::size_t last) const;

  const JobInputs& inputs_;
  bool writes_;
  NewDirectories directories_;
  std::deque<formats::ArrayWriter<T>> results_;  // There is one for each field, or none.
  std::optional<PictureFrame> frame_;
  // Weights without snapshots may have no array to draw from, so their picture is taken from the stream.
  std::unique_ptr<PictureSampler> sampler_;
  std::unique_ptr<formats::OutputFile> sampled_picture_;
  OutputPlan::Leftovers leftovers_;
  std::string resumed_checksums_;
  std::unique_ptr<BackgroundWriter> writer_;
};

}  // namespace yoke::stencil
