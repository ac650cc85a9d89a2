// Prints the IDs that two files share, by blind RSA signatures. The client learns those, and how many IDs the server
// has; the server learns only how many the client has. Usage: set_intersection CLIENT_IDS SERVER_IDS [DEVICES]
#include <iostream>
#include <set>
#include <yoke/workloads/rsa/evaluator.hpp>
#include <yoke/workloads/rsa/item_file.hpp>

namespace rsa = yoke::rsa;

/// One a line. Each counts once, or the server would see how many lines repeat.
rsa::Strings read_ids(const std::string& path) {
  const rsa::Strings lines = rsa::ItemReader(path, rsa::Coding::id).read();
  std::set<std::string_view> seen;
  rsa::Strings ids;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (seen.insert(lines.text(i)).second) ids.push_back(lines[i]);
  }
  return ids;
}

int main(int argc, char** argv) try {
  if (argc < 3) throw std::invalid_argument("usage: set_intersection CLIENT_IDS SERVER_IDS [DEVICES]");
  const rsa::Strings client_ids = read_ids(argv[1]);
  const rsa::Strings server_ids = read_ids(argv[2]);
  yoke::Runtime runtime({.devices = argc > 3 ? argv[3] : "auto"});

  // The server makes a key for this run, and sends its public part.
  const auto key = rsa::PrivateKey::generate();
  const rsa::Evaluator server(runtime, key);
  const rsa::Evaluator client(runtime, key.public_key());

  // The client sends request.blinded: random numbers, as far as the server can tell.
  const rsa::Blinded request = client.blind(client.hash(client_ids), rsa::BlindVariant::raw);

  // The server sends their signatures, and a tag for each ID of its own. Sorting the tags hides the order of its file.
  const rsa::Strings reply = server.sign(request.blinded);
  const rsa::Strings server_tags = server.tag(server.sign(server.hash(server_ids)));
  std::set<std::string_view> sorted_tags;
  for (std::size_t i = 0; i < server_tags.size(); ++i) sorted_tags.insert(server_tags.text(i));

  // Only a signature gives an ID's tag, so the client can look up no IDs but those that it asked about.
  const rsa::Strings client_tags = client.tag(client.unblind(request.state, reply));
  for (std::size_t i = 0; i < client_ids.size(); ++i) {
    if (sorted_tags.contains(client_tags.text(i))) std::cout << client_ids.text(i) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
