// How a StreamingJob's blocks go through the pipeline.

#include <algorithm>
#include <utility>

#include "yoke/codelets/modexp/codelet.hpp"
#include "yoke/workloads/common/accelerators.hpp"
#include "yoke/workloads/common/step_sizer.hpp"
#include "yoke/workloads/paillier/detail/stream/streaming_job.hpp"
#include "yoke/workloads/paillier/tensor_file.hpp"

namespace yoke::paillier {

// Reading a block only cuts it, since the operands can be read at any offset and so are read while it is computed.
class StreamingJob::CutBlock : public Block {
 public:
  CutBlock(BlockCutter& cutter, const BlockSteps& steps, BlockPosition& written)
      : cutter_(cutter), steps_(steps), written_(written) {}

  std::optional<Extent> read(std::size_t size, bool /*is_mine*/) override {
    std::optional<BlockCut> cut = cutter_.next(size);
    if (!cut) return std::nullopt;
    state_.cut = std::move(*cut);
    const std::size_t elements = count_of(state_.cut.tile.extent);
    return Extent{state_.cut.ends_tile() ? elements : 0, elements * state_.cut.terms.size()};
  }

  void compute(std::span<formats::SecretText> results) override { steps_.compute(state_, results[0]); }

  // The end is never marked, so a resumed job has a block from which to describe its result.
  bool write(std::span<const std::string_view> results) override {
    constexpr std::size_t kMostCarriedBytes = std::size_t{256} << 20;
    steps_.write(state_, results[0]);
    written_ = state_.cut.next;
    return !state_.cut.is_last && (steps_.carried == nullptr || steps_.carried->size() <= kMostCarriedBytes);
  }

 private:
  BlockCutter& cutter_;
  const BlockSteps& steps_;
  BlockPosition& written_;
  BlockState state_;
};

StreamingJob::BlockSizes StreamingJob::block_sizes(const PublicKey& key) const {
  // A core's share of a small block stays in its cache, and still takes far longer than starting a job does.
  constexpr std::size_t kSmallBytesPerCore = std::size_t{1} << 20;
  constexpr std::size_t kLeastFillings = 4;
  const auto waves_at = [&](std::size_t words) {
    return Waves(runtime_, options_.run, [&](const Worker& worker) { return modexp::min_chunk(worker, words); });
  };
  const Waves waves = waves_at(2 * key.words());
  const std::size_t row_bytes = 2 * key.words() * sizeof(modular::Word);
  BlockSizes sizes{.filling = waves.size(), .has_accelerator = waves.of_accelerators != 0};
  // The private key works modulo numbers of half the length, of which a wave holds about twice as many.
  sizes.large =
      waves_at(key.words()).whole(std::max(FileOptions::kBlockBytes / row_bytes, kLeastFillings * sizes.filling));
  const std::size_t on_cores = std::max(pipeline_.cores() * kSmallBytesPerCore / row_bytes, waves.of_cores);
  const bool is_open = sizes.has_accelerator && !accelerators_are_closed(runtime_, options_.run);
  sizes.small = is_open ? sizes.large : std::min(sizes.large, on_cores);
  if (options_.block != 0) sizes.large = sizes.small = options_.block;
  // An accelerator needs one block to compute, one on its way in and one on its way out. CPUs do all three themselves.
  sizes.large_in_flight = sizes.has_accelerator ? 3 : 2;
  return of_first_rank(pipeline_.ranks(), sizes);
}

BlockPlan StreamingJob::plan_of_elements(Shape view, const Packing& packing) const {
  return {.view = std::move(view),
          .most = ciphertexts_per_block(sizes_.has_accelerator ? sizes_.large : sizes_.small, packing),
          .unit = packing.slots,
          .most_on_cpus = options_.block != 0 ? 0 : ciphertexts_per_block(sizes_.small, packing)};
}

void StreamingJob::run_blocks(const BlockPlan& plan, BlockOutput& output, const BlockSteps& steps) {
  BlockCutter cutter(plan, pipeline_.ranks().size(), resumed_.position);
  BlockPosition written;
  pipeline_.run({.make_block = [&] { return std::make_unique<CutBlock>(cutter, steps, written); },
                 .most_size = cutter.most_size(),
                 .least_size = sizes_.filling,
                 .in_flight = plan.in_flight,
                 .total_work = [&] { return cutter.total_work(); },
                 .resumed_work = cutter.work_done(),
                 .state = [&] { return checkpoint_state(output, written, steps.carried); },
                 .commit = [&] { output.commit(); },
                 .take_report = [this] { return evaluator_.take_report(); },
                 .size_on_cpus = plan.most_on_cpus});
}

void StreamingJob::write_ciphertexts(const BlockPlan& plan, EncryptedOutput& output, const ComputePart& part,
                                     const formats::ByteSource* carried) {
  const bool is_first_rank = pipeline_.ranks().rank() == 0;
  if (resumed_.position.terms != 0 && is_first_rank)
    partial_sum_ = tensor_from_bytes(evaluator_, std::exchange(resumed_.held, {}), "the checkpoint");
  const auto make_ready = [&](Tensor& tile, formats::SecretText& bytes) {
    if (options_.rerandomise) tile = evaluator_.rerandomise(tile, options_.obfuscation);
    output.encode(tile, bytes);
  };

  const auto compute = [&](BlockState& block, formats::SecretText& bytes) {
    const BlockCut& cut = block.cut;
    const auto part_from = [&](std::size_t first) {
      return part(cut.tile, {first, std::min(cut.terms.end, first + cut.terms_at_once)}, block.operands);
    };
    block.result.reset();  // It may lie in the operands' memory.
    Tensor& result = block.result.emplace(part_from(cut.terms.begin));
    for (std::size_t first = cut.terms.begin + cut.terms_at_once; first < cut.terms.end; first += cut.terms_at_once)
      result = evaluator_.add(result, part_from(first));
    if (cut.is_whole_tile()) {
      make_ready(result, bytes);
    } else if (!is_first_rank) {
      const std::string sum = tensor_to_bytes(evaluator_, result, Obfuscation::none);
      bytes.assign(sum.begin(), sum.end());
    }
  };

  // A partial sum of rank 0's stays on the workers that computed it, and this step only submits jobs on it.
  const auto write = [&](const BlockState& block, std::string_view bytes) {
    if (block.cut.is_whole_tile()) {
      output.write(block.result ? &*block.result : nullptr, bytes);
      return;
    }
    Tensor sum = block.result ? *block.result : tensor_from_bytes(evaluator_, bytes, "another rank's sum");
    if (partial_sum_) sum = evaluator_.add(*partial_sum_, sum);
    if (!block.cut.ends_tile()) {
      partial_sum_ = std::move(sum);
      return;
    }
    partial_sum_.reset();
    formats::SecretText encoded;
    make_ready(sum, encoded);
    output.write(&sum, formats::view(encoded));
  };
  run_blocks(plan, output, {compute, write, carried});
}

}  // namespace yoke::paillier
