#include "yoke/runtime/text_kernel.hpp"

#include <fmt/format.h>

#include <bit>
#include <chrono>
#include <map>
#include <mutex>

#include "yoke/runtime/detail/compiler/text_source.hpp"
#include "yoke/runtime/detail/machine/cache.hpp"
#include "yoke/runtime/detail/starpu/storage.hpp"
#include "yoke/runtime/host_code.hpp"

namespace yoke {
namespace {

TextKernel::Source checked_text_source(TextKernel::Source source) {
  for (const std::string* text : {&source.parameters, &source.body, &source.helpers}) {
    if (text->size() <= TextKernel::kMostCharacters) continue;
    throw std::invalid_argument(
        fmt::format("a kernel's text has {} characters, and may have {}", text->size(), TextKernel::kMostCharacters));
  }
  if (source.name.size() > 64 || !std::ranges::all_of(source.name, detail::is_in_name))
    throw std::invalid_argument("a kernel's name may have up to 64 letters, digits and underscores");
  if (source.name.empty()) source.name = "kernel_" + detail::digest(source.parameters + source.body).substr(0, 8);
  return source;
}

// A CPU's chunks are multiples of this. Whole vectors and whole leaves of a sum are much faster than their remainders,
// but a job of a few long items must still reach every core.
std::size_t least_cpu_chunk(std::size_t items) { return std::bit_floor(std::clamp<std::size_t>(items / 64, 1, 64)); }

}  // namespace

std::string NumberType::name() const {
  return fmt::format("{}{}",
                     kind == Kind::floating         ? "float"
                     : kind == Kind::signed_integer ? "int"
                                                    : "uint",
                     8 * bytes);
}

TextKernel::Value::Value(std::span<const std::byte> number) : number_bytes_(number.size()) {
  if (number.size() > number_.size()) throw std::invalid_argument("a kernel's number has at most 8 bytes");
  std::ranges::copy(number, number_.begin());
}

/// A source, and the code for each way in which its parameters have been folded.
class TextKernel::Compiled {
 public:
  struct Code {
    ItemKernel for_devices;
    std::optional<HostCode> for_host{};
    detail::HostChunk* chunk = nullptr;
  };

  explicit Compiled(Source given)
      : source(checked_text_source(std::move(given))), parameters(detail::parse_parameters(source.parameters)) {
    for (const Kernel::Define& constant : source.constants) {
      detail::require_free_name(constant.name);
      if (std::ranges::count(parameters, constant.name, &Parameter::name) != 0)
        throw std::invalid_argument(fmt::format("'{}' is both a parameter and a constant", constant.name));
    }
  }

  // The lock is not held while the compiler runs, since `poll` may wait for a thread that wants it.
  std::shared_ptr<const Code> code_for(const std::vector<detail::TextFold>& folds, const Options& options) {
    std::unique_lock lock(mutex_);
    std::shared_ptr<const Code> known = codes_[folds];
    lock.unlock();
    if (known && (known->for_host || !options.for_cpus)) return known;

    const detail::TextVariant variant{source, parameters, folds};
    require_named_elements(folds);
    const auto made = std::make_shared<Code>(known ? *known : Code{ItemKernel(detail::text_for_devices(variant))});
    if (options.for_cpus) {
      made->chunk =
          made->for_host.emplace(detail::text_for_host(variant), options.poll).find<detail::HostChunk>("yoke_chunk");
    }
    lock.lock();
    return codes_[folds] = made;
  }

  const Source source;
  const std::vector<Parameter> parameters;

 private:
  void require_named_elements(const std::vector<detail::TextFold>& folds) const {
    const std::string body = detail::blank_comments(source.body);
    for (std::size_t k = 0; k < folds.size(); ++k) {
      if (folds[k].size == 0 || detail::elements_named(body, parameters[k].name) <= folds[k].size) continue;
      throw std::invalid_argument(fmt::format("the body names an element past the end of '{}', which has {}",
                                              parameters[k].name, folds[k].size));
    }
  }

