#include "yoke/workloads/stencil/detail/job_outputs.hpp"

#include <fcntl.h>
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

// As for any output, a link at `to` is followed, and a file there keeps its permissions.
void move_output(const std::string& from, const std::string& to) {
  formats::OutputFile file(to);
  const int descriptor = open(from.c_str(), O_RDONLY | O_CLOEXEC);
  const bool is_moved = descriptor >= 0 && file.commit_from(from, descriptor);
  if (descriptor >= 0) close(descriptor);
  if (is_moved) return;
  const auto source = formats::open_input(from);
  source->copy_to([&](std::string_view bytes) { file.write(bytes); }, source->size());
  file.commit();
  std::filesystem::remove(from);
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

template <class T>
JobOutputs<T>::JobOutputs(const JobInputs& inputs, const Ranks& ranks)
    : inputs_(inputs), writes_(ranks.rank() == 0), plan_(inputs.plan()) {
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
void JobOutputs<T>::open(std::size_t done, std::string checksums) {
  if (!writes_) return;
  resumed_checksums_ = std::move(checksums);
  leftovers_ = plan_.find_leftovers(done);
  if (plan_.writes_in_stages() && meets_earlier_run()) write_aside(done);
  check_kept_snapshots(done);
  for (const OutputPlan::Field& field : plan_.fields()) {
    if (field.array) results_.emplace_back(*field.array, inputs_.step().shape);
    if (!frame_ || sampler_) continue;
    const formats::OutputFile refuses_bad_path(field.picture);
  }
}

template <class T>
bool JobOutputs<T>::meets_earlier_run() const {
  std::error_code ignored;
  const auto is_file = [&](const std::string& path) { return std::filesystem::is_regular_file(path, ignored); };
  // A run that resumes beside its own snapshots finds those that it wrote after its last save.
  return (!leftovers_.to_remove.empty() && resumed_checksums_.empty()) ||
         std::ranges::any_of(plan_.results(), is_file) ||
         is_directory(std::filesystem::path(plan_.unfinished().results().front()).parent_path(), ignored);
}

template <class T>
void JobOutputs<T>::write_aside(std::size_t done) {
  for (const std::string& path : plan_.find_leftovers(0).to_remove) replaced_.insert(path);
  std::error_code ignored;
  for (const std::string& path : plan_.results()) {
    // A pipe's reader would take the check for the end of its input.
    if (std::filesystem::is_fifo(path, ignored)) continue;
    const formats::OutputFile refuses_bad_path(path);
  }
  plan_ = plan_.unfinished();
  is_aside_ = true;
  OutputPlan::Leftovers aside = plan_.find_leftovers(done);
  if (!aside.continued.empty()) {
    throw std::invalid_argument(fmt::format(
        "{}: this is from a run that did not finish, so two runs would be mixed; put its snapshots in place of the "
        "earlier run's, or remove them, or write to another place",
        aside.continued.front()));
  }
  leftovers_.to_remove = std::move(aside.to_remove);
  std::ranges::move(aside.to_keep, std::back_inserter(leftovers_.to_keep));
  for (const std::string& path : plan_.results()) {
    directories_.make(std::filesystem::path(path).parent_path());
    if (std::filesystem::exists(path)) leftovers_.to_remove.push_back(path);
  }
}

// Another run would have replaced the oldest or the newest, so only those are read. Missing ones are no error, since a
// user whose disk filled may have moved them away.
template <class T>
void JobOutputs<T>::check_kept_snapshots(std::size_t done) {
  std::vector<std::pair<std::string, std::string_view>> kept;
  std::vector<std::string> missing;
  formats::FieldReader checksums(resumed_checksums_);
  for (const std::size_t step : plan_.snapshot_steps(done)) {
    for (std::size_t field = 0; field < plan_.fields().size(); ++field) {
      if (!plan_.fields()[field].has_snapshots) continue;
      const std::string path = plan_.at_step(plan_.fields()[field].array.value_or(""), step);
      const std::string placed = plan_.at_step(inputs_.plan().fields()[field].array.value_or(""), step);
      const std::string_view checksum = checksums.take(formats::Checksum::kBytes);
      if (std::filesystem::exists(path)) {
        kept.emplace_back(path, checksum);
      } else if (replaced_.contains(placed) && formats::checksum_of(*formats::open_input(placed)) == checksum) {
        // The checkpoint's run had put it in place already.
        replaced_.erase(placed);
      } else {
        missing.push_back(path);
      }
    }
  }
  for (std::size_t i = 0; i < kept.size(); ++i) {
    const auto& [path, checksum] = kept[i];
    const bool is_at_an_end = i < plan_.fields().size() || kept.size() - i <= plan_.fields().size();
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
void JobOutputs<T>::start() const {
  if (!leftovers_.to_keep.empty())
    warn(fmt::format("files of an earlier run stay beside this one's: {}", first_and_count(leftovers_.to_keep)));
  // A run that resumes finds those that it wrote itself after its last save.
  if (!leftovers_.to_remove.empty() && resumed_checksums_.empty())
    warn(fmt::format("this run replaces an unfinished one's files: {}", first_and_count(leftovers_.to_remove)));
  // This is said now, since a run that is killed can say nothing.
  if (is_aside_ && writer_) {
    warn(fmt::format("an earlier run's files are replaced when this one finishes; until then its snapshots are in {}/",
                     std::filesystem::path(plan_.results().front()).parent_path().string()));
  }
  for (const std::string& path : leftovers_.to_remove) std::filesystem::remove(path);
}

template <class T>
void JobOutputs<T>::take_snapshot(Slabs<T>& slabs, std::size_t step) {
  if (!writes_) return slabs.gather({});
  const std::vector<OutputPlan::Field>& fields = plan_.fields();
  const std::string header =
      formats::npy_header(sizeof(T) == 4 ? formats::NpyType::float32 : formats::NpyType::float64, inputs_.step().shape);
  std::map<std::size_t, std::string> paths;
  for (std::size_t field = 0; field < fields.size(); ++field) {
    if (fields[field].has_snapshots) paths[field] = plan_.at_step(fields[field].array.value_or(""), step);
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
std::vector<ArrayAndPicture> JobOutputs<T>::to_draw(std::size_t index, std::size_t last) const {
  const OutputPlan::Field& field = plan_.fields()[index];
  const std::string result = field.array.value_or("");
  std::vector<ArrayAndPicture> files{{result, field.picture}};
  for (const std::size_t step : plan_.snapshot_steps(field.has_snapshots ? last : 0)) {
    std::string array = plan_.at_step(result, step);
    if (!std::filesystem::exists(array)) array = plan_.at_step(inputs_.plan().fields()[index].array.value_or(""), step);
    if (std::filesystem::exists(array) && !replaced_.contains(array))
      files.push_back({array, plan_.at_step(field.picture, step)});
  }
  return files;
}

template <class T>
void JobOutputs<T>::move_into_place(std::size_t last) const {
  std::map<std::string, std::string> snapshots;  // The key is where one goes.
  const auto list = [&](const std::string& aside, const std::string& placed, std::size_t step) {
    if (!aside.empty() && std::filesystem::exists(plan_.at_step(aside, step)))
      snapshots[plan_.at_step(placed, step)] = plan_.at_step(aside, step);
  };
  for (std::size_t i = 0; i < plan_.fields().size(); ++i) {
    const OutputPlan::Field& aside = plan_.fields()[i];
    const OutputPlan::Field& placed = inputs_.plan().fields()[i];
    for (const std::size_t step : plan_.snapshot_steps(aside.has_snapshots ? last : 0)) {
      list(aside.array.value_or(""), placed.array.value_or(""), step);
      list(aside.picture, placed.picture, step);
    }
  }
  // The others are replaced where they lie, so that their links and permissions stay.
  std::vector<std::string> surplus;
  std::ranges::copy_if(replaced_, std::back_inserter(surplus),
                       [&](const std::string& path) { return !snapshots.contains(path); });
  if (!surplus.empty())
    warn("this run stopped before the earlier one's last snapshots, which are removed: " + first_and_count(surplus));
  for (const std::string& path : surplus) std::filesystem::remove(path);

  const std::vector<std::string> from = plan_.results();
  const std::vector<std::string> to = inputs_.plan().results();
  for (const auto& [placed, aside] : snapshots) move_output(aside, placed);
  for (std::size_t i = 0; i < from.size(); ++i) move_output(from[i], to[i]);
  for (const std::string& path : from) rmdir(std::filesystem::path(path).parent_path().c_str());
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
  if (frame_ && !sampler_) {
    const PictureFrame& frame = *frame_;
    for (std::size_t i = 0; i < plan_.fields().size(); ++i)
      report(plan_.fields()[i].name, draw_on_one_scale(inputs_.runtime(), frame, to_draw(i, last), fixed));
  }
  if (is_aside_) move_into_place(last);
  return figures;
}

template class JobOutputs<float>;
template class JobOutputs<double>;

}  // namespace yoke::stencil
