#include "yoke/workloads/checkpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "yoke/formats/io/checksum.hpp"
#include "yoke/formats/io/growing_file.hpp"
#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/common/phase_timer.hpp"

namespace yoke {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kProgressName = "yoke.progress";
constexpr std::string_view kNextProgressName = "yoke.progress.new";
constexpr std::string_view kOutputName = "yoke.output";
constexpr std::string_view kLockName = "yoke.lock";

// After a save or a mark, the job works for this many times as long as that took before it makes the next.
constexpr int kWorkPerSave = 50;
constexpr int kWorkPerMark = 200;

// Returns the message about the damage that `read` finds, or empty text. A later release's file, or one that cannot be
// read just now, is not damaged and must be kept, so those errors pass on.
std::string damage_found_by(const std::function<void()>& read) {
  try {
    read();
    return "";
  } catch (const formats::NewerFormat&) {
    throw;
  } catch (const formats::ReadFailure&) {
    throw;
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
}

}  // namespace

std::size_t Checkpoint::Written::size() const { return file_.size(); }

void Checkpoint::Written::copy_to(const formats::ByteSink& sink) const { file_.copy_to(sink); }

Checkpoint::Checkpoint(CheckpointOptions options)
    : options_(std::move(options)), progress_path_(fs::path(options_.directory) / kProgressName) {
  std::error_code error;
  if (fs::create_directories(options_.directory, error))
    fs::permissions(options_.directory, fs::perms::owner_all, error);
  if (!fs::is_directory(options_.directory, error)) {
    throw std::invalid_argument(
        fmt::format("{}: a checkpoint needs a directory, and this cannot be made one", options_.directory));
  }
  try {
    lock_directory();
    output_ = std::make_unique<formats::GrowingFile>(fs::path(options_.directory) / kOutputName);
  } catch (const std::runtime_error& failure) {
    throw std::invalid_argument(failure.what());
  }
}

// A job that was just killed may keep its lock for a moment, so this tries for a few seconds.
void Checkpoint::lock_directory() {
  constexpr double kPatienceSeconds = 3;
  while (true) {
    lock_ = std::make_unique<formats::GrowingFile>(fs::path(options_.directory) / kLockName);
    if (lock_->try_lock() && lock_->is_at_its_path()) return;
    if (seconds_since(started_) > kPatienceSeconds) {
      throw std::invalid_argument(fmt::format(
          "{}: a running job has this checkpoint; give each job a directory of its own", options_.directory));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

Checkpoint::~Checkpoint() {
  if (has_finished_) return;
  // The job's own failure is the one to report, and the last save still stands.
  failure_of([&] {
    save_mark();
    if (!fs::exists(progress_path_)) remove_files();
  });
}

void Checkpoint::depends_on(const std::string& name, std::string_view value) {
  identity_[name] = formats::sha256({name, value});
}

void Checkpoint::depends_on(const std::string& name, const formats::ByteSource& input) {
  depends_on(name, formats::checksum_of(input));
}

void Checkpoint::refuse_other_job(const formats::SavedProgress& saved) const {
  if (saved.identity == identity_) return;
  const auto differs = [&](const auto& entry) {
    const auto found = saved.identity.find(entry.first);
    return found != saved.identity.end() && found->second != entry.second;
  };
  std::string name = "command";
  // An option that only one of the jobs has is named if nothing that both have differs.
  for (const auto& entry : saved.identity) {
    if (!identity_.contains(entry.first)) name = entry.first;
  }
  for (const auto& entry : identity_) {
    if (!saved.identity.contains(entry.first)) name = entry.first;
  }
  if (const auto first = std::ranges::find_if(identity_, differs); first != identity_.end()) name = first->first;
  const auto command = identity_.find("command");
  const bool is_same_command = command == identity_.end() || !differs(*command);
  throw std::invalid_argument(
      fmt::format("{}: this checkpoint is for another {}; name another directory, or delete this one to start again",
                  options_.directory, is_same_command ? name : "command"));
}

// Returns null if the file is damaged, and `damage` then says how.
std::unique_ptr<formats::ProgressFile> Checkpoint::open_progress(std::string& damage) const {
  std::unique_ptr<formats::ProgressFile> saved;
  damage = damage_found_by([&] { saved = std::make_unique<formats::ProgressFile>(progress_path_); });
  if (!saved) return nullptr;
  refuse_other_job(saved->progress());
  damage = damage_found_by([&] { saved->check(); });
  return damage.empty() ? std::move(saved) : nullptr;
}

std::unique_ptr<formats::ProgressFile> Checkpoint::resume() {
  std::string damage;
  std::unique_ptr<formats::ProgressFile> saved = fs::exists(progress_path_) ? open_progress(damage) : nullptr;
  if (saved && output_->keep(saved->progress().output_bytes, saved->progress().output_checksum)) {
    resumed_at_ = saved->progress().done;
    return saved;
  }
  if (saved) damage = (fs::path(options_.directory) / kOutputName).string() + ": the file is damaged or cut short";
  if (!damage.empty() && options_.warn) options_.warn(damage + "; the job starts from the beginning");
  fs::remove(progress_path_);
  output_->clear();
  return nullptr;
}

void Checkpoint::write(std::string_view bytes) { output_->append(bytes); }

formats::SavedProgress Checkpoint::progress_at(std::size_t done) const {
  return {identity_, done, output_->size(), output_->checksum()};
}

// Early saves come sooner, so that a kill loses at most half of a short run.
bool Checkpoint::is_due(double expected_seconds) const {
  const double worked = std::chrono::duration<double>(saved_at_ - started_).count();
  const double interval = std::min(options_.seconds, std::max(1.0, worked));
  return options_.seconds == 0 || seconds_since(saved_at_) >= std::max(interval, kWorkPerSave * expected_seconds);
}

void Checkpoint::save(const formats::SavedProgress& progress, std::size_t state_bytes,
                      const std::function<void(formats::ContainerWriter&)>& fill) {
  const Clock::time_point start = Clock::now();
  if (progress.output_bytes != 0) output_->sync();
  formats::OutputFile file(
      progress_path_,
      {.is_private = true, .replace = formats::Replace::anything, .temporary_name = std::string(kNextProgressName)});
  formats::ContainerWriter writer =
      formats::write_progress([&](std::string_view bytes) { file.write(bytes); }, progress, state_bytes);
  fill(writer);
  writer.finish();
  file.commit();
  saved_at_ = Clock::now();
  save_seconds_ += last_save_seconds_ = seconds_since(start);
  ++saves_;
}

void Checkpoint::save_mark() {
  if (!unsaved_) return;
  const std::string& state = unsaved_->state;
  save(unsaved_->progress, state.size(), [&](formats::ContainerWriter& writer) { writer.write(state); });
  unsaved_.reset();
}

void Checkpoint::mark(std::size_t done, const std::function<std::string()>& state) {
  const Clock::time_point start = Clock::now();
  const bool is_wanted = start >= next_mark_ || options_.seconds == 0;
  std::optional<Mark> latest;
  if (is_wanted) {
    // The state is taken before the output's size, since taking it may write more output.
    std::string bytes = state ? state() : "";
    latest = Mark{progress_at(done), std::move(bytes)};
    next_mark_ = Clock::now() + kWorkPerMark * (Clock::now() - start);
  }
  std::unique_lock lock(mutex_);
  if (is_stopping_ && !takes_snapshots_) changed_.wait(lock, [&] { return has_stopped_; });
  if (has_stopped_) throw Stopped();
  if (latest) unsaved_ = std::move(latest);
  if (is_due(last_save_seconds_)) save_mark();
}

bool Checkpoint::wants_snapshot(std::size_t state_bytes) {
  constexpr double kAssumedBytesPerSecond = 300e6;  // This stands in until a save has been timed.
  const std::scoped_lock lock(mutex_);
  if (has_stopped_) throw Stopped();
  takes_snapshots_ = true;
  return is_stopping_ ||
         is_due(saves_ == 0 ? static_cast<double>(state_bytes) / kAssumedBytesPerSecond : last_save_seconds_);
}

// The mutex is not held during the save, so a stop() that comes meanwhile accepts this snapshot as the last.
void Checkpoint::snapshot(std::size_t done, std::size_t state_bytes,
                          const std::function<void(formats::ContainerWriter&)>& fill) {
  save(progress_at(done), state_bytes, fill);
  const std::scoped_lock lock(mutex_);
  if (!is_stopping_) return;
  has_stopped_ = true;
  changed_.notify_all();
  throw Stopped();
}

bool Checkpoint::stop() {
  is_stopping_ = true;  // This comes before the lock, which a job that saves at every chance would keep retaking.
  std::unique_lock lock(mutex_);
  if (takes_snapshots_) changed_.wait(lock, [&] { return has_stopped_ || has_finished_; });
  if (has_finished_) return false;
  has_stopped_ = true;
  changed_.notify_all();
  save_mark();
  return true;
}

void Checkpoint::finish(const std::function<void()>& commit) {
  const std::scoped_lock lock(mutex_);
  if (has_stopped_) throw Stopped();
  commit();
  has_finished_ = true;
  changed_.notify_all();
  remove_files();
}

void Checkpoint::deliver(formats::OutputFile& file) {
  finish([&] {
    output_->sync();
    if (output_->move_to(file)) return;
    // The mark is saved first, since a copy takes time, and a closed pipe ends the process at once.
    save_mark();
    output_->copy_to([&](std::string_view bytes) { file.write(bytes); });
    file.commit();
  });
}

std::vector<std::string> Checkpoint::files_in(const std::string& directory) {
  std::vector<std::string> paths;
  for (const std::string_view name : {kProgressName, kNextProgressName, kOutputName, kLockName})
    paths.push_back(fs::path(directory) / name);
  return paths;
}

void Checkpoint::remove_files() const {
  std::error_code ignored;
  for (const std::string& path : files_in(options_.directory)) fs::remove(path, ignored);
}

// Each step ends with workers waiting for the slowest, so a step must be long beside that wait.
double Checkpoint::step_seconds() const { return std::clamp(options_.seconds, 0.02, 4.0); }

std::map<std::string, double> Checkpoint::figures() const {
  const std::scoped_lock lock(mutex_);
  return {{"checkpoint_resumed_at", static_cast<double>(resumed_at_)},
          {"checkpoint_saves", static_cast<double>(saves_)},
          {"checkpoint_seconds", save_seconds_}};
}

}  // namespace yoke
