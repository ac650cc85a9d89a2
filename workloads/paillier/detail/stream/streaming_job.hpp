// The implementation of paillier::FileJob. Every operation takes the same steps: it tells the checkpoint what it
// depends on, opens its operands, calls resume(), opens its output, and gives the pipeline a plan of its blocks with a
// function that computes one. That function runs on several threads at once.
#pragma once

#include <array>

#include "yoke/workloads/paillier/detail/stream/block_cutter.hpp"
#include "yoke/workloads/paillier/detail/stream/outputs.hpp"
#include "yoke/workloads/paillier/detail/stream/plain_input.hpp"
#include "yoke/workloads/paillier/stream/file_job.hpp"
#include "yoke/workloads/pipeline.hpp"

namespace yoke::paillier {

/// Runs one of FileJob's operations, which that class documents.
class StreamingJob {
 public:
  /// It is collective.
  StreamingJob(Runtime& runtime, const Keys& keys, FileOptions options);

  Report encrypt(const FileOperand& in, const std::optional<mpz_class>& pack_headroom);
  Report decrypt(const FileOperand& in);
  Report convert(const FileOperand& in);
  Report pack(const FileOperand& in);
  Report elementwise(Elementwise operation, const FileOperand& a, const FileOperand& b);
  Report matmul(const FileOperand& a, const FileOperand& b);
  Report sum(const FileOperand& in, std::optional<std::ptrdiff_t> axis);
  Report cumsum(const FileOperand& in, std::ptrdiff_t axis);
  Report sum_by_bin(const FileOperand& in, const FileOperand& bins, std::size_t bin_count);

  /// Returns the job's report. Only rank 0 counts the items, so that the ranks' reports add up.
  Report finish(std::size_t items);

 private:
  class CutBlock;

  /// An open operand. Exactly one of its two members is set.
  struct Input {
    const Shape& shape() const { return encrypted ? encrypted->shape() : plain->shape(); }

    std::unique_ptr<EncryptedInput> encrypted;
    std::unique_ptr<PlainInput> plain;
  };

  /// The sizes of blocks, in ciphertexts. They are rank 0's on every rank.
  struct BlockSizes {
    std::size_t large = 0;  ///< for operations that gain from long blocks
    /// For operations in which reading and writing matter, so that even a short file has many blocks to overlap. It is
    /// `large` if an accelerator is open at the start.
    std::size_t small = 0;
    std::size_t filling = 0;  ///< the least that keeps every worker busy
    std::size_t large_in_flight = 0;
    bool has_accelerator = false;  ///< open or not
  };

  /// The memory into which a block reads its encrypted operands, and which it keeps for the next block.
  using OperandRows = std::array<modular::Rows, 2>;

  /// What a block keeps between its steps.
  struct BlockState {
    BlockCut cut;
    OperandRows operands;
    std::optional<Tensor> result;  ///< empty for another rank's block
  };

  /// The operation's part of Block::compute and Block::write.
  struct BlockSteps {
    std::function<void(BlockState&, formats::SecretText& bytes)> compute;
    std::function<void(const BlockState&, std::string_view bytes)> write;
    /// What a block leaves for later ones, which checkpoints must hold. It needs a plan with one block in flight.
    const formats::ByteSource* carried = nullptr;
  };

  /// Computes a tile of the result, or for sums that of some of its terms.
  using ComputePart = std::function<Tensor(const Subarray& tile, Range terms, OperandRows& operands)>;

  /// What a checkpoint holds beside the output so far. It is empty on a fresh start.
  struct ResumedState {
    std::string output_state;  ///< what BlockOutput::state() gave
    BlockPosition position;
    std::string held;              ///< the sum of the position's terms, or what running sums carry
    bool packs_unchecked = false;  ///< the job was begun by release 0.1.0, whose pack gave slots no weights
  };

