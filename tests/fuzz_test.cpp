// Seeded damage to good files. A reader must take the result or refuse it with std::invalid_argument; the sanitizers'
// build sees the rest. YOKE_FUZZ_ROUNDS makes a longer run.
#include <fmt/format.h>

#include <random>

#include "yoke/codelets/stencil/program.hpp"
#include "yoke/formats/arrays/array_file.hpp"
#include "yoke/formats/graphs/graph.hpp"
#include "yoke/formats/io/container.hpp"
#include "yoke/formats/pictures/png.hpp"
#include "yoke/formats/tables/field_table.hpp"
#include "yoke/formats/tables/ids.hpp"
#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/shell.hpp"
#include "yoke/workloads/ckks/evaluator.hpp"
#include "yoke/workloads/ckks/seal_format.hpp"
#include "yoke/workloads/fhe/job.hpp"
#include "yoke/workloads/fhe/plan_file.hpp"

namespace yoke::test {
namespace {

using namespace std::string_view_literals;

constexpr std::array kFuzzWords{"0"sv,
                                "1"sv,
                                "-1"sv,
                                "3"sv,
                                "99"sv,
                                "10000"sv,
                                "4294967296"sv,
                                "281474976710656"sv,
                                "18446744073709551615"sv,
                                "1e308"sv,
                                "1e-320"sv,
                                "1e99999999"sv,
                                "0.5"sv,
                                "nan"sv,
                                "0x"sv,
                                "true"sv,
                                "True"sv,
                                R"("mfp")"sv,
                                R"("fixed")"sv,
                                R"("per-weight")"sv,
                                "[]"sv,
                                ","sv,
                                ";"sv,
                                R"(")"sv,
                                "'"sv,
                                "("sv,
                                ")"sv,
                                "\n"sv,
                                "\r"sv,
                                "\t"sv,
                                "#"sv,
                                "sep="sv,
                                ">f2"sv,
                                "|b1"sv,
                                "<f16"sv,
                                "\xEF\xBB\xBF"sv,
                                "\xFF\xFE"sv,
                                "\0\0\0\0\0\0\0\0"sv,
                                "\0\0\0\0\0\0\0\x80"sv,
                                "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"sv,
                                "\x01\0"sv,
                                "\x02\0"sv,
                                "\x10\0"sv};

// Most changes fall on the ends of a long file, where its fields are.
std::string mutated(std::string bytes, std::mt19937_64& random) {
  for (std::size_t changes = 1 + random() % 3; changes != 0 && !bytes.empty(); --changes) {
    const std::size_t near = random() % std::min<std::size_t>(bytes.size(), bytes.size() > 2000 ? 200 : 2000);
    const std::size_t at = random() % 8 == 0   ? random() % bytes.size()
                           : random() % 4 == 0 ? bytes.size() - 1 - near
                                               : near;
    const std::string_view word = kFuzzWords[random() % kFuzzWords.size()];
    const std::size_t number = std::min(bytes.find_first_of("0123456789", at), bytes.size());
    switch (random() % 8) {
      case 0:
        bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
        break;
      case 1:
        bytes.replace(at, word.size(), word);
        break;
      case 2:
        bytes.insert(at, word);
        break;
      case 3:
        bytes.erase(at, random() % 4 == 0 ? std::string::npos : 1 + random() % 8);
        break;
      case 4:
        bytes.insert(at, bytes.substr(random() % bytes.size(), random() % 64));
        break;
      case 5:
        bytes[at] = static_cast<char>(random() % 5);
        break;
      default:
        bytes.replace(number, bytes.find_first_not_of("0123456789.", number) - number, word);
    }
  }
  return bytes;
}

void fuzz(const std::string& good, std::size_t rounds, const std::function<void(const std::string&)>& read) {
  const char* const asked = std::getenv("YOKE_FUZZ_ROUNDS");
  read(good);
  std::size_t refused = 0;
  for (std::size_t round = 0; round < (asked != nullptr ? std::stoul(asked) : rounds); ++round) {
    std::mt19937_64 random(round);
    const std::string bytes = mutated(good, random);
    try {
      read(bytes);
    } catch (const std::invalid_argument&) {
      ++refused;
    } catch (const std::exception& error) {
      FAIL(fmt::format("round {} threw \"{}\" for {}", round, error.what(), bytes.substr(0, 2000)));
    }
  }
  CHECK(refused != 0);
}

std::string stored_fhe(const std::string& name) { return read_text(YOKE_SOURCE_DIR "/tests/samples/fhe-1/" + name); }
fhe::Plan parsed_plan(const std::string& text) { return fhe::plan_from_json(formats::JsonField::parse(text, "plan")); }

}  // namespace

