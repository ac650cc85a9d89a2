#include "yoke/tests/emulator/cuda/device.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "yoke/tests/emulator/cuda/model.hpp"

namespace yoke::stand_in {
namespace {

std::size_t most_shared_kib(int architecture) {
  if (architecture < 80) return 64;
  if (architecture == 80 || architecture == 87) return 163;
  return architecture >= 90 && architecture < 120 ? 227 : 99;
}

cudaDeviceProp make_properties(int number) {
  const int architecture = setting("YOKE_STAND_IN_ARCH", 90);
  cudaDeviceProp properties{};
  std::snprintf(properties.name, sizeof properties.name, "PTX interpreter (not a GPU)");
  std::memcpy(properties.uuid.bytes, "stand-in", 8);
  properties.uuid.bytes[15] = static_cast<char>(number);
  properties.pciBusID = number;
  properties.major = architecture / 10;
  properties.minor = architecture % 10;
  properties.multiProcessorCount = 1 + number % 2;  // so that two devices differ
  properties.totalGlobalMem = std::size_t{1} << 30;
  properties.warpSize = 32;
  properties.maxThreadsPerBlock = 1024;
  properties.maxThreadsPerMultiProcessor = architecture < 80 ? 1024 : 1536;
  properties.regsPerBlock = properties.regsPerMultiprocessor = 65536;
  properties.sharedMemPerBlock = std::size_t{48} << 10;
  properties.sharedMemPerBlockOptin = properties.sharedMemPerMultiprocessor = most_shared_kib(architecture) << 10;
  properties.concurrentKernels = properties.unifiedAddressing = 1;
  properties.managedMemory = 1;
  properties.concurrentManagedAccess = setting("YOKE_STAND_IN_CONCURRENT_ACCESS", 1);
  properties.asyncEngineCount = 2;
  if (is_modelled()) {
    std::snprintf(properties.name, sizeof properties.name, "Modelled H100 (not a GPU)");
    properties.multiProcessorCount = h100::kMultiprocessors;
    properties.totalGlobalMem = h100::kMemoryBytes;
  }
  return properties;
}

std::deque<Device>& devices() {
  // Never destroyed, since streams may be running at exit.
  static auto* const all = [] {
    count_and_wait(Counted::driver_start, h100::kDriverStartSeconds);
    auto* made = new std::deque<Device>;
    for (int number = 0; number < setting("YOKE_STAND_IN_DEVICES", 1); ++number) made->emplace_back(number);
    return made;
  }();
  return *all;
}

}  // namespace

int setting(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  if (text == nullptr) return otherwise;
  char* end = nullptr;
  const long value = std::strtol(text, &end, 10);
  if (end != text && *end == '\0' && value >= 0 && value < 1 << 30) return static_cast<int>(value);
  throw Error{cudaErrorInitializationError, std::string(name) + " must be a number"};
}

Device::Device(int index)
    : number(index), properties(make_properties(index)), default_stream(std::make_shared<Stream>(*this)) {
  streams_.push_back(default_stream);
}

Device& Device::open() {
  std::call_once(opened_, [] { count_and_wait(Counted::context, h100::kContextSeconds); });
  return *this;
}

void Device::check() {
  const std::scoped_lock lock(mutex_);
  if (fault_) throw Error(*fault_);
}

bool Device::has_fault() {
  const std::scoped_lock lock(mutex_);
  return fault_.has_value();
}

void Device::set_fault(const Error& error) {
  std::fprintf(stderr, "CUDA stand-in, device %d: %s\n", number, error.reason.c_str());
  const std::scoped_lock lock(mutex_);
  if (!fault_) fault_ = error;
}

void Device::reset() {
  drain();
  const std::scoped_lock lock(mutex_);
  fault_.reset();
}

std::shared_ptr<Stream> Device::make_stream() {
  auto stream = std::make_shared<Stream>(*this);
  const std::scoped_lock lock(mutex_);
  std::erase_if(streams_, [](const std::weak_ptr<Stream>& each) { return each.expired(); });
  streams_.push_back(stream);
  return stream;
}

void Device::drain() {
  std::unique_lock lock(mutex_);
  const std::vector<std::weak_ptr<Stream>> streams = streams_;
  lock.unlock();
  for (const std::weak_ptr<Stream>& each : streams) {
    if (const StreamHandle stream = each.lock()) stream->wait(stream->mark());
  }
}

void Device::synchronize() {
  drain();
  check();
}

Stream::Clock::time_point Device::reserve(Engine engine, Stream::Clock::time_point ready,
                                          Stream::Clock::duration length) {
  const std::scoped_lock lock(mutex_);
  Stream::Clock::time_point& until = booked_until_.at(static_cast<std::size_t>(engine));
  until = std::max(until, ready) + length;
  return until;
}

int device_count() { return static_cast<int>(devices().size()); }

Device& find_device(int number) {
  require(device_count() > 0, cudaErrorNoDevice, "no CUDA-capable device is detected");
  require(number >= 0 && number < device_count(), cudaErrorInvalidDevice, "invalid device ordinal");
  return devices()[number];
}

Device*& context() {
  thread_local Device* current = nullptr;
  return current;
}

Device& current_device() {
  if (context() == nullptr) context() = &find_device(0).open();
  context()->check();
  return *context();
}

StreamHandle find_stream(cudaStream_t handle) {
  if (handle == nullptr) return current_device().default_stream;
  const StreamHandle& stream = *reinterpret_cast<StreamHandle*>(handle);
  stream->device.check();
  return stream;
}

}  // namespace yoke::stand_in
