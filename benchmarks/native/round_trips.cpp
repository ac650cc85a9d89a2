#include "yoke/benchmarks/native/round_trips.hpp"

#include "yoke/benchmarks/native/plain_mpi.hpp"
#include "yoke/partitioners/static.hpp"
#include "yoke/runtime/codelet.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/runtime/kernel_channels.hpp"
#include "yoke/workloads/common/median.hpp"

namespace yoke::pingpong {
namespace {

// The other side adds one to each word. A reply starts only once the whole message is in, as with MPI.
constexpr std::string_view kPingPongSource = R"(
__attribute__((max_global_work_dim(0))) YOKE_KERNEL void pingpong(YOKE_GLOBAL yoke_u32* words, yoke_u32 count, yoke_u32 trips) {
  for (yoke_u32 transfer = 0; transfer < 2 * trips; ++transfer) {
    if ((transfer % 2 == 0) == SENDS_FIRST) {
      for (yoke_u32 i = 0; i < count; ++i) write_channel_intel(outgoing, words[i] + !SENDS_FIRST);
    } else {
      for (yoke_u32 i = 0; i < count; ++i) words[i] = read_channel_intel(incoming);
    }
    mem_fence(CLK_CHANNEL_MEM_FENCE);
  }
})";

}  // namespace

Trips between_hosts(const Ranks& ranks, std::size_t bytes, std::size_t trips) {
  constexpr std::size_t kRounds = 21;
  const bool sends_first = ranks.rank() == 0;
  const std::size_t peer = sends_first ? 1 : 0;
  Sender<std::byte> sender(ranks, peer, {.capacity = 64, .receipt_every = 32});
  Receiver<std::byte> receiver(ranks, peer);
  std::vector<std::byte> expected(bytes);
  for (std::size_t i = 0; i < bytes; ++i) expected[i] = static_cast<std::byte>(i % 251 + 1);
  std::vector<std::byte> message = sends_first ? expected : std::vector<std::byte>(bytes);

  const std::size_t each = divide_up(trips, kRounds);
  const auto one_way = [&](const auto& echo) {
    const auto start = std::chrono::steady_clock::now();
    echo();
    return seconds_since(start) / static_cast<double>(2 * each);
  };
  bool is_right = true;
  std::vector<double> own(kRounds);
  std::vector<double> baseline(kRounds);
  for (std::size_t round = 0; round < kRounds; ++round) {
    own[round] = one_way([&] {
      for (std::size_t transfer = 0; transfer < 2 * each; ++transfer)
        expect_open((transfer % 2 == 0) == sends_first ? sender.lend(message) : receiver.receive(message));
    });
    is_right = is_right && (round != 0 || message == expected);
    if (!ranks.is_in_process()) baseline[round] = one_way([&] { echo_on_plain_mpi(peer, sends_first, message, each); });
  }
  return {median_of(own), median_of(baseline), is_right};
}

Trips between_kernels(Runtime& runtime, const Ranks& ranks, std::size_t bytes, std::size_t trips) {
  const bool sends_first = ranks.rank() == 0;
  const std::size_t peer = sends_first ? 1 : 0;
  const Worker& worker = worker_with_channels(runtime);
  KernelChannels channels(ranks);
  std::string source = channels.declare_output("outgoing", "yoke_u32", peer);
  source += channels.declare_input("incoming", "yoke_u32", peer);
  const Kernel kernel("pingpong", source.append(kPingPongSource), {{"SENDS_FIRST", sends_first ? 1U : 0U}});

  auto words = runtime.buffer<std::uint32_t>(divide_up(bytes, 4));
  for (std::uint32_t next = 0; std::uint32_t& word : words.write()) word = next++;
  Trips result;
  const Codelet<InOut<std::uint32_t>> codelet{
      .name = "pingpong",
      .opencl =
          [&](Device& device, Range /*range*/, DeviceSpan<std::uint32_t> on_device) {
            const auto launch = [&](std::size_t count) {
              device.launch(kernel, {1, 1}, on_device, static_cast<std::uint32_t>(on_device.size()),
                            static_cast<std::uint32_t>(count));
            };
            launch(1);  // The first trip waits until both sides have compiled.
            result.seconds = device.seconds_of([&] { launch(trips); }) / static_cast<double>(2 * trips);
          },
      .origin = Origin::library};
  runtime.run(codelet(inout(words, words.size())).on({worker.name}), Static(0.0));
  channels.finish();
  for (auto next = static_cast<std::uint32_t>(trips + (sends_first ? 1 : 0)); const std::uint32_t word : words.read()) {
    result.is_right = result.is_right && word == next++;
  }
  return result;
}

}  // namespace yoke::pingpong