  std::mutex mutex_;
  std::map<std::vector<detail::TextFold>, std::shared_ptr<const Code>> codes_;
};

/// The arguments of one launch, which its chunks share.
struct TextKernel::Bound {
  struct Slot {
    alignas(8) std::array<std::byte, 8> number{};
    std::size_t bytes = 0;  ///< of the number, or of an element
    bool is_buffer = false;
    std::uint64_t width = 0;  ///< the elements of an item, or 0 if the buffer is not split
  };

  /// Checks an argument against its parameter, and adds it here and to the launch.
  void add(const Parameter& parameter, Value value, Launch& launch) {
    const auto refusal = [&](const std::string& why) {
      return std::invalid_argument(fmt::format("kernel '{}': '{}' {}", launch.label, parameter.name, why));
    };
    const NumberType type = parameter.type;
    if (parameter.is_pointer != value.argument_.has_value())
      throw refusal(parameter.is_pointer ? "needs a buffer" : "needs a number");
    if (value.type_ && value.type_ != type)
      throw refusal(fmt::format("needs {}, not {}", type.name(), value.type_->name()));
    Slot& slot = slots.emplace_back(Slot{value.number_, type.bytes, parameter.is_pointer});
    detail::TextFold& fold = folds.emplace_back();
    if (!value.argument_) {
      if (value.number_bytes_ != type.bytes) throw refusal(fmt::format("needs {} bytes", type.bytes));
      return;
    }

    detail::Argument& argument = launch.arguments.emplace_back(std::move(*value.argument_));
    if (!argument.storage) throw refusal("has a buffer that was moved from");
    const std::size_t bytes = argument.storage->bytes();
    if (bytes % type.bytes != 0 || argument.item_bytes % type.bytes != 0) throw refusal("needs whole elements");
    if (value.fold_) {
      fold = {*value.fold_, bytes / type.bytes};
      if (fold.size == 0 || fold.size > kMostFoldElements) {
        throw refusal(fmt::format("is a sum, minimum or maximum, so it must have 1 to {} elements, not {}",
                                  kMostFoldElements, fold.size));
      }
      argument = detail::fold_argument(argument.storage, fold.fold, detail::fold_type_of(parameter), fold.size);
    } else if (argument.reduction || argument.box) {
      throw refusal("cannot be a box or a reduce(); for the second, pass sum(), minimum() or maximum()");
    }
    if (const auto& tiling = argument.tiling;
        tiling && (tiling->start(0) != 0 || tiling->elements().size() != tiling->items() * tiling->widest()))
      throw refusal("can be tiled only by equal items from its start");
    if (bytes != 0 && parameter.is_const != (argument.access == Access::read))
      throw refusal(parameter.is_const ? "is const, so its buffer can only be read"
                                       : "is only read, so declare it const");
    using Element = detail::ElementType;
    argument.element = {type.kind == NumberType::Kind::floating ? Element::Kind::floating : Element::Kind::integer,
                        type.bytes};
    slot.width = argument.item_bytes / type.bytes;
    if (slot.width != 0) items = argument.tiling ? argument.tiling->items() : bytes / argument.item_bytes;
  }

  void run_on_cpu(Range chunk, std::span<const detail::Memory> memory) {
    std::array<void*, kMostParameters> arguments{};
    auto buffer = memory.begin();
    for (std::size_t k = 0; k < slots.size(); ++k) {
      arguments[k] = slots[k].number.data();
      if (!slots[k].is_buffer) continue;
      // The chunk may have a copy of its items alone, so the start is computed as an integer.
      const auto address = reinterpret_cast<std::uintptr_t>((buffer++)->address);
      arguments[k] = std::bit_cast<void*>(address - chunk.begin * slots[k].width * slots[k].bytes);
    }
    // A chunk was sized by earlier launches, whose items may have been far quicker. So it runs in slices, which grow
    // until one takes a millisecond.
    std::size_t slice = cancelled ? least_chunk : chunk.size();
    for (std::size_t begin = chunk.begin; begin < chunk.end;) {
      if (cancelled && *cancelled) throw std::runtime_error("the job was cancelled");
      const auto start = std::chrono::steady_clock::now();
      const std::size_t count = std::min(slice, chunk.end - begin);
      code->chunk(begin, count, arguments.data());
      begin += count;
      if (std::chrono::steady_clock::now() - start < std::chrono::milliseconds(1)) slice *= 4;
    }
  }

