// The partitioners' records in the cache.
#include "yoke/runtime/detail/schedule/cost_records.hpp"

#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test {

TEST_CASE("cost records: processes add to one private file, of bounded size") {
  const Sandbox sandbox;
  const std::string directory = sandbox.path("costs");
  detail::CostFile first(directory);
  detail::CostFile second(directory);
  first.save();
  CHECK(sandbox.file_count() == 0);

  const std::string odd_bytes("7 1\n\0\n", 6);
  first.put(1, odd_bytes);
  first.put(2, "old");
  first.put(3, std::string(detail::CostFile::kMostRecordBytes + 1, 'x'));
  second.put(2, "new");
  first.save();
  second.save();
  first.save();
  const detail::CostFile later(directory);
  CHECK(later.get(1) == odd_bytes);
  CHECK(later.get(2) == "new");
  CHECK(later.get(3).empty());
  CHECK(sandbox.run("stat -c %a costs costs/*").out == "700\n600\n");

  for (std::uint64_t key = 100; key < 99 + detail::CostFile::kMostRecords; ++key) first.put(key, "more");
  first.save();
  const detail::CostFile full(directory);
  CHECK(full.get(1).empty());
  CHECK(full.get(2) == "new");
  CHECK(full.get(100) == "more");
}

TEST_CASE("cost records: a damaged file is replaced, and a directory that cannot be had is no error") {
  const Sandbox sandbox;
  const auto stored_and_read = [&](const std::string& directory) {
    detail::CostFile file(sandbox.path(directory));
    CHECK(file.get(1).empty());
    file.put(1, "record");
    file.save();
    CHECK(file.get(1) == "record");
    return detail::CostFile(sandbox.path(directory)).get(1);
  };
  CHECK(stored_and_read("costs") == "record");
  REQUIRE(sandbox.run("truncate -s -1 costs/*; touch plain; mkdir other; ln -s other link").status == 0);
  CHECK(stored_and_read("costs") == "record");
  CHECK(stored_and_read("plain").empty());
  CHECK(stored_and_read("link").empty());
}

TEST_CASE("cost records: a key tells apart what changes an item's cost, and no more") {
  const Batch batch{"power", 100, {{0, "cpu0"}, {1, "cuda0", WorkerKind::cuda, "H100"}}, Placement::home, 256};
  const std::uint64_t key = detail::cost_key("node", "adaptive", batch);
  const auto is_same_after = [&](const std::function<void(Batch&)>& change) {
    Batch other = batch;
    change(other);
    return detail::cost_key("node", "adaptive", other) == key;
  };
  CHECK(is_same_after([](Batch& b) { b.items = 7; }));
  CHECK(is_same_after([](Batch& b) { b.workers.insert(b.workers.begin(), Worker{0, "cpu1"}); }));
  CHECK(!is_same_after([](Batch& b) { b.label = "product"; }));
  CHECK(!is_same_after([](Batch& b) { b.bytes_in = 512; }));
  CHECK(!is_same_after([](Batch& b) { b.exact_pieces = false; }));
  CHECK(!is_same_after([](Batch& b) { b.workers[1].model = "A100"; }));
  CHECK(detail::cost_key("laptop", "adaptive", batch) != key);
  CHECK(detail::cost_key("node", "plugin", batch) != key);
}

}  // namespace yoke::test
