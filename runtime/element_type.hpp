// ElementType tells verification how to compare two of a buffer's elements.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace yoke::detail {

struct ElementType {
  enum class Kind : std::uint8_t {
    integer,
    floating,      ///< a float or a double
    plain_record,  ///< a struct whose equal values have equal bytes
    loose_record,  ///< a struct with padding or floating-point members
  };

  Kind kind = Kind::integer;
  std::size_t bytes = 1;  ///< of one number, for an array of numbers
  /// Zeroes a loose record's padding. It is null for other kinds, and where the compiler cannot find padding.
  void (*clear_padding)(void* element) = nullptr;
};

template <class T>
inline constexpr ElementType kElementType = [] {
  using Kind = ElementType::Kind;
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return ElementType{Kind::integer, sizeof(T)};
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return ElementType{Kind::floating, sizeof(T)};
  } else if constexpr (std::has_unique_object_representations_v<T>) {
    return ElementType{Kind::plain_record, sizeof(T)};
  } else {
    ElementType type{Kind::loose_record, sizeof(T)};
#if __has_builtin(__builtin_clear_padding) && !defined(__CUDACC__)
    type.clear_padding = [](void* element) { __builtin_clear_padding(static_cast<std::remove_cv_t<T>*>(element)); };
#endif
    return type;
  }
}();
template <class T, std::size_t Size>
inline constexpr ElementType kElementType<std::array<T, Size>> = kElementType<T>;

}  // namespace yoke::detail
