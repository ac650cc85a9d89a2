#include "yoke/codelets/ckks/routine.hpp"

#include <fmt/format.h>

#include "yoke/codelets/ckks/cpu.hpp"
#include "yoke/codelets/ckks/device.hpp"
#include "yoke/runtime/codelet.hpp"

namespace yoke::ckks {
namespace {

// Copies values that only devices read. With no device, the buffer is a placeholder.
template <class T>
Buffer<T> device_copy(Runtime& runtime, std::span<const T> values) {
  const bool is_needed = count_devices(runtime.workers()) != 0;
  Buffer<T> buffer = runtime.buffer<T>(is_needed ? values.size() : 1, HostMemory::pageable);
  if (is_needed) std::ranges::copy(values, buffer.write().begin());
  return buffer;
}

// Gives the rows in each of a buffer's equal parts, and refuses fewer than the program uses in that space.
std::size_t stride_of(const Program& program, RowId space, const Words* words, std::size_t parts) {
  const std::size_t bytes = words != nullptr ? words->size() : 0;
  const std::size_t rows = bytes / parts / program.row_bytes();
  if (rows < program.rows(space) || rows * parts * program.row_bytes() != bytes) {
    throw std::invalid_argument(fmt::format("{}: {} bytes are not {} parts of {} rows or more", program.name(), bytes,
                                            parts, program.rows(space)));
  }
  return rows;
}

}  // namespace

struct Routine::Prepared {
  explicit Prepared(Program given) : program(std::move(given)), cpu(program) {}

  Program program;
  CpuProgram cpu;
};

Routine::Routine(Runtime& runtime, Program program)
    : runtime_(runtime),
      prepared_(std::make_shared<const Prepared>(std::move(program))),
      tables_(device_copy(runtime, prepared_->program.ring().tables())),
      scalars_(device_copy<std::byte>(runtime, prepared_->program.scalar_words())),
      no_seeds_(runtime.buffer<Seed>(1)) {}

const Program& Routine::program() const { return prepared_->program; }

const Buffer<std::uint32_t>& Routine::code_for(const Strides& strides) {
  const std::scoped_lock lock(*codes_mutex_);
  if (!codes_.contains(strides))
    codes_.emplace(strides, device_copy<std::uint32_t>(runtime_, device_code(program(), strides)));
  return codes_.at(strides);
}

Launch Routine::launch(std::size_t items, const Inputs& inputs, Words& results, bool copy_back,
                       const std::shared_ptr<const std::atomic<bool>>& cancelled) {
  if (items == 0) throw std::invalid_argument(program().name() + ": there are no items");
  if (program().needs_seeds() && inputs.seeds == nullptr)
    throw std::invalid_argument(program().name() + ": there are no seeds");
  const std::array strides{stride_of(program(), kFirst, inputs.first, items),
                           stride_of(program(), kSecond, inputs.second, items),
                           stride_of(program(), kShared, inputs.shared, program().strips_in_cycle()),
                           stride_of(program(), kOut, &results, items)};

  using Rows = In<std::byte>;
  const Codelet<Rows, Rows, Rows, In<Seed>, Out<std::byte>, Rows, Rows, In<std::uint32_t>> codelet{
      .name = program().name(),
      .cpu =
          [prepared = prepared_, cancelled, strides, wipe = inputs.is_secret, seeded = inputs.seeds != nullptr](
              Range range, auto first, auto second, auto shared, auto seeds, auto out, auto... /*for devices*/) {
            if (cancelled && *cancelled) throw std::runtime_error("cancelled");
            const auto used = [](auto array, bool is_used) { return array.first(is_used ? array.size() : 0); };
            prepared->cpu.run(range,
                              {used(first, strides[0] != 0), used(second, strides[1] != 0),
                               used(shared, strides[2] != 0), used(seeds, seeded), out},
                              wipe);
          },
      .device =
          [prepared = prepared_, cancelled](Device& device, Range range, auto... arrays) {
            if (cancelled && *cancelled) throw std::runtime_error("cancelled");
            run_on_device(device, prepared->program, range, {arrays...});
          },
      .min_chunk =
          [prepared = prepared_](const Worker& worker) {
            return worker.is_device() ? min_chunk_on_device(prepared->program, worker) : 1;
          },
      .origin = Origin::library};
  // A kernel needs some buffer even where it reads none.
  const auto own = [&](const Words* words) {
    return words != nullptr ? in(*words, words->size() / items) : whole(scalars_);
  };
  const Out<std::byte> written = out(results, results.size() / items);
  return codelet(own(inputs.first), own(inputs.second), whole(inputs.shared != nullptr ? *inputs.shared : scalars_),
                 inputs.seeds != nullptr ? in(*inputs.seeds) : whole(no_seeds_),
                 copy_back ? written.copied_back() : written, whole(tables_), whole(scalars_),
                 whole(code_for(strides)));
}

}  // namespace yoke::ckks
