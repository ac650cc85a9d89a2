// Turns a modular::Program into launches that any worker can run.
#pragma once

#include <atomic>
#include <memory>

#include "yoke/codelets/modexp/variant.hpp"
#include "yoke/codelets/modular/batch.hpp"
#include "yoke/codelets/modular/program.hpp"
#include "yoke/runtime/runtime.hpp"

namespace yoke::modular {

/// The buffers that a batch reads. A pointer is null where the program does not use that buffer.
struct Inputs {
  const Buffer<Word>* first = nullptr;
  const Buffer<Word>* second = nullptr;
  const Buffer<std::uint32_t>* lists = nullptr;
  const Buffer<std::uint8_t>* digits = nullptr;
  Strides strides{};
};

/// A program made ready for every worker of one runtime. Any thread may use it.
class Routine {
 public:
  /// `name` reaches reports, so it holds no secret. Routines of one name should cost the same for an item. Throws
  /// std::invalid_argument if the program stores no result.
  Routine(Runtime& runtime, std::string name, Program program, const modexp::Variant& variant = {});

  const std::string& name() const;
  const Program& program() const;
  /// The number of items that fills a worker once.
  std::size_t min_chunk(const Worker& worker) const;

  /// `results` has Program::results rows for each item. Indices and digits are trusted to be in range. Setting
  /// `cancelled` fails the job within one wave of items on a CPU, and at the next chunk on a device.
  Launch launch(const Inputs& inputs, Buffer<Word>& results, bool copy_back = false,
                std::shared_ptr<const std::atomic<bool>> cancelled = nullptr) const;

 private:
  struct Prepared;
  std::shared_ptr<const Prepared> prepared_;
  // Launches keep `prepared_` alive, and these buffers lie outside it, since a buffer must not be destroyed on a
  // worker's thread.
  Buffer<std::uint32_t> steps_;
  Buffer<Word> rows_;
  Buffer<std::uint8_t> unused_;
};

}  // namespace yoke::modular
