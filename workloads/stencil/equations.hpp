// Runs a program of equations on fields that stay on their workers. See docs/equations.md.
//
//   Stencil<float> wave(runtime, Program(text), {rows, columns}, {{"u", u}, {"old", u}, {"c", 0.1}});
//   wave.run(1000);
//   const std::vector<float> result = wave["u"];
#pragma once

#include "yoke/workloads/stencil/stepper.hpp"

namespace yoke::stencil {

/// What a name is given: a number, or the cells of the whole grid in row-major order, of which a rank reads only its
/// own rows. It refers to an array, and does not copy it.
template <class T>
struct Value {
  // NOLINTBEGIN(google-explicit-constructor): a caller lists names and values in braces
  Value(double given) : number(given) {}
  Value(std::span<const T> cells);
  Value(const std::vector<T>& cells) : Value(std::span<const T>(cells)) {}
  Value(Source<T> cells) : source(std::move(cells)) {}
  // NOLINTEND(google-explicit-constructor)

  std::optional<double> number{};
  Source<T> source{};
  std::optional<std::size_t> size{};  ///< This is an array's length, where that is known.
};

/// A program's fields, constants and numbers. T is float or double. One thread may use it at a time. With
/// several ranks, the constructor, run(), set() and use() are collective, and the other calls concern only this rank.
///
/// The fields stay whole after std::invalid_argument, after NotFinite, and on one rank after a throw from the progress
/// callback. After any other failure they are lost, and calls that need them throw std::runtime_error.
template <class T>
class Stencil {
 public:
  using Values = std::map<std::string, Value<T>>;

  /// Copies the values to their workers. `rows_by_rank` is as in GridLayout. The runtime must outlive the stencil, or
  /// its call of unload(). Throws as Operator, codelet_for() and load() do, and std::invalid_argument for an array of
  /// the wrong length, all before anything is allocated.
  Stencil(Runtime& runtime, const Program& program, Shape shape, const Values& values,
          const Boundaries& boundaries = {}, RunOptions options = {}, std::vector<std::size_t> rows_by_rank = {});
  Stencil(Stencil&& other) noexcept;
  Stencil& operator=(Stencil&& other) noexcept;
  ~Stencil();

  /// Makes `steps` steps. With `until`, which is 0 or more, it stops after the first step in which no cell moves by
  /// more than that. It verifies as RuntimeOptions::verify asks. Throws as Stepper::advance() does, and as load() does
  /// if the fields must first return to their workers.
  ///
  /// An earlier step that turned a cell to infinity or NaN counts until every field that has such a cell is set again.
  Outcome run(std::size_t steps, std::optional<double> until = {});

  /// These give this rank's rows of a field or a constant array, or of a number as if it were one. They throw
  /// std::invalid_argument for a name that the program lacks, or a span of another length.
  void read(const std::string& name, std::span<T> cells);
  std::vector<T> operator[](const std::string& name);
  /// Gives a name another value. A number fills an array. An array in place of a number makes the next run compile
  /// again. Throws std::invalid_argument as the constructor does, and then changes nothing.
  void set(const std::string& name, const Value<T>& value);

  /// Moves everything to plain memory, after which the runtime may stop. read() and set() still work, and run() throws
  /// std::invalid_argument until use() has been called.
  void unload();
  /// Has later runs use this runtime and these options, which must have the same ranks. The fields move only if the
  /// runtime, the workers or the steps between exchanges differ, or with `has_new_partitioner`.
  void use(Runtime& runtime, RunOptions options, bool has_new_partitioner = false);

  const Operator& step() const;
  /// Returns this rank's rows.
  Range rows() const;
  /// Returns the steps made so far, which is the program's `step` in the next one.
  std::uint64_t steps_made() const;
  /// Returns the step that turned a cell to infinity or NaN, if that still counts.
  std::optional<std::uint64_t> broke_at() const;
  /// Sets those two, as for fields that were saved.
  void set_steps_made(std::uint64_t steps, std::optional<std::uint64_t> broke_at = {});
  /// Returns this rank's work since the last call, or since the stencil was made.
  Report take_report();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace yoke::stencil
