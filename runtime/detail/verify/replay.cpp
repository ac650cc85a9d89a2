#include "yoke/runtime/detail/verify/replay.hpp"

#include <cmath>
#include <cstring>

#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/runtime/detail/verify/comparison.hpp"

namespace yoke::detail {
namespace {

// An operator that picks one of two numbers, as a minimum does, rounds nothing. Order can then choose only between the
// zeros, or between a NaN and a number.
template <class Real>
bool order_may_matter(const Reduction& reduction, const std::byte* result, const std::byte* replayed) {
  const auto combined = [&](Real first, Real second) {
    std::vector<Real> into(reduction.part_bytes / sizeof(Real), first);
    reduction.combine(into.data(), std::vector<Real>(into.size(), second).data());
    return into.front();
  };
  const Real picked = combined(3, 5);
  if ((picked != 3 && picked != 5) || combined(5, 3) != picked) return true;
  Real a = 0;
  Real b = 0;
  std::memcpy(&a, result, sizeof a);
  std::memcpy(&b, replayed, sizeof b);
  return a == b || std::isnan(a) || std::isnan(b);
}

}  // namespace

Replay::Replay(Runtime& runtime, Engine& engine, Launch launch)
    : runtime_(runtime),
      engine_(engine),
      launch_(std::move(launch)),
      is_secret_(std::ranges::any_of(launch_.arguments, [](const Argument& each) { return each.storage->secret(); })),
      copies_(launch_.arguments.size()) {
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    const Argument& argument = launch_.arguments[i];
    if (argument.access == Access::read) continue;
    copies_[i] = Storage::allocate(footprint_of(argument).extent().size(), is_secret_);
    if (argument.access == Access::write) continue;
    engine_.bring_to_host(argument.storage, Access::read);
    copy_results(i, footprint_of(argument));
  }
}

void Replay::fetch_results() {
  for (const Argument& argument : launch_.arguments) engine_.bring_to_host(argument.storage, Access::read);
}

const std::byte* Replay::result_at(std::size_t argument, std::size_t offset) const {
  return static_cast<const std::byte*>(launch_.arguments[argument].storage->user_memory()) + offset;
}

std::byte* Replay::copy_at(std::size_t argument, std::size_t offset) const {
  const std::size_t start = footprint_of(launch_.arguments[argument]).begin;
  return static_cast<std::byte*>(copies_[argument]->host()) + (offset - start);
}

void Replay::copy_results(std::size_t argument, const Footprint& bytes) {
  if (bytes.empty()) return;
  bytes.for_each_row(
      [&](Range row) { std::memcpy(copy_at(argument, row.begin), result_at(argument, row.begin), row.size()); });
}

Replay::Parts Replay::run_piece(Range items) {
  Parts parts(copies_.size());
  std::vector<Memory> memory;
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    const Argument& argument = launch_.arguments[i];
    if (argument.reduction) {
      parts[i] = Storage::allocate(argument.reduction->part_bytes, is_secret_);
      argument.reduction->start(parts[i]->host());
      memory.push_back({parts[i]->host(), argument.reduction->part_bytes, true});
      continue;
    }
    const Footprint bytes = footprint_of(argument, items);
    // An output starts as the job left it, so that the bytes which the function does not write match.
    if (argument.access == Access::write) copy_results(i, bytes);
    if (bytes.empty()) {
      memory.emplace_back();
    } else if (argument.access == Access::read) {
      memory.push_back(
          {static_cast<std::byte*>(argument.storage->user_memory()) + bytes.begin, bytes.extent().size(), true});
    } else {
      memory.push_back({copy_at(i, bytes.begin), bytes.extent().size(), true});
    }
  }
  launch_.cpu(items, memory);
  return parts;
}

double Replay::run(const std::vector<Range>& pieces) {
  const bool reduces = std::ranges::count(launch_.arguments, Access::reduce, &Argument::access) != 0;
  std::vector<Parts> parts(reduces ? pieces.size() : 0);
  std::atomic<double> seconds = 0;
  runtime_.parallel_for(pieces.size(), [&](Range some) {
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t k = some.begin; k < some.end; ++k) {
      Parts own = run_piece(pieces[k]);
      if (reduces) parts[k] = std::move(own);
    }
    seconds += seconds_since(start);
  });
  for (std::size_t i = 0; i < copies_.size() && !parts.empty(); ++i) {
    const std::shared_ptr<const Reduction>& reduction = launch_.arguments[i].reduction;
    if (!reduction || reduction->part_bytes == 0) continue;
    void* total = parts.front()[i]->host();
    for (const Parts& later : std::span(parts).subspan(1)) reduction->combine(total, later[i]->host());
    reduction->finish(copies_[i]->host(), total);
  }
  return seconds;
}

std::optional<std::size_t> Replay::first_wrong_byte(std::size_t argument, const Footprint& bytes) const {
  std::optional<std::size_t> found;
  if (bytes.empty()) return found;
  bytes.for_each_row([&](Range row) {
    if (found) return;
    found = first_difference(launch_.arguments[argument].element, {result_at(argument, row.begin), row.size()},
                             {copy_at(argument, row.begin), row.size()});
    if (found) *found += row.begin;
  });
  return found;
}

std::optional<Replay::Difference> Replay::compare_items(const std::vector<Range>& pieces) const {
  for (const Range items : pieces) {
    for (std::size_t i = 0; i < copies_.size(); ++i) {
      const Argument& argument = launch_.arguments[i];
      if (!copies_[i] || argument.item_bytes == 0) continue;
      const std::optional<std::size_t> byte = first_wrong_byte(i, footprint_of(argument, items));
      if (!byte) continue;
      std::size_t item = items.begin;
      while (item + 1 < items.end && footprint_of(argument, {item, item + 1}).extent().end <= *byte) ++item;
      return Difference{i, item};
    }
  }
  return std::nullopt;
}

std::optional<Replay::Difference> Replay::compare_whole(std::size_t argument) const {
  const std::optional<std::size_t> byte = first_wrong_byte(argument, footprint_of(launch_.arguments[argument]));
  if (!byte) return std::nullopt;
  return Difference{argument, *byte / launch_.arguments[argument].element.bytes};
}

bool Replay::may_be_due_to_order(const Difference& difference) const {
  const Argument& argument = launch_.arguments[difference.argument];
  const ElementType& type = argument.element;
  if (!argument.reduction || argument.reduction->is_ordered || type.kind == ElementType::Kind::integer) return false;
  if (type.kind != ElementType::Kind::floating) return true;
  const std::size_t offset = difference.index * type.bytes;
  const auto may_matter = type.bytes == sizeof(float) ? order_may_matter<float> : order_may_matter<double>;
  return may_matter(*argument.reduction, result_at(difference.argument, offset), copy_at(difference.argument, offset));
}

}  // namespace yoke::detail
