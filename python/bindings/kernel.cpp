// Users' kernels, for yoke.kernel(). Python has checked their arguments, and decided how each array is used.
#include <nanobind/stl/tuple.h>

#include <deque>

#include "yoke/python/bindings/bindings.hpp"
#include "yoke/python/bindings/kernel_memory.hpp"
#include "yoke/runtime/neighbours.hpp"
#include "yoke/runtime/text_kernel.hpp"
#include "yoke/workloads/job_runner.hpp"

namespace yoke::python {
namespace {

using KernelBytes = Buffer<std::byte>;

/// How a call uses one array.
struct ArrayUse {
  std::string kind;   ///< "split", "unused", "whole", "around", "columns", "entries", "sum", "minimum" or "maximum"
  std::size_t width;  ///< the elements of an item, a column or an entry
  std::size_t reach;
  std::optional<SparseRows> rows;

  TextKernel::Value of(KernelBytes& buffer, const TextKernel::Parameter& parameter, std::size_t items) const {
    const std::size_t bytes = width * parameter.type.bytes;
    if (kind == "split" && items * bytes == buffer.size())
      return parameter.is_const ? TextKernel::Value(in(buffer, bytes)) : inout(buffer, bytes);
    if (kind == "split") {
      const Tiling first_items = Tiling::rows({0, items}, bytes);
      return parameter.is_const ? TextKernel::Value(in(buffer, first_items)) : inout(buffer, first_items);
    }
    if (kind == "whole" || kind == "unused") return whole(buffer);
    if (kind == "around") return around(buffer, reach, bytes);
    if (rows) return kind == "columns" ? columns(buffer, *rows, bytes) : entries(buffer, *rows, bytes);
    return {buffer, kind == "sum" ? Fold::sum : kind == "minimum" ? Fold::minimum : Fold::maximum};
  }
};

struct KernelPlan {
  std::size_t items;
  std::vector<ArrayUse> uses{};  ///< one for each pointer
};

struct SharedResident {
  std::shared_ptr<ResidentMemory> memory;
};

/// The memory of one argument: a scalar's bytes, a contiguous NumPy array, or a yoke.array. It needs the GIL to be made
/// and destroyed.
class HeldArgument {
 public:
  explicit HeldArgument(nb::handle given) {
    if (nb::isinstance<SharedResident>(given)) {
      resident = nb::cast<SharedResident&>(given).memory;
    } else if (PyObject_GetBuffer(given.ptr(), &view_, PyBUF_SIMPLE) != 0) {
      throw nb::python_error();
    }
  }
  HeldArgument(const HeldArgument&) = delete;
  HeldArgument& operator=(const HeldArgument&) = delete;
  ~HeldArgument() {
    if (!resident) PyBuffer_Release(&view_);
  }

  std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

  std::shared_ptr<ResidentMemory> resident;

 private:
  Py_buffer view_{};
};

/// A JobRunner in the form that EvaluatorPool keeps, so that a kernel's partitioners go on learning from call to call.
struct KernelRunner {
  KernelRunner with(RunOptions options) const {
    return {std::make_unique<JobRunner>(jobs->runtime(), std::move(options))};
  }
  Report take_report() const { return jobs->take_report(); }

  std::unique_ptr<JobRunner> jobs;
};

class KernelRunners : public EvaluatorPool<KernelRunner> {
  KernelRunner make(Runtime& runtime, RunOptions options) const override {
    return {std::make_unique<JobRunner>(runtime, std::move(options))};
  }
};

class PythonKernel {
 public:
  explicit PythonKernel(TextKernel::Source source) : kernel(std::move(source)) {}

  void run(const Call& call, const KernelPlan& plan, const nb::typed<nb::list, nb::any>& given) const {
    std::deque<HeldArgument> arguments;
    for (const nb::handle each : given) arguments.emplace_back(each);
    run_on_runtime(call, [&](Lease& lease) {
      runners_->use(lease, [&](const KernelRunner& runner) {
        run_job(*runner.jobs, plan, arguments);
        return true;
      });
    });
  }

  const TextKernel kernel;

