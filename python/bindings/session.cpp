// What yoke._session needs: the options of a call, cancelling, the sums of reports, and the machine.
#include <nlohmann/json.hpp>

#include "yoke/partitioners/registry.hpp"
#include "yoke/python/bindings/bindings.hpp"
#include "yoke/study/report/machine_json.hpp"

namespace yoke::python {
namespace {

std::string dump(const nlohmann::ordered_json& json) {
  return json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

Report named_total(const ReportSum& sum) {
  Report report = sum.total;
  report.workload = "python";
  return report;
}

}  // namespace

void bind_session(nb::module_& module) {
  nb::class_<ReportSum>(module, "ReportSum")
      .def(nb::init<>())
      .def("json", [](const ReportSum& sum) { return dump(named_total(sum).to_json()); })
      .def("summary", [](const ReportSum& sum) { return named_total(sum).summary(); });

  nb::class_<CancelFlag>(module, "CancelFlag")
      .def(nb::init<>())
      .def("set", [](CancelFlag& flag) { flag.is_set = true; })
      .def("is_set", [](const CancelFlag& flag) { return flag.is_set.load(); });
  const nb::exception<CallCancelled> cancelled(module, "CancelledError", PyExc_RuntimeError);
  cancelled.attr("__doc__") = "Session.cancel() has stopped the call.";

  nb::class_<Call>(module, "Call")
      .def(
          "__init__",
          [](Call* self, const std::string& devices, std::size_t cpus, const std::string& memory,
             const std::string& verify, double device_timeout, const std::string& partitioner, int priority,
             const std::vector<ReportSum*>& sums, const std::vector<CancelFlag*>& cancel_flags) {
            // A child's copy of the registry's lock may be held for good. Its first computation is refused anyway.
            if (!forked_during_call()) make_partitioner(partitioner);
            new (self) Call{{.devices = devices,
                             .cpus = cpus,
                             .memory = parse_memory_mode(memory),
                             .device_timeout_seconds = device_timeout,
                             .verify = parse_verify(verify)},
                            partitioner,
                            priority,
                            sums,
                            cancel_flags};
          },
          "devices"_a, "cpus"_a, "memory"_a, "verify"_a, "device_timeout"_a, "partitioner"_a, "priority"_a, "sums"_a,
          "cancel_flags"_a, nb::keep_alive<1, 9>(), nb::keep_alive<1, 10>());

  module.def(
      "machine",
      [](Call call) {
        call.needs_machine = true;
        return on_runtime(call, [](const Lease& lease) { return dump(study::machine_json(lease.runtime.machine())); });
      },
      "call"_a);
  module.def("stop_runtime", &stop_runtime);
}

}  // namespace yoke::python
