#include "yoke/runtime/detail/schedule/job_dependencies.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "yoke/runtime/detail/schedule/job.hpp"

namespace yoke::detail {

JobDependencies::Region& JobDependencies::BufferRegions::region_for(const Footprint& bytes) {
  const Range extent = bytes.extent();
  auto& alike = by_length[static_cast<int>(std::bit_width(extent.size()))];
  for (auto same = alike.lower_bound(extent.begin); same != alike.end() && same->first == extent.begin; ++same) {
    if (same->second.bytes == bytes) return same->second;
  }

  if (regions >= swept_at) sweep();
  ++regions;
  Region& made = alike.emplace(extent.begin, Region{bytes})->second;
  for (auto& [width, others] : by_length) {
    if (width == 0) continue;
    const std::size_t longest = ~std::size_t{0} >> (std::numeric_limits<std::size_t>::digits - width);
    auto other = others.lower_bound(extent.begin - std::min(extent.begin, longest));
    for (; other != others.end() && other->first < extent.end; ++other) {
      if (!other->second.bytes.overlaps(bytes)) continue;
      made.overlapped.push_back(&other->second);
      if (&other->second != &made) other->second.overlapped.push_back(&made);
    }
  }
  return made;
}

void JobDependencies::BufferRegions::sweep() {
  for (auto& [width, alike] : by_length) {
    for (auto& [begin, region] : alike) {
      if (region.uses != 0) std::erase_if(region.overlapped, [](const Region* each) { return each->uses == 0; });
    }
  }
  for (auto& [width, alike] : by_length)
    regions -= std::erase_if(alike, [](const auto& entry) { return entry.second.uses == 0; });
  swept_at = std::max(kLeastRegionsSwept, 2 * regions);
}

void JobDependencies::follow(const std::shared_ptr<JobState>& job, JobState* earlier) {
  constexpr std::size_t kUsualNeighbours = 4;
  if (earlier == nullptr || earlier == job.get()) return;
  if (!earlier->dependents.empty() && earlier->dependents.back() == job) return;
  earlier->dependents.reserve(kUsualNeighbours);
  earlier->dependents.push_back(job);
  job->predecessors.reserve(kUsualNeighbours);
  job->predecessors.push_back(earlier->weak_from_this());
  ++job->blockers;
}

// The region's last writer follows every older job that touches the region, so only newer ones need an edge.
void JobDependencies::add_use(const std::shared_ptr<JobState>& job, Use& use, bool writes) {
  Region& own = *use.region;
  for (const Region* other : own.overlapped) {
    if (other->written_by >= own.written_by) follow(job, other->writer);
    if (!writes) continue;
    for (const Use* read = other->newest_reader; read != nullptr && read->job->number > own.written_by;
         read = read->older) {
      follow(job, read->job);
    }
  }
  ++own.uses;
  ++use.buffer->uses;
  if (writes) {
    for (Use* read = std::exchange(own.newest_reader, nullptr); read != nullptr; read = read->older)
      read->is_listed = false;
    own.writer = job.get();
    own.written_by = job->number;
    return;
  }
  use.is_listed = true;
  use.older = std::exchange(own.newest_reader, &use);
  if (use.older != nullptr) use.older->newer = &use;
}

void JobDependencies::add(const std::shared_ptr<JobState>& job) {
  // A whole buffer is longer than any, so that its jobs keep their order even if it is empty.
  const Footprint all = Range{0, std::numeric_limits<std::size_t>::max()};
  job->number = ++last_number_;
  ++outstanding_;
  job->uses.reserve(job->launch.arguments.size());  // the lists point into it
  for (const Argument& argument : job->launch.arguments) {
    BufferRegions& buffer = buffers_[argument.storage.get()];
    Region& region = buffer.region_for(argument.tiling || argument.box ? footprint_of(argument) : all);
    add_use(job, job->uses.emplace_back(Use{job.get(), &buffer, &region}), argument.access != Access::read);
  }
  if (!job->partitioner) return;
  JobState* last = std::exchange(last_jobs_[job->partitioner.get()], job.get());
  if (last != nullptr && !last->has_left()) follow(job, last);
}

void JobDependencies::remove(JobState& job) {
  --outstanding_;
  for (std::size_t i = 0; i < job.uses.size(); ++i) {
    const Use& use = job.uses[i];
    Region& region = *use.region;
    if (region.writer == &job) region.writer = nullptr;
    if (use.is_listed) {
      (use.newer != nullptr ? use.newer->older : region.newest_reader) = use.older;
      if (use.older != nullptr) use.older->newer = use.newer;
    }
    --region.uses;
    const Storage* storage = job.launch.arguments[i].storage.get();
    if (--use.buffer->uses == 0 && storage->closed) buffers_.erase(storage);
  }
  job.uses.clear();
}

void JobDependencies::forget_partitioner(const JobState& job) {
  if (!job.has_left()) return;
  if (const auto last = last_jobs_.find(job.partitioner.get()); last != last_jobs_.end() && last->second == &job)
    last_jobs_.erase(last);
}

}  // namespace yoke::detail