  /// Returns the number that the operand spells, if it spells one.
  std::optional<formats::Number> number_in(const FileOperand& operand) const;
  /// Opens the operand's file, and makes the checkpoint depend on it. Returns null for a number that names no file.
  std::unique_ptr<formats::ByteSource> open_source(const FileOperand& operand);
  /// Does the same for an operand that must be a file, and throws std::invalid_argument for a number.
  std::unique_ptr<formats::ByteSource> open_file(const FileOperand& operand);
  /// Throws std::invalid_argument if an operand that names a file also spells a finite number.
  void refuse_file_named_as_number(const FileOperand& operand) const;
  /// A null `source` means that the operand is a number. With `beside_raw`, real cleartext is read as raw integers,
  /// like the other operand.
  std::unique_ptr<PlainInput> open_plain(const FileOperand& operand, std::unique_ptr<formats::ByteSource> source,
                                         Role role, bool beside_raw);
  std::unique_ptr<EncryptedInput> open_encrypted(const FileOperand& operand,
                                                 std::unique_ptr<formats::ByteSource> source);
  /// Opens the encrypted operand of an operation that has no other to declare anything for.
  std::unique_ptr<EncryptedInput> open_sole_operand(const FileOperand& operand);
  /// Opens two operands, at least one of which must be encrypted. Cleartext is encoded for `role`. If either is raw,
  /// both become so.
  std::array<Input, 2> open_pair(const FileOperand& a, const FileOperand& b, Role role);
  /// Throws std::invalid_argument if a declared exponent or bound applied to no operand.
  void refuse_unused_declarations() const;

  Destination destination(bool is_private) const;
  /// Call it after resume(). The file is private if its ciphertexts will show their values, or how they were computed.
  EncryptedOutput open_output(Shape shape, Packing packing, bool is_computed = true);

  /// These add to the checkpoint's identity, if there is a checkpoint. An operand is identified by its contents and its
  /// bound.
  void depends_on(const std::string& name, std::string_view value) const;
  void depends_on(const FileOperand& operand, const formats::ByteSource* source);
  /// Restores what the checkpoint holds. Every rank must call it, once the command and its operands have been given to
  /// depends_on().
  void resume();
  /// Returns what resume() needs to go on from the position that has been written.
  std::string checkpoint_state(BlockOutput& output, const BlockPosition& written,
                               const formats::ByteSource* carried) const;

  /// It is collective.
  BlockSizes block_sizes(const PublicKey& key) const;
  /// Takes what is left of a result through the pipeline, and then commits the output.
  void run_blocks(const BlockPlan& plan, BlockOutput& output, const BlockSteps& steps);
  /// Does the same for a result of ciphertexts. It adds up a tile's parts, and re-randomises it if the options say so.
  void write_ciphertexts(const BlockPlan& plan, EncryptedOutput& output, const ComputePart& part,
                         const formats::ByteSource* carried = nullptr);

  /// Returns the ciphertexts in a block of this size, which are fewer where each holds very many values, since their
  /// cleartext must fit in memory too.
  static std::size_t ciphertexts_per_block(std::size_t size, const Packing& packing);
  /// Returns the plan of an operation on each element, whose blocks are small until an accelerator opens.
  BlockPlan plan_of_elements(Shape view, const Packing& packing) const;
  /// Returns the encoding of sums of this many terms. It throws std::invalid_argument if they could overflow, so that
  /// the job is refused before any work is done.
  Encoding encoding_of_sums(const TensorDescription& description, std::size_t terms) const;

  /// Returns the options for the blocks' jobs.
  RunOptions evaluator_options() const;

  Runtime& runtime_;
  FileOptions options_;
  Pipeline pipeline_;
  BlockSizes sizes_;
  Evaluator evaluator_;
  bool bound_was_used_ = false;
  bool exponent_was_used_ = false;
  std::size_t operands_opened_ = 0;
  ResumedState resumed_;
  std::optional<Tensor> partial_sum_;  // of the terms that have been written, while their tile is not complete
};

}  // namespace yoke::paillier
