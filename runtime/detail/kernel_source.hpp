// KernelSource checks the text of an item or group kernel, and writes the pieces that all its device kernels share.
#pragma once

#include <map>
#include <mutex>

#include "yoke/runtime/kernel_text.hpp"

namespace yoke::detail {

/// Returns true for a device whose groups should have one thread. A CPU's OpenCL runs a group's threads in turn, which
/// only keeps its compiler from vectorising. Oclgrind is a CPU that poses as a discrete card, and gets whole groups so
/// that it can find their races.
inline bool has_one_thread_groups(const Worker& worker) { return worker.is_host_cpu && worker.shares_host_memory; }

/// Returns the threads in a group that works together: a power of two, up to `most`.
std::size_t group_threads(const Worker& worker, std::size_t most);

/// One sum(), minimum() or maximum() of a launch.
struct DeviceFold {
  KernelText::Role role;
  std::string_view name;  ///< the parameter's
  std::size_t size;
  std::size_t row;  ///< the elements of the folds before it
  Device::Value part;

  bool is_ordered() const { return role.is_ordered(); }
  /// These return the names in runtime/folds.cl.
  std::string_view fold() const;
  std::string_view type() const;
  /// Returns the declaration of an item's private array, full of identities.
  std::string private_array() const;
};

/// Returns the scratch memory that ItemKernel::launch uses for folds of this many elements. It lies at the area's
/// start.
std::size_t fold_scratch_bytes(const Worker& worker, Range items, std::size_t elements);

/// Kernels that are made at first use, by any thread. They keep their addresses.
class KernelVariants {
 public:
  template <class Make>
  const Kernel& find(const std::vector<std::size_t>& key, const Make& make) {
    const std::scoped_lock lock(mutex_);
    const auto made = kernels_.find(key);
    return (made != kernels_.end() ? made : kernels_.emplace(key, make()).first)->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::vector<std::size_t>, Kernel> kernels_;
};

class KernelSource {
 public:
  /// Throws as the constructor of ItemKernel does.
  explicit KernelSource(KernelText text);

  const std::string& name() const { return text_.name; }
  /// Returns true if the body or the helpers have this word.
  bool mentions(std::string_view word) const;
  /// Throws std::invalid_argument unless a group kernel uses each sum() only under `if (yoke_thread() == 0)`, or for
  /// integers inside YOKE_EACH.
  void check_sums_of_group() const;

  /// Returns the launch's folds, and throws as ItemKernel::check does.
  std::vector<DeviceFold> folds(std::span<const KernelArgument> arguments) const;

  /// Returns the constants, the helpers, and the body as the function yoke_item, whose parameters start with `leading`.
  std::string item_function(std::string_view leading) const;
  /// Returns the parameters for an entry point, each after a comma. A fold `s` becomes the bytes `yoke_into_s`.
  std::string entry_parameters() const;
  /// Returns the parameters' names, each after a comma.
  std::string names() const;

 private:
  struct Declared {
    std::string declaration;
    std::string name;
    KernelText::Role role;
    std::size_t elements_named = 0;
  };

  void check_use(const Declared& parameter) const;

  KernelText text_;
  std::string code_;  // the body, without comments
  std::vector<Declared> parameters_;
};

}  // namespace yoke::detail
