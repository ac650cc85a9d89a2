#include "yoke/codelets/stencil/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <tuple>

#include "yoke/codelets/stencil/tokens.hpp"
#include "yoke/formats/io/line_reader.hpp"
#include "yoke/formats/io/strings.hpp"
#include "yoke/partitioners/parse_number.hpp"

namespace yoke::stencil {

// A recursive descent, with a function for each level of precedence. Each returns its expression's node. Until
// number_names() has run, a name's node is a constant whose index is that of the name in `used_`.
// NOLINTBEGIN(misc-no-recursion): signed_value() bounds the depth
class Program::Parser {
 public:
  Parser(Program& program, std::string_view text) : program_(program), tokens_(tokens_of(text, program.origin_)) {}

  void parse() {
    while (next_ < tokens_.size()) {
      if (peek().kind != Token::Kind::end) statement();
      if (peek().kind != Token::Kind::end) fail_to_find("an operator or the line's end");
      ++next_;
    }
    if (assigned_.empty()) fail(tokens_.front(), "the program assigns no field; write a line such as u = u[-1,0]");
    number_names();
  }

 private:
  using Kind = Node::Kind;
  static constexpr std::string_view kHowToContinue = "; to spread a formula over lines, put it in parentheses";
  struct Definition {
    Token name;
    std::size_t node;
  };

  static const std::map<std::string_view, Kind>& functions() {
    static const std::map<std::string_view, Kind> kFunctions{
        {"where", Kind::where}, {"abs", Kind::abs}, {"min", Kind::min}, {"max", Kind::max}, {"sqrt", Kind::sqrt}};
    return kFunctions;
  }

  [[noreturn]] void fail(const Token& at, std::string_view cause) const {
    throw std::invalid_argument(fmt::format("{}: {}", program_.text_of({at.line, at.column}), cause));
  }
  [[noreturn]] void fail_to_find(std::string_view wanted, std::string_view hint = {}) const {
    fail(peek(), fmt::format("expected {}, and found {}{}", wanted,
                             peek().text.empty() ? "the line's end" : formats::quote(peek().text), hint));
  }

  const Token& peek() const { return tokens_[next_]; }
  bool accept(std::string_view symbol) {
    const bool is_next = peek().kind == Token::Kind::symbol && peek().text == symbol;
    if (is_next) ++next_;
    return is_next;
  }
  void close(const Token& opening, std::string_view symbol) {
    if (accept(symbol)) return;
    fail_to_find(
        fmt::format("'{}' for the '{}' at line {}, column {}", symbol, opening.text, opening.line, opening.column));
  }

  std::size_t add(const Token& at, const Node& node) {
    std::vector<Node>& nodes = program_.formula_.nodes;
    const auto [found, is_new] =
        known_.try_emplace({node.kind, node.operands, node.value, node.index, node.offset}, nodes.size());
    if (!is_new) return found->second;
    if (nodes.size() == kMostNodes) fail(at, fmt::format("a program may have {} operations and values", kMostNodes));
    nodes.push_back(node);
    program_.node_places_.push_back({at.line, at.column});
    return found->second;
  }

  const Token& own_name() {
    if (peek().kind != Token::Kind::name) fail_to_find("a name");
    const Token& name = tokens_[next_++];
    if (name.text.size() > kLongestName) fail(name, fmt::format("a name may have {} characters", kLongestName));
    if (name.text == "let" || name.text == "step" || functions().contains(name.text))
      fail(name, fmt::format("'{}' is a word of the language, and cannot be a name", name.text));
    return name;
  }

  void statement() {
    if (peek().kind == Token::Kind::symbol) fail_to_find("a name", kHowToContinue);
    const bool is_let = peek().text == "let";
    if (is_let) ++next_;
    const Token& name = own_name();
    if (peek().text == "[") fail(peek(), "a line sets every cell of its field, so its left side has no offset");
    if (!accept("=")) fail_to_find("'='");
    const std::size_t node = comparison();
    for (const auto* defined : {&lets_, &assigned_}) {
      if (const auto first = defined->find(name.text); first != defined->end())
        fail(name, fmt::format("line {} has already given '{}' its value", first->second.name.line, name.text));
    }
    if (const auto use = std::ranges::find(used_, name.text, &Token::text); is_let && use != used_.end())
      fail(*use, fmt::format("'{}' is used before its let on line {} has defined it", name.text, name.line));
    if (!is_let && assigned_.size() == kMostFields)
      fail(name, fmt::format("a program may assign {} fields", kMostFields));
    (is_let ? lets_ : assigned_).emplace(name.text, Definition{name, node});
  }

