#include "yoke/codelets/ptx/writer.hpp"

#include <fmt/format.h>

#include <bit>

namespace yoke::ptx {
namespace {

std::string joined(const Registers& values) {
  std::string text;
  for (const Value& value : values) text.append(text.empty() ? "" : ", ").append(value.text);
  return text;
}

}  // namespace

Value::Value(double constant) : Value(fmt::format("0d{:016X}", std::bit_cast<std::uint64_t>(constant)), Type::b64) {}

std::string suffix(Type type) { return type == Type::b64 ? "b64" : "b32"; }
std::size_t bytes_of(Type type) { return type == Type::b64 ? 8 : 4; }

Value at(const Value& base, std::size_t offset) { return {fmt::format("[{}+{}]", base.text, offset), base.type}; }
Value braced(const Registers& parts) { return {fmt::format("{{{}}}", joined(parts)), parts.front().type}; }

Value Writer::parameter(Type type) {
  const Value name(fmt::format("parameter{}", names_++), type);
  parameters_ += fmt::format("{}\n  .param .{} {}", parameters_.empty() ? "" : ",", suffix(type), name.text);
  return make(type, "ld.param." + suffix(type), at(name));
}

Value Writer::pointer_parameter() { return b64("cvta.to.global.u64", parameter(Type::b64)); }

Value Writer::shared_array(std::size_t bytes) {
  const Value name(fmt::format("array{}", names_++), Type::b32);
  declarations_ += fmt::format("  .shared .align 16 .b8 {}[{}];\n", name.text, bytes);
  return b32("mov.u32", name);
}

Value Writer::fresh(Type type) {
  constexpr std::array kPrefixes{"%p", "%r", "%rd"};
  const auto kind = static_cast<std::size_t>(type);
  return {kPrefixes.at(kind) + std::to_string(registers_.at(kind)++), type};
}

Registers Writer::fresh(Type type, std::size_t count) {
  Registers registers;
  while (registers.size() < count) registers.push_back(fresh(type));
  return registers;
}

Registers Writer::copy(Type type, const Registers& values) {
  Registers copies;
  for (const Value& value : values) copies.push_back(copy(type, value));
  return copies;
}

void Writer::assign(const Registers& variables, const Registers& values) {
  for (std::size_t i = 0; i < variables.size(); ++i) emit("mov." + suffix(variables[i].type), variables[i], values[i]);
}

void Writer::when(const Value& condition, const std::function<void()>& body) {
  const Value end = new_label();
  emit("@!" + condition.text + " bra.uni", end);
  body();
  body_ += end.text + ":\n";
}

void Writer::choose(const Value& condition, const std::function<void()>& if_so, const std::function<void()>& if_not) {
  const Value end = new_label();
  when(condition, [&] {
    if_so();
    emit("bra.uni", end);
  });
  if_not();
  body_ += end.text + ":\n";
}

void Writer::loop_while(const std::function<Value()>& condition, const std::function<void()>& body) {
  when(condition(), [&] {
    const Value top = new_label();
    start_loop(top);
    body();
    emit_if(condition(), "bra.uni", top);
  });
}

void Writer::repeat(const Value& count, const std::function<void(const Value&)>& body) {
  const Value index = copy(Type::b32, 0);
  if (count.text == "1") return body(index);
  const Value top = new_label();
  start_loop(top);
  body(index);
  emit("add.u32", index, index, 1);
  emit_if(pred("setp.lt.u32", index, count), "bra.uni", top);
}

std::string Writer::module(std::string_view entry_point, std::size_t most_registers) const {
  // An old version of the language, so that every driver that has sm_75 reads it.
  return fmt::format(
      ".version 7.0\n.target sm_75\n.address_size 64\n\n"
      ".visible .entry {}({})\n.maxnreg {}\n{{\n"
      "  .reg .pred %p<{}>;\n  .reg .b32 %r<{}>;\n  .reg .b64 %rd<{}>;\n{}{}  ret;\n}}\n",
      entry_point, parameters_, most_registers, registers_[0] + 1, registers_[1] + 1, registers_[2] + 1, declarations_,
      body_);
}

void Writer::instruction(std::string_view opcode, const Registers& operands) {
  body_ += fmt::format("  {} {};\n", opcode, joined(operands));
}

Value Writer::new_label() { return {fmt::format("label{}", names_++), Type::b32}; }

// The generator decides what is unrolled, since it must fit the instruction cache.
void Writer::start_loop(const Value& label) { body_ += label.text + ":\n  .pragma \"nounroll\";\n"; }

}  // namespace yoke::ptx
