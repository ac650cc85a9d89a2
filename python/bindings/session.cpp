// What yoke._session needs: the options of a call, cancelling, the sums of reports, and the machine.
#include <nlohmann/json.hpp>

#include "yoke/partitioners/registry.hpp"
#include "yoke/python/bindings/bindings.hpp"
#include "yoke/python/bindings/plugins.hpp"
#include "yoke/runtime/common/report_files.hpp"
#include "yoke/study/report/machine_json.hpp"

namespace yoke::python {
namespace {

std::string dump(const nlohmann::ordered_json& json) {
  return json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

using OptionText = std::optional<std::string>;

// An option that is absent comes from its variable.
void make_call(Call* self, std::vector<ReportSum*> sums, std::vector<CancelFlag*> cancel_flags,
               const OptionText& devices, std::optional<std::size_t> cpus, const OptionText& memory,
               const OptionText& placement, const OptionText& verify, std::optional<double> device_timeout,
               const OptionText& partitioner, nb::handle host, bool is_swept, int priority,
               const std::optional<std::filesystem::path>& trace) {
  Call call{.options = RuntimeOptions::unsteered(),
            .is_swept = is_swept,
            .priority = priority,
            .sums = std::move(sums),
            .cancel_flags = std::move(cancel_flags)};
  RuntimeOptions& options = call.options;
  options.devices = devices ? *devices : from_environment::devices();
  options.cpus = cpus ? *cpus : from_environment::cpus(options.devices);
  options.memory = memory ? parse_memory_mode(*memory) : from_environment::memory();
  options.placement = placement ? parse_placement(*placement) : from_environment::placement();
  options.verify = verify ? parse_verify(*verify) : from_environment::verify();
  options.device_timeout_seconds = device_timeout ? *device_timeout : from_environment::device_timeout();
  if (!host.is_none()) call.host = host;
  call.partitioner = partitioner ? *partitioner : from_environment::partitioner();
  // A child's copy of the registry's lock may be held for good. Its first computation is refused anyway.
  if (!forked_during_call()) {
    for (const std::string& path : from_environment::plugins()) load_plugin_once(path);
    if (host.is_none() && call.partitioner != options.partitioner) make_partitioner(call.partitioner);
  }
  if (trace) {
    call.trace = *trace;
    call.traced = std::make_shared<ReportSum>(ReportSum{.keeps_timeline = true});
    call.sums.push_back(call.traced.get());
  }
  new (self) Call(std::move(call));
}

void bind_reports(nb::module_& module) {
  using Path = std::filesystem::path;
  nb::class_<ReportSum>(module, "ReportSum")
      .def(nb::init<bool>(), "keeps_timeline"_a = false)
      .def_ro("calls", &ReportSum::calls)
      .def("json", [](const ReportSum& sum) { return dump(sum.named_total().to_json()); })
      .def("summary", [](const ReportSum& sum) { return sum.named_total().summary(); })
      .def(
          "write", [](const ReportSum& sum, const Path& report, const Path& trace) { sum.write(report, trace); },
          "report"_a, "trace"_a);
  module.def("steered_files",
             [] { return std::pair(to_bytes(from_environment::report()), to_bytes(from_environment::trace())); });
  module.def("path_for_this_task", [](const Path& path) { return to_bytes(path_for_this_task(path)); }, "path"_a);
  module.def("check_output", [](const Path& path) { const formats::OutputFile discarded(path); }, "path"_a);
}

}  // namespace

void bind_session(nb::module_& module) {
  bind_reports(module);
  nb::class_<CancelFlag>(module, "CancelFlag")
      .def(nb::init<>())
      .def("set", [](CancelFlag& flag) { flag.is_set = true; })
      .def("is_set", [](const CancelFlag& flag) { return flag.is_set.load(); });
  const nb::exception<CallCancelled> cancelled(module, "CancelledError", PyExc_RuntimeError);
  cancelled.attr("__doc__") = "Session.cancel() has stopped the call.";

  nb::class_<Call>(module, "Call")
      .def("__init__", make_call, "sums"_a, "cancel_flags"_a, "devices"_a = nb::none(), "cpus"_a = nb::none(),
           "memory"_a = nb::none(), "placement"_a = nb::none(), "verify"_a = nb::none(),
           "device_timeout"_a = nb::none(), "partitioner"_a = nb::none(), "host"_a = nb::none(), "is_swept"_a = false,
           "priority"_a = 0, "trace"_a = nb::none(), nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>(),
           nb::keep_alive<1, 11>())
      .def_prop_ro("devices", [](const Call& call) { return call.options.devices; });

  module.def(
      "machine",
      [](Call call) {
        call.needs_machine = true;
        return on_runtime(call, [](const Lease& lease) { return dump(study::machine_json(lease.runtime.machine())); });
      },
      "call"_a);
  module.def("require_usable_runtime", &require_usable_runtime);
  module.def("stop_runtime", &stop_runtime);
}

}  // namespace yoke::python
