#include "yoke/cli/common/descriptor.hpp"

#include <algorithm>
#include <filesystem>

#include "yoke/formats/tables/number.hpp"

namespace yoke::cli {

NamedValue::NamedValue(const std::string& text)
    : name(text.substr(0, text.find('='))), value(text.substr(std::min(name.size() + 1, text.size()))) {}

bool NamedValue::is_number() const { return formats::parse_number(value) || formats::parse_number(value, ','); }

bool Argument::hides(const std::string& text) const {
  if (kind == Kind::value) return is_secret();
  std::error_code ignored;
  if (kind != Kind::input || std::filesystem::exists(text, ignored)) return false;
  // A word that names no file may be a mistyped number, or a key that was given in place of its file's name.
  const std::string suffix = std::filesystem::path(text).extension();
  const bool has_file_suffix = suffix.size() > 2 && std::isalpha(static_cast<unsigned char>(suffix[1])) != 0;
  const bool has_digit = text.find_first_of("0123456789") != std::string::npos;
  return text.find_first_of("\n{") != std::string::npos || formats::parse_number(text) ||
         (takes_number && has_digit && (!has_file_suffix || formats::parse_number(text, ',')));
}

bool Argument::has_name(std::string_view wanted) const {
  return (',' + names + ',').find(std::string(",").append(wanted).append(",")) != std::string::npos;
}

Argument::Paths Argument::given_paths() const {
  if (!is_named) return given;
  Paths all;
  for (const std::string& text : given) {
    const NamedValue each(text);
    if (!each.is_number() && std::ranges::count(all, each.value) == 0) all.push_back(each.value);
  }
  return all;
}

Argument::Paths Argument::paths() const {
  Paths all;
  for (const std::string& path : given_paths()) {
    if (path.empty()) continue;
    std::ranges::copy(files_in ? files_in(path) : Paths{path}, std::back_inserter(all));
  }
  if (all.empty() && defaults_to_stream && defaults_to_stream()) all.emplace_back("-");
  return all;
}

Argument& Command::add(Argument::Kind kind, const std::string& names, const std::string& text) {
  Argument& added = arguments.emplace_back(Argument{.kind = kind, .names = names, .help = text});
  return added.shown_as(added.is_file() ? "FILE" : "VALUE");
}

Argument& Command::flag(const std::string& names, bool& value, const std::string& text) {
  Argument& added = add(Argument::Kind::flag, names, text);
  added.store = [&value](const std::string& given) { value = given == "true"; };
  return added;
}

Argument& Command::output(const std::string& names, OutputPath& value, const std::string& text) {
  Argument& added = bind(add(Argument::Kind::output, names, text), value.path);
  added.output = &value;
  return added;
}

Argument& Command::result(OutputPath& value, const std::string& text) {
  return output("-o,--output", value, text).or_standard_stream();
}

const Argument* Command::argument(std::string_view wanted) const {
  const auto found = std::ranges::find_if(arguments, [&](const Argument& each) { return each.has_name(wanted); });
  return found != arguments.end() ? &*found : nullptr;
}

const Argument* Command::positional(std::size_t index) const {
  for (const Argument& each : arguments) {
    if (each.is_positional() && (each.repeats == Argument::Repeats::each_counts || index-- == 0)) return &each;
  }
  return nullptr;
}

const Command* Command::subcommand(std::string_view wanted) const {
  const auto found = std::ranges::find(subcommands, wanted, &Command::name);
  return found != subcommands.end() ? *found : nullptr;
}

}  // namespace yoke::cli
