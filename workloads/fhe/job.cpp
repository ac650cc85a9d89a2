// What both sides share, and the client's part. server.cpp has the rest.
#include "yoke/workloads/fhe/job.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "yoke/workloads/fhe/stored_enums.hpp"

namespace yoke::fhe {
namespace {

std::size_t elements_in(const stencil::Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

}  // namespace

Job::Job(Runtime& runtime, Plan plan, RunOptions options, Checkpoint* checkpoint)
    : runtime_(runtime),
      plan_(std::move(plan)),
      options_(std::move(options)),
      checkpoint_(checkpoint),
      report_(runtime.empty_report()),
      timer_(runtime, report_),
      evaluator_(runtime, plan_.parameters(),
                 {options_.partitioner, options_.workers,
                  [this](std::size_t /*done*/, std::size_t /*total*/) {
                    if (options_.progress) options_.progress(progress_.begin, progress_.end);
                  }},
                 ckks::Guards::off) {}

// An array about as large as the plan expects is accepted at any tolerance, since that was the client's choice. One
// that is not finite passes, and is refused with its place when it is read again.
void Job::require_visible(Content content, const NamedSource& values) const {
  constexpr double kLeastShare = 0x1p-10;
  const Equation& equation = plan_.equation();
  const bool is_grid = content == Content::input;
  const double largest =
      magnitude_of(values.read, elements_in(is_grid ? equation.shape : equation.coefficient_shape()));
  const double size = is_grid ? equation.result_size(largest, equation.coefficient_range)
                              : equation.result_size(equation.range, coefficient_range_for(largest));
  const double least = std::min(equation.result_size() * kLeastShare, plan_.error() / kLeastShare);
  if (!(size < least) || largest == 0) return;
  throw std::invalid_argument(fmt::format(
      "{}: its values are so far below the plan's range of {} that the result would be lost in the error of "
      "{:.2g}; plan for this array, or with a smaller range or tolerance",
      values.name, is_grid ? equation.range : equation.coefficient_range, plan_.error()));
}

void Job::depends_on(const std::string& name, const NamedSource& values, const stencil::Shape& shape) const {
  if (checkpoint_ == nullptr) return;
  const std::size_t count = elements_in(shape);
  formats::Checksum checksum;
  Lanes part;
  for (std::size_t first = 0; first < count; first += part.size()) {
    part.resize(std::min<std::size_t>(count - first, 1 << 15));
    values.read(first, part);
    checksum.add(formats::chars_of<double>(part));
  }
  checkpoint_->depends_on(name, checksum.value());
}

void Job::depends_on(const std::string& name, const RecordReader& reader) const {
  if (checkpoint_ != nullptr) checkpoint_->depends_on(name, formats::bytes_of(reader.fingerprint()));
}

Job::Resumed Job::resume(std::string_view command, const formats::Digest& key) const {
  if (checkpoint_ == nullptr) return {};
  checkpoint_->depends_on("command", fmt::format("fhe {}", command));
  checkpoint_->depends_on("plan", formats::bytes_of(plan_.digest()));
  checkpoint_->depends_on("key", formats::bytes_of(key));
  const auto saved = checkpoint_->resume();
  return saved ? Resumed{saved->progress().done, saved->state()} : Resumed{};
}

// Several copies of a batch are alive at once. CPUs gain nothing from more than fits their caches.
void Job::for_each_batch(double tile_bytes, std::size_t first, const std::function<void(Range tiles)>& body,
                         const std::function<std::string()>& state) {
  std::size_t bytes = 0;
  for (const Worker& worker : runtime_.workers()) bytes += std::size_t{worker.is_accelerator() ? 128U : 4U} << 20;
  const double room = static_cast<double>(std::min(bytes, options_.working_bytes / 4));
  const auto at_once = static_cast<std::size_t>(std::max(room / tile_bytes, 1.0));
  for (progress_ = {first, plan_.layout().tiles()}; !progress_.empty();) {
    const Range tiles{progress_.begin, std::min(progress_.begin + at_once, progress_.end)};
    body(tiles);
    progress_.begin = tiles.end;
    if (checkpoint_ != nullptr && state && !progress_.empty()) checkpoint_->mark(tiles.end, state);
  }
}

void Job::encrypt_tiles(Content content, std::size_t round, const NamedSource& values, const EncryptionKey& key,
                        const formats::ByteSink& sink) {
  constexpr std::size_t kPartBytes = std::size_t{64} << 20;
  const Label label{content, round, std::visit([](const auto& either) { return either.id; }, key),
                    std::holds_alternative<SecretKey>(key)};
  const bool is_grid = content == Content::input;
  const double scale = is_grid ? plan_.design().scale : plan_.design().field_scale;
  const std::size_t record_bytes = 2 * parameters().data_primes() * parameters().ring()->row_bytes();
  const std::size_t part_values = divide_up(kPartBytes, record_bytes) * plan_.layout().lanes();
  const Resumed resumed =
      resume(fmt::format("encrypt {} {} {}", stored(kStoredContents, content).code, round, label.is_seeded), label.key);
  RecordWriter writer(runtime_, sink, plan_, label, resumed.state);
  const auto encrypt_batch = [&](Range tiles) {
    const Lanes lanes = (is_grid ? input_lanes : field_lanes)(runtime_, plan_, round, values, tiles);
    timer_.end("read");
    for (std::span<const double> rest = lanes; !rest.empty(); rest = rest.subspan(std::min(part_values, rest.size()))) {
      const ckks::Messages messages = messages_of(plan_, parameters(), rest.first(std::min(part_values, rest.size())));
      const ckks::Batch batch =
          std::visit([&](const auto& either) { return evaluator_.encrypt(messages, either.key, scale); }, key);
      timer_.end("host");
      writer.write(batch);
      timer_.end("write");
    }
  };
  for_each_batch(static_cast<double>(records_in_tile(plan_, label) * record_bytes), resumed.tiles, encrypt_batch,
                 [&] { return writer.state(); });
  writer.finish();
}

void Job::encrypt(const NamedSource& grid, const EncryptionKey& key, const formats::ByteSink& sink) {
  require_visible(Content::input, grid);
  depends_on("input", grid, plan_.equation().shape);
  encrypt_tiles(Content::input, 0, grid, key, sink);
}

void Job::encrypt_coefficients(const NamedSource& coefficients, const EncryptionKey& key,
                               const formats::ByteSink& sink) {
  if (!plan_.equation().encrypts_coefficients) throw std::invalid_argument("the plan has no encrypted coefficients");
  require_visible(Content::coefficients, coefficients);
  depends_on("input", coefficients, plan_.equation().coefficient_shape());
  encrypt_tiles(Content::coefficients, 0, coefficients, key, sink);
}

Source Job::decrypt_tiles(RecordReader& reader, const SecretKey& key, const std::string& name, bool is_saved) {
  const Layout& layout = plan_.layout();
  const std::size_t tile_values = layout.outputs() * layout.lanes();
  const std::size_t in_tile = layout.slices_in_tile();
  const double most = plan_.largest_result(reader.label().round);
  std::vector<std::size_t> places(volume(plan_.design().core));
  for (std::size_t cell = 0; cell < places.size(); ++cell) places[cell] = layout.place_of_result(cell);

  const auto cores = std::make_shared<formats::Scratch>("the decrypted grid");
  const Resumed resumed = is_saved ? resume("decrypt", key.id) : Resumed{};
  if (resumed.tiles != 0) checkpoint_->output().copy_to([&](std::string_view bytes) { cores->append(bytes); });
  const auto decrypt_batch = [&](Range tiles) {
    const ckks::Batch batch = reader.read(runtime_, parameters(), tiles);
    timer_.end("read");
    Lanes lanes(tiles.size() * tile_values);
    evaluator_.decrypt(batch, key.key, [&](std::size_t index, std::span<double> values) {
      if (uses_slots(plan_.equation())) parameters().slots().from_coefficients(values);
      values = values.first(layout.lanes());
      if (!std::ranges::all_of(values, [&](double value) { return std::abs(value) <= most; }))
        throw std::invalid_argument(fmt::format("{}: it decrypts to values that this plan's steps cannot give", name));
      std::ranges::copy(values, &lanes[index * layout.lanes()]);
    });
    Lanes cells((std::min(tiles.end * in_tile, layout.slices()) - tiles.begin * in_tile) * places.size());
    for (std::size_t slice = 0, next = 0; next < cells.size(); ++slice) {
      const double* const own = &lanes[slice / in_tile * tile_values + slice % in_tile];
      for (const std::size_t place : places) cells[next++] = own[place];
    }
    cores->append(formats::chars_of<double>(cells));
    if (is_saved) checkpoint_->write(formats::chars_of<double>(cells));
    timer_.end("host");
  };
  std::function<std::string()> state;
  if (is_saved) state = [] { return std::string(); };
  for_each_batch(plan_.sizes().output / static_cast<double>(layout.tiles()), resumed.tiles, decrypt_batch, state);

  return [cores, layout](std::size_t first, std::span<double> values) {
    while (!values.empty()) {
      const auto [place, count] = layout.run_in_cores(first);
      const std::span<double> run = values.first(std::min(count, values.size()));
      cores->read(place * sizeof(double), formats::writable_chars_of(run));
      first += run.size();
      values = values.subspan(run.size());
    }
  };
}

void Job::refresh(const formats::ByteSource& result, const SecretKey& key, const formats::ByteSink& sink) {
  RecordReader reader(result, plan_, Content::result, key.id);
  const std::size_t next = reader.label().round + 1;
  if (next == plan_.rounds()) throw result.error("all the steps are done, so it needs no refresh; decrypt it");
  depends_on("input", reader);
  // Each run decrypts anew, so that the checkpoint holds no cleartext.
  encrypt_tiles(Content::input, next, {decrypt_tiles(reader, key, result.name(), false), result.name()}, key, sink);
}

Decrypted Job::decrypt(const formats::ByteSource& result, const SecretKey& key, bool partial) {
  RecordReader reader(result, plan_, Content::result, key.id);
  const std::size_t steps = std::min((reader.label().round + 1) * plan_.design().round_steps, plan_.equation().steps);
  if (steps != plan_.equation().steps && !partial) {
    throw result.error(
        fmt::format("only {} of the {} steps are done; refresh it for the next round, or ask for a partial result",
                    steps, plan_.equation().steps));
  }
  depends_on("input", reader);
  return {decrypt_tiles(reader, key, result.name(), checkpoint_ != nullptr), steps};
}

Report Job::report() {
  timer_.end("write");
  report_.add_work(evaluator_.take_report());
  report_.partitioner = options_.partitioner()->name();
  report_.items = plan_.equation().cells();
  report_.result["predicted_error"] = plan_.error();
  report_.result["rounds"] = static_cast<double>(plan_.rounds());
  return report_;
}

}  // namespace yoke::fhe
