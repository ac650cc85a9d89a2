#include "yoke/runtime/channel.hpp"

#include <numeric>
#include <random>

#include "yoke/tests/support/ranks.hpp"

namespace yoke::test {

using namespace std::chrono_literals;

TEST_CASE("channel: messages of any length arrive whole and in order, and then it closes") {
  for (const std::size_t capacity : {1U, 2U, 7U}) {
    std::mt19937 random(5);
    std::vector<std::vector<int>> sent(300);
    for (std::vector<int>& message : sent) {
      message.resize(1 + random() % (random() % 20 == 0 ? 100'000 : 9));
      std::iota(message.begin(), message.end(), static_cast<int>(random() % 1000));
    }
    std::vector<std::vector<int>> received;
    on_ranks(2, [&](const Ranks& ranks) {
      if (ranks.rank() == 1) {
        Sender<int> sender(ranks, 0, {.capacity = capacity, .receipt_every = (capacity + 1) / 2});
        for (std::vector<int> message : sent)
          expect_open(message.size() % 2 == 0 ? sender.send(message) : sender.send_copy(message));
        return;
      }
      Receiver<int> receiver(ranks, 1);
      for (std::vector<int> message; receiver.receive(message) == ChannelStatus::ok;) received.push_back(message);
    });
    CHECK((received == sent));
  }
}

TEST_CASE("channel: a full one holds its sender back, and either end can time out") {
  const std::vector<Ranks> ranks = Ranks::in_process(2);
  Sender<double> sender(ranks[0], 1, {.capacity = 3});
  Receiver<double> receiver(ranks[1], 0);
  std::vector<double> message{7};
  CHECK(receiver.receive(message, 2ms) == ChannelStatus::timed_out);
  for (const double value : {1, 2, 3}) CHECK(sender.send_copy({&value, 1}, 0ms) == ChannelStatus::ok);
  CHECK(sender.send(message, 2ms) == ChannelStatus::timed_out);
  CHECK(message == std::vector{7.0});
  CHECK(sender.flush(0ms) == ChannelStatus::timed_out);

  std::vector<double> first;
  CHECK(receiver.receive(first, 0ms) == ChannelStatus::ok);
  CHECK(first == std::vector{1.0});
  CHECK(sender.send(message, 0ms) == ChannelStatus::ok);
  sender.close();
  CHECK_THROWS_WITH(sender.send(first), has("closed"));
  for (const double value : {2, 3, 7}) {
    CHECK(receiver.receive(message) == ChannelStatus::ok);
    CHECK(message == std::vector{value});
  }
  CHECK(receiver.receive(message) == ChannelStatus::closed);
  CHECK(receiver.receive(message) == ChannelStatus::closed);
}

TEST_CASE("channel: with fewer receipts, room comes back several messages at a time") {
  const std::vector<Ranks> ranks = Ranks::in_process(2);
  Sender<int> sender(ranks[0], 1, {.capacity = 4, .receipt_every = 2});
  Receiver<int> receiver(ranks[1], 0);
  std::vector<int> message{1};
  for (const int room : {4, 0, 2, 0, 2}) {
    int sent = 0;
    while (sender.send_copy(message, 0ms) == ChannelStatus::ok) ++sent;
    CHECK(sent == room);
    CHECK(receiver.receive(message) == ChannelStatus::ok);
  }
}

TEST_CASE("channel: a message that is lent comes back as it was") {
  std::vector<std::vector<int>> held{{4, 5}, {}};
  const int* const storage = held[0].data();
  on_ranks(2, [&](const Ranks& ranks) {
    expect_open(ranks.rank() == 0 ? Sender<int>(ranks, 1).lend(held[0]) : Receiver<int>(ranks, 0).receive(held[1]));
  });
  CHECK(held == std::vector<std::vector<int>>{{4, 5}, {4, 5}});
  CHECK(held[0].data() == storage);
}

TEST_CASE("channel: a receiver that closes frees its sender, and the next channel starts clean") {
  const std::vector<Ranks> ranks = Ranks::in_process(2);
  std::vector<int> message{1};
  Sender<int> old_sender(ranks[0], 1, {.capacity = 1});
  Sender<int> new_sender(ranks[0], 1);
  old_sender.send_copy(message);
  Receiver<int>(ranks[1], 0).close();
  CHECK(old_sender.send(message) == ChannelStatus::closed);

  new_sender.send_copy(std::vector{2});
  CHECK(Receiver<int>(ranks[1], 0).receive(message) == ChannelStatus::ok);
  CHECK(message == std::vector{2});
}

TEST_CASE("channel: misuse is named") {
  const std::vector<Ranks> ranks = Ranks::in_process(2);
  CHECK_THROWS_WITH(Sender<int>(ranks[0], 2), has("no rank 2"));
  CHECK_THROWS_WITH(Sender<int>(ranks[0], 1, {.capacity = 0}), has("capacity"));
  Sender<int> sender(ranks[0], 1);
  CHECK_THROWS_WITH(sender.send_copy({}), has("must have 1 to"));
  std::vector<float> message;
  CHECK_THROWS_WITH(Receiver<float>(ranks[1], 0).receive(message), has("was opened for type"));
}

TEST_CASE("ranks: each gets everyone's value") {
  std::vector<std::vector<std::size_t>> seen(5);
  on_ranks(5, [&](const Ranks& ranks) { seen[ranks.rank()] = ranks.gather_values(ranks.rank() * 3); });
  for (const auto& values : seen) CHECK(values == std::vector<std::size_t>{0, 3, 6, 9, 12});
}

TEST_CASE("ranks: a failure on any one ends the waits of all, with its own message and type") {
  for (const std::size_t culprit : {0U, 2U}) {
    const auto body = [&](const Ranks& ranks) {
      if (ranks.rank() == culprit) throw std::invalid_argument("the real cause");
      std::vector<int> message;
      expect_open(Receiver<int>(ranks, (ranks.rank() + 1) % 3).receive(message));
    };
    CHECK_THROWS_WITH(on_ranks(3, body), culprit == 0 ? "the real cause" : "rank 2: the real cause");
    CHECK_THROWS_AS(on_ranks(3, body), std::invalid_argument);
  }
}

TEST_CASE("channel: on MPI, within the program's own communicators") {
  NEEDS_MPI();
  for (const std::string& options : {std::string(), kOverTcp}) {
    const Outcome outcome = Sandbox().run(mpirun(4, options) + "mpi_probe");
    INFO(options << '\n' << outcome.err);
    CHECK(outcome.status == 0);
    CHECK(outcome.out == "ok\nok\nok\nok\n");
  }
}

}  // namespace yoke::test
