// The rules of docs/architecture.md that can be read off the source.
#include <map>
#include <set>
#include <sstream>

#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/shell.hpp"

namespace {

namespace fs = std::filesystem;

struct SourceFile {
  std::string path;  // from the root
  std::vector<std::string> lines;
  std::vector<std::string> includes;
};

std::vector<SourceFile> sources_in(const std::string& folder) {
  std::vector<SourceFile> found;
  for (const auto& entry : fs::recursive_directory_iterator(YOKE_SOURCE_DIR "/" + folder)) {
    const fs::path extension = entry.path().extension();
    if (extension != ".hpp" && extension != ".cpp" && extension != ".cl") continue;
    SourceFile& file = found.emplace_back(entry.path().lexically_relative(YOKE_SOURCE_DIR).string());
    std::istringstream text(yoke::test::read_text(entry));
    for (std::string line; std::getline(text, line);) {
      constexpr std::size_t kNameAt = std::string_view("#include <").size();
      if (line.starts_with("#include "))
        file.includes.push_back(line.substr(kNameAt, line.find_first_of(">\"", kNameAt) - kNameAt));
      file.lines.push_back(line);
    }
  }
  REQUIRE(!found.empty());
  return found;
}

// What each layer may include beside itself.
const std::map<std::string, std::set<std::string>> kLayers{
    {"cli", {"benchmarks", "study", "workloads", "codelets", "runtime", "partitioners", "formats"}},
    {"python", {"study", "workloads", "codelets", "runtime", "partitioners", "formats"}},
    {"benchmarks", {"study", "workloads", "codelets", "runtime", "partitioners", "formats"}},
    {"study", {"workloads", "codelets", "runtime", "partitioners", "formats"}},
    {"workloads", {"codelets", "runtime", "partitioners", "formats"}},
    {"codelets", {"runtime", "partitioners", "formats"}},
    {"runtime", {"partitioners", "formats"}},
    {"partitioners", {}},
    {"formats", {}}};

std::vector<SourceFile> all_layers() {
  std::vector<SourceFile> all;
  for (const auto& layer : kLayers) std::ranges::move(sources_in(layer.first), std::back_inserter(all));
  return all;
}

std::string layer_of(const std::string& path) { return path.substr(0, path.find('/')); }

}  // namespace

TEST_CASE("layers: includes point down") {
  for (const SourceFile& file : all_layers()) {
    if (file.path.starts_with("benchmarks/own_programs/")) continue;  // these are programs, as a user's are
    const std::string layer = layer_of(file.path);
    for (const std::string& header : file.includes) {
      INFO(file.path << " includes " << header);
      CHECK(header.find("..") == std::string::npos);
      if (header.starts_with("yoke/")) {
        const std::string target = layer_of(header.substr(5));
        CHECK((target == layer || kLayers.at(layer).contains(target)));
      } else if (layer == "partitioners") {
        CHECK(header.find('.') == std::string::npos);  // the standard library only
      }
    }
  }
}

TEST_CASE("layers: a detail folder serves only the folder that holds it, and benchmarks") {
  for (const SourceFile& file : all_layers()) {
    for (const std::string& header : file.includes) {
      const std::size_t detail = header.find("/detail/");
      if (!header.starts_with("yoke/") || detail == std::string::npos || layer_of(file.path) == "benchmarks") continue;
      INFO(file.path << " includes " << header);
      CHECK(("yoke/" + file.path).starts_with(header.substr(0, detail + 1)));
    }
  }
}

TEST_CASE("layers: StarPU, MPI, hwloc, OpenCL and CUDA each stay in their folders") {
  const std::map<std::string, std::string> homes{
      {"starpu", "runtime/detail/starpu/"}, {"mpi", "runtime/detail/ranks/"}, {"hwloc", "runtime/detail/"},
      {"CL/", "runtime/detail/"},           {"cuda", "runtime/detail/"},      {"nvrtc", "runtime/detail/cuda/"}};
  for (const SourceFile& file : all_layers()) {
    if (file.path == "benchmarks/own_programs/task_graph.cpp") continue;  // plain StarPU is its peer
    for (const std::string& header : file.includes) {
      INFO(file.path << " includes " << header);
      for (const auto& [library, home] : homes) CHECK((!header.starts_with(library) || file.path.starts_with(home)));
    }
    if (file.path.starts_with(homes.at("starpu"))) continue;
    for (const std::string& line : file.lines) {
      // Dispatch::starpu_dmda is yoke's own name.
      const std::size_t name = line.find("starpu_");
      if (name < line.find("//") && !line.substr(name).starts_with("starpu_dmda"))
        FAIL_CHECK(file.path << ": " << line);
    }
  }
}

TEST_CASE("layers: no folder has more than 35 source files, and each header first says what it is for") {
  std::vector<SourceFile> files = all_layers();
  std::ranges::move(sources_in("tests"), std::back_inserter(files));
  std::map<fs::path, std::size_t> counts;
  for (const SourceFile& file : files) {
    INFO(file.path);
    CHECK(++counts[fs::path(file.path).parent_path()] <= 35);
    if (file.path.ends_with(".hpp")) CHECK(file.lines.at(0).starts_with("// "));
  }
}

TEST_CASE("layers: a program that uses only Paillier links no other workload, and the library no benchmark") {
  const yoke::test::Sandbox sandbox;
  SKIP_UNLESS(sandbox.has_program("paillier_only"), "needs the build's probes");
  CHECK(sandbox.run("paillier_only").status == 0);
  const std::string symbols = sandbox.run("nm -C --defined-only " YOKE_BIN_DIR "/paillier_only").out;
  CHECK(symbols.find("yoke::paillier::Evaluator") != std::string::npos);
  for (const char* name :
       {"yoke::chai::", "yoke::ckks::", "yoke::fhe::", "yoke::himeno::", "yoke::mandelbrot::", "yoke::modexp::Solver",
        "yoke::rsa::", "yoke::stencil::", "yoke::study::", "yoke::workloads"}) {
    INFO(name);
    CHECK(symbols.find(name) == std::string::npos);
  }
  const std::string library = sandbox.run("nm -C " YOKE_BIN_DIR "/../libyoke.a | grep ' [TU] yoke::'").out;
  CHECK(library.find("yoke::find_workload") != std::string::npos);
  for (const char* name : {"::benchmark(", "yoke::pingpong::"}) CHECK(library.find(name) == std::string::npos);
}
