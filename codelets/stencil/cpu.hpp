// A stencil's steps on a CPU core.
#pragma once

#include "yoke/codelets/stencil/cpu_plan.hpp"
#include "yoke/runtime/host_code.hpp"

namespace yoke::stencil {

template <class T>
struct LineKernels;

/// Runs a stencil with blocking in space and time, as tile.hpp describes. Weights and programs differ only in the loop
/// over a line: that of weights is built in, and a program's is compiled.
template <class T>
class CpuStencil {
 public:
  /// Throws as HostCode does. Without CodeletOptions::for_cpus it compiles nothing, and must not be run.
  CpuStencil(const Operator& step, CpuPlan plan, const CodeletOptions& options);

  std::size_t most_steps() const { return plan_.steps; }
  /// Returns the number of tiles across a row, which workers may take separately.
  std::size_t parts() const { return static_cast<std::size_t>(plan_.tiles_along(1) * plan_.tiles_along(2)); }
  void run(const Pass& pass, const PassArrays<DynamicSpan, T>& arrays) const;

 private:
  Operator step_;
  CpuPlan plan_;
  std::optional<HostCode> code_;
  std::shared_ptr<const LineKernels<T>> kernels_;
};

}  // namespace yoke::stencil
