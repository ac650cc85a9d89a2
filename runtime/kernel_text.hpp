// The text of an item or group kernel, and the device kernels that are generated from it.
#pragma once

#include "yoke/runtime/folds.hpp"

namespace yoke {

/// The most elements in all the sum(), minimum() and maximum() arguments of one kernel. A device needs 512 bytes of
/// local memory for each.
inline constexpr std::size_t kMostFoldElementsInKernel = 64;

/// A kernel as its author wrote it. The texts may have several lines, comments and #line directives.
struct KernelText {
  /// How one parameter is passed.
  struct Role {
    enum class Kind : std::uint8_t {
      plain,    ///< a value, or a buffer that is neither of the next two
      reduced,  ///< by reduce()
      folded,   ///< by sum(), minimum() or maximum(); the parameter's declared type is then ignored
    };
    Kind kind = Kind::plain;
    Fold fold = Fold::sum;
    FoldType type = FoldType::f64;

    /// Returns true for a floating-point sum.
    bool is_ordered() const { return kind == Kind::folded && fold == Fold::sum && type <= FoldType::f64; }
  };

  std::string name;
  std::string parameters;     ///< without parentheses: "float a, YOKE_GLOBAL const float* x"
  std::string body;           ///< in braces
  std::vector<Role> roles{};  ///< one for each parameter
  std::string helpers{};
  std::vector<Kernel::Define> constants{};
  std::string file{};  ///< with `line`, where errors say that the parameters and the body are, unless it is empty
  std::size_t line = 1;
};

/// One argument of an ItemKernel.
struct KernelArgument {
  Device::Value value;     ///< for a folded buffer, the chunk's part
  std::size_t folded = 0;  ///< the elements of a folded buffer
};

/// The device side of an item kernel. Copies are cheap and share what has been generated, and any thread may use one.
class ItemKernel {
 public:
  /// Throws std::invalid_argument if the roles do not match the parameters, if the body writes into a reduce() without
  /// an atomic, or if it uses one on a folded buffer.
  explicit ItemKernel(KernelText text);

  /// Queues the items of a chunk, with an argument for each parameter. Throws as Device::launch and check() do.
  void launch(Device& device, Range items, std::span<const KernelArgument> arguments) const;
  /// Queues the kernel for the shared counter, in the same way.
  void claim(Device& device, Worklist& worklist, std::span<const KernelArgument> arguments) const;
  /// Throws std::invalid_argument if the folded buffers have too many elements together, or if the body names an
  /// element past the end of one. It looks only at KernelArgument::folded.
  void check(std::span<const KernelArgument> arguments) const;

 private:
  class Variants;
  std::shared_ptr<Variants> variants_;
};

namespace detail {

/// Returns the text behind a #line directive. Only the file's last component is kept, so that a program's kernels stay
/// in the cache when its folder moves.
std::string located(std::string_view text, std::string_view file, std::size_t line);

constexpr bool is_in_name(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
         letter == '_';
}

inline constexpr std::string_view kBlanks = " \t\r\n";

/// Returns the declaration at `index` in a list that has no comments.
constexpr std::string_view declaration_at(std::string_view parameters, std::size_t index) {
  for (; index > 0; --index) parameters.remove_prefix(parameters.find(',') + 1);
  return parameters.substr(0, parameters.find(','));
}

/// Returns the name in a declaration: "const float* x" gives "x".
constexpr std::string_view name_in(std::string_view declaration) {
  std::size_t end = std::min(declaration.find('['), declaration.size());
  while (end > 0 && !is_in_name(declaration[end - 1])) --end;
  std::size_t begin = end;
  while (begin > 0 && is_in_name(declaration[begin - 1])) --begin;
  return declaration.substr(begin, end - begin);
}

/// Returns the next place, from `from` on, at which the name stands whole and is no member's; or npos.
constexpr std::size_t find_name(std::string_view text, std::string_view name, std::size_t from = 0) {
  for (std::size_t at = from; at + name.size() <= text.size(); ++at) {
    if (text.substr(at, name.size()) != name) continue;
    const std::string_view before = text.substr(0, at);
    const std::size_t end = at + name.size();
    const bool is_inside = (at > 0 && is_in_name(before.back())) || (end < text.size() && is_in_name(text[end]));
    if (!is_inside && !before.ends_with('.') && !before.ends_with("->")) return at;
  }
  return std::string_view::npos;
}

/// Returns how many leading elements of an array a body uses, if it reaches them only as `s[2]` or `*s`. Otherwise it
/// returns 0. A count above kMostFoldElements stands for any such.
constexpr std::size_t elements_named(std::string_view body, std::string_view name) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = find_name(body, name, at)) != std::string_view::npos; at += name.size()) {
    const std::string_view before = body.substr(0, body.substr(0, at).find_last_not_of(kBlanks) + 1);
    const std::string_view after = body.substr(at + name.size());
    const std::string_view outside = before.substr(0, before.find_last_not_of(" (*") + 1);
    if (outside.ends_with('&') && !outside.ends_with("&&")) return 0;
    std::size_t index = 0;
    if (after.starts_with('[')) {
      std::size_t end = 1;
      for (; end < after.size() && after[end] >= '0' && after[end] <= '9'; ++end)
        index = std::min(kMostFoldElements, 10 * index + static_cast<std::size_t>(after[end] - '0'));
      if (!after.substr(end).starts_with(']')) return 0;
    } else if (!before.ends_with('*') || after.starts_with("++") || after.starts_with(" [")) {
      return 0;
    }
    count = std::max(count, index + 1);
  }
  return count;
}

}  // namespace detail
}  // namespace yoke
