#include "yoke/workloads/mandelbrot/detail/picture.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <numeric>

#include "yoke/runtime/item_kernel.hpp"

namespace yoke::mandelbrot {
namespace {

constexpr std::int64_t kUnit = std::int64_t{1} << 28;

// A step starts within a distance of 2 and adds less than 2.4, so x and y stay under 8, and within 32 bits.
YOKE_ITEM_KERNEL(EscapeSteps,
                 (yoke_u32 columns, yoke_i32 left, yoke_i32 top, yoke_i32 pixel_width, yoke_i32 pixel_height,
                  yoke_u32 most_steps, YOKE_GLOBAL yoke_u32* steps),
                 {
                   const yoke_u32 pixel = (yoke_u32)(first + i);  // NOLINT(modernize-use-auto): it is C too
                   const yoke_i32 cx = left + (yoke_i32)(pixel % columns) * pixel_width;
                   const yoke_i32 cy = top - (yoke_i32)(pixel / columns) * pixel_height;
                   yoke_i32 x = 0;
                   yoke_i32 y = 0;
                   yoke_u32 taken = 0;
                   for (; taken < most_steps; ++taken) {
                     const yoke_i64 xx = (yoke_i64)x * x;
                     const yoke_i64 yy = (yoke_i64)y * y;
                     if (xx + yy > (yoke_i64)4 << 56) break;
                     y = (yoke_i32)((yoke_i64)x * y >> 27) + cy;
                     x = (yoke_i32)((xx - yy) >> 28) + cx;
                   }
                   steps[i] = taken;
                 });

}  // namespace

const EscapeCodelet& escape_codelet() {
  static const EscapeCodelet codelet = [] {
    EscapeCodelet made =
        item_codelet<EscapeSteps, yoke_u32, yoke_i32, yoke_i32, yoke_i32, yoke_i32, yoke_u32, Out<yoke_u32>>();
    made.origin = Origin::library;
    return made;
  }();
  return codelet;
}

Picture::Picture(std::size_t count) : pixels(count) {
  if (count > kMostPixels) throw std::invalid_argument(fmt::format("a picture has at most {} pixels", kMostPixels));
  if (count == 0) return;
  columns = static_cast<std::uint32_t>(std::ceil(std::sqrt(static_cast<double>(count))));
  pixel_width = static_cast<std::int32_t>(5 * kUnit / 2 / columns);
  pixel_height = static_cast<std::int32_t>(5 * kUnit / 4 / divide_up(count, columns));
  left = static_cast<std::int32_t>(-2 * kUnit + pixel_width / 2);
  top = static_cast<std::int32_t>(5 * kUnit / 4 - pixel_height / 2);
}

std::uint32_t reference(const Picture& picture, std::size_t pixel) {
  struct Point {
    std::int64_t x, y;
  };
  const auto column = static_cast<std::int64_t>(pixel % picture.columns);
  const auto row = static_cast<std::int64_t>(pixel / picture.columns);
  const Point c{picture.left + column * picture.pixel_width, picture.top - row * picture.pixel_height};
  Point z{0, 0};
  std::uint32_t steps = 0;
  while (steps < Picture::kMostSteps && z.x * z.x + z.y * z.y <= 4 * kUnit * kUnit) {
    z = {((z.x * z.x - z.y * z.y) >> 28) + c.x, ((2 * z.x * z.y) >> 28) + c.y};
    ++steps;
  }
  return steps;
}

Launch draw(const Picture& picture, Buffer<std::uint32_t>& steps) {
  Launch launch = escape_codelet()(picture.columns, picture.left, picture.top, picture.pixel_width,
                                   picture.pixel_height, Picture::kMostSteps, out(steps).copied_back());
  return std::move(launch).over(picture.pixels);
}

Buffer<std::uint32_t> zeroed_steps(Runtime& runtime, const Picture& picture) {
  auto steps = runtime.buffer<std::uint32_t>(picture.pixels, HostMemory::pageable);
  runtime.parallel_for(picture.pixels, [memory = steps.write()](Range part) {
    std::ranges::fill(memory.subspan(part.begin, part.size()), 0);
  });
  return steps;
}

bool matches_reference(Runtime& runtime, const Picture& picture, std::span<const std::uint32_t> steps) {
  std::atomic<bool> right = true;
  runtime.parallel_for(picture.pixels, [&](Range part) {
    for (std::size_t pixel = part.begin; pixel < part.end; ++pixel) {
      if (steps[pixel] != reference(picture, pixel)) right = false;
    }
  });
  return right;
}

double total_steps(std::span<const std::uint32_t> steps) { return std::accumulate(steps.begin(), steps.end(), 0.0); }

}  // namespace yoke::mandelbrot
