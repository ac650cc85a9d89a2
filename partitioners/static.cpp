#include "yoke/partitioners/static.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <stdexcept>

#include "yoke/partitioners/range.hpp"

namespace yoke {
namespace {

// A share goes out in pieces, so that a device's copies overlap its kernels and a progress bar moves.
constexpr std::size_t kPiecesPerShare = 8;

}  // namespace

Static::Static(double alpha) : alpha_(alpha) {
  if (std::isnan(alpha) || alpha < 0 || alpha > 1) {
    throw std::invalid_argument("static's ALPHA is the CPU's share, a number from 0 to 1");
  }
}

std::string Static::name() const {
  std::array<char, 32> digits{};
  return "static:" + std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), alpha_).ptr);
}

void Static::start(const Batch& batch) {
  struct Side {
    std::size_t workers;
    std::size_t items;
  };
  const auto device_count = count_devices(batch.workers);
  Side cpus{batch.workers.size() - device_count, device_count == 0 ? batch.items : 0};
  if (cpus.workers != 0 && device_count != 0) {
    cpus.items = static_cast<std::size_t>(std::round(static_cast<long double>(batch.items) * alpha_));
  }
  Side devices{device_count, batch.items - cpus.items};

  shares_.clear();
  for (const Worker& worker : batch.workers) {
    Side& side = worker.is_device() ? devices : cpus;
    shares_.push_back(divide_up(side.items, side.workers--));
    side.items -= shares_.back();
  }
}

std::size_t Static::next(const Worker& worker, const Progress& progress) {
  const std::size_t share = shares_[worker.index];
  const std::size_t piece = round_up(divide_up(share, kPiecesPerShare), worker.min_chunk);
  return std::min(piece, share - std::min(share, progress.loads[worker.index].given));
}

}  // namespace yoke
