#include "yoke/workloads/chai/detail/instance.hpp"

#include <fmt/format.h>

namespace yoke::chai {
namespace {

std::vector<std::string> split_axes(const std::string& text) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == 'x') {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

}  // namespace

RunContext::RunContext(Runtime& runtime, const RunRequest& request, Size size)
    : runtime_(runtime), request_(request), size_(std::move(size)), key_(mix(request.seed)) {}

std::size_t RunContext::option(const std::string& name, std::size_t usual, std::size_t least, std::size_t most) const {
  const auto given = request_.parameters.find(name);
  return given == request_.parameters.end() ? usual : parse_count(given->second, "--" + name, least, most);
}

std::size_t RunContext::queue_batch(std::size_t usual, std::size_t items, std::size_t item_bytes) const {
  // A batch costs two jobs, and a device's round trip, so a long stream gets larger batches rather than more.
  constexpr std::size_t kBatches = 10;
  constexpr std::size_t kMostQueueBytes = std::size_t{16} << 20;
  usual = std::max(usual, std::min(items / kBatches, kMostQueueBytes / item_bytes));
  return std::min(option("queue", usual, 1, kMostElements), std::max<std::size_t>(1, items));
}

void RunContext::reserve(std::size_t bytes) {
  reserved_ += bytes;
  if (reserved_ <= physical_memory_bytes()) return;
  throw std::invalid_argument(fmt::format("this size needs {} MiB or more, and the machine has {}", reserved_ >> 20,
                                          physical_memory_bytes() >> 20));
}

void RunContext::reserve_buffer(std::size_t count, std::size_t element_bytes) {
  if (count > kMostElements)
    throw std::invalid_argument(fmt::format("this size needs {} elements, and the limit is {}", count, kMostElements));
  reserve(count * element_bytes);
}

Size Pattern::parse_size(const std::string& text) const {
  constexpr double kMostProduct = 0x1p48;  // With this limit, no product of axes overflows.
  const std::vector<std::string> names = split_axes(axes);
  std::vector<std::string> lengths = split_axes(usual);
  const std::vector<std::string> given = split_axes(text.empty() ? usual : text);
  if (given.size() > names.size())
    throw std::invalid_argument(fmt::format("{}'s --size is {}, such as {}, not '{}'", name, axes, usual, text));
  std::ranges::copy(given, lengths.begin());

  Size size;
  double product = 1;
  for (std::size_t axis = 0; axis < names.size(); ++axis) {
    const std::string what = names.size() == 1 ? "--size" : fmt::format("{} in --size {}", names[axis], axes);
    size.push_back(parse_count(lengths[axis], what, 0, RunContext::kMostElements));
    product *= std::max(1.0, static_cast<double>(size.back()));
  }
  if (product > kMostProduct)
    throw std::invalid_argument(fmt::format("--size {} is past the limit of 2^48 for the product of its axes", text));
  return size;
}

Size Pattern::size_in(const RunRequest& request) const {
  if (request.parameters.contains("input") && parameter(request, "input", "").empty())
    throw std::invalid_argument("--input needs the name of a file");
  if (request.parameters.contains("input") && !request.size.empty())
    throw std::invalid_argument("--size is for a generated input, so leave it out with --input");
  return parse_size(request.size);
}

Launch link_bound(Launch launch) {
  launch.min_chunk = [](const Worker& worker) { return worker.compute_units; };
  return launch;
}

Workload::Option input_option() {
  return {"input", "A graph, or pictures (PGM, PNG, or a directory of them), in place of generated ones",
          Workload::Option::Kind::input};
}

Workload::Option percent_option() {
  return {"percent", "The share of integers that compact removes, or of heavy tasks in task-queue (default 50)"};
}

Workload::Option queue_option() { return {"queue", "The items in each of the four queues between two stages"}; }

}  // namespace yoke::chai
