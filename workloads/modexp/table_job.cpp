#include "yoke/workloads/modexp/table_job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <utility>

#include "yoke/formats/io/checksum.hpp"
#include "yoke/formats/tables/decimal.hpp"
#include "yoke/formats/tables/field_table.hpp"
#include "yoke/formats/tables/integer.hpp"
#include "yoke/workloads/common/each_piece.hpp"
#include "yoke/workloads/pipeline.hpp"

namespace yoke::modexp {
namespace {

void parse_modulus(mpz_class& modulus, std::string_view text, std::string_view what, char decimal_mark) {
  formats::parse_integer(modulus, text, what, kMaxModulusBits, decimal_mark);
  if (sgn(modulus) <= 0) throw std::invalid_argument(fmt::format("{} must be 1 or more", what));
}

void parse_operand(mpz_class& operand, std::string_view text, std::string_view what, char decimal_mark) {
  formats::parse_integer(operand, text, what, kMaxOperandBits, decimal_mark);
}

}  // namespace

// How the rows' numbers are found. An exponent or modulus that is here serves every row, and is not a column.
struct RowFormat {
  RowFormat(const std::optional<std::string>& exponent_text, const std::optional<std::string>& modulus_text, char mark)
      : decimal_mark(mark) {
    if (exponent_text) parse_operand(exponent.emplace(), *exponent_text, "--exponent", mark);
    if (modulus_text) parse_modulus(modulus.emplace(), *modulus_text, "--modulus", mark);
  }

  std::vector<std::string> columns() const {
    std::vector<std::string> names{"base"};
    if (!exponent) names.emplace_back("exponent");
    if (!modulus) names.emplace_back("modulus");
    return names;
  }

  char decimal_mark;
  std::optional<mpz_class> exponent, modulus;
};

namespace {

// A block's size is in bytes. A row counts as its text, and this much for the numbers that hold it.
constexpr std::size_t kRowOverheadBytes = 256;
// A row of three 2048-bit numbers counts as about this much.
constexpr std::size_t kUsualRowBytes = 2048;
constexpr std::size_t kLeastBlockBytes = std::size_t{1} << 20;

// Returns the count of rows at which a block of `least` or more should end: a whole number of waves, if that is not
// half as many again. The rows' length is not known yet. Halving it doubles a wave, and doubling it halves one.
std::size_t rows_in_whole_waves(std::size_t least, std::size_t usual_wave) {
  std::size_t wave = 4 * usual_wave;
  while (round_up(least, wave) > least + least / 2) wave /= 2;
  return round_up(least, wave);
}

// What the blocks of one run share.
struct TableRun {
  Runtime& runtime;
  Options options;
  const RowFormat& format;
  formats::FieldTable& table;
  const std::function<void(std::string_view)>& write;
  std::size_t wave_rows;
  std::size_t most_text;  // in one block

  // Only Block::read changes these.
  std::size_t rows_read;
  bool has_ended = false;
  std::exception_ptr read_error{};

  std::mutex mutex{};
  Report work = runtime.empty_report();  // guarded by the mutex
};

// Some rows of the table, on their way from raw text to lines of results.
class TableBlock : public Block {
 public:
  explicit TableBlock(TableRun& run) : run_(run), solver_(run.runtime, run.options), rows_(&run.table.reader()) {}

  std::optional<Extent> read(std::size_t size, bool is_mine) override {
    if (run_.read_error) std::rethrow_exception(run_.read_error);
    rows_.truncate(0);
    std::size_t count = 0;
    try {
      cut_rows(size, is_mine, count);
    } catch (const std::invalid_argument&) {
      // One of the rows so far may hold an earlier error, which compute() will find.
      run_.read_error = read_error_ = std::current_exception();
    }
    run_.rows_read += count;
    return count != 0 || read_error_ ? std::optional(Extent{count}) : std::nullopt;
  }

  void compute(std::span<formats::SecretText> results) override {
    try {
      if (const std::exception_ptr error = parse()) {
        solver_.check(std::move(problems_));  // An earlier row may have no answer.
        std::rethrow_exception(error);
      }
      solver_.start(std::move(problems_));
    } catch (const RowError& error) {
      throw formats::input_error(run_.table.name(), rows_.line(error.row()), error.cause());
    }
    Report work = run_.runtime.empty_report();
    solver_.finish(work, powers_);
    problems_ = solver_.take_problems();
    print(results[0]);

    // A number keeps the memory of the longest value that it has held, so over a long table all could grow large.
    constexpr std::size_t kUsesOfNumbers = 64;
    if (++uses_ % kUsesOfNumbers == 0) {
      problems_ = {};
      powers_.clear();
    }
    const std::scoped_lock lock(run_.mutex);
    run_.work.add_work(work);
  }

