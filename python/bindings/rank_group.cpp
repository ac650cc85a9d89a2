#include "yoke/python/bindings/rank_group.hpp"

#include <fmt/format.h>

#include <mutex>
#include <sstream>

#include "yoke/runtime/common/failure.hpp"

namespace yoke::python {
namespace {

// A rank's message is one of these and a cause, or else its own number and then its terms, a line for each.
constexpr char kRefusedInput = 'i';
constexpr char kRefusedRun = 'r';

void keep_until_exit(const Ranks& ranks) {
  static std::mutex mutex;
  static auto* const kept = new std::vector<Ranks>;
  const std::scoped_lock lock(mutex);
  kept->push_back(ranks);
}

void require_same_terms(const std::string& first, const std::string& other, std::size_t rank) {
  std::istringstream first_lines(first + '\n');
  std::istringstream other_lines(other + '\n');
  for (std::string expected, found; std::getline(first_lines, expected) && std::getline(other_lines, found);) {
    if (expected == found) continue;
    throw std::invalid_argument(fmt::format("every rank must make the same call, but rank 0 has {}, and rank {} has {}",
                                            expected, rank, found));
  }
}

}  // namespace

RankGroup::RankGroup(int fortran_handle) : ranks_(Ranks::of_communicator(fortran_handle)) { keep_until_exit(ranks_); }

std::vector<std::size_t> RankGroup::agree(const std::string& terms, std::size_t own) {
  ++*agreements_;
  if (ranks_.size() == 1) return {own};
  const std::vector<std::string> messages = ranks_.gather_all(fmt::format("{}\n{}\nnothing more", own, terms));
  for (std::size_t rank = 0; rank < messages.size(); ++rank) {
    const std::string cause = fmt::format("rank {}: {}", rank, messages[rank].substr(1));
    if (messages[rank][0] == kRefusedInput) throw std::invalid_argument(cause);
    if (messages[rank][0] == kRefusedRun) throw std::runtime_error(cause);
  }
  const auto terms_of = [&](std::size_t rank) { return messages[rank].substr(messages[rank].find('\n') + 1); };
  std::vector<std::size_t> numbers;
  for (std::size_t rank = 0; rank < messages.size(); ++rank) {
    require_same_terms(terms_of(0), terms_of(rank), rank);
    numbers.push_back(std::stoull(messages[rank]));
  }
  return numbers;
}

// The caller has an error of its own to raise, which matters more than that of ranks that have already failed.
void RankGroup::refuse(bool is_bad_input, const std::string& cause) const {
  failure_of([&] { ranks_.gather_all((is_bad_input ? kRefusedInput : kRefusedRun) + cause); });
}

void RankGroup::together(const std::function<void()>& body) const {
  std::exception_ptr interruption;
  try {
    ranks_.together([&] {
      try {
        body();
      } catch (const std::exception&) {
        throw;
      } catch (...) {
        interruption = std::current_exception();
        throw std::runtime_error("the call was interrupted or cancelled");
      }
    });
  } catch (const std::exception&) {
    if (!interruption) throw;
  }
  if (interruption) std::rethrow_exception(interruption);
}

}  // namespace yoke::python
