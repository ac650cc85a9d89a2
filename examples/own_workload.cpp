// Two workloads that join `yoke run` and `yoke sweep`, with no change to yoke:
//   g++ -std=c++20 -O2 -ffp-contract=off -shared -fPIC -Ibuild/release/include examples/own_workload.cpp -o
//   own_workload.so yoke sweep squares --plugin own_workload.so --size 1000,100000 -o study yoke run powers --plugin
//   own_workload.so --power 5
#include <yoke/runtime/item_kernel.hpp>
#include <yoke/study/workload_plugin.hpp>

namespace {

YOKE_ITEM_KERNEL(Power, (yoke_u32 power, YOKE_GLOBAL yoke_u64* results), {
  yoke_u64 product = 1;
  for (yoke_u32 k = 0; k < power; ++k) product *= first + i;
  results[i] = product;
});

yoke::Launch powers_into(yoke::Buffer<yoke_u64>& results, yoke_u32 power) {
  return yoke::item_codelet<Power, yoke_u32, yoke::Out<yoke_u64>>()(power, yoke::out(results));
}

// A function is all that a workload needs. Its jobs get the command's partitioner.
bool squares(yoke::Runtime& runtime, yoke::Trial& trial) {
  auto results = runtime.buffer<yoke_u64>(trial.size(100'000));
  runtime.run(powers_into(results, 2));
  const yoke_u64 last = results.size() - 1;
  return results.read().back() == last * last;
}

// A class can also have options of its own.
class Powers : public yoke::Workload {
 public:
  std::string name() const override { return "powers"; }
  std::string description() const override { return "Raises each index below --size to a power"; }
  std::vector<Option> options() const override { return {{"power", "The exponent (default 3)"}}; }

  yoke::Report run(yoke::Runtime& runtime, const yoke::RunRequest& request) const override {
    const std::size_t size = request.size.empty() ? 100'000 : yoke::parse_count(request.size, "--size", 1, 1 << 30);
    const std::size_t power = yoke::parse_count(yoke::parameter(request, "power", "3"), "--power", 0, 1000);
    auto results = runtime.buffer<yoke_u64>(size);
    yoke::Report report =
        runtime.measure(request.run, [&] { runtime.run(powers_into(results, static_cast<yoke_u32>(power))); });
    report.workload = name();
    report.result["last"] = static_cast<double>(results.read().back());
    return report;
  }
};

}  // namespace

YOKE_WORKLOADS(yoke::FunctionWorkload("squares", squares, "Squares each index below --size"), Powers())