  std::size_t comparison() {
    static const std::map<std::string_view, Kind> kComparisons{{"<", Kind::less},        {">", Kind::less},
                                                               {"<=", Kind::less_equal}, {">=", Kind::less_equal},
                                                               {"==", Kind::equal},      {"!=", Kind::not_equal}};
    std::size_t left = sum();
    if (!kComparisons.contains(peek().text)) return left;
    const Token& symbol = tokens_[next_++];
    std::size_t right = sum();
    if (kComparisons.contains(peek().text)) fail(peek(), "comparisons do not chain; write (a < b) * (b < c)");
    if (symbol.text[0] == '>') std::swap(left, right);
    return add(symbol, {kComparisons.at(symbol.text), {left, right}});
  }

  std::size_t sum() {
    std::size_t left = product();
    while (accept("+") || accept("-")) {
      const Token& symbol = tokens_[next_ - 1];
      left = add(symbol, {symbol.text == "+" ? Kind::add : Kind::subtract, {left, product()}});
    }
    return left;
  }

  std::size_t product() {
    std::size_t left = signed_value();
    while (accept("*") || accept("/")) {
      const Token& symbol = tokens_[next_ - 1];
      left = add(symbol, {symbol.text == "*" ? Kind::multiply : Kind::divide, {left, signed_value()}});
    }
    return left;
  }

  std::size_t signed_value() {
    const Token& first = peek();
    if (depth_++ > kMostNesting) fail(first, fmt::format("expressions may nest {} deep", kMostNesting));
    std::size_t node = 0;
    if (accept("-")) {
      node = add(first, {Kind::negate, {signed_value()}});
    } else {
      node = accept("+") ? signed_value() : value();
    }
    --depth_;
    return node;
  }

  std::size_t value() {
    const Token& first = peek();
    if (accept("(")) {
      const std::size_t inner = comparison();
      close(first, ")");
      return inner;
    }
    if (first.kind == Token::Kind::number) return literal();
    if (first.kind != Token::Kind::name)
      fail_to_find("a number, a name or '('", peek().text.empty() ? kHowToContinue : "");
    if (tokens_[next_ + 1].text == "(") return call();
    if (first.text == "step") return add(tokens_[next_++], {Kind::step});
    return named_value();
  }

  std::size_t literal() {
    const Token& number = tokens_[next_++];
    const std::optional<double> parsed = parse_number<double>(number.text);
    if (!parsed) {
      const bool has_letters = number.text.find_first_not_of("0123456789.eE+-") != std::string_view::npos;
      fail(number,
           formats::quote(number.text) + (has_letters ? " is no number; numbers have no suffix, and a product has *"
                                                      : " is no number that a double can hold"));
    }
    return add(number, {.kind = Kind::literal, .value = *parsed});
  }

  std::size_t call() {
    const Token& name = tokens_[next_++];
    const Token& opening = tokens_[next_++];
    if (!functions().contains(name.text)) {
      fail(name, formats::quote(name.text) +
                     " is no function; they are where, abs, min, max and sqrt, and an offset stands in [ ]");
    }
    Node node{functions().at(name.text)};
    std::vector arguments{comparison()};
    while (accept(",")) arguments.push_back(comparison());
    close(opening, ")");
    const bool takes_more = node.arity() == 2;
    if (takes_more ? arguments.size() < 2 : arguments.size() != node.arity()) {
      fail(name, fmt::format("{} takes {} argument{}, and has {}", name.text, node.arity(),
                             takes_more ? "s or more" : (node.arity() == 1 ? "" : "s"), arguments.size()));
    }
    std::copy_n(arguments.begin(), node.arity(), node.operands.begin());
    std::size_t result = add(name, node);
    for (std::size_t i = node.arity(); i < arguments.size(); ++i)
      result = add(name, {node.kind, {result, arguments[i]}});
    return result;
  }

