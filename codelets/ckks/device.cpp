#include "yoke/codelets/ckks/device.hpp"

#include <mutex>

#include "embedded/expansion.hpp"
#include "embedded/pointwise.hpp"
#include "embedded/rows.hpp"
#include "embedded/transform.hpp"

namespace yoke::ckks {
namespace {

// A block of 64-bit words takes 16 KiB of local memory, which every device has.
constexpr unsigned kBlockBits = 11;
constexpr std::size_t kBlockWords = std::size_t{1} << kBlockBits;
constexpr std::size_t kWordsOfThread = 4;
constexpr std::size_t kMostThreads = std::size_t{1} << 30;  // Kernels number their threads in 32 bits.

std::vector<Kernel> make_kernels(Op op, std::size_t word_bits, std::size_t spread_bits) {
  const auto kernel = [&](const char* name, std::string_view source) {
    return Kernel(name, std::string(embedded::rows).append(source),
                  {{"WORD_BITS", word_bits},
                   {"BLOCK_BITS", std::size_t{kBlockBits}},
                   {"BLOCK", kBlockWords},
                   {"SPREAD_BITS", spread_bits},
                   {"SPREAD", std::size_t{1} << spread_bits}});
  };
  if (op == Op::forward)
    return {kernel("ckks_forward_outer", embedded::transform), kernel("ckks_forward_inner", embedded::transform)};
  if (op == Op::inverse)
    return {kernel("ckks_inverse_inner", embedded::transform), kernel("ckks_inverse_outer", embedded::transform)};
  if (op == Op::expand) return {kernel("ckks_expand", embedded::expansion)};
  return {kernel(op == Op::sum ? "ckks_sum" : "ckks_permute", embedded::pointwise)};
}

Grid grid_of(const Device& device, const Program& program, const Kernel& kernel, std::size_t tasks) {
  const std::size_t group_size = device.grid_for(1).group_size;
  if (kernel.name.ends_with("outer")) return device.grid_for(tasks * kBlockWords);
  if (kernel.name.ends_with("inner")) return {tasks * program.width() / kBlockWords, group_size};
  if (kernel.name.ends_with("expand")) return {tasks, group_size};
  return device.grid_for(tasks * program.width() / kWordsOfThread);
}

std::size_t threads_of(const Program& program, const Stage& stage) {
  return (stage.end - stage.first) * std::max(program.width() / kWordsOfThread, program.on_strips() ? 0 : kBlockWords);
}

}  // namespace

const std::vector<Kernel>& kernels_for(Op op, const Ring& ring) {
  static std::mutex mutex;
  static std::map<std::tuple<Op, std::size_t, std::size_t>, std::vector<Kernel>> made;
  const std::size_t spread_bits = op == Op::forward || op == Op::inverse ? ring.degree_bits() - kBlockBits : 0;
  const std::scoped_lock lock(mutex);
  std::vector<Kernel>& kernels = made[{op, ring.word_bytes(), spread_bits}];
  if (kernels.empty()) kernels = make_kernels(op, 8 * ring.word_bytes(), spread_bits);
  return kernels;
}

// The code is a header, whose fields rows.cl names, and then the instructions, the terms and the permutation.
std::vector<std::uint32_t> device_code(const Program& program, const std::array<std::size_t, kSpaces - 1>& strides) {
  constexpr std::size_t kHeaderWords = 12;
  const std::size_t terms_at = kHeaderWords + 4 * program.instructions().size();
  std::vector<std::uint32_t> code;
  for (const std::size_t value : {strides[0], strides[1], strides[2], strides[3], program.rows(kScratch),
                                  program.ring().degree(), program.width(), program.strips_in_cycle(),
                                  program.scalars().size(), terms_at, terms_at + 2 * program.terms().size()}) {
    code.push_back(static_cast<std::uint32_t>(value));
  }
  code.resize(kHeaderWords);
  for (const auto& [to, prime, first_term, count] : program.instructions())
    code.insert(code.end(), {to, prime, first_term, count});
  for (const auto& [row, factor] : program.terms()) code.insert(code.end(), {row, factor});
  code.insert(code.end(), program.permutation().begin(), program.permutation().end());
  return code;
}

std::size_t min_chunk_on_device(const Program& program, const Worker& device) {
  const std::size_t threads = device.compute_units * (device.is_accelerator() ? 4096 : 128);
  return program.stages().empty() ? 1 : divide_up(threads, threads_of(program, program.stages().front()));
}

void run_on_device(Device& device, const Program& program, Range items, const DeviceArrays& arrays) {
  // Buffers may take nine tenths of a device's memory, so the scratch rows keep to a part of the rest.
  const Worker& worker = device.worker();
  const std::size_t room = std::min({worker.memory_bytes / 16, worker.max_allocation_bytes, std::size_t{1} << 29});
  const std::size_t item_bytes = std::max<std::size_t>(program.rows(kScratch) * program.row_bytes(), 8);
  std::size_t at_once = std::clamp<std::size_t>(room / item_bytes, 1, items.size());
  for (const Stage& stage : program.stages())
    at_once = std::min(at_once, divide_up(kMostThreads, threads_of(program, stage)));
  const DeviceSpan<std::byte> scratch = device.scratch<std::byte>(at_once * item_bytes);

  const auto narrow = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
  for (std::uint64_t done = 0; done < items.size(); done += at_once) {
    for (const Stage& stage : program.stages()) {
      const std::size_t tasks = std::min(at_once, items.size() - done) * (stage.end - stage.first);
      for (const Kernel& kernel : kernels_for(stage.op, program.ring())) {
        device.launch(kernel, grid_of(device, program, kernel, tasks), arrays.first, arrays.second, arrays.shared,
                      arrays.seeds, arrays.out, scratch, arrays.tables, arrays.scalars, arrays.code, done,
                      narrow((items.begin + done) % program.strips_in_cycle()), narrow(stage.first),
                      narrow(stage.end - stage.first), narrow(tasks));
      }
    }
  }
}

}  // namespace yoke::ckks