 private:
  // The job has ended when this returns or throws, so the arrays may then be freed.
  void run_job(JobRunner& jobs, const KernelPlan& plan, const std::deque<HeldArgument>& arguments) const {
    std::deque<KernelBytes> wrapped;
    std::vector<const KernelBytes*> written;
    std::vector<TextKernel::Value> values;
    values.reserve(arguments.size());
    std::size_t arrays = 0;
    for (const HeldArgument& argument : arguments) {
      const TextKernel::Parameter& parameter = kernel.parameters().at(values.size());
      if (!parameter.is_pointer) {
        values.emplace_back(argument.bytes());
        continue;
      }
      const ArrayUse& use = plan.uses.at(arrays++);
      const bool is_used = use.kind != "unused";
      const bool stays = is_used && argument.resident;
      if (!stays) wrapped.push_back(jobs.runtime().wrap(is_used ? argument.bytes() : std::span<std::byte>()));
      KernelBytes& buffer = stays ? argument.resident->on(jobs.runtime()) : wrapped.back();
      if (!stays && !parameter.is_const) written.push_back(&buffer);
      values.push_back(use.of(buffer, parameter, plan.items));
    }
    const bool needs_cpu_code = !jobs.cpus().empty() || jobs.runtime().options().verify != Verify::none;
    const auto poll = [&jobs] { jobs.options().progress(0, 0); };
    const auto cancelled = std::make_shared<std::atomic<bool>>(false);
    const Job job = jobs.start(kernel.launch(std::move(values), {plan.items, needs_cpu_code, poll, cancelled}));
    try {
      jobs.wait({&job, 1}, plan.items);
    } catch (...) {
      *cancelled = true;
      while (!job.wait_for(std::chrono::seconds(1))) continue;
      throw;
    }
    jobs.finish(job);
    // A buffer's destructor also fetches results, but could only warn of a loss.
    if (jobs.devices().empty()) return;
    for (const KernelBytes* buffer : written) buffer->read();
  }

  std::shared_ptr<KernelRunners> runners_ = make_buffer_owner<KernelRunners>();
};

template <void (ResidentMemory::*Action)()>
void act_on_resident(const SharedResident& resident) {
  if (is_inside_call()) throw std::runtime_error("a yoke.array cannot be used in a partitioner or a signal handler");
  run_without_gil([&] { (resident.memory.get()->*Action)(); });
}

void bind_kernel_arrays(nb::module_& module) {
  using HostBytes = nb::ndarray<nb::numpy, std::uint8_t, nb::ndim<1>>;
  nb::class_<SharedResident>(module, "ResidentMemory")
      .def(
          "__init__",
          [](SharedResident* self, std::size_t size) {
            new (self) SharedResident{make_buffer_owner<ResidentMemory>(size)};
          },
          "size"_a)
      .def(
          "on_host",
          [](const SharedResident& self) {
            const std::span<std::byte> bytes = self.memory->on_host();
            return HostBytes(bytes.data(), {bytes.size()});
          },
          nb::rv_policy::reference_internal)
      .def("fetch", &act_on_resident<&ResidentMemory::fetch>)
      .def("open_to_write", &act_on_resident<&ResidentMemory::open_to_write>);

  nb::class_<SparseRows>(module, "SparseRows")
      .def(
          "__init__",
          [](SparseRows* self, const Vector<std::int64_t>& starts, const Vector<std::int64_t>& indices) {
            new (self) SparseRows(without_gil([&] { return SparseRows(span_of(starts), span_of(indices)); }));
          },
          "starts"_a.noconvert(), "indices"_a.noconvert())
      .def("rows", &SparseRows::rows);
}

}  // namespace

void bind_kernel(nb::module_& module) {
  bind_kernel_arrays(module);

  const auto constant = []<class T>(T /*type*/) {
    return [](const std::string& name, T value) { return Kernel::Define(name, value); };
  };
  nb::class_<Kernel::Define>(module, "KernelConstant")
      .def_static("int32", constant(0), "name"_a, "value"_a)
      .def_static("int64", constant(0LL), "name"_a, "value"_a)
      .def_static("uint64", constant(0ULL), "name"_a, "value"_a)
      .def_static("float32", constant(0.0F), "name"_a, "value"_a)
      .def_static("float64", constant(0.0), "name"_a, "value"_a);

  nb::class_<KernelPlan>(module, "KernelPlan")
      .def(
          "__init__", [](KernelPlan* self, std::size_t items) { new (self) KernelPlan{items}; }, "items"_a)
      .def(
          "add",
          [](KernelPlan& plan, const std::string& kind, std::size_t width, std::size_t reach,
             const std::optional<SparseRows>& rows) { plan.uses.push_back({kind, width, reach, rows}); },
          "kind"_a, "width"_a, "reach"_a, "rows"_a.none());

  nb::class_<PythonKernel>(module, "TextKernel")
      .def(
          "__init__",
          [](PythonKernel* self, const std::string& name, const std::string& parameters, const std::string& body,
             const std::string& helpers, const std::vector<Kernel::Define>& constants) {
            new (self) PythonKernel({name, parameters, body, helpers, constants});
          },
          "name"_a, "parameters"_a, "body"_a, "helpers"_a, "constants"_a)
      .def("name", [](const PythonKernel& self) { return self.kernel.name(); })
      .def("parameters",
           [](const PythonKernel& self) {
             std::vector<std::tuple<std::string, std::string, bool, bool>> described;
             for (const TextKernel::Parameter& each : self.kernel.parameters())
               described.emplace_back(each.name, each.type.name(), each.is_pointer, each.is_const);
             return described;
           })
      .def("run", &PythonKernel::run, "call"_a, "plan"_a, "arguments"_a);
}

}  // namespace yoke::python
