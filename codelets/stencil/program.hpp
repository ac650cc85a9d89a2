// Equations on a grid, as text and as the formula that kernels compute. docs/equations.md has the language.
//
//   const yoke::stencil::Program wave("u = 2*u - old + c * (u[-1] - 2*u + u[1])\n"
//                                     "old = u");
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace yoke::stencil {

/// One number for each of three axes.
using Triple = std::array<std::int64_t, 3>;

/// One operation of a formula, or one value that it reads. Every result is rounded to the fields' type.
struct Node {
  enum class Kind : std::uint8_t {
    literal,   ///< `value`
    step,      ///< the number of steps that were made before this one
    number,    ///< number `index`, which may change between runs
    field,     ///< field `index` at `offset`, as it was before the step
    constant,  ///< constant array `index` at `offset`
    negate,
    abs,
    sqrt,
    add,
    subtract,
    multiply,
    divide,
    min,   ///< a if a < b or a is NaN, and otherwise b, as NumPy's minimum
    max,   ///< a if a > b or a is NaN, and otherwise b
    less,  ///< A comparison gives 1 or 0.
    less_equal,
    equal,
    not_equal,
    where,  ///< b if a is not 0, and otherwise c
  };

  /// Returns how many of `operands` it uses.
  std::size_t arity() const { return kind < Kind::negate ? 0 : kind < Kind::add ? 1 : kind < Kind::where ? 2 : 3; }
  bool reads_array() const { return kind == Kind::field || kind == Kind::constant; }

  Kind kind = Kind::literal;
  std::array<std::size_t, 3> operands{};  ///< a, b and c, which are earlier nodes
  double value = 0;
  std::size_t index = 0;
  Triple offset{};
};

/// What a step computes for one cell. It has no text of the user's, so kernels can be generated from it.
struct Formula {
  std::vector<Node> nodes;
  std::vector<std::size_t> results;  ///< For each field, this is the node of its next value.
};

/// A program that has been parsed. It does not yet know its grid, or which of its inputs are numbers.
class Program {
 public:
  static constexpr std::size_t kMostBytes = 65536;
  static constexpr std::size_t kMostNesting = 64;  ///< of parentheses, calls and signs
  static constexpr std::size_t kMostNodes = 4096;  ///< Equal subexpressions count once.
  static constexpr std::size_t kMostFields = 16;   ///< It may have as many constant arrays besides.
  static constexpr std::size_t kMostInputs = 128;  ///< names that no line assigns
  static constexpr std::size_t kLongestName = 64;
  static constexpr std::int64_t kMostOffset = 8;

  /// Throws std::invalid_argument for a mistake or a passed limit, as "ORIGIN:LINE:COLUMN: cause".
  explicit Program(std::string_view text, std::string origin = "program");

  /// Returns the names that lines assign, in alphabetical order. Names have only ASCII letters, digits and `_`.
  const std::vector<std::string>& fields() const { return fields_; }
  /// Returns the names that no line assigns, in alphabetical order.
  const std::vector<std::string>& inputs() const { return inputs_; }
  /// Returns how many numbers each offset has, or 0 if there is no offset.
  std::size_t axes() const { return axes_; }
  /// Returns the formula with each input as a constant array, and with offsets in the order in which they are written.
  const Formula& formula() const { return formula_; }

  /// These return a place as "ORIGIN:LINE:COLUMN": of a node, of a name's first use, and of the first offset.
  std::string place_of(std::size_t node) const { return text_of(node_places_.at(node)); }
  std::string place_of(const std::string& name) const;
  std::string place_of_axes() const { return text_of(axes_place_); }

 private:
  class Parser;
  struct Place {
    std::size_t line = 1, column = 1;
  };

  std::string text_of(Place place) const;

  std::string origin_;
  std::vector<std::string> fields_, inputs_;
  std::size_t axes_ = 0;
  Formula formula_;
  std::vector<Place> node_places_, field_places_;
  Place axes_place_;
};

}  // namespace yoke::stencil
