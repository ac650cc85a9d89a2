#include "yoke/workloads/stencil/detail/job_outputs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "yoke/formats/io/checksum.hpp"
#include "yoke/workloads/common/piece_runner.hpp"
#include "yoke/workloads/stencil/detail/slab_rows.hpp"

namespace yoke::stencil {
namespace {

std::string first_and_count(const std::vector<std::string>& paths) {
  return paths.size() == 1 ? paths[0] : fmt::format("{} and {} more", paths[0], paths.size() - 1);
}

// Passes one field's cells in these rows of slabs to `take`, in order.
template <class T, class Take>
void pass_field(const Operator& step, std::size_t field, std::span<const T> held, const Take& take) {
  constexpr std::size_t kPieceCells = std::size_t{1} << 17;
  if (step.fields() == 1 || held.empty()) return take(held);
  const std::size_t row_size = step.row_size();
  const std::size_t stride = step.fields() * row_size;
  const std::size_t rows = held.size() / stride;
  if (row_size >= kPieceCells) {
    for (std::size_t row = 0; row < rows; ++row) take(held.subspan(row * stride + field * row_size, row_size));
    return;
  }
  std::vector<T> piece;
  for (std::size_t row = 0; row < rows; row += piece.size() / row_size) {
    piece.resize(std::min(kPieceCells / row_size, rows - row) * row_size);
    take_array<T>(held.subspan(row * stride), step.fields(), field, row_size, piece);
    take(std::span<const T>(piece));
  }
}

}  // namespace

NewDirectories::~NewDirectories() {
  for (const std::string& directory : made_) rmdir(directory.c_str());
}

void NewDirectories::make(const std::string& directory) {
  std::error_code error;
  std::vector<std::string> missing;
  for (std::filesystem::path path = directory; path.has_relative_path(); path = path.parent_path()) {
    if (!exists(std::filesystem::symlink_status(path, error))) missing.push_back(path);
  }
  std::filesystem::create_directories(directory, error);
  // A name such as new/../old is missing at first, and then leads to a directory that was there.
  if (directory.find("..") == std::string::npos) made_.insert(made_.begin(), missing.begin(), missing.end());
  if (error) throw std::invalid_argument(fmt::format("{}: cannot make this directory: {}", directory, error.message()));
}

template <class T>
JobOutputs<T>::JobOutputs(const JobInputs& inputs, const Ranks& ranks) : inputs_(inputs), writes_(ranks.rank() == 0) {
  if (!writes_) return;
  const FileOptions& options = inputs.options();
  const Operator& step = inputs.step();
  if (!options.picture.empty()) frame_.emplace(step.shape, options.slice);
  if (step.program) directories_.make(options.output.value_or(""));
  if (step.program && frame_) directories_.make(options.picture);
  if (frame_ && !step.program && options.every == 0) {
    sampler_ = std::make_unique<PictureSampler>(*frame_);
    sampled_picture_ = std::make_unique<formats::OutputFile>(options.picture);
  }
  for (const OutputPlan::Field& field : inputs.plan().fields()) {
    if (field.array) results_.emplace_back(*field.array, step.shape);
    if (!frame_ || sampler_) continue;
    const formats::OutputFile refuses_bad_path(field.picture);
  }
  if (options.every == 0) return;
  // The slabs have two copies of the fields, so this adds an eighth to a rank's memory.
  constexpr std::size_t kLeastQueueBytes = std::size_t{16} << 20;
  const std::size_t share_bytes = step.shape[0] * step.row_size() * step.fields() * sizeof(T) / ranks.size();
  writer_ = std::make_unique<BackgroundWriter>(std::max(kLeastQueueBytes, share_bytes / 4));
}

template <class T>
void JobOutputs<T>::warn(const std::string& message) const {
  if (writes_ && inputs_.options().warn) inputs_.options().warn(message);
}

template <class T>
void JobOutputs<T>::resume_from(std::size_t done, std::string checksums) {
  if (!writes_) return;
  resumed_checksums_ = std::move(checksums);
  leftovers_ = inputs_.plan().find_leftovers(done);
  check_kept_snapshots(done);
}

// Another run would have replaced the oldest or the newest, so only those are read. Missing ones are no error, since a
// user whose disk filled may have moved them away.
template <class T>
void JobOutputs<T>::check_kept_snapshots(std::size_t done) const {
  const OutputPlan& plan = inputs_.plan();
  std::vector<std::pair<std::string, std::string_view>> kept;
  std::vector<std::string> missing;
  formats::FieldReader checksums(resumed_checksums_);
  for (const std::size_t step : plan.snapshot_steps(done)) {
    for (const OutputPlan::Field& field : plan.fields()) {
      if (!field.has_snapshots) continue;
      const std::string path = plan.at_step(field.array.value_or(""), step);
      const std::string_view checksum = checksums.take(formats::Checksum::kBytes);
      std::filesystem::exists(path) ? void(kept.emplace_back(path, checksum)) : missing.push_back(path);
    }
  }
  for (std::size_t i = 0; i < kept.size(); ++i) {
    const auto& [path, checksum] = kept[i];
    const bool is_at_an_end = i < plan.fields().size() || kept.size() - i <= plan.fields().size();
    if (!is_at_an_end || formats::checksum_of(*formats::open_input(path)) == checksum) continue;
    throw std::invalid_argument(
        fmt::format("{}: this is not the snapshot that the checkpoint's run wrote, so two runs would be mixed; write "
                    "to another place, or delete the checkpoint to start again",
                    path));
  }
  if (!missing.empty())
    warn(fmt::format("snapshots from before the checkpoint are gone, and are not made again: {}",
                     first_and_count(missing)));
}

template <class T>
void JobOutputs<T>::remove_leftovers() const {
  if (!leftovers_.to_keep.empty())
    warn(fmt::format("files of an earlier run stay beside this one's: {}", first_and_count(leftovers_.to_keep)));
  // A run that resumes finds those that it wrote itself after its last save.
  if (!leftovers_.to_remove.empty() && resumed_checksums_.empty())
    warn(fmt::format("this run replaces an earlier one's snapshots: {}", first_and_count(leftovers_.to_remove)));
  for (const std::string& path : leftovers_.to_remove) std::filesystem::remove(path);
}

template <class T>
void JobOutputs<T>::take_snapshot(Slabs<T>& slabs, std::size_t step) {
  if (!writes_) return slabs.gather({});
  const std::vector<OutputPlan::Field>& fields = inputs_.plan().fields();
  const std::string header =
      formats::npy_header(sizeof(T) == 4 ? formats::NpyType::float32 : formats::NpyType::float64, inputs_.step().shape);
  std::map<std::size_t, std::string> paths;
  for (std::size_t field = 0; field < fields.size(); ++field) {
    if (fields[field].has_snapshots) paths[field] = inputs_.plan().at_step(fields[field].array.value_or(""), step);
  }
  for (const auto& [field, path] : paths) writer_->append(path, header);
  slabs.gather([&](Range /*rows*/, std::span<const T> rows) {
    for (const auto& entry : paths) {
      pass_field(inputs_.step(), entry.first, rows,
                 [&](std::span<const T> cells) { writer_->append(entry.second, formats::chars_of(cells)); });
    }
  });
  for (const auto& [field, path] : paths) writer_->commit(path);
}

template <class T>
void JobOutputs<T>::check() const {
  if (writer_) writer_->check();
}

template <class T>
std::string JobOutputs<T>::wait_for_snapshots() {
  return writer_ ? resumed_checksums_ + writer_->wait() : "";
}

template <class T>
void JobOutputs<T>::write_results(Slabs<T>& slabs) {
  const Operator& step = inputs_.step();
  const formats::PieceRunner run_pieces = on_all_cores(inputs_.runtime());
  slabs.gather([&](Range rows, std::span<const T> cells) {
    for (std::size_t field = 0; field < results_.size(); ++field)
      pass_field(step, field, cells, [&](std::span<const T> piece) { results_[field].write(piece, run_pieces); });
    if (sampler_) sampler_->take_from(inputs_.runtime(), rows.begin * step.row_size(), cells);
  });
  wait_for_snapshots();
}

template <class T>
std::vector<ArrayAndPicture> JobOutputs<T>::to_draw(const OutputPlan::Field& field, std::size_t last) const {
  const OutputPlan& plan = inputs_.plan();
  const std::string result = field.array.value_or("");
  std::vector<ArrayAndPicture> files{{result, field.picture}};
  for (const std::size_t step : plan.snapshot_steps(field.has_snapshots ? last : 0)) {
    const std::string array = plan.at_step(result, step);
    if (std::filesystem::exists(array)) files.push_back({array, plan.at_step(field.picture, step)});
  }
  return files;
}

template <class T>
std::map<std::string, double> JobOutputs<T>::commit(std::size_t last) {
  std::optional<formats::ColourScale> fixed;
  if (const auto& scale = inputs_.options().scale) fixed = {(*scale)[0], (*scale)[1]};
  std::map<std::string, double> figures;
  const auto report = [&](const std::string& name, const formats::ColourScale& scale) {
    const std::string end = name.empty() ? "" : '_' + name;
    figures.insert({{"png_lowest" + end, scale.lowest}, {"png_highest" + end, scale.highest}});
  };
  if (sampler_) {
    report("", sampler_->draw(*sampled_picture_, fixed));
    sampled_picture_->commit();
  }
  for (formats::ArrayWriter<T>& result : results_) result.commit();
  if (!frame_ || sampler_) return figures;
  const PictureFrame& frame = *frame_;
  for (const OutputPlan::Field& field : inputs_.plan().fields())
    report(field.name, draw_on_one_scale(inputs_.runtime(), frame, to_draw(field, last), fixed));
  return figures;
}

template class JobOutputs<float>;
template class JobOutputs<double>;

}  // namespace yoke::stencil
