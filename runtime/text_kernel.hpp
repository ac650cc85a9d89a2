// An item kernel whose source is known only at run time. It is compiled for each kind of worker at first use.
//
//   const yoke::TextKernel saxpy({.parameters = "float a, const float* x, float* y", .body = "y[i] += a * x[i];"});
//   runtime.run(saxpy(2.0f, yoke::in(x), yoke::inout(y)));
#pragma once

#include <atomic>

#include "yoke/runtime/folds.hpp"

namespace yoke {

/// The type of a TextKernel's number, or of what its pointer points to.
struct NumberType {
  enum class Kind : std::uint8_t { signed_integer, unsigned_integer, floating };

  template <class T>
  static constexpr NumberType of() {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "a text kernel takes integers, floats and doubles");
    if (std::is_floating_point_v<T>) return {Kind::floating, sizeof(T)};
    return {std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer, sizeof(T)};
  }

  /// Returns the name that NumPy gives it, such as "float32" or "uint8".
  std::string name() const;
  bool operator==(const NumberType&) const = default;

  Kind kind;
  std::size_t bytes;
};

/// In its body `i` is the item's place in the whole job, as a yoke_i64, and every pointer is indexed from its buffer's
/// start, however the buffer is split. The caller answers for the body's keeping to what its arguments give an item.
/// Copies share the compiled code, and any thread may use one.
class TextKernel {
 public:
  static constexpr std::size_t kMostParameters = 64;
  static constexpr std::size_t kMostCharacters = std::size_t{1} << 17;  ///< in each text of a Source

  struct Source {
    /// The label of its jobs: up to 64 letters, digits and underscores. Without one, it is named by its hash.
    std::string name{};
    /// Numbers and pointers to numbers, as in C. The types are float, double, C's integers, size_t, ptrdiff_t, those
    /// of <stdint.h> such as int64_t, and the dialect's.
    std::string parameters;
    std::string body;       ///< statements in the dialect
    std::string helpers{};  ///< structs and YOKE_FUNCTIONs
    std::vector<Kernel::Define> constants{};
  };

  struct Parameter {
    std::string name;
    NumberType type;
    bool is_pointer = false;
    bool is_const = false;  ///< of a pointer's elements
  };

  /// One argument. A number or a buffer must have exactly its parameter's type, but a buffer of std::byte fits any.
  class Value {
   public:
    template <class T>
      requires std::is_arithmetic_v<T>
    Value(T number) : Value(std::as_bytes(std::span(&number, 1))) {
      type_ = NumberType::of<T>();
    }
    /// Takes a number as its bytes. Throws std::invalid_argument if there are more than 8.
    explicit Value(std::span<const std::byte> number);
    template <class T, Access Mode>
    Value(const BufferArgument<T, Mode>& buffer) : argument_(buffer.argument) {
      if constexpr (!std::is_same_v<T, std::byte>) type_ = NumberType::of<T>();
    }
    template <Fold Kind, class T>
    Value(const FoldArgument<Kind, T>& buffer) : type_(NumberType::of<T>()), argument_(buffer.argument), fold_(Kind) {}
    /// Takes a sum, a minimum or a maximum of the parameter's type.
    Value(Buffer<std::byte>& buffer, Fold fold) : argument_(detail::Argument{buffer.raw().storage()}), fold_(fold) {}

   private:
    friend TextKernel;

    std::optional<NumberType> type_;
    alignas(8) std::array<std::byte, 8> number_{};
    std::size_t number_bytes_ = 0;
    std::optional<detail::Argument> argument_;
    std::optional<Fold> fold_;
  };

  struct Options {
    std::optional<std::size_t> items{};  ///< as for Launch::over
    bool for_cpus = true;                ///< without it, the launch runs only on devices and needs no C++ compiler
    std::function<void()> poll{};        ///< as for HostCode
    /// Once this is set, the CPUs' chunks fail within milliseconds, or at the end of up to 64 long items.
    std::shared_ptr<const std::atomic<bool>> cancelled{};
  };

  /// Reads the parameters, and compiles nothing. Throws std::invalid_argument if they are malformed, if a name is
  /// taken, or if the source passes a limit.
  explicit TextKernel(Source source);

  const std::string& name() const;
  const std::vector<Parameter>& parameters() const;

  /// Binds the arguments, and compiles the body for the CPU if that has not been done. Throws as HostCode does, and
  /// std::invalid_argument if an argument does not fit its parameter. It also refuses reduce(), boxes, and tilings
  /// other than equal items from the buffer's start.
  Launch launch(std::vector<Value> arguments, const Options& options) const;

  template <class... Given>
  Launch operator()(const Given&... given) const {
    return launch({Value(given)...}, Options{});
  }

 private:
  class Compiled;
  struct Bound;

  std::shared_ptr<Compiled> compiled_;
};

}  // namespace yoke
