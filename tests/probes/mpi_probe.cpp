// A program that owns MPI, splits four ranks into pairs, and has traffic of its own beside yoke's.
#include <mpi.h>

#include <iostream>

#include "yoke/runtime/channel.hpp"

namespace {

using namespace std::chrono_literals;
using yoke::ChannelStatus;

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

std::vector<int> message_for(int pair, int index) {
  std::vector<int> message(index % 3 == 2 ? 1 << 20 : 1 + index, pair * 100 + index);
  return message;
}

void produce(const yoke::Ranks& ranks, int pair) {
  yoke::Sender<int> sender(ranks, 1, {.capacity = 2});
  for (const int index : {0, 1}) yoke::expect_open(sender.send_copy(message_for(pair, index)));
  require(sender.send_copy(message_for(pair, 2), 30ms) == ChannelStatus::timed_out, "no back-pressure");
  ranks.gather_all("");
  for (int index = 2; index < 20; ++index) yoke::expect_open(sender.send_copy(message_for(pair, index)));
  sender.close();

  yoke::Sender<int> unwanted(ranks, 1, {.capacity = 8, .receipt_every = 4});
  while (unwanted.send_copy(message_for(pair, 2)) == ChannelStatus::ok) {
  }
}

void consume(const yoke::Ranks& ranks, int pair) {
  yoke::Receiver<int> receiver(ranks, 0);
  ranks.gather_all("");
  std::vector<int> message;
  int index = 0;
  while (receiver.receive(message) == ChannelStatus::ok)
    require(message == message_for(pair, index++), "wrong message");
  require(index == 20, "messages were lost");
  yoke::expect_open(yoke::Receiver<int>(ranks, 0).receive(message));
}

}  // namespace

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm pair{};
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &pair);
  int heard = -1;
  MPI_Request anything{};
  MPI_Irecv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, pair, &anything);
  {
    const yoke::Ranks ranks = yoke::Ranks::of_communicator(MPI_Comm_c2f(pair));
    ranks.together([&] { (ranks.rank() == 0 ? produce : consume)(ranks, rank / 2); });
  }
  MPI_Send(&rank, 1, MPI_INT, 1 - rank % 2, 0, pair);
  MPI_Wait(&anything, MPI_STATUS_IGNORE);
  require(heard == (rank ^ 1), "yoke's messages reached the program");
  MPI_Finalize();
  std::cout << "ok\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
