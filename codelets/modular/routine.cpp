#include "yoke/codelets/modular/routine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

#include "yoke/codelets/modular/cpu.hpp"
#include "yoke/codelets/modular/device.hpp"
#include "yoke/codelets/montgomery/dispatch.hpp"
#include "yoke/runtime/codelet.hpp"

namespace yoke::modular {
namespace {

template <class T>
In<T> part_or_whole(const Buffer<T>& buffer, std::size_t stride) {
  return stride == 0 ? whole(buffer) : in(buffer, stride);
}

/// A kernel needs an array even where the program reads none, so `unused` stands in.
template <class T>
In<T> argument_for(const Buffer<T>* buffer, std::size_t stride, const Buffer<std::uint8_t>& unused) {
  return buffer != nullptr ? part_or_whole(*buffer, stride) : In<T>{whole(unused).argument};
}

/// Costs are remembered by label. Where a program serves any count of turns, the label therefore holds the length of an
/// item's list, to within a factor of two.
std::string label_for(const std::string& name, const Program& program, const Strides& strides) {
  const auto is_counted = [](const Step& step) { return step.operand.source == Source::counted_constant; };
  if (strides.list == 0 || std::ranges::none_of(program.steps, is_counted)) return name;
  return fmt::format("{}-{}", name, std::bit_ceil(strides.list - 1));
}

}  // namespace

struct Routine::Prepared {
  struct OnDevice {
    modexp::Setting setting;
    std::size_t first_constant = 0;
  };

  Prepared(std::string label, Program steps, const montgomery::Path& path)
      : name(std::move(label)), program(std::move(steps)), lanes(path.lanes), cpu(program, path) {}

  std::size_t min_chunk(const Worker& worker) const {
    return worker.is_device() ? items_to_fill(worker, devices.at(worker.name).setting, program.slots) : lanes;
  }

  std::string name;
  Program program;
  std::size_t lanes;
  CpuProgram cpu;
  std::map<std::string, OnDevice> devices;  // by the worker's name
};

Routine::Routine(Runtime& runtime, std::string name, Program program, const modexp::Variant& variant) {
  if (program.results == 0) throw std::invalid_argument("a program must store a result");
  const auto prepared = std::make_shared<Prepared>(std::move(name), std::move(program),
                                                   variant.path != nullptr ? *variant.path : montgomery::chosen_path());
  prepared_ = prepared;
  const Program& kept = prepared->program;
  const std::size_t words = kept.modulus.words();
  const std::size_t shared_rows = 1 + kept.table.size() / words;

  std::vector<Radix> radices;
  for (const Worker& worker : runtime.workers()) {
    if (!worker.is_device()) continue;
    const modexp::Setting setting = variant.setting ? *variant.setting : modexp::chosen_setting(worker, words);
    const auto set = static_cast<std::size_t>(std::ranges::find(radices, radix_of(setting)) - radices.begin());
    if (set == radices.size()) radices.push_back(radix_of(setting));
    prepared->devices[worker.name] = {setting, shared_rows + set * kept.constants.size()};
  }
  // With no device these buffers are empty, so that no chunk needs handles for them.
  const std::size_t any = radices.empty() ? 0 : 1;
  unused_ = runtime.buffer<std::uint8_t>(any * sizeof(Word));
  steps_ = runtime.buffer<std::uint32_t>(any * 4 * (kept.steps.size() + 1), HostMemory::pageable);
  rows_ = runtime.secret_buffer<Word>(any * (shared_rows + radices.size() * kept.constants.size()) * words);
  if (any == 0) return;

  auto next = std::ranges::copy(kept.modulus.value.words(), rows_.write().begin()).out;
  next = std::ranges::copy(kept.table, next).out;
  for (const Radix radix : radices) {
    for (std::size_t i = 0; i < kept.constants.size(); ++i)
      next = std::ranges::copy(kept.constant_for(i, radix).words(), next).out;
  }

  std::vector<Step> steps = kept.steps;
  steps.emplace_back();
  auto field = steps_.write().begin();
  for (const auto& [action, operand] : steps) {
    for (const std::size_t value :
         {static_cast<std::size_t>(action), static_cast<std::size_t>(operand.source), operand.a, operand.b}) {
      *field++ = static_cast<std::uint32_t>(value);
    }
  }
}

const std::string& Routine::name() const { return prepared_->name; }

const Program& Routine::program() const { return prepared_->program; }

std::size_t Routine::min_chunk(const Worker& worker) const { return prepared_->min_chunk(worker); }

Launch Routine::launch(const Inputs& inputs, Buffer<Word>& results, bool copy_back,
                       std::shared_ptr<const std::atomic<bool>> cancelled) const {
  const Strides strides = inputs.strides;
  const auto on_device = [prepared = prepared_, strides, cancelled](Device& device, Worklist* worklist, auto steps,
                                                                    auto rows, auto... arrays) {
    if (cancelled && *cancelled) throw std::runtime_error("cancelled");
    const Program& program = prepared->program;
    const auto& [setting, first_constant] = prepared->devices.at(device.worker().name);
    run_on_device(device, setting,
                  {steps, rows, first_constant, program.modulus.words(), program.slots, program.results}, strides,
                  {arrays...}, worklist);
  };
  const Codelet<In<std::uint32_t>, In<Word>, In<Word>, In<Word>, In<std::uint32_t>, In<std::uint8_t>, Out<Word>>
      codelet{.name = label_for(name(), program(), strides),
              .cpu = [prepared = prepared_, strides, cancelled = std::move(cancelled)](
                         Range /*range*/, auto /*steps*/, auto /*rows*/,
                         auto... arrays) { prepared->cpu.run(strides, {arrays...}, cancelled.get()); },
              .device = [on_device](Device& device, Range /*range*/,
                                    auto... arrays) { on_device(device, nullptr, arrays...); },
              .min_chunk = [prepared = prepared_](const Worker& worker) { return prepared->min_chunk(worker); },
              .claiming = [on_device](Device& device, Worklist& worklist,
                                      auto... arrays) { on_device(device, &worklist, arrays...); },
              .origin = Origin::library};
  const Out<Word> written = out(results, program().results * program().modulus.words());
  return codelet(whole(steps_), whole(rows_), argument_for(inputs.first, strides.first, unused_),
                 argument_for(inputs.second, strides.second, unused_),
                 argument_for(inputs.lists, strides.list, unused_),
                 argument_for(inputs.digits, strides.digits, unused_), copy_back ? written.copied_back() : written);
}

}  // namespace yoke::modular