  std::size_t named_value() {
    const Token& name = own_name();
    if (const auto let = lets_.find(name.text); let != lets_.end()) {
      if (peek().text == "[")
        fail(peek(), fmt::format("'{}' is a let, which has a value only at this cell", name.text));
      return let->second.node;
    }
    const auto index = static_cast<std::size_t>(std::ranges::find(used_, name.text, &Token::text) - used_.begin());
    if (index == used_.size()) used_.push_back(name);
    return add(name, {.kind = Kind::constant, .index = index, .offset = peek().text == "[" ? offsets() : Triple{}});
  }

  Triple offsets() {
    const Token& opening = tokens_[next_++];
    Triple all{};
    std::size_t axes = 0;
    for (; axes == 0 || accept(","); ++axes) {
      if (axes == all.size()) fail(peek(), "a grid has at most 3 axes");
      all[axes] = offset();
    }
    close(opening, "]");
    if (peek().text == "[") fail(peek(), "the offsets stand in one pair of brackets, as in u[-1,0]");
    if (program_.axes_ == 0) {
      program_.axes_ = axes;
      program_.axes_place_ = {opening.line, opening.column};
    } else if (axes != program_.axes_) {
      fail(opening, fmt::format("this offset is for {} ax{}s, and the first one, on line {}, is for {}", axes,
                                axes == 1 ? 'i' : 'e', program_.axes_place_.line, program_.axes_));
    }
    return all;
  }

  std::int64_t offset() {
    const bool is_negative = !accept("+") && accept("-");
    if (!formats::is_digits(peek().text) || peek().kind != Token::Kind::number)
      fail_to_find("an offset from this cell, which is a whole number as in u[-1,0]");
    const Token& digits = tokens_[next_++];
    const std::int64_t distance = parse_number<std::int64_t>(digits.text).value_or(kMostOffset + 1);
    if (distance > kMostOffset) fail(digits, fmt::format("an offset may be from -{0} to {0}", kMostOffset));
    return is_negative ? -distance : distance;
  }

  void number_names() {
    for (const auto& [name, definition] : assigned_) {
      program_.fields_.emplace_back(name);
      program_.field_places_.push_back({definition.name.line, definition.name.column});
      program_.formula_.results.push_back(definition.node);
    }
    for (const Token& name : used_) {
      if (assigned_.contains(name.text)) continue;
      if (program_.inputs_.size() == kMostInputs)
        fail(name, fmt::format("a program may have {} names that no line assigns", kMostInputs));
      program_.inputs_.emplace_back(name.text);
    }
    std::ranges::sort(program_.inputs_);
    for (Node& node : program_.formula_.nodes) {
      if (node.kind != Kind::constant) continue;
      const std::string_view name = used_[node.index].text;
      if (assigned_.contains(name)) node.kind = Kind::field;
      const std::vector<std::string>& names = node.kind == Kind::field ? program_.fields_ : program_.inputs_;
      node.index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    }
  }

  Program& program_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  std::size_t depth_ = 0;
  std::map<std::string_view, Definition> lets_, assigned_;
  std::vector<Token> used_;  // the first use of each name that is no let
  std::map<std::tuple<Kind, std::array<std::size_t, 3>, double, std::size_t, Triple>, std::size_t> known_;
};
// NOLINTEND(misc-no-recursion)

Program::Program(std::string_view text, std::string origin) : origin_(std::move(origin)) {
  if (text.size() > kMostBytes)
    throw std::invalid_argument(fmt::format("{}: a program may have {} bytes", origin_, kMostBytes));
  Parser(*this, text).parse();
}

std::string Program::place_of(const std::string& name) const {
  if (const auto field = std::ranges::find(fields_, name); field != fields_.end())
    return text_of(field_places_[field - fields_.begin()]);
  const auto first_use = std::ranges::find_if(formula_.nodes, [&](const Node& node) {
    return node.kind == Node::Kind::constant && inputs_[node.index] == name;
  });
  return first_use == formula_.nodes.end() ? origin_ : place_of(first_use - formula_.nodes.begin());
}

std::string Program::text_of(Place place) const { return fmt::format("{}:{}:{}", origin_, place.line, place.column); }

}  // namespace yoke::stencil
