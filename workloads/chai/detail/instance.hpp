// What each of Chai's patterns supplies. workloads.cpp adds the sizes, phases, report and self-test that all share.
#pragma once

#include "yoke/formats/io/bytes.hpp"
#include "yoke/runtime/item_kernel.hpp"
#include "yoke/workloads/job_runner.hpp"
#include "yoke/workloads/workload.hpp"

namespace yoke::chai {

using Size = std::vector<std::size_t>;
using Figures = std::map<std::string, double>;

/// What an instance is made from: the user's request, seeded random numbers, and buffers within the machine's memory. A
/// call throws std::invalid_argument if the user's value is out of range, or the size too large.
class RunContext {
 public:
  /// Kernels index and count in 32 bits.
  static constexpr std::size_t kMostElements = 0xffffffff;

  RunContext(Runtime& runtime, const RunRequest& request, Size size);

  Runtime& runtime() const { return runtime_; }
  const RunRequest& request() const { return request_; }
  std::size_t size(std::size_t axis) const { return size_.at(axis); }
  /// Returns the path of --input, or empty text if the input is to be generated.
  std::string file() const { return parameter(request_, "input", ""); }
  /// Returns a whole-number option, which must be in [least, most], or `usual` if it was not given.
  std::size_t option(const std::string& name, std::size_t usual, std::size_t least, std::size_t most) const;
  /// Returns the batch for a stream of `items`, from --queue. By default it is `usual`, or more for a long stream.
  /// An item takes `item_bytes` in a queue.
  std::size_t queue_batch(std::size_t usual, std::size_t items, std::size_t item_bytes) const;

  /// Returns a hash of the seed and the index, so that inputs are made in parallel and can be made again for checking.
  std::uint64_t random(std::uint64_t index) const { return mix(key_ + index * 0x9e3779b97f4a7c15); }

  /// Counts memory that is about to be used, and throws if the total passes the machine's.
  void reserve(std::size_t bytes);

  /// Returns a buffer whose element i is value_at(i), which is called on all cores.
  template <class T, class ValueAt>
  Buffer<T> generate(std::size_t count, const ValueAt& value_at) {
    reserve_buffer(count, sizeof(T));
    Buffer<T> made = runtime_.buffer<T>(count);
    runtime_.parallel_for(count, [&value_at, values = made.write()](Range part) {
      for (std::size_t i = part.begin; i < part.end; ++i) values[i] = static_cast<T>(value_at(i));
    });
    return made;
  }

  /// Returns zeros whose pages have been touched, so that no job pays for that.
  template <class T>
  Buffer<T> zeros(std::size_t count) {
    return generate<T>(count, [](std::size_t /*index*/) { return T{}; });
  }

  template <class Predicate>
  bool holds_for_all(std::size_t count, const Predicate& holds) const {
    std::atomic<bool> all = true;
    runtime_.parallel_for(count, [&](Range part) {
      for (std::size_t i = part.begin; i < part.end; ++i) {
        if (!holds(i)) all = false;
      }
    });
    return all;
  }

 private:
  // This is SplitMix64's finaliser.
  static std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }
  void reserve_buffer(std::size_t count, std::size_t element_bytes);

  Runtime& runtime_;
  const RunRequest& request_;
  Size size_;
  std::uint64_t key_;
  std::size_t reserved_ = 0;
};

/// One input of a pattern, with the room for its result. It can be solved only once, since some patterns work in place.
class Instance {
 public:
  explicit Instance(RunContext& context) : context_(context) {}
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  virtual ~Instance() = default;

  /// Runs the pattern's jobs. It ends with the result on the host, so that its time includes every copy.
  virtual void solve(JobRunner& runner) = 0;
  /// Compares the result with a reference that shares no code with the kernels.
  virtual bool is_right() const = 0;
  /// Returns the pattern's own entries for Report::result.
  virtual Figures figures() const { return {}; }
  /// Writes the result, for a pattern whose Pattern::output is not none.
  virtual void write(const formats::ByteSink& /*sink*/) const {}

 protected:
  RunContext& context() const { return context_; }

 private:
  RunContext& context_;
};

/// A pattern's name, sizes and options, and the way to make an instance of it.
struct Pattern {
  std::string name;
  std::string summary;
  std::string axes;   ///< This names the axes of --size, as in "ROWSxCOLUMNS".
  std::string usual;  ///< This is the default size.
  /// `yoke selftest` uses this size, which has several items, and which nothing divides evenly.
  std::string small;
  std::unique_ptr<Instance> (*make)(RunContext&);
  std::vector<Workload::Option> options{};
  Output output = Output::none;
  bool needs_doubles = false;  ///< If so, devices that lack doubles are left out.

  /// Reads "A", "AxB" and so on. Axes that are left out have their usual lengths. Throws std::invalid_argument.
  Size parse_size(const std::string& text) const;
  /// Reads the request's size in the same way, and also throws if both --size and --input were given.
  Size size_in(const RunRequest& request) const;
};

template <class Kind, auto... Choices>
std::unique_ptr<Instance> make(RunContext& context) {
  return std::make_unique<Kind>(context, Choices...);
}

/// Lowers a GPU's minimum chunk to a group for each multiprocessor. That suits a kernel whose data crosses the link
/// more slowly than so few groups use it: one chunk that filled the card would leave no copy to overlap.
Launch link_bound(Launch launch);

/// These return options that several patterns share.
Workload::Option input_option();
Workload::Option percent_option();
Workload::Option queue_option();

}  // namespace yoke::chai
