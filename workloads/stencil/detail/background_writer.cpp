#include "yoke/workloads/stencil/detail/background_writer.hpp"

#include <map>

#include "yoke/formats/io/checksum.hpp"
#include "yoke/formats/io/output_file.hpp"

namespace yoke::stencil {

BackgroundWriter::~BackgroundWriter() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void BackgroundWriter::append(const std::string& path, std::string_view bytes) {
  constexpr std::size_t kPieceBytes = std::size_t{1} << 20;
  for (std::size_t first = 0; first < bytes.size(); first += kPieceBytes)
    push({path, std::string(bytes.substr(first, kPieceBytes))});
}

void BackgroundWriter::commit(const std::string& path) { push({path, "", true}); }

void BackgroundWriter::push(Piece piece) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return failure_ || queue_.empty() || queued_bytes_ + piece.cost() <= most_bytes_; });
  if (failure_) std::rethrow_exception(failure_);
  queued_bytes_ += piece.cost();
  queue_.push_back(std::move(piece));
  changed_.notify_all();
}

void BackgroundWriter::check() const {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

std::string BackgroundWriter::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return failure_ || queue_.empty(); });
  if (failure_) std::rethrow_exception(failure_);
  return checksums_;
}

void BackgroundWriter::work() {
  try {
    write_pieces();
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    failure_ = std::current_exception();
    changed_.notify_all();
  }
}

void BackgroundWriter::write_pieces() {
  std::map<std::string, formats::OutputFile> files;
  std::map<std::string, formats::Checksum> sums;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_closing_ || !queue_.empty(); });
    if (queue_.empty()) return;
    const Piece& piece = queue_.front();
    lock.unlock();
    formats::OutputFile& file = files.try_emplace(piece.path, piece.path).first->second;
    file.write(piece.bytes);
    sums[piece.path].add(piece.bytes);
    if (piece.is_last) {
      file.commit();
      files.erase(piece.path);
    }
    lock.lock();
    if (piece.is_last) checksums_ += sums.extract(piece.path).mapped().value();
    queued_bytes_ -= piece.cost();
    queue_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace yoke::stencil
