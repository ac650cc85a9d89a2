// Several ranks in a test: as threads, or as processes under Open MPI.
#pragma once

#include <future>

#include "yoke/runtime/ranks.hpp"
#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test {

/// Catch2's macros are not for threads, so `body` must leave its findings for the caller.
inline void on_ranks(std::size_t count, const std::function<void(const Ranks&)>& body) {
  std::vector<std::future<void>> threads;
  for (const Ranks& ranks : Ranks::in_process(count)) {
    threads.push_back(std::async(std::launch::async, [ranks, &body] { ranks.together([&] { body(ranks); }); }));
  }
  for (std::future<void>& thread : threads) thread.get();
}

/// The start of a command line. Open MPI leaks, and its own report of a failed rank is left out.
inline std::string mpirun(int ranks, const std::string& options = "") {
  return std::string("ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 mpirun -q --allow-run-as-root --oversubscribe -n ")
      .append(std::to_string(ranks))
      .append(" ")
      .append(options)
      .append(" ");
}

inline const std::string kOverTcp = "--mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lo";

inline bool has_open_mpi() {
#ifdef YOKE_HAS_MPI
  return Sandbox().run("mpirun --version | grep 'Open MPI'").status == 0;
#else
  return false;
#endif
}

}  // namespace yoke::test

#define NEEDS_MPI() SKIP_UNLESS(yoke::test::has_open_mpi(), "needs Open MPI")
