#include "yoke/runtime/runtime.hpp"

#include <openssl/crypto.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/runtime/detail/schedule/engine.hpp"

namespace yoke {
namespace {

// Host threads use OpenSSL and live until the process ends. Its clean-up at exit requires that they have all stopped,
// so it is turned off, which only works before OpenSSL's first use.
[[maybe_unused]] const int openssl_started = OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);

}  // namespace

Report Job::wait() const {
  engine_->wait(*state_, std::nullopt);
  if (const auto& error = state_->error) throw std::runtime_error(*error);
  return state_->report;
}

bool Job::wait_for(std::chrono::milliseconds limit) const { return engine_->wait(*state_, limit); }

std::size_t Job::items_done() const { return state_->items_done; }

void Job::cancel() const { engine_->cancel(state_); }

struct Runtime::HostThreads {
  tbb::task_arena all;
  tbb::task_arena beside_gpus;  // an arena starts at its first use
};

Runtime::Runtime(const RuntimeOptions& options) : engine_(detail::Engine::start(options)) {
  host_threads_ = std::make_unique<HostThreads>(
      HostThreads{tbb::task_arena(static_cast<int>(engine_->host_threads())),
                  tbb::task_arena(static_cast<int>(engine_->host_threads_beside_gpus()))});
}

Runtime::~Runtime() { engine_->wait_for_all(); }

const std::vector<Worker>& Runtime::workers() const { return engine_->workers(); }

const Machine& Runtime::machine() const { return engine_->machine(); }

const RuntimeOptions& Runtime::options() const { return engine_->options(); }

std::size_t Runtime::host_threads() const { return engine_->host_threads(); }

bool Runtime::is_open(const Worker& worker) const { return engine_->is_open(worker); }

void Runtime::expect_work(double seconds) { engine_->expect_work(seconds); }

void Runtime::wait_for_devices() { engine_->wait_for_devices(); }

Job Runtime::submit(Launch launch, std::shared_ptr<Partitioner> partitioner) {
  return {engine_, engine_->submit(std::move(launch), std::move(partitioner))};
}

void Runtime::parallel_for(std::size_t items, const std::function<void(Range)>& body) {
  detail::require_original_process();
  (engine_->has_open_gpu() ? host_threads_->beside_gpus : host_threads_->all).execute([&] {
    tbb::parallel_for(tbb::blocked_range<std::size_t>(0, items),
                      [&](const tbb::blocked_range<std::size_t>& part) { body({part.begin(), part.end()}); });
  });
}

double Runtime::busy_seconds() const { return engine_->busy_seconds(); }

Report Runtime::empty_report() const { return detail::report_for(workers(), options()); }

}  // namespace yoke
