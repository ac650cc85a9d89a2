// Writes files on a thread of its own, so that a grid's steps go on meanwhile.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <string>
#include <thread>

namespace yoke::stencil {

/// Each file appears whole or not at all. After a write has failed, every call throws as OutputFile did.
class BackgroundWriter {
 public:
  /// A caller waits while `most_bytes` are queued.
  explicit BackgroundWriter(std::size_t most_bytes) : most_bytes_(most_bytes), thread_([this] { work(); }) {}
  BackgroundWriter(const BackgroundWriter&) = delete;
  BackgroundWriter& operator=(const BackgroundWriter&) = delete;
  /// Finishes the files that commit() was called for, and discards the others.
  ~BackgroundWriter();

  /// Queues a copy of the bytes. Several files may be under way at once.
  void append(const std::string& path, std::string_view bytes);
  void commit(const std::string& path);

  /// Does nothing unless a write has failed. Any thread may call it.
  void check() const;
  /// Waits for all that is queued. Returns the Checksum of each file so far, one after another in the order of
  /// commit().
  std::string wait();

 private:
  struct Piece {
    std::string path, bytes;
    bool is_last = false;

    /// An empty piece counts too, so that the queue's length is bounded.
    std::size_t cost() const { return sizeof(Piece) + path.size() + bytes.size(); }
  };

  void push(Piece piece);
  void work();
  void write_pieces();

  std::size_t most_bytes_;
  mutable std::mutex mutex_;  // This guards all members below but the thread.
  std::condition_variable changed_;
  std::deque<Piece> queue_;  // A piece stays here while it is written.
  std::size_t queued_bytes_ = 0;
  std::string checksums_;
  std::exception_ptr failure_;
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace yoke::stencil
