#include "yoke/python/bindings/partitioner.hpp"

#include <nanobind/stl/tuple.h>

#include <map>

#include "yoke/partitioners/balancer.hpp"
#include "yoke/python/bindings/bindings.hpp"

namespace yoke::python {
namespace {

// Each overload of `plain` gives a value as built-in types, with a struct's fields in the order of its class in
// yoke/_partitioner.py.
template <class Number>
  requires std::is_arithmetic_v<Number>
Number plain(Number number) {
  return number;
}

nb::str plain(std::string_view text) { return to_str(text); }
nb::tuple plain(Range range) { return nb::make_tuple(range.begin, range.end); }
nb::tuple plain(const GridSide& side);

nb::str plain(SideState state) {
  if (state == SideState::ready) return to_str("ready");
  return to_str(state == SideState::unprepared ? "unprepared" : "unusable");
}

nb::tuple plain(const Worker& worker) {
  return nb::make_tuple(worker.index, to_str(worker.name), to_str(to_string(worker.kind)), to_str(worker.model),
                        worker.min_chunk, worker.compute_units, worker.memory_bytes, worker.is_host_cpu);
}

nb::tuple plain(const Load& load) {
  return nb::make_tuple(load.given, load.pending, load.busy_since, load.is_preparing, load.busy_elsewhere);
}

template <class Value>
nb::list plain(const std::vector<Value>& values) {
  nb::list list;
  for (const Value& value : values) list.append(plain(value));
  return list;
}

nb::tuple plain(const GridSide& side) { return nb::make_tuple(plain(side.workers), side.most_steps); }

template <class Value>
std::vector<Value> copy_of(std::span<const Value> values) {
  return {values.begin(), values.end()};
}

/// One of the host's objects. Its calls copy their arguments, and name a method of the host.
struct HostedObject {
  template <class Result, class... Arguments>
  Result ask(const char* method, Arguments... arguments) const {
    return queue->ask([host = host, number = number, method, ... arguments = std::move(arguments)] {
      return nb::cast<Result>(call_python(host.attr(method), nb::make_tuple(number, plain(arguments)...)));
    });
  }

  template <class... Arguments>
  void tell(const char* method, Arguments... arguments) const {
    queue->post([host = host, number = number, method, ... arguments = std::move(arguments)] {
      call_python(host.attr(method), nb::make_tuple(number, plain(arguments)...));
    });
  }

  nb::handle host;
  std::shared_ptr<CallbackQueue> queue;
  std::size_t number = 0;
};

class PythonBalancer : public Balancer {
 public:
  PythonBalancer(HostedObject object, std::string name) : object_(std::move(object)), name_(std::move(name)) {}

  std::string name() const override { return name_; }

  void start(const GridShare& grid) override {
    object_.tell("start_grid", grid.label, grid.rows, grid.cell_bytes, grid.constant_bytes, grid.halo_rows,
                 grid.steps_per_exchange, grid.sides);
  }

  Cut cut(const GridProgress& progress) override {
    using Answer = std::tuple<std::vector<double>, std::vector<std::size_t>, double>;
    return std::make_from_tuple<Cut>(
        object_.ask<Answer>("cut", progress.steps_left, copy_of(progress.rows), copy_of(progress.states)));
  }

  void measured(const IntervalTiming& timing) override {
    object_.tell("measured_interval", timing.steps, timing.seconds, copy_of(timing.rows), copy_of(timing.busy_seconds),
                 timing.is_first);
  }

 private:
  HostedObject object_;
  std::string name_;
};

class PythonPartitioner : public Partitioner {
 public:
  /// The object's number, its name, its dispatch, whether it waits for devices, and the methods that it overrides.
  using Description = std::tuple<std::size_t, std::string, std::uint8_t, bool, std::vector<std::string>>;

  PythonPartitioner(HostedObject object, Description description) : object_(std::move(object)) {
    std::tie(object_.number, name_, dispatch_, waits_for_devices_, overridden_) = std::move(description);
  }

  std::string name() const override { return name_; }
  Dispatch dispatch() const override { return static_cast<Dispatch>(dispatch_); }
  bool waits_for_devices() const override { return waits_for_devices_; }

  std::shared_ptr<Balancer> balancer() const override {
    if (!overrides("balancer")) return nullptr;
    const auto made = object_.ask<std::optional<std::pair<std::size_t, std::string>>>("balancer");
    if (!made) return nullptr;
    return std::make_shared<PythonBalancer>(HostedObject{object_.host, object_.queue, made->first}, made->second);
  }

  void start(const Batch& batch) override {
    if (!overrides("start")) return;
    object_.tell("start", batch.label, batch.items, batch.workers, to_string(batch.placement), batch.bytes_in,
                 batch.bytes_out, batch.resident, batch.exact_pieces, batch.remembered);
  }

  std::vector<std::size_t> fixed_shares() const override {
    if (!overrides("fixed_shares")) return {};
    return object_.ask<std::vector<std::size_t>>("fixed_shares");
  }

  std::size_t next(const Worker& worker, const Progress& progress) override {
    return object_.ask<std::size_t>("next", worker, progress.total, progress.remaining, progress.workers, progress.now,
                                    copy_of(progress.loads), copy_of(progress.at_home), progress.in_place,
                                    progress.following);
  }

  void dealt(const Worker& worker, Range chunk) override {
    if (overrides("dealt")) object_.tell("dealt", worker, chunk);
  }

  void taken_back(const Worker& worker, Range chunk) override {
    if (overrides("taken_back")) object_.tell("taken_back", worker, chunk);
  }

  void measured(const Worker& worker, const Timing& timing) override {
    if (!overrides("measured") && !overrides("finished")) return;
    object_.tell("measured", worker, timing.range, timing.seconds, timing.wait_seconds, timing.ended_at);
  }

  void returned(const Worker& worker, std::size_t items, double seconds) override {
    if (overrides("returned")) object_.tell("returned", worker, items, seconds);
  }

  std::string record() const override { return overrides("record") ? object_.ask<std::string>("record") : ""; }

 private:
  bool overrides(std::string_view method) const { return std::ranges::count(overridden_, method) != 0; }

  HostedObject object_;
  std::string name_;
  std::uint8_t dispatch_ = 0;
  bool waits_for_devices_ = true;
  std::vector<std::string> overridden_;
};

}  // namespace

PartitionerFactory python_partitioners(nb::handle host, std::shared_ptr<CallbackQueue> queue) {
  // One Python object has one partitioner here, so that the engine runs its jobs one after another.
  struct Made {
    std::mutex mutex;
    std::map<std::size_t, std::shared_ptr<Partitioner>> by_number;
  };
  return [any = HostedObject{host, std::move(queue)}, made = std::make_shared<Made>()] {
    auto description = any.ask<PythonPartitioner::Description>("make");
    const std::scoped_lock lock(made->mutex);
    std::shared_ptr<Partitioner>& partitioner = made->by_number[std::get<0>(description)];
    if (!partitioner) partitioner = std::make_shared<PythonPartitioner>(any, std::move(description));
    return partitioner;
  };
}

}  // namespace yoke::python
