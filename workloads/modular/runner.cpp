#include "yoke/workloads/modular/runner.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace yoke::modular {

void require_room(std::size_t rows, std::size_t words) {
  if (rows > kMostRows) {
    throw std::invalid_argument(fmt::format("a batch may have {} numbers, and this one has {}", kMostRows, rows));
  }
  // Pages are given only when they are touched, so the allocation would succeed and the process be killed later.
  const auto memory = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (const std::size_t bytes = rows * words * sizeof(Word); bytes > memory) {
    throw std::invalid_argument(fmt::format("a batch of {} numbers takes {} MiB, and this machine has {} MiB", rows,
                                            bytes >> 20, memory >> 20));
  }
}

Runner::Runner(Runtime& runtime, RunOptions options)
    : runtime_(runtime), options_(std::move(options)), report_(runtime.empty_report()) {}

Rows Runner::rows(std::size_t count, std::size_t words) const {
  require_room(count, words);
  return {std::make_shared<Buffer<Word>>(runtime_.secret_buffer<Word>(count * words)), words};
}

Rows Runner::random_rows(std::size_t count, const Natural& m) const {
  Rows drawn = rows(count, m.size());
  const std::span<Word> words = drawn.buffer->write();
  runtime_.parallel_for(count, [&](Range part) {
    random_below(words.subspan(part.begin * m.size(), part.size() * m.size()), m.size(), m);
  });
  return drawn;
}

Buffer<std::uint32_t> Runner::lists_of(std::span<const std::uint32_t> indices, std::size_t each,
                                       std::size_t count) const {
  auto lists = runtime_.secret_buffer<std::uint32_t>(indices.size() / each * (1 + each));
  auto next = lists.write().begin();
  for (std::size_t first = 0; first < indices.size(); first += each) {
    *next++ = static_cast<std::uint32_t>(count);
    next = std::ranges::copy(indices.subspan(first, each), next).out;
  }
  return lists;
}

Rows Runner::run(const Routine& routine, std::size_t items, const Inputs& inputs, bool copy_back) {
  Rows results = rows(items * routine.program().results, routine.program().modulus.words());
  if (items == 0) return results;
  std::unique_lock lock(mutex_);
  std::shared_ptr<Partitioner>& kept = partitioners_[routine.name()];
  if (!kept) kept = options_.partitioner();
  const std::shared_ptr<Partitioner> partitioner = kept;
  lock.unlock();

  const auto cancelled = std::make_shared<std::atomic<bool>>(false);
  const Job job =
      runtime_.submit(routine.launch(inputs, *results.buffer, copy_back, cancelled).on(options_.workers), partitioner);
  try {
    // Also before the first wait, since an operation may be many short jobs.
    do {
      if (options_.progress) options_.progress(job.items_done(), items);
    } while (!job.wait_for(std::chrono::milliseconds(100)));
  } catch (...) {
    *cancelled = true;
    throw;
  }
  const Report done = job.wait();
  lock.lock();
  report_.add_work(done);
  report_.partitioner = done.partitioner;
  report_.seconds += done.seconds;
  report_.phases["compute"] += done.seconds;
  return results;
}

std::size_t Runner::items_to_fill(const Routine& routine) const {
  std::size_t items = 0;
  for (const Worker& worker : runtime_.workers()) {
    const bool used = options_.workers.empty() || std::ranges::count(options_.workers, worker.name) != 0;
    items += used ? routine.min_chunk(worker) : 0;
  }
  return std::max<std::size_t>(items, 1);
}

Report Runner::take_report() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(report_, runtime_.empty_report());
}

}  // namespace yoke::modular
