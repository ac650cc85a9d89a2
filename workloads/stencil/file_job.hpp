// `yoke stencil`: advances a grid, or a program's fields, from file to file, on any number of ranks, with checkpoints.
#pragma once

#include <variant>

#include "yoke/formats/tables/options.hpp"
#include "yoke/workloads/checkpoint.hpp"
#include "yoke/workloads/stencil/stencil.hpp"

namespace yoke::stencil {

/// Reads weights for a grid of so many axes from the file that `text` names or, if there is none, from a preset.
/// `for_floats` refuses weights that floats would spoil. Throws std::invalid_argument for bad input.
Weights read_weights(const std::string& text, std::size_t axes, const formats::TableOptions& options,
                     bool for_floats = false);

/// Reads a program from a text file, or from standard input for "-". Throws std::invalid_argument for a file that
/// cannot be read or is not text, and as Program does. It stops reading at Program::kMostBytes.
Program read_program(const std::string& path);

/// Returns a test of whether a table of coefficients with some shape suits this grid. The table's reader needs that
/// where its first row or column could be a label.
std::function<bool(const Shape&)> fits_grid(Shape grid);

/// The type of the cells. `of_grid` is float if there are grids and all are files of float32 or float16, and otherwise
/// double.
enum class Precision : std::uint8_t { of_grid, single, doubled };

/// The cells of a three-axis grid with one index along an axis.
struct Slice {
  std::size_t axis = 0;
  std::size_t index = 0;
};

/// The arguments of `yoke stencil`, whose ranges are in docs/stencils.md and docs/equations.md. A job has either `grid`
/// and `weights`, or `program` and `fields`.
struct FileOptions {
  static constexpr std::size_t kMostSnapshots = 10'000;  ///< This limits snapshot_count().

  /// The path of a .npy file or a table, or "-" for standard input.
  std::string grid{};
  std::string weights{};  ///< This is a path, or the name of a preset.
  /// A path, or empty text for no coefficients.
  std::string coefficients{};
  /// Empty text means standard output, and with no value the grid is not written. A program needs a directory here.
  std::optional<std::string> output{};
  /// The path of a PNG to draw, or empty text for none. For a program it is a directory.
  std::string picture{};
  std::optional<Slice> slice{};  ///< The picture shows this slice, by default the middle of the first axis.
  std::size_t steps = 1;
  Boundaries boundary{};
  Precision precision = Precision::of_grid;
  formats::TableOptions table{};
  Checkpoint* checkpoint = nullptr;  ///< Only rank 0 has a checkpoint, in a directory that every rank can read.

  std::string program{};  ///< This is a path, as for read_program().
  /// Each of the program's names has a number, or a path as `grid` is.
  std::map<std::string, std::variant<double, std::string>> fields{};
  std::optional<Shape> shape{};  ///< A program needs this if all its fields are numbers.

  std::optional<double> until{};               ///< This is as for Stencil::run().
  std::size_t every = 0;                       ///< There is a snapshot after every so many steps, or none for 0.
  std::vector<std::string> snapshot_fields{};  ///< These get snapshots. If it is empty, all assigned fields do.
  /// These finite values, of which the first is less, are drawn in the lowest and the highest colour.
  std::optional<std::array<double, 2>> scale{};
  /// This is told of the files that an earlier run left among the outputs.
  std::function<void(const std::string&)> warn{};
  /// The inputs are the fields after so many steps, up to 10^15, and `steps` more are made.
  std::size_t first_step = 0;

  /// Returns how many multiples of `every` the steps reach.
  std::size_t snapshot_count() const { return every == 0 ? 0 : (first_step + steps) / every - first_step / every; }
};

/// The paths of all that a job may write or remove.
struct OutputPaths {
  std::vector<std::string> arrays, pictures;
};

/// Returns them without opening any input but the program. A program that is not a regular file is not read, and is
/// taken to assign every name. Throws std::invalid_argument for a bad program, or options that do not go together.
OutputPaths output_paths(const FileOptions& options);

class JobInputs;

/// Each rank reads its own rows of the grid, and rank 0 writes all of them as they come, so no rank holds the whole.
class FileJob {
 public:
  /// Reads the files' headers, parses those that are tables, and checks the names and shapes, before anything is
  /// allocated for the grid. The runtime must outlive the job. Throws std::invalid_argument for bad input.
  FileJob(Runtime& runtime, FileOptions options);
  FileJob(FileJob&& other) noexcept;
  FileJob& operator=(FileJob&& other) noexcept;
  ~FileJob();

  /// Loads the grid, makes the steps, and writes the outputs. It is collective. The report's result has "steps", with
  /// those of earlier runs and FileOptions::first_step, "converged", and "not_finite_at_step" if Outcome::broke_at has
  /// a value.
  ///
  /// Throws std::invalid_argument for a bad value or slice, a grid that does not fit in memory, or another job's
  /// checkpoint or snapshots. Throws std::runtime_error if a job or a write fails or a cell is wrong, NotFinite as
  /// Stepper does, and Stopped after Checkpoint::stop().
  Report run(const RunOptions& slab_options) const;

 private:
  std::unique_ptr<const JobInputs> inputs_;
};

}  // namespace yoke::stencil
