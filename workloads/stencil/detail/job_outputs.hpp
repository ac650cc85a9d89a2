// Writes the snapshots, results and pictures of `yoke stencil`, as the grid streams past rank 0.
#pragma once

#include <deque>
#include <set>

#include "yoke/formats/io/new_directories.hpp"
#include "yoke/workloads/stencil/detail/background_writer.hpp"
#include "yoke/workloads/stencil/detail/job_inputs.hpp"
#include "yoke/workloads/stencil/detail/pictures.hpp"

namespace yoke::stencil {

/// Every rank has one, and on ranks other than 0 it only sends their rows. T is float or double.
///
/// Where an earlier run's files would be replaced, this run's go to OutputPlan::unfinished(), and commit() moves them.
template <class T>
class JobOutputs {
 public:
  /// Makes the directories. Throws std::invalid_argument for a bad path or slice. `inputs` must outlive this.
  JobOutputs(const JobInputs& inputs, const Ranks& ranks);

  /// Takes over the snapshots up to step `done`, given what wait_for_snapshots() returned then, looks for the files of
  /// other runs, and opens the results. It changes no file. Throws std::invalid_argument if a result cannot be written,
  /// or two runs would be mixed.
  void open(std::size_t done, std::string checksums);
  /// Removes what an unfinished run left where this one writes, and warns of the files of earlier runs.
  void start() const;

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
  /// Draws the pictures up to step `last`, and puts all files in place. Returns the pictures' scales, for the report.
  std::map<std::string, double> commit(std::size_t last);

 private:
  bool meets_earlier_run() const;
  void write_aside(std::size_t done);
  void check_kept_snapshots(std::size_t done);
  std::vector<ArrayAndPicture> to_draw(std::size_t index, std::size_t last) const;
  void move_into_place(std::size_t last) const;

  const JobInputs& inputs_;
  bool writes_;
  OutputPlan plan_;        // It says where this run writes.
  bool is_aside_ = false;  // That is inputs_.plan().unfinished().
  formats::NewDirectories directories_;
  std::deque<formats::ArrayWriter<T>> results_;  // There is one for each field, or none.
  std::optional<PictureFrame> frame_;
  // Weights without snapshots may have no array to draw from, so their picture is taken from the stream.
  std::unique_ptr<PictureSampler> sampler_;
  std::unique_ptr<formats::OutputFile> sampled_picture_;
  OutputPlan::Leftovers leftovers_;
  std::set<std::string> replaced_;  // move_into_place() replaces or removes these snapshots of an earlier run.
  std::string resumed_checksums_;
  std::unique_ptr<BackgroundWriter> writer_;
};

}  // namespace yoke::stencil