TEST_CASE("fuzz: arrays in .npy files and tables") {
  const Sandbox sandbox;
  std::string fortran =
      formats::npy_header(formats::NpyType::int64, std::vector<std::size_t>{2, 3, 2}).append(96, '\0');
  fortran.replace(fortran.find("False"), 5, "True ");
  for (const std::string& good :
       {formats::npy_header(formats::NpyType::float64, std::vector<std::size_t>{3, 4}).append(96, '\x3F'), fortran,
        std::string("1,2.5,-3e2\n4,5,6\n"), std::string("\xEF\xBB\xBF;a;b\r\n0;\"1.234,5\";2\r\n1;3,5;4\r\n"),
        std::string("0,1\n1,5\n2,25\n"), std::string("\"a\" \"b\"\n\"1\" 1 2\n\"2\" 3 4\n"),
        std::string("# note\n1 2\t3\n\n4 5 6"),
        std::string("\xFF\xFE"
                    "1\0,\0"
                    "2\0\n\0"sv)}) {
    fuzz(good, 400, [&](const std::string& bytes) {
      const formats::ArrayFile file(sandbox.write("array", bytes), {.decimal_mark = '.'},
                                    [](const auto& shape) { return shape[0] == 2; });
      std::size_t count = 1;
      for (const std::size_t side : file.shape()) count *= side;
      if (count > bytes.size()) throw std::logic_error("it has more elements than bytes");
      std::vector<double> values(count);
      file.read<double>(0, values);
    });
  }
}

TEST_CASE("fuzz: tables of named columns") {
  const Sandbox sandbox;
  for (const char* good : {"2,3,5\n0x10,7,11\n", "id;Modulus;base;exponent\r\n\"a;b\";5;2;3\r\n# end\r\n"}) {
    fuzz(good, 400, [&](const std::string& bytes) {
      formats::FieldTable table(sandbox.write("table", bytes), {"base", "exponent", "modulus"});
      for (formats::TableRow row; table.next(row);) {
        if (row.cells.size() != 3) throw std::logic_error("a row has the wrong cells");
      }
    });
  }
}

TEST_CASE("fuzz: IDs") {
  const Sandbox sandbox;
  for (const char* good :
       {"ann\n\"bob\"\n1e+05\n", ",id,note\n0,17.0,\"a\nb\"\n1,x,\n", "\"id\"\n\"1\" 5\n\"2\" 7\n"}) {
    fuzz(good, 400, [&](const std::string& bytes) {
      formats::IdReader ids(sandbox.write("ids", bytes));
      for (std::string_view id; ids.next(id);) {
        if (id.empty() || id.find('\n') != std::string_view::npos) throw std::logic_error("a bad ID");
      }
    });
  }
}

TEST_CASE("fuzz: graphs") {
  const Sandbox sandbox;
  for (const char* good :
       {"%%MatrixMarket matrix coordinate real symmetric\n% note\n3 3 2\n2 1 1.5\n3 2 4\n",
        "%%MatrixMarket matrix array integer general\n2 2\n0\n1\n2\n0\n", "c note\np sp 3 2\na 1 2 5\na 2 3 1\n",
        "3 2 0\n0 1\n1 1\n2 0\n1 7\n2 9\n", "source,target,weight\n0,1,2.5\n1,2,3\n", "0 1 {'weight': 2}\n1 2 {}\n",
        "% sym posweighted\n1 2 5 99\n2 3 1 99\n", ",u,v,w\n0,0,2,1\n1,2,3,1\n"}) {
    fuzz(good, 400, [&](const std::string& bytes) {
      const formats::Graph graph = formats::read_graph(sandbox.write("graph", bytes), {.weighted = true});
      const bool is_sound = std::ranges::all_of(graph.edges, [&](const formats::Edge& edge) {
        return std::max(edge.from, edge.to) < graph.vertices && edge.weight >= 0;
      });
      if (!is_sound || graph.source >= std::max<std::size_t>(1, graph.vertices)) throw std::logic_error("a bad graph");
    });
  }
}

TEST_CASE("fuzz: pictures") {
  const Sandbox sandbox;
  for (const std::string& good :
       {std::string("P2\n# note\n3 2\n99\n1 2 3\n4 5 6\n"), std::string("P5 2 1 300\n\1\2\1\3P5 2 1 300\n\1\4\1\5"),
        formats::to_png("abcdefghijkl", 2, formats::Channels::colour)}) {
    fuzz(good, 400, [&](const std::string& bytes) {
      const formats::Pictures read = formats::read_pictures(sandbox.write("picture", bytes), 1 << 20);
      if (read.pixels.size() != read.count * read.rows * read.columns || std::ranges::max(read.pixels) >= read.levels)
        throw std::logic_error("a bad picture");
    });
  }
}

