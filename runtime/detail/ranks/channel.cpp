// On a channel's tag, the first message names its type, and an empty one closes it. On the next tag, the receiver sends
// one empty message when it closes. An end that has closed leaves the rest for the Endpoint to drain, so no tag is left
// dirty.

#include "yoke/runtime/channel.hpp"

#include <fmt/format.h>

#include <utility>

#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/detail/ranks/endpoint.hpp"

namespace yoke::detail {

ChannelEnd::ChannelEnd(const Ranks& ranks, std::size_t peer, bool sending, const ChannelOptions& options,
                       std::string type)
    : endpoint_(ranks.endpoint_), peer_(peer), options_(options), type_(std::move(type)) {
  if (peer >= ranks.size())
    throw std::invalid_argument(fmt::format("there is no rank {} among {}", peer, ranks.size()));
  if (options.capacity == 0 || options.capacity > 65536) {
    throw std::invalid_argument("a channel's capacity must be from 1 to 65536 messages");
  }
  if (options.receipt_every == 0 || options.receipt_every > options.capacity) {
    throw std::invalid_argument("a channel's receipt_every must be from 1 to its capacity");
  }
  tag_ = endpoint_->next_tag(peer, sending);
}

RawSender::RawSender(const Ranks& ranks, std::size_t to, const ChannelOptions& options, std::string type)
    : ChannelEnd(ranks, to, true, options, std::move(type)) {
  const std::scoped_lock lock(endpoint_->mutex);
  endpoint_->send_text(peer_, tag_, type_);
}

RawSender::~RawSender() {
  failure_of([&] { close(); });
}

bool RawSender::retire() {
  if (closed_) throw std::invalid_argument("this end of the channel is closed");
  for (std::size_t done = 0; done < waiting_.size();) {
    if (!waiting_[done]->done()) return false;
    if (++done < options_.receipt_every) continue;
    for (; done != 0; --done) waiting_.pop_front();
  }
  return true;
}

ChannelStatus RawSender::wait_for_room(Timeout limit) {
  const auto ready = [&] {
    // Asking the network anything costs a system call on TCP, so between receipts it is asked only for lack of room.
    const bool is_due = posted_ % options_.receipt_every == 0 || waiting_.size() == options_.capacity || closed_;
    if (is_due) {
      retire();
      peer_closed_ = endpoint_->transport->peek(peer_, tag_ + 1).has_value();
    }
    return waiting_.size() < options_.capacity || peer_closed_;
  };
  if (!endpoint_->wait(std::ref(ready), limit, options_.spin)) return ChannelStatus::timed_out;
  return peer_closed_ ? ChannelStatus::closed : ChannelStatus::ok;
}

// A receiver that has closed drains the channel, so this ends then too.
ChannelStatus RawSender::flush(Timeout limit) {
  return endpoint_->wait([&] { return retire(); }, limit, options_.spin) ? ChannelStatus::ok : ChannelStatus::timed_out;
}

void RawSender::post(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) {
  if (bytes.empty() || bytes.size() > kMostMessageBytes) {
    throw std::invalid_argument(
        fmt::format("a message must have 1 to {} bytes, not {}", kMostMessageBytes, bytes.size()));
  }
  const std::scoped_lock lock(endpoint_->mutex);
  const bool with_receipt = (posted_ + 1) % options_.receipt_every == 0;
  waiting_.push_back(endpoint_->transport->post(peer_, tag_, bytes, std::move(owner), with_receipt));
  ++posted_;
}

void RawSender::close() {
  if (std::exchange(closed_, true)) return;
  const std::scoped_lock lock(endpoint_->mutex);
  for (auto& transfer : std::exchange(waiting_, {})) endpoint_->adopt(std::move(transfer));
  endpoint_->send_text(peer_, tag_, "");
  endpoint_->drain(peer_, tag_ + 1);
}

RawReceiver::RawReceiver(const Ranks& ranks, std::size_t from, const ChannelOptions& options, std::string type)
    : ChannelEnd(ranks, from, false, options, std::move(type)) {}

RawReceiver::~RawReceiver() {
  failure_of([&] { close(); });
}

ChannelStatus RawReceiver::wait_for_message(std::size_t& bytes, Timeout limit) {
  if (closed_ || peer_closed_) return ChannelStatus::closed;
  const auto ready = [&] {
    const std::optional<Envelope> next = endpoint_->transport->peek(peer_, tag_);
    if (!next) return false;
    bytes = next->bytes;
    if (type_checked_ && bytes != 0) return true;
    const std::string type = endpoint_->take_text(*next, tag_);
    peer_closed_ = std::exchange(type_checked_, true);
    if (peer_closed_ || type == type_) return peer_closed_;
    throw std::invalid_argument(
        fmt::format("a channel from rank {} carries type {}, and was opened for type {}; both ranks must open their "
                    "channels in the same order",
                    peer_, type, type_));
  };
  if (!endpoint_->wait(std::ref(ready), limit, options_.spin)) return ChannelStatus::timed_out;
  return peer_closed_ ? ChannelStatus::closed : ChannelStatus::ok;
}

void RawReceiver::take(std::span<std::byte> bytes, std::shared_ptr<const void> owner) {
  std::unique_lock lock(endpoint_->mutex);
  const std::unique_ptr<Transfer> transfer = endpoint_->transport->take(peer_, tag_, bytes, std::move(owner));
  if (transfer->done()) return;
  lock.unlock();
  endpoint_->wait([&] { return transfer->done(); }, std::nullopt, options_.spin);
}

void RawReceiver::close() {
  if (std::exchange(closed_, true)) return;
  const std::scoped_lock lock(endpoint_->mutex);
  endpoint_->send_text(peer_, tag_ + 1, "");
  if (!peer_closed_) endpoint_->drain(peer_, tag_);
}

}  // namespace yoke::detail