  /// Calls `use` with the arguments of the devices' kernel. Without memory, they serve only ItemKernel::check.
  template <class Use>
  void with_device_arguments(std::span<const detail::Memory> memory, const Use& use) const {
    std::vector<DeviceSpan<std::byte>> spans;
    spans.reserve(memory.size());
    for (const detail::Memory& each : memory) spans.emplace_back(each.address, each.bytes, each.unified);
    std::vector<KernelArgument> arguments;
    arguments.reserve(2 * slots.size());
    auto span = spans.begin();
    for (std::size_t k = 0; k < slots.size(); ++k) {
      const Device::Value number = Device::value_of_bytes(std::span(slots[k].number).first(slots[k].bytes));
      arguments.push_back({slots[k].is_buffer && !spans.empty() ? Device::value_of(*span++) : number, folds[k].size});
    }
    for (std::size_t k = 0; k < slots.size(); ++k) {
      if (slots[k].is_buffer && folds[k].size == 0) arguments.push_back({Device::value_of(slots[k].width)});
    }
    use(arguments);
  }

  std::vector<Slot> slots;
  std::vector<detail::TextFold> folds;
  std::size_t items = 0;  ///< 0 if no buffer is split
  std::size_t least_chunk = 1;
  std::shared_ptr<const std::atomic<bool>> cancelled;
  std::shared_ptr<const Compiled::Code> code;
};

TextKernel::TextKernel(Source source) : compiled_(std::make_shared<Compiled>(std::move(source))) {}

const std::string& TextKernel::name() const { return compiled_->source.name; }

const std::vector<TextKernel::Parameter>& TextKernel::parameters() const { return compiled_->parameters; }

Launch TextKernel::launch(std::vector<Value> arguments, const Options& options) const {
  if (arguments.size() != parameters().size()) {
    throw std::invalid_argument(
        fmt::format("kernel '{}' has {} parameters and {} arguments", name(), parameters().size(), arguments.size()));
  }
  Launch made;
  made.label = name();
  made.items = options.items;
  const auto bound = std::make_shared<Bound>();
  for (std::size_t k = 0; k < arguments.size(); ++k) bound->add(parameters()[k], std::move(arguments[k]), made);
  bound->least_chunk = least_cpu_chunk(options.items.value_or(bound->items));
  bound->cancelled = options.cancelled;
  bound->code = compiled_->code_for(bound->folds, options);
  bound->with_device_arguments({}, [&](const auto& values) { bound->code->for_devices.check(values); });

  using Memory = std::span<const detail::Memory>;
  if (options.for_cpus) made.cpu = [bound](Range chunk, Memory memory) { bound->run_on_cpu(chunk, memory); };
  made.opencl = made.cuda = [bound](Device& device, Range chunk, Memory memory) {
    bound->with_device_arguments(memory,
                                 [&](const auto& values) { bound->code->for_devices.launch(device, chunk, values); });
  };
  made.claiming = [bound](Device& device, Worklist& worklist, Memory memory) {
    bound->with_device_arguments(memory,
                                 [&](const auto& values) { bound->code->for_devices.claim(device, worklist, values); });
  };
  made.min_chunk = [least = bound->least_chunk](const Worker& worker) {
    return worker.is_device() ? worker.min_chunk : least;
  };
  return made;
}

}  // namespace yoke
