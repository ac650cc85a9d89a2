#include "yoke/workloads/himeno/detail/himeno.hpp"

#include <fmt/format.h>

#include <cmath>
#include <list>
#include <numeric>

#include "yoke/formats/io/bytes.hpp"
#include "yoke/formats/io/strings.hpp"
#include "yoke/runtime/channel.hpp"
#include "yoke/workloads/common/generated_grid.hpp"

namespace yoke::himeno {
namespace {

constexpr std::array<float, kFields> kStandard{1, 1, 1, 1.0F / 6, 0, 0, 0, 1, 1, 1, 0, 1};

// Returns the benchmark's residual ss for one cell, whose pressure `centre` points at.
float change_of(const InitialArrays& initial, const float* centre, std::size_t cell) {
  const auto nk = static_cast<std::ptrdiff_t>(initial.size.k);
  const auto plane = static_cast<std::ptrdiff_t>(initial.size.plane());
  const auto p = [&](std::ptrdiff_t i, std::ptrdiff_t j, std::ptrdiff_t k) { return centre[i * plane + j * nk + k]; };
  const auto at = [&](Field field) { return initial.constant(cell, field); };
  float s0 = at(a0) * p(1, 0, 0) + at(a1) * p(0, 1, 0) + at(a2) * p(0, 0, 1);
  s0 += at(b0) * (p(1, 1, 0) - p(1, -1, 0) - p(-1, 1, 0) + p(-1, -1, 0));
  s0 += at(b1) * (p(0, 1, 1) - p(0, -1, 1) - p(0, 1, -1) + p(0, -1, -1));
  s0 += at(b2) * (p(1, 0, 1) - p(-1, 0, 1) - p(1, 0, -1) + p(-1, 0, -1));
  s0 = s0 + at(c0) * p(-1, 0, 0) + at(c1) * p(0, -1, 0) + at(c2) * p(0, 0, -1) + at(wrk1);
  return (s0 * at(a3) - p(0, 0, 0)) * at(bnd);
}

// The reference's link to the rank before or after this one, whose nearest plane it needs after each iteration.
class NeighbourPlane {
 public:
  /// `own` and `theirs` are the places, among this rank's pressures, of the two planes that meet.
  NeighbourPlane(const Ranks& ranks, std::size_t rank, std::size_t own, std::size_t theirs, std::size_t cells)
      : sender_(ranks, rank, {.spin = false}),
        receiver_(ranks, rank, {.spin = false}),
        own_(own),
        theirs_(theirs),
        cells_(cells) {}

  void send(std::span<const float> p) { expect_open(sender_.send_copy(p.subspan(own_, cells_))); }
  void receive(std::span<float> p) {
    expect_open(receiver_.receive(received_));
    std::ranges::copy(received_, p.subspan(theirs_, cells_).begin());
  }
  void flush() { sender_.flush(); }