  bool write(std::span<const std::string_view> results) override {
    run_.write(results[0]);
    return true;
  }

 private:
  // A block goes on from `size` to the end of a wave, unless longer rows would make it twice as large.
  void cut_rows(std::size_t size, bool keeps_text, std::size_t& count) {
    // A shared modulus is not in the text, and makes each row's result as long.
    const std::optional<mpz_class>& modulus = run_.format.modulus;
    const std::size_t overhead = kRowOverheadBytes + (modulus ? formats::decimal_room(*modulus) : 0);
    formats::RawRow row;
    std::optional<std::size_t> end;
    for (std::size_t text = 0; text < run_.most_text && !run_.has_ended; ++count) {
      const std::size_t bytes = text + count * overhead;
      if (bytes >= size && !end) end = rows_in_whole_waves(count, run_.wave_rows);
      if (count == end || bytes >= 2 * size) return;
      run_.has_ended = !run_.table.next_raw(row);
      if (run_.has_ended) return;
      text += row.text.size() + 1;
      if (keeps_text) rows_.add(row);
    }
  }

  void parse_row(std::size_t index, const formats::RawRow& row, formats::Record& cells) {
    const RowFormat& format = run_.format;
    run_.table.split(row, cells);
    std::size_t fields_taken = 0;
    const auto next_cell = [&] { return cells[run_.table.column_of(fields_taken++)]; };
    try {
      parse_operand(problems_.bases[index], next_cell(), "the base", format.decimal_mark);
      if (!format.exponent) parse_operand(problems_.exponents[index], next_cell(), "the exponent", format.decimal_mark);
      if (!format.modulus) parse_modulus(problems_.moduli[index], next_cell(), "the modulus", format.decimal_mark);
    } catch (const std::invalid_argument& cause) {
      throw run_.table.error(row, fields_taken - 1, cause.what());
    }
  }

  void resize_problems(std::size_t rows) {
    const auto resize = [&](std::vector<mpz_class>& column, const std::optional<mpz_class>& shared) {
      shared ? column.assign(1, *shared) : column.resize(rows);
    };
    problems_.bases.resize(rows);
    resize(problems_.exponents, run_.format.exponent);
    resize(problems_.moduli, run_.format.modulus);
  }

  // Parses the rows as far as the block's first error, and returns that error, or null.
  std::exception_ptr parse() {
    resize_problems(rows_.size());
    std::mutex mutex;
    std::size_t good_rows = rows_.size();
    std::exception_ptr error = read_error_;
    for_each_piece(run_.runtime, rows_.size(), rows_.rows_in_piece(), [&](Range part) {
      formats::Record cells;
      std::size_t index = part.begin;
      try {
        rows_.visit(part.begin, part.end, [&](std::size_t /*index*/, const formats::RawRow& row) {
          parse_row(index, row, cells);
          ++index;
        });
      } catch (const std::invalid_argument&) {
        const std::scoped_lock lock(mutex);
        if (index < good_rows) error = std::current_exception();
        good_rows = std::min(good_rows, index);
      }
    });
    if (error) resize_problems(good_rows);
    return error;
  }

  // Each line is printed where it has room, and the gaps are then closed.
  void print(formats::SecretText& text) {
    lines_.resize(powers_.size());
    std::size_t room = 0;
    for (std::size_t row = 0; row < powers_.size(); ++row) {
      lines_[row].begin = room;
      room += formats::decimal_room(powers_[row]) + 1;
    }
    text.resize(room);
    run_.runtime.parallel_for(powers_.size(), [&](Range part) {
      for (std::size_t row = part.begin; row < part.end; ++row) {
        char* const end = formats::write_decimal(powers_[row], &text[lines_[row].begin]);
        *end = '\n';
        lines_[row].end = static_cast<std::size_t>(end + 1 - text.data());
      }
    });
    std::size_t size = 0;
    for (const Range& line : lines_) {
      std::memmove(&text[size], &text[line.begin], line.size());
      size += line.size();
    }
    text.resize(size);
  }

  TableRun& run_;
  Solver solver_;
  formats::RawRows rows_;
  std::exception_ptr read_error_;  // what ended the block, if the table could not be read further
  Problems problems_;
  std::vector<mpz_class> powers_;
  std::vector<Range> lines_;
  std::size_t uses_ = 0;
};

}  // namespace

// The open table.
class TableJob::Stream {
 public:
  Stream(const std::string& path, RowFormat format, Checkpoint* checkpoint, const formats::TableOptions& options)
      : options_(options),
        format_(std::move(format)),
        checkpoint_(checkpoint),
        whole_(checkpoint != nullptr ? formats::open_input(path) : nullptr),
        table_(whole_ ? formats::FieldTable(*whole_, format_.columns(), options)
                      : formats::FieldTable(path, format_.columns(), options)) {}

