// Paillier's operations from files to files, in blocks, so that memory does not grow with their size. A result's
// description depends neither on the block size nor on any cleartext.
#pragma once

#include <optional>
#include <string>

#include "yoke/formats/tables/options.hpp"
#include "yoke/workloads/checkpoint.hpp"
#include "yoke/workloads/paillier/evaluator.hpp"
#include "yoke/workloads/paillier/key_file.hpp"

namespace yoke::paillier {

/// An operand whose `path` names a file, is "-" for standard input, or spells a number. It is refused where it could be
/// both a file and a number.
struct FileOperand {
  std::string path;
  /// The largest absolute value of cleartext or of imported ciphertexts, in place of that in FileOptions::declared.
  std::optional<mpq_class> bound{};
};

/// Where a FileJob writes, how it encodes cleartext, and how it runs.
struct FileOptions {
  static constexpr std::size_t kBlockBytes = std::size_t{32} << 20;

  std::string output{};  ///< empty for standard output
  /// The exponent and the bound of cleartext operands. The bound is also that of imported ciphertexts.
  Declaration declared{};
  bool raw = false;  ///< every operand is integers modulo n
  Obfuscation obfuscation = Obfuscation::standard;
  bool rerandomise = true;                ///< whether computed ciphertexts are re-randomised as they are written
  Method method = Method::constant_time;  ///< of matrix products
  /// The ciphertexts in a block, of which up to four are held at once. With 0, a block has kBlockBytes of them, or more
  /// if accelerators need that, or less for most operations while none is open.
  std::size_t block = 0;
  formats::TableOptions table{};  ///< how to read cleartext that is a table
  /// RunOptions::progress hears of the whole job, and not of single blocks. Each rank reads the operands, which must
  /// then be regular files, and the ranks take the result's blocks in turn. Only rank 0 writes, and it computes running
  /// sums and sums by bin alone.
  RunOptions run{};
  Checkpoint* checkpoint = nullptr;  ///< null for none, and on every rank but 0
};

enum class Elementwise : std::uint8_t { add, subtract, multiply };

/// Runs one operation, after which it must not be used again. The output appears whole or not at all, in the format
/// that its name asks for. Every rank must make the same call. A report's items are the values of the result, or for
/// sums those of the input.
///
/// Each operation throws as its namesake in Evaluator does, std::invalid_argument for a bad file or for a declaration
/// that no operand takes, and Stopped once the checkpoint has been stopped.
class FileJob {
 public:
  /// The runtime and the checkpoint must outlive the job.
  FileJob(Runtime& runtime, Keys keys, FileOptions options);

  /// Encrypts a .npy file, a table or a number. `pack_headroom` is as in EncryptOptions.
  Report encrypt(const FileOperand& in, const std::optional<mpz_class>& pack_headroom = {});
  /// Writes a .npy file or comma-separated text, with mode 0600. It needs the private key.
  Report decrypt(const FileOperand& in);
  /// Writes the same values in the output's format, re-randomised if the options say so.
  Report convert(const FileOperand& in);
  Report pack(const FileOperand& in);

  /// To multiply, exactly one operand is encrypted. To add or subtract, one or both are.
  Report elementwise(Elementwise operation, const FileOperand& a, const FileOperand& b);
  /// Exactly one operand is encrypted.
  Report matmul(const FileOperand& a, const FileOperand& b);

  /// With no axis, it sums over all those that are not packed.
  Report sum(const FileOperand& in, std::optional<std::ptrdiff_t> axis);
  Report cumsum(const FileOperand& in, std::ptrdiff_t axis);
  /// `bins` is a cleartext file of whole numbers below `bin_count`. This operation holds its whole result in memory.
  Report sum_by_bin(const FileOperand& in, const FileOperand& bins, std::size_t bin_count);

 private:
  Runtime& runtime_;
  Keys keys_;
  FileOptions options_;
};

}  // namespace yoke::paillier