 private:
  Sender<float> sender_;
  Receiver<float> receiver_;
  std::size_t own_, theirs_, cells_;
  std::vector<float> received_;
};

}  // namespace

Size parse_size(const std::string& text) {
  std::size_t side = 32;
  for (const char* name : {"xs", "s", "m", "l", "xl"}) {
    if (formats::lower_case(text) == name) return {side, side, 2 * side};
    side *= 2;
  }
  const std::vector<std::size_t> sides =
      std::ranges::count(text, 'x') == 2 ? parse_sides(text) : std::vector<std::size_t>{0};
  if (std::ranges::min(sides) < 3 || std::ranges::max(sides) > 32768 || sides[2] % kBlock != 0) {
    throw std::invalid_argument(fmt::format(
        "himeno's --size must be XS, S, M, L, XL, or IxJxK with sides of 3 to 32768 and K a multiple of {}, not '{}'",
        kBlock, text));
  }
  return {sides[0], sides[1], sides[2]};
}

float InitialArrays::pressure(std::size_t cell) const {
  if (seed) return seeded_cell(*seed, cell * (kFields + 1) + kFields);
  const std::size_t i = cell / size.plane();
  return static_cast<float>(i * i) / static_cast<float>((size.i - 1) * (size.i - 1));
}

float InitialArrays::constant(std::size_t cell, std::size_t field) const {
  return seed ? kStandard[field] + seeded_cell(*seed, cell * (kFields + 1) + field) / 32 : kStandard[field];
}

void InitialArrays::fill_pressure(Range planes, std::span<float> values) const {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = pressure(planes.begin * size.plane() + i);
}

void InitialArrays::fill_constants(Range planes, std::span<float> values) const {
  for (std::size_t block = 0; block < planes.size() * size.plane(); block += kBlock) {
    for (std::size_t field = 0; field < kFields; ++field) {
      for (std::size_t cell = block; cell < block + kBlock; ++cell)
        values[place_of(cell, field)] = constant(planes.begin * size.plane() + cell, field);
    }
  }
}

Slabs<float> load(Runtime& runtime, const InitialArrays& initial, const RunOptions& options,
                  std::size_t planned_steps) {
  return {runtime,
          layout_of(initial.size),
          codelet_for(initial.size),
          std::bind_front(&InitialArrays::fill_pressure, initial),
          std::bind_front(&InitialArrays::fill_constants, initial),
          options,
          planned_steps};
}

void add_up_planes(const Size& size, std::span<const float> notes, std::vector<double>& sums) {
  for (const std::size_t each = size.plane() / kBlock; !notes.empty(); notes = notes.subspan(each)) {
    sums.push_back(std::accumulate(notes.data(), notes.data() + each, 0.0));
  }
}

double total_gosa(const std::vector<double>& own_planes, const Ranks& ranks) {
  double total = 0;
  for (const std::string& bytes : ranks.gather_all(std::string(formats::chars_of<double>(own_planes)))) {
    std::vector<double> sums(bytes.size() / sizeof(double));
    std::ranges::copy(bytes, formats::writable_chars_of<double>(sums).begin());
    total = std::accumulate(sums.begin(), sums.end(), total);
  }
  return total;
}

// Each rank computes its own planes, and gets the one on either side from its neighbours' references.
Planes reference(Runtime& runtime, const InitialArrays& initial, Range planes, std::size_t iterations,
                 const Ranks& ranks) {
  const Size& size = initial.size;
  const Range held{planes.begin - std::min<std::size_t>(planes.begin, 1), std::min(planes.end + 1, size.i)};
  const std::size_t plane = size.plane();
  std::vector<float> p(held.size() * plane);
  std::list<NeighbourPlane> neighbours;
  if (planes.begin != 0) neighbours.emplace_back(ranks, ranks.rank() - 1, plane, 0, plane);
  if (planes.end != size.i)
    neighbours.emplace_back(ranks, ranks.rank() + 1, p.size() - 2 * plane, p.size() - plane, plane);
  initial.fill_pressure(held, p);
  std::vector<float> next = p;
  std::vector<double> gosa(held.size());
  for (std::size_t done = 0; done < iterations; ++done, p.swap(next)) {
    runtime.parallel_for(held.size() - 2, [&](Range part) {
      for (std::size_t row = part.begin + 1; row <= part.end; ++row) {
        double sum = 0;
        for (std::size_t j = 1; j + 1 < size.j; ++j) {
          for (std::size_t k = 1; k + 1 < size.k; ++k) {
            const std::size_t cell = row * size.plane() + j * size.k + k;
            const float ss = change_of(initial, &p[cell], held.begin * size.plane() + cell);
            next[cell] = p[cell] + 0.8F * ss;
            sum += ss * ss;
          }
        }
        gosa[row] = sum;
      }
    });
    for (NeighbourPlane& neighbour : neighbours) neighbour.send(next);
    for (NeighbourPlane& neighbour : neighbours) neighbour.receive(next);
    for (NeighbourPlane& neighbour : neighbours) neighbour.flush();
  }
  const std::size_t first = planes.begin - held.begin;
  return {planes,
          {p.data() + first * size.plane(), p.data() + (first + planes.size()) * size.plane()},
          {gosa.data() + first, gosa.data() + first + planes.size()}};
}

bool gosa_agrees(const std::vector<double>& sums, const std::vector<double>& expected) {
  return std::ranges::equal(sums, expected, [](double a, double b) { return std::abs(a - b) <= 1e-6 * b; });
}

std::vector<double> plane_sums(Slabs<float>& slabs, const Size& size) {
  std::vector<double> sums;
  slabs.read_notes([&](Range /*rows*/, std::span<const float> notes) { add_up_planes(size, notes, sums); });
  return sums;
}

bool matches_reference(Runtime& runtime, Slabs<float>& slabs, const InitialArrays& initial, std::size_t iterations,
                       const Ranks& ranks) {
  if (slabs.rows().empty()) return true;
  const Planes expected = reference(runtime, initial, slabs.rows(), iterations, ranks);
  bool is_right = gosa_agrees(plane_sums(slabs, initial.size), expected.gosa);
  slabs.read([&](Range rows, std::span<const float> p) {
    is_right = is_right && std::equal(p.begin(), p.end(),
                                      &expected.pressure[(rows.begin - expected.range.begin) * initial.size.plane()]);
  });
  return is_right;
}

}  // namespace yoke::himeno
