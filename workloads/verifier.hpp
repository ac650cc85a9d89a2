// Checks a finished job's items against a reference on the host. See docs/verification.md.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "yoke/runtime/runtime.hpp"

namespace yoke {

class Sampler;

/// Returns whether one item's result equals the reference's. It runs on several threads at once.
using ItemCheck = std::function<bool(std::size_t item)>;

/// Brings a finished job's inputs and results to the host, and prepares its reference. It is called only if an item is
/// to be checked.
using MakeCheck = std::function<ItemCheck()>;

/// Reads a buffer for a MakeCheck. A null pointer, for an input that the job does not have, gives an empty span.
template <class T>
std::span<const T> contents_of(const Buffer<T>* buffer) {
  return buffer != nullptr ? buffer->read() : std::span<const T>();
}

/// Checks finished jobs as RuntimeOptions::verify asks. Any thread may use it, and copies share their state.
///
/// A sample has an item from each device's last chunk of every job, and one from each CPU worker in its first job of
/// each label. Beyond that, a worker's items are drawn at random for 2% of the time that it has been busy.
class Verifier {
 public:
  struct Hooks {
    std::function<void()> poll{};  ///< This is called several times a second, and may throw to stop the check.
    /// This names a wrong item in the message. The default is "item N of M", counted from 1.
    std::function<std::string(std::size_t item)> name{};
  };

  explicit Verifier(Runtime& runtime);

  bool is_on() const { return runtime_->options().verify != Verify::none; }

  /// Checks the job whose report this is, which must have had its timeline on. Marks the report as verified if any item
  /// was checked. Throws std::runtime_error for the first wrong item.
  void check(Report& job, const MakeCheck& make, const Hooks& hooks) const;

 private:
  Runtime* runtime_;
  std::shared_ptr<Sampler> sampler_;
};

}  // namespace yoke
