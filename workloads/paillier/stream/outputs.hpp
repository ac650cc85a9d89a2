// Results that are written a block at a time, in row-major order. Each file appears at commit(), or not at all.
#pragma once

#include "yoke/formats/output_file.hpp"
#include "yoke/workloads/paillier/stream/encrypted_input.hpp"

namespace yoke::paillier {

/// In the format that the path names.
class EncryptedOutput {
 public:
  /// Throws std::invalid_argument if that format cannot hold such a tensor. The evaluator must outlive it.
  EncryptedOutput(const Evaluator& evaluator, const std::string& path, Shape shape, Packing packing);

  /// Blocks must agree in their encoding, and in whether elements have their own exponents.
  void write(const Tensor& block);
  void commit();

 private:
  const Evaluator& evaluator_;
  CiphertextFormat format_;
  formats::OutputFile file_;
  Description whole_;
  std::optional<TensorWriter> writer_;
};

/// A .npy file if the path names one, and otherwise text with a line for each run of the last axis.
class PlainOutput {
 public:
  PlainOutput(const std::string& path, const Description& description);

  /// Throws std::invalid_argument for a value that the file's type cannot hold.
  void write(const Plain& block);
  void commit() { file_.commit(); }

 private:
  void append_binary(const Plain& block, std::size_t i, formats::SecretText& bytes) const;

  formats::OutputFile file_;
  bool is_npy_;
  bool is_integer_;
  std::size_t columns_;
  std::size_t written_ = 0;
};

}  // namespace yoke::paillier
