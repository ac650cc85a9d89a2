#include <fmt/format.h>

#include <cmath>

#include "yoke/partitioners/parse_number.hpp"
#include "yoke/workloads/chai/workloads.hpp"
#include "yoke/workloads/fhe/workload.hpp"
#include "yoke/workloads/himeno/workload.hpp"
#include "yoke/workloads/mandelbrot/workload.hpp"
#include "yoke/workloads/modexp/workload.hpp"
#include "yoke/workloads/paillier/workload.hpp"
#include "yoke/workloads/pingpong/workload.hpp"
#include "yoke/workloads/rsa/workload.hpp"
#include "yoke/workloads/stencil/workload.hpp"

namespace yoke {

std::span<const Workload* const> workloads() {
  static const std::vector<const Workload*> all = [] {
    std::vector list{
        &modexp::workload(),  &mandelbrot::workload(), &paillier::workload(), &rsa::workload(),
        &stencil::workload(), &himeno::workload(),     &pingpong::workload(), &fhe::workload(),
    };
    list.insert(list.end(), chai::workloads().begin(), chai::workloads().end());
    return list;
  }();
  return all;
}

const Workload& find_workload(std::string_view name) {
  std::string names;
  for (const Workload* workload : workloads()) {
    if (workload->name() == name) return *workload;
    names.append(names.empty() ? "" : ", ").append(workload->name());
  }
  throw std::invalid_argument(fmt::format("unknown workload '{}'; choose from {}", name, names));
}

std::string parameter(const RunRequest& request, const std::string& name, const std::string& fallback) {
  const auto found = request.parameters.find(name);
  return found != request.parameters.end() ? found->second : fallback;
}

bool chooses(const RunRequest& request, const std::string& name, const std::string& usual, const std::string& other) {
  const std::string given = parameter(request, name, usual);
  if (given == usual || given == other) return given == other;
  throw std::invalid_argument(fmt::format("--{} must be {} or {}, not '{}'", name, usual, other, given));
}

double parse_real(const std::string& text, const std::string& option) {
  const std::optional<double> value = parse_number<double>(text);
  if (value && std::isfinite(*value)) return *value;
  throw std::invalid_argument(fmt::format("{} must be a number, not '{}'", option, text));
}

std::size_t parse_count(const std::string& text, const std::string& option, std::size_t least, std::size_t most) {
  const std::optional<std::size_t> value = parse_number<std::size_t>(text);
  if (!value || *value < least || *value > most) {
    throw std::invalid_argument(
        fmt::format("{} must be a whole number from {} to {}, not '{}'", option, least, most, text));
  }
  return *value;
}

}  // namespace yoke
