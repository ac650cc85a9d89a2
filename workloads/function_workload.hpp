// Makes a workload of one function, for a sweep or a plugin.
#pragma once

#include <type_traits>

#include "yoke/workloads/workload.hpp"

namespace yoke {

/// One call of a FunctionWorkload's function.
class Trial {
 public:
  Trial(Runtime& runtime, const RunRequest& request) : runtime_(runtime), request_(request) {}

  /// Returns the size that was asked for, which is 1 or more, or `usual` if none was.
  std::size_t size(std::size_t usual) const;
  std::uint64_t seed() const { return request_.seed; }
  /// Returns false for a sweep's repeats, in which the function may skip its check and return true.
  bool is_checked() const { return request_.verify; }

  /// Calls `work`, and times its jobs. Once this is called, the function's other jobs are untimed. Several calls add
  /// up. Throws as Runtime::measure does.
  void time(const std::function<void()>& work);
  /// Returns the sum of what time() has measured, if it was called.
  const std::optional<Report>& timed() const { return timed_; }

 private:
  Runtime& runtime_;
  const RunRequest& request_;
  std::optional<Report> timed_;
};

/// A workload whose run is one call of a function, under Runtime::measure. So jobs that choose no partitioner get the
/// run's, and the time is that in which a job was running.
///
/// The function takes (Runtime&) or (Runtime&, Trial&). It returns nothing, or whether its result is right.
class FunctionWorkload : public Workload {
 public:
  template <class Function>
    requires std::invocable<Function&, Runtime&, Trial&> || std::invocable<Function&, Runtime&>
  FunctionWorkload(std::string name, Function function, std::string description = "")
      : name_(std::move(name)),
        description_(std::move(description)),
        takes_trial_(std::invocable<Function&, Runtime&, Trial&>),
        function_([own = std::move(function)](Runtime& runtime, Trial& trial) mutable {
          if constexpr (std::invocable<Function&, Runtime&, Trial&>) {
            return verdict_of(own, runtime, trial);
          } else {
            return verdict_of(own, runtime);
          }
        }) {}

  std::string name() const override { return name_; }
  std::string description() const override { return description_; }
  /// Throws std::invalid_argument for a size that is no whole number, or is given to a function that takes no Trial.
  JobModel model(const RunRequest& request) const override;
  /// Throws that too, and std::runtime_error if the function ran no job on the request's workers.
  Report run(Runtime& runtime, const RunRequest& request) const override;

 private:
  template <class Function, class... Given>
  static std::optional<bool> verdict_of(Function& function, Given&... given) {
    using Result = std::invoke_result_t<Function&, Given&...>;
    if constexpr (std::is_same_v<Result, bool>) {
      return function(given...);
    } else {
      static_assert(std::is_void_v<Result> || std::is_same_v<Result, Report>, "return nothing, or a bool");
      function(given...);
      return std::nullopt;
    }
  }

  std::string name_;
  std::string description_;
  bool takes_trial_;
  std::function<std::optional<bool>(Runtime&, Trial&)> function_;
};

}  // namespace yoke