TEST_CASE("fuzz: programs of equations") {
  for (const char* good : {"let lap = u[-1,0] + u[1,0] - 2*u  # note\r\nu = 2*u - old + c * lap; old = u\n",
                           "u = where(u[8] <= 1e-3, min(abs(-u), step, .5), \\\n sqrt(u) / (f[-1] != 2))"})
    fuzz(good, 1000, [](const std::string& text) { const stencil::Program program(text); });
}

TEST_CASE("fuzz: plans") {
  for (const char* name : {"packed.json", "mop.json"})
    fuzz(stored_fhe(name), 500, [](const std::string& text) { to_json(parsed_plan(text)); });
}

TEST_CASE("fuzz: SEAL's objects") {
  Runtime runtime({.devices = "cpu"});
  const ckks::Parameters parameters(4096, ckks::primes_of_sizes(4096, {40, 30}));
  ckks::Evaluator evaluator(runtime, parameters);
  const ckks::SecretKey secret = evaluator.secret_key();
  const std::vector<double> values{1, 2};
  const ckks::Batch seeded = evaluator.encrypt(ckks::in_slots(parameters, values), secret, 0x1p15);
  const auto check = [&](const auto& object, const auto& read, formats::Compression method = {}) {
    std::string good;
    ckks::write_seal([&](std::string_view part) { good.append(part); }, object, {1, method});
    fuzz(good, 150, [&](const std::string& bytes) { read(formats::MemorySource(bytes, "object"), parameters); });
  };
  check(parameters, [](const auto& source, const auto& /*parameters*/) { ckks::read_parameters(source); });
  check(secret, ckks::read_secret_key);
  check(evaluator.relin_key(secret), ckks::read_relin_key);
  check(evaluator.galois_keys(secret, {1}), ckks::read_galois_keys);
  check(evaluator.multiply(seeded, seeded), ckks::read_ciphertexts);
  for (const auto method : {formats::Compression::none, formats::Compression::zlib, formats::Compression::zstd})
    check(seeded, ckks::read_ciphertexts, method);
}

// Checksums would stop nearly all damage, so each file is also taken apart, changed, and given new ones.
TEST_CASE("fuzz: encrypted grids and public keys, which never give a wrong grid") {
  Runtime runtime({.devices = "cpu"});
  fhe::Job job(runtime, parsed_plan(stored_fhe("packed.json")));
  const auto from = [](const std::string& bytes) { return formats::MemorySource(bytes, "file"); };
  const fhe::SecretKey secret = fhe::read_secret_key(from(stored_fhe("secret.key")), job.parameters());
  const fhe::PublicKey key = fhe::read_public_key(from(stored_fhe("public.key")), job.parameters());
  const auto decrypted = [&](const std::string& bytes) {
    std::vector<double> cells(5);
    job.decrypt(from(bytes), secret).cells(0, cells);
    return cells;
  };
  const std::vector<double> expected = decrypted(stored_fhe("packed.result"));
  const auto check = [&](const std::string& name, std::string_view kind,
                         const std::function<void(const std::string&)>& read) {
    const std::string good = stored_fhe(name);
    fuzz(good, 100, read);
    const formats::MemorySource source(good, name);
    const formats::ContainerReader parts(source, {kind, 1});
    std::string payload(parts.payload_bytes(), '\0');
    parts.read(0, payload);
    fuzz(parts.header() + payload, 100, [&](std::string_view changed) {
      const std::string_view header = changed.substr(0, parts.header().size());
      std::string bytes;
      formats::ContainerWriter file([&](std::string_view part) { bytes.append(part); }, {kind, 1}, header,
                                    changed.size() - header.size());
      file.write(changed.substr(header.size()));
      file.finish();
      read(bytes);
    });
  };
  check("public.key", "fhe-key", [&](const std::string& bytes) { fhe::read_key(from(bytes), job.parameters()); });
  check("packed.input", "fhe-grid",
        [&](const std::string& bytes) { job.advance(from(bytes), key, [](std::string_view) {}); });
  check("packed.result", "fhe-grid", [&](const std::string& bytes) {
    if (decrypted(bytes) != expected) throw std::logic_error("a wrong grid");
  });
}

}  // namespace yoke::test
