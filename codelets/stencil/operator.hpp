// One step of a stencil on a grid of one shape: a program, or the linear case out[i] = the sum over k of
// W[k] * in[i + k - centre].
//
// Every worker rounds each operation of the step's formula, in order, so all give the same bits. Weights that are not
// zero are taken in row-major order, which in double is also the order of SciPy's ndimage.correlate.
#pragma once

#include <map>
#include <optional>

#include "yoke/codelets/stencil/program.hpp"
#include "yoke/runtime/slabs.hpp"

namespace yoke::stencil {

using Shape = std::vector<std::size_t>;

/// Weights reach at most this many cells from their centre, along each axis.
inline constexpr std::size_t kMostRadius = 4;

/// What happens at an axis's ends, shown for the cells a b c d. Checkpoints store these numbers, so they never change.
enum class Boundary : std::uint8_t {
  zero = 0,      ///< 0 0 | a b c d | 0 0
  periodic = 1,  ///< c d | a b c d | a b
  fixed = 2,     ///< The cells within the axis's radius of an end keep their values, in every field.
  nearest = 3,   ///< a a | a b c d | d d
  reflect = 4,   ///< b a | a b c d | d c
  mirror = 5,    ///< c b | a b c d | c b
};

/// One boundary for all axes, or one for each.
struct Boundaries {
  // NOLINTBEGIN(google-explicit-constructor): a caller writes Boundary::zero, or a list in braces
  Boundaries(Boundary all = Boundary::zero) : each{all} {}
  Boundaries(std::initializer_list<Boundary> by_axis) : each(by_axis) {}
  Boundaries(std::vector<Boundary> by_axis) : each(std::move(by_axis)) {}
  // NOLINTEND(google-explicit-constructor)

  std::vector<Boundary> each;
};

/// Returns the place, from 0 to size - 1, whose value is read at any place along an axis. Returns -1 for one that reads
/// as 0, which is also any place outside a fixed boundary. `size` is 1 or more.
std::int64_t place_read(Boundary boundary, std::int64_t place, std::int64_t size);

/// What multiplies the weights from cell to cell.
enum class Coefficients : std::uint8_t {
  none,
  per_cell,    ///< An array of the grid's shape multiplies each cell's sum.
  per_weight,  ///< An array of the weights' shape and then the grid's multiplies each weight in each cell.
};

struct Weights {
  Shape shape;
  std::vector<double> values;  ///< They are in row-major order.
};

/// A weight that is not zero, and the offset of the neighbour that it multiplies.
struct Tap {
  Triple offset;
  double weight;
  std::size_t index;  ///< This is its place among all the weights, in row-major order.
};

/// Which of a program's names are what. A Node's index counts within one of these lists.
struct Names {
  std::vector<std::string> fields, constants, numbers;
};

/// A stencil on a grid of one shape. Its Triples are in the order z, y, x. A grid of two axes has no y, and one of one
/// has only x.
///
/// A row of its slabs holds that row of each field in turn, and a row of their constants that of each constant array.
struct Operator {
  /// Throws std::invalid_argument unless the grid has one to three axes and a size that can be counted, the weights are
  /// finite and have as many axes, each of an odd length up to 9, and there is one boundary or one for each axis.
  Operator(Shape grid_shape, const Weights& weights, const Boundaries& ends, Coefficients kind = Coefficients::none);

  /// `given` has the names that have a value, each with its number, or with nothing for an array. A number that the
  /// program assigns, or reads at an offset, stands for an array that is full of it, and is listed as one in `names`.
  ///
  /// Throws std::invalid_argument for such a grid or boundaries as above, a name with no value, a value with no use,
  /// offsets for another number of axes, or too many constant arrays.
  Operator(Shape grid_shape, const Program& equations, const std::map<std::string, std::optional<double>>& given,
           const Boundaries& ends);

  /// Returns which of z, y and x is the grid's first axis, along which slabs are cut.
  std::size_t first_axis() const { return shape.size() == 1 ? 2 : 0; }
  /// Returns the number of cells that share one index along the first axis.
  std::size_t row_size() const;
  /// Returns how many fields a step changes.
  std::size_t fields() const { return program ? names.fields.size() : 1; }
  /// Returns how many constant arrays a step reads. One for each weight holds the coefficient times that weight.
  std::size_t constants() const;
  /// Returns what a step computes, for weights too.
  Formula formula() const;
  /// A program's layout has marks, as Watch describes them. That of weights has them only `with_marks`.
  GridLayout layout(bool with_marks = false) const;

  Shape shape;
  Triple size{1, 1, 1};
  Triple radius{};  ///< For a program, this is the largest offset along each axis.
  std::array<Boundary, 3> boundaries{};

  /// These are for weights.
  Coefficients coefficients = Coefficients::none;
  std::vector<Tap> taps;

  /// These are for a program.
  std::shared_ptr<const Program> program;
  Names names;
  std::vector<double> numbers;
};

/// What kernels look for in the cells that they change. They say so in two marks for each step.
struct Watch {
  /// This is set if a finite cell became infinite or NaN. With `until`, it is also set if any cell is NaN.
  static constexpr std::size_t kBrokeMark = 0;
  /// With `until`, this is set if a cell has another value than before, and |new - old| <= until does not hold in the
  /// fields' type.
  static constexpr std::size_t kMovedMark = 1;
  static constexpr std::size_t kMarks = 2;

  /// Returns what parameters_for() put in a pass.
  static Watch of(const Pass& pass);

  bool is_on = false;  ///< Without this, kernels need set no mark.
  std::optional<double> until{};
};

/// Returns the parameters that slabs must have before they advance: the watch, and a program's numbers.
std::vector<double> parameters_for(const Operator& step, const Watch& watch = {});
/// Returns one of a program's numbers from those.
double number_in(const Pass& pass, std::size_t index);

/// Part of a grid, in its own coordinates.
struct Box {
  Triple begin{};
  Triple end{};
};

/// Returns the cells that a pass writes, with all its parts.
Box box_of(const Operator& step, const Pass& pass);

/// How a stencil's codelet is made.
struct CodeletOptions {
  /// This caps the steps that a worker makes on a tile before it moves on; 0 leaves that to yoke.
  std::size_t most_steps = 0;
  bool with_marks = false;       ///< This is as for Operator::layout().
  bool for_cpus = true;          ///< Without it, a program needs no compiler, and the codelet runs only on devices.
  std::function<void()> poll{};  ///< This is as for HostCode.
};

/// Returns the codelet for T, which is float or double. For a program it waits for the CPUs' code, and throws as
/// HostCode does. Throws std::invalid_argument for a weight or a number that T cannot hold.
template <class T>
HaloCodelet<T> codelet_for(const Operator& step, const CodeletOptions& options = {});

}  // namespace yoke::stencil
