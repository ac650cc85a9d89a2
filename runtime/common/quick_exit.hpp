// Lets a program that has used a GPU end without tearing down what the system takes back anyway.
#pragma once

#include <functional>

namespace yoke {

/// Runs the whole of a program's work, and returns its exit status. If that has used a CUDA card, or a kernel is still
/// being compiled, it flushes the C streams and ends the process through std::quick_exit instead, so static objects are
/// not destroyed. Secrets have been wiped by then, on devices too, and a card that is still being opened is not waited
/// for.
///
/// It always returns under a sanitizer, a profiler or a preloaded library, since those report at exit.
int run_and_exit_quickly(const std::function<int()>& program);

}  // namespace yoke
