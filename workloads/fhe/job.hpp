// The client's and the server's parts of an encrypted stencil. All of them stream a few tiles at a time.
#pragma once

#include "yoke/runtime/phase_timer.hpp"
#include "yoke/workloads/checkpoint.hpp"
#include "yoke/workloads/fhe/keys.hpp"
#include "yoke/workloads/fhe/lanes.hpp"
#include "yoke/workloads/fhe/records.hpp"

namespace yoke::fhe {

/// What a server has of the coefficients: the array, the file from encrypt_coefficients, or nothing.
using ServerCoefficients = std::variant<std::monostate, NamedSource, const formats::ByteSource*>;

struct Decrypted {
  /// The grid in row-major order. It keeps the cells, which past 32 MiB lie in a file with no name in TMPDIR.
  Source cells;
  std::size_t steps;
};

/// For one thread at a time.
class Job {
 public:
  /// RunOptions::progress hears of tiles, and RunOptions::working_bytes bounds a batch of several. A checkpoint
  /// serves one call, whose sink must lead to it, as a ResumableOutput does. The caller then finishes it.
  Job(Runtime& runtime, Plan plan, RunOptions options = {}, Checkpoint* checkpoint = nullptr);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  const Plan& plan() const { return plan_; }
  const ckks::Parameters& parameters() const { return evaluator_.parameters(); }

  SecretKey secret_key() { return SecretKey(evaluator_.secret_key()); }
  PublicKey public_key(const SecretKey& secret) { return public_key_for(evaluator_, plan_, secret); }

  /// Refuses a grid that passes the plan's range, or is so far below it that the error would swamp the result. The
  /// same holds for coefficients, here and in advance(). A sink that gets an exception in place of the end has a file
  /// that no reader takes.
  void encrypt(const NamedSource& grid, const EncryptionKey& key, const formats::ByteSink& sink);
  /// Once for all grids and rounds of the plan.
  void encrypt_coefficients(const NamedSource& coefficients, const EncryptionKey& key, const formats::ByteSink& sink);

  /// The server's part: one round. It returns how many are left, each of which needs a refresh first.
  std::size_t advance(const formats::ByteSource& input, const PublicKey& key, const formats::ByteSink& sink,
                      const ServerCoefficients& coefficients = {});

  /// Decrypts a round's result, and encrypts it as the next round's input.
  void refresh(const formats::ByteSource& result, const SecretKey& key, const formats::ByteSink& sink);
  /// The whole file is checked before this returns. Without `partial`, it must be of the last round.
  Decrypted decrypt(const formats::ByteSource& result, const SecretKey& key, bool partial = false);

  /// The work and the phases since it was made.
  Report report();

 private:
  /// Where a checkpoint left off.
  struct Resumed {
    std::size_t tiles = 0;
    std::string state;
  };

  void require_visible(Content content, const NamedSource& values) const;
  void hide_zeros(const ckks::Batch& results, const PublicKey& key);
  void depends_on(const std::string& name, const NamedSource& values, const stencil::Shape& shape) const;
  void depends_on(const std::string& name, const RecordReader& reader) const;
  Resumed resume(std::string_view command, const formats::Digest& key) const;
  /// From the tile `first`. With a `state`, it marks the checkpoint as it goes.
  void for_each_batch(double tile_bytes, std::size_t first, const std::function<void(Range tiles)>& body,
                      const std::function<std::string()>& state);
  void encrypt_tiles(Content content, std::size_t round, const NamedSource& values, const EncryptionKey& key,
                     const formats::ByteSink& sink);
  Source decrypt_tiles(RecordReader& reader, const SecretKey& key, const std::string& name, bool is_saved);

  Runtime& runtime_;
  Plan plan_;
  RunOptions options_;
  Checkpoint* checkpoint_;
  Range progress_;  // tiles done, and in all
  Report report_;
  PhaseTimer timer_;
  ckks::Evaluator evaluator_;
};

}  // namespace yoke::fhe
