#include <map>
#include <regex>
#include <set>

#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/shell.hpp"

namespace {

namespace fs = std::filesystem;

struct Include {
  std::string file;  // from the root
  std::string header;
};

std::vector<Include> includes_in(const std::string& folder) {
  const std::regex pattern(R"(#include [<"]([^>"]+))");
  std::vector<Include> found;
  for (const auto& entry : fs::recursive_directory_iterator(YOKE_SOURCE_DIR "/" + folder)) {
    const std::string text = entry.is_regular_file() ? yoke::test::read_text(entry) : "";
    for (std::sregex_iterator match(text.begin(), text.end(), pattern), end; match != end; ++match) {
      found.push_back({entry.path().lexically_relative(YOKE_SOURCE_DIR), (*match)[1]});
    }
  }
  REQUIRE(!found.empty());
  return found;
}

}  // namespace

TEST_CASE("layers: includes point down, and only the runtime's inside sees StarPU") {
  const std::map<std::string, std::set<std::string>> may_use{
      {"cli", {"study", "workloads", "codelets", "runtime", "partitioners", "formats"}},
      {"python/bindings", {"python", "study", "workloads", "codelets", "runtime", "partitioners", "formats"}},
      {"study", {"workloads", "codelets", "runtime", "partitioners", "formats"}},
      {"workloads", {"codelets", "runtime", "partitioners", "formats"}},
      {"codelets", {"runtime", "partitioners", "formats"}},
      {"runtime", {"partitioners"}},
      {"partitioners", {}},
      {"formats", {}}};
  for (const auto& layer : may_use) {
    for (const Include& include : includes_in(layer.first)) {
      INFO(include.file << " includes " << include.header);
      CHECK(include.header.find("..") == std::string::npos);
      if (include.header.starts_with("yoke/")) {
        const std::string target = include.header.substr(5, include.header.find('/', 5) - 5);
        CHECK((target == layer.first || layer.second.contains(target)));
      } else if (layer.first == "partitioners") {
        CHECK(include.header.find('.') == std::string::npos);  // the standard library only
      }
      const bool inside =
          include.file.starts_with("runtime/detail/") || (layer.first == "runtime" && include.file.ends_with(".cpp"));
      for (const char* internal : {"starpu", "hwloc", "CL/", "cuda", "yoke/runtime/detail/"}) {
        CHECK((inside || !include.header.starts_with(internal)));
      }
    }
  }
}
