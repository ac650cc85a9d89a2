#include "yoke/runtime/detail/ranks/endpoint.hpp"

#include <thread>

#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/ranks.hpp"

namespace yoke::detail {

using namespace std::chrono_literals;

Endpoint::~Endpoint() {
  if (transport->is_in_process() || std::uncaught_exceptions() != 0) return;
  failure_of([&] { wait([&] { return adopted_.empty() && drains_.empty(); }, std::nullopt, false); });
}

void Endpoint::make_progress() {
  std::erase_if(adopted_, [](const auto& transfer) { return transfer->done(); });
  std::erase_if(drains_, [&](const auto& drain) {
    const std::optional<Envelope> next = transport->peek(drain.first, drain.second);
    if (!next) return false;
    const auto bytes = std::make_shared<std::vector<std::byte>>(next->bytes);
    adopt(transport->take(drain.first, drain.second, *bytes, bytes));
    return next->bytes == 0;
  });
  if (transport->rank != 0) {
    if (const std::optional<Envelope> order = transport->peek(0, kStopTag)) {
      take_text(*order, kStopTag);
      stopped_ = true;
    }
    return;
  }
  while (const std::optional<Envelope> outcome = transport->peek(kAnyRank, kOutcomeTag)) {
    outcomes[outcome->from] = take_text(*outcome, kOutcomeTag);
    if (outcome->bytes != 0) stop();
  }
}

void Endpoint::stop() {
  if (stopped_.exchange(true) || transport->rank != 0) return;
  for (std::size_t other = 1; other < transport->size; ++other) send_text(other, kStopTag, "");
}

bool Endpoint::wait_despite_failure(const std::function<bool()>& ready, Limit limit, bool spin) {
  constexpr std::size_t kPollsInTurn = 32;
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    for (std::size_t i = 0; i < (spin ? kPollsInTurn : 2); ++i) {  // MPI may need one call to notice a message
      const std::scoped_lock lock(mutex);
      if (ready()) return true;
    }
    {
      const std::scoped_lock lock(mutex);
      make_progress();
    }
    const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - start;
    if (limit && waited >= *limit) return false;
    if (spin && waited < 10ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 8 + 1us, 1ms));
    }
  }
}

bool Endpoint::wait(const std::function<bool()>& ready, Limit limit, bool spin) {
  const auto ready_or_stopped = [&] {
    if (stopped_) throw RankFailed("another rank has failed");
    return ready();
  };
  return wait_despite_failure(std::ref(ready_or_stopped), limit, spin);
}

void Endpoint::check() {
  const std::scoped_lock lock(mutex);
  make_progress();
  if (stopped_) throw RankFailed("another rank has failed");
}

int Endpoint::next_tag(std::size_t peer, bool sending) {
  constexpr std::size_t kTagPairs = 16000;  // MPI promises tags up to 32767
  const std::scoped_lock lock(mutex);
  return kGatherTag + 1 + 2 * static_cast<int>(opened_[{peer, sending}]++ % kTagPairs);
}

void Endpoint::send_text(std::size_t to, int tag, std::string text) {
  const auto kept = std::make_shared<const std::string>(std::move(text));
  adopt(transport->post(to, tag, std::as_bytes(std::span(*kept)), kept, true));
}

std::string Endpoint::take_text(Envelope envelope, int tag) {
  const auto text = std::make_shared<std::string>(envelope.bytes, '\0');
  const auto transfer = transport->take(envelope.from, tag, std::as_writable_bytes(std::span(*text)), text);
  while (!transfer->done()) std::this_thread::yield();
  return std::move(*text);
}

}  // namespace yoke::detail
