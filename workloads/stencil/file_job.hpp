// `yoke stencil`: advances a grid from file to file, on any number of ranks, with checkpoints.
#pragma once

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

/// The type of the cells. `of_grid` is float for a file of float32 or float16, and otherwise double.
enum class Precision : std::uint8_t { of_grid, single, doubled };

/// The cells of a three-axis grid with one index along an axis.
struct Slice {
  std::size_t axis = 0;
  std::size_t index = 0;
};

/// The arguments of `yoke stencil`, whose ranges are in docs/stencils.md.
struct FileOptions {
  /// The path of a .npy file or a table, or "-" for standard input.
  std::string grid;
  std::string weights;  ///< This is a path, or the name of a preset.
  /// A path, or empty text for no coefficients.
  std::string coefficients{};
  /// Empty text means standard output, and with no value the grid is not written.
  std::optional<std::string> output{};
  /// The path of a PNG to draw, or empty text for none.
  std::string picture{};
  std::optional<Slice> slice{};  ///< The picture shows this slice, by default the middle of the first axis.
  std::size_t steps = 1;
  Boundary boundary = Boundary::zero;
  Precision precision = Precision::of_grid;
  formats::TableOptions table{};
  Checkpoint* checkpoint = nullptr;  ///< Only rank 0 has a checkpoint, in a directory that every rank can read.
};

/// Each rank reads its own rows of the grid, and rank 0 writes all of them as they come, so no rank holds the whole.
class FileJob {
 public:
  /// Reads the files' headers, parses those that are tables, and checks the shapes, before anything is allocated for
  /// the grid. The runtime must outlive the job. Throws std::invalid_argument for bad input.
  FileJob(Runtime& runtime, FileOptions options);
  FileJob(FileJob&& other) noexcept;
  FileJob& operator=(FileJob&& other) noexcept;
  ~FileJob();

  /// Loads the grid, makes the steps, and writes the outputs. It is collective. Throws std::invalid_argument for a bad
  /// value or slice, a grid that does not fit in memory, or another job's checkpoint. Throws std::runtime_error if a
  /// job fails or a cell is wrong, and Stopped after Checkpoint::stop().
  Report run(const RunOptions& slab_options) const;

 private:
  class Inputs;
  std::unique_ptr<const Inputs> inputs_;
};

}  // namespace yoke::stencil