  std::vector<std::string> overridden_columns() const;
  Report run(Runtime& runtime, const Options& options, const std::function<void(std::string_view)>& write);

 private:
  std::size_t resume(Pipeline& pipeline);

  formats::TableOptions options_;
  RowFormat format_;
  Checkpoint* checkpoint_;
  // A checkpoint needs the checksum of the whole table before the first row is read. Without one, this is null.
  std::unique_ptr<formats::ByteSource> whole_;
  formats::FieldTable table_;
};

// Returns the number of rows that earlier runs did, and reads past them. It is collective.
std::size_t TableJob::Stream::resume(Pipeline& pipeline) {
  if (checkpoint_ != nullptr) {
    checkpoint_->depends_on("command", "modexp");
    const std::string mark(options_.decimal_mark != '\0' ? 1 : 0, options_.decimal_mark);
    checkpoint_->depends_on("table", formats::checksum_of(*whole_) + mark + options_.identity());
    checkpoint_->depends_on("--exponent", format_.exponent ? format_.exponent->get_str(16) : "");
    checkpoint_->depends_on("--modulus", format_.modulus ? format_.modulus->get_str(16) : "");
  }
  const std::size_t done = pipeline.resume().units;
  formats::RawRow row;
  for (std::size_t i = 0; i < done; ++i) table_.next_raw(row);
  return done;
}

std::vector<std::string> TableJob::Stream::overridden_columns() const {
  std::vector<std::string> columns;
  if (format_.exponent && table_.has_column("exponent")) columns.emplace_back("exponent");
  if (format_.modulus && table_.has_column("modulus")) columns.emplace_back("modulus");
  return columns;
}

Report TableJob::Stream::run(Runtime& runtime, const Options& options,
                             const std::function<void(std::string_view)>& write) {
  Pipeline pipeline(runtime, options.run, checkpoint_);
  const Ranks& ranks = pipeline.ranks();
  // Every rank reads every block, so all must cut the table at the same rows.
  const BatchSize batch = std::ranges::max(ranks.gather_values(batch_size(runtime, options)), {}, &BatchSize::rows);
  // No block is more than one rank's share of the file, so that a short table still reaches every rank.
  const std::size_t most_text =
      ranks.size() == 1 ? SIZE_MAX : std::filesystem::file_size(table_.name()) / ranks.size() + 1;
  TableRun shared{.runtime = runtime,
                  .options = {options.is_public, pipeline.block_options(), options.variant},
                  .format = format_,
                  .table = table_,
                  .write = write,
                  .wave_rows = batch.wave_rows,
                  .most_text = most_text,
                  .rows_read = resume(pipeline)};
  const auto rows_expected = [&] {
    const double fraction = shared.has_ended ? 1 : table_.fraction_read();
    return static_cast<std::size_t>(fraction > 0 ? static_cast<double>(shared.rows_read) / fraction : 0);
  };
  const auto take_report = [&] {
    const std::scoped_lock lock(shared.mutex);
    return std::exchange(shared.work, runtime.empty_report());
  };
  const auto bytes_of = [](std::size_t rows) { return std::max(kLeastBlockBytes, rows * kUsualRowBytes); };
  pipeline.run({.make_block = [&] { return std::make_unique<TableBlock>(shared); },
                .most_size = bytes_of(batch.rows),
                .least_size = batch.wave_rows * kUsualRowBytes,
                .total_work = rows_expected,
                .take_report = take_report,
                .size_on_cpus = bytes_of(batch.rows_on_cores)});
  pipeline.report().workload = "modexp";
  return pipeline.report();
}

TableJob::TableJob(const std::string& path, const std::optional<std::string>& exponent,
                   const std::optional<std::string>& modulus, Checkpoint* checkpoint,
                   const formats::TableOptions& options)
    : stream_(std::make_unique<Stream>(path, RowFormat(exponent, modulus, options.decimal_mark), checkpoint, options)) {
}
TableJob::TableJob(TableJob&& other) noexcept = default;
TableJob& TableJob::operator=(TableJob&& other) noexcept = default;
TableJob::~TableJob() = default;

std::vector<std::string> TableJob::overridden_columns() const { return stream_->overridden_columns(); }

Report TableJob::run(Runtime& runtime, const Options& options, const std::function<void(std::string_view)>& write) {
  return stream_->run(runtime, options, write);
}

}  // namespace yoke::modexp
