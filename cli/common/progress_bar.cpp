#include "yoke/cli/common/progress_bar.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "yoke/runtime/common/phase_timer.hpp"

namespace yoke::cli {

ProgressBar::ProgressBar(bool wanted) : enabled_(wanted && isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(std::size_t done, std::size_t total) {
  const double elapsed = seconds_since(start_);
  if (!enabled_ || elapsed < next_drawing_) return;
  next_drawing_ = elapsed + 0.08;
  drawn_ = true;

  std::string line = fmt::format("{} done in {:.0f} s", done, elapsed);
  if (total != 0) {
    constexpr std::size_t kWidth = 30;
    const double part = std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
    line = fmt::format("[{:<{}}] {:3.0f}%  {}", std::string(static_cast<std::size_t>(part * kWidth), '#'), kWidth,
                       100 * part, line);
    if (done != 0) line += fmt::format(", {:.0f} s left", elapsed * (1 - part) / part);
  }
  std::fputs(("\r" + line + "\033[K").c_str(), stderr);
}

void ProgressBar::clear() {
  if (drawn_) std::fputs("\r\033[K", stderr);
  drawn_ = false;
}

}  // namespace yoke::cli
