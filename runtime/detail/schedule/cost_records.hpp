// Keeps what partitioners have learnt, from one job to the next and from one process to the next.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>

#include "yoke/partitioners/partitioner.hpp"

namespace yoke::detail {

/// Records by key, in memory, and their one file. Any thread may call it.
class CostFile {
 public:
  static constexpr std::size_t kMostRecords = 512;  ///< the oldest go first
  static constexpr std::size_t kMostRecordBytes = 4096;

  /// Reads the file in `directory`. One that is absent or damaged holds no records.
  explicit CostFile(std::filesystem::path directory);

  /// Returns the record, or "" if there is none.
  std::string get(std::uint64_t key) const;
  /// Ignores a record that is empty or too long.
  void put(std::uint64_t key, std::string record);

  /// Adds the records from put() to those that the file has by now, and replaces it atomically. Times can tell of
  /// secret work, so the directory is kept private. Nothing is written if it cannot be, and that is no error.
  void save() noexcept;

 private:
  struct Entry {
    std::string record;
    std::uint64_t age_order;  // a later record has a higher one
    bool is_saved;
  };
  using Entries = std::map<std::uint64_t, Entry>;

  Entries load();
  static void trim(Entries& entries);

  std::filesystem::path directory_;
  mutable std::mutex mutex_;
  std::uint64_t next_order_ = 0;
  Entries entries_;
};

/// A runtime's view of the process's CostFile in the cache. Only the constructor and the destructor touch the disk.
class CostRecords {
 public:
  /// YOKE_REMEMBER_COSTS=0 turns it off, whatever `is_on` says.
  explicit CostRecords(bool is_on);
  CostRecords(const CostRecords&) = delete;
  CostRecords& operator=(const CostRecords&) = delete;
  ~CostRecords();

  /// Returns the text for Batch::remembered.
  std::string recall(const Batch& batch, const Partitioner& partitioner) const;
  /// Takes the partitioner's record after a batch that ended well.
  void keep(const Batch& batch, const Partitioner& partitioner);

 private:
  CostFile* file_ = nullptr;  // null when it is off
  std::string machine_;
};

/// Returns the key of a policy's record for such batches. It does not depend on the number of items or of CPU workers.
std::uint64_t cost_key(const std::string& machine, const std::string& policy, const Batch& batch);

}  // namespace yoke::detail
