// Usage: ptx_probe ARCHITECTURE BITS [carry_chain] [claiming] [program]
// Prints the PTX of modexp's default kernel, with its setting in the first line. carry_chain gives the default of a
// card that has slow FP64, claiming the kernel for the shared counter, and program the interpreter of programs.
//
// Usage: ptx_probe ARCHITECTURE stencil NAME AXES float|double BOUNDARY [source]
// Prints the default kernel for one of common_step()'s stencils on a large grid, as a cubin or as source, after a line
// that gives its blocking. BOUNDARY is the number of a stencil::Boundary.
#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "yoke/codelets/modexp/device.hpp"
#include "yoke/codelets/modexp/setting.hpp"
#include "yoke/codelets/modular/device.hpp"
#include "yoke/codelets/stencil/device.hpp"
#include "yoke/codelets/stencil/setting.hpp"
#include "yoke/tests/support/cards.hpp"
#include "yoke/tests/support/common_equations.hpp"

namespace {

void print_stencil(const yoke::Worker& card, const std::vector<std::string>& arguments) {
  namespace stencil = yoke::stencil;
  const stencil::Operator step =
      yoke::test::common_step(arguments.at(2), stencil::Shape(std::stoul(arguments.at(3)), 1024),
                              static_cast<stencil::Boundary>(std::stoi(arguments.at(5))));
  const stencil::Update update =
      arguments.at(4) == "double" ? stencil::update_of<double>(step) : stencil::update_of<float>(step);
  const stencil::BlockedKernel kernel(card, update, stencil::default_blocking(card, update));
  nlohmann::json blocking = to_json(kernel.blocking());
  blocking["turns"] = stencil::turns_of(card, update, kernel.blocking());
  std::cout << blocking << '\n'
            << (arguments.back() == "source" ? kernel.kernel().text
                                             : compile_for_cuda(kernel.kernel(), card.architecture).cubin);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  yoke::Worker card = yoke::test::card(std::stoi(arguments.at(0)));
  if (arguments.at(1) == "stencil") {
    print_stencil(card, arguments);
    return 0;
  }
  const auto asked = [&](const char* form) { return std::ranges::count(arguments, form) != 0; };
  if (asked("carry_chain")) card.fast_doubles = false;
  const yoke::modexp::Setting setting = yoke::modexp::default_setting(card, std::stoul(arguments.at(1)) / 64);
  const auto kernel_for = asked("program") ? yoke::modular::kernel_for : yoke::modexp::kernel_for;
  std::cout << "// " << to_json(setting) << '\n' << kernel_for(setting, asked("claiming")).text;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
