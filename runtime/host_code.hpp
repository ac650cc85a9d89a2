// Compiles C++ for this CPU while the program runs, and keeps the result in the cache.
//
//   const yoke::HostCode code("extern \"C\" int twice(int x) { return 2 * x; }");
//   code.find<int(int)>("twice")(21);
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace yoke {

/// Code is not in the cache, and this node has no C++ compiler.
struct NoCompiler : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Machine code that the system's C++ compiler has made from text. Copies share it, and the last one unloads it. Any
/// thread may make one, and it needs no Runtime.
///
/// The compiler is $YOKE_CXX, or $CXX, or the first of c++, g++ and clang++ on the PATH. It compiles C++20 without
/// exceptions, vectorises for cpu_path(), and neither fuses nor reorders floating-point operations. Each standard
/// header that the source includes adds to the wait, <cmath> about 0.2 s.
class HostCode {
 public:
  /// Loads the code from the cache, which needs no compiler, or else compiles it. `poll` is called every 20 ms or so
  /// while it waits; if that throws, the compiler is stopped and the same is thrown.
  ///
  /// Throws std::invalid_argument if the source does not compile. The message quotes the lines at fault, under the
  /// names and numbers that the source's `#line` directives give them. Throws NoCompiler if there is none, and
  /// std::runtime_error if the compiler fails in another way, or if the code cannot be loaded.
  explicit HostCode(std::string_view source, const std::function<void()>& poll = {});

  /// Returns an `extern "C"` function, which is valid while a copy of this object lives. Throws std::invalid_argument
  /// if there is none of that name.
  template <class Signature>
  Signature* find(const std::string& name) const {
    return reinterpret_cast<Signature*>(address_of(name));
  }

  /// Returns true if the code came from the cache.
  bool was_cached() const { return was_cached_; }

 private:
  void* address_of(const std::string& name) const;

  std::shared_ptr<void> library_;
  bool was_cached_ = true;
};

}  // namespace yoke
