#include "generator/nvidia/writer.hpp"

#include <fmt/core.h>

#include <bit>
#include <charconv>
#include <optional>
#include <stdexcept>

namespace gemmsmith::ptx {
namespace {

struct TypeInfo {
  std::string_view name;
  std::string_view bits;  // for instructions that take no sign
  std::string_view prefix;
};

constexpr std::array<TypeInfo, 7> kTypes{{{"pred", "pred", "%p"},
                                          {"b16", "b16", "%h"},
                                          {"u32", "b32", "%r"},
                                          {"s32", "b32", "%i"},
                                          {"u64", "b64", "%rd"},
                                          {"f32", "b32", "%f"},
                                          {"f64", "b64", "%fd"}}};

const TypeInfo& type_info(Type type) { return kTypes[static_cast<std::size_t>(type)]; }
bool is_float(Type type) { return type == Type::f32 || type == Type::f64; }

/// The operand whose type an operation takes.
const Value& leading(const Value& left, const Value& right) {
  const Value& chosen = left.writer() == nullptr || right.type() == Type::u64 ? right : left;
  if (chosen.writer() == nullptr) throw std::logic_error("an operation on two constants: " + left.text());
  return chosen;
}

Value widened(const Value& value, Type type) {
  return value.writer() != nullptr && type == Type::u64 ? value.to(type) : value;
}

enum class Suffix : std::uint8_t { arithmetic, bits, comparison };

Value binary(std::string_view opcode, Suffix suffix, const Value& left, const Value& right) {
  const Value& lead = leading(left, right);
  const TypeInfo& type = type_info(lead.type());
  return lead.writer()->compute(suffix == Suffix::comparison ? Type::pred : lead.type(),
                                fmt::format("{}.{}", opcode, suffix == Suffix::bits ? type.bits : type.name),
                                {widened(left, lead.type()), widened(right, lead.type())});
}

Value shift(std::string_view opcode, std::string_view suffix, const Value& left, const Value& right) {
  const Value& lead = left.writer() != nullptr ? left : right;
  return lead.writer()->compute(lead.type(), fmt::format("{}.{}", opcode, suffix), {left, right});
}

/// ptxas expands even a division by a power of two into twenty instructions, so those become shifts here.
std::optional<int> exponent_of_divisor(const Value& dividend, const Value& divisor) {
  const std::string& text = divisor.text();
  std::uint64_t number = 0;
  const bool is_number =
      std::from_chars(text.data(), text.data() + text.size(), number).ptr == text.data() + text.size();
  const bool is_unsigned = dividend.type() == Type::u32 || dividend.type() == Type::u64;
  if (!is_number || !is_unsigned || !std::has_single_bit(number)) return std::nullopt;
  return std::countr_zero(number);
}

std::string joined(std::span<const Value> values) {
  std::string text;
  for (const Value& value : values) text.append(text.empty() ? "" : ", ").append(value.text());
  return text;
}

}  // namespace

void Value::set(const Value& source) const {
  writer_->op(fmt::format("mov.{}", type_info(type_).bits), {*this, widened(source, type_)});
}

Value Value::to(Type type) const {
  if (type == type_) return *this;
  return writer_->compute(type, fmt::format("cvt.{}.{}", type_info(type).name, type_info(type_).name), {*this});
}

Value operator+(const Value& left, const Value& right) { return binary("add", Suffix::arithmetic, left, right); }
Value operator-(const Value& left, const Value& right) { return binary("sub", Suffix::arithmetic, left, right); }
Value operator*(const Value& left, const Value& right) {
  return binary(is_float(leading(left, right).type()) ? "mul" : "mul.lo", Suffix::arithmetic, left, right);
}
Value operator/(const Value& left, const Value& right) {
  if (const auto exponent = exponent_of_divisor(left, right)) return left >> *exponent;
  return binary(is_float(leading(left, right).type()) ? "div.rn" : "div", Suffix::arithmetic, left, right);
}
Value operator%(const Value& left, const Value& right) {
  if (const auto exponent = exponent_of_divisor(left, right)) return left & ((std::uint64_t{1} << *exponent) - 1);
  return binary("rem", Suffix::arithmetic, left, right);
}
Value operator&(const Value& left, const Value& right) { return binary("and", Suffix::bits, left, right); }
Value operator|(const Value& left, const Value& right) { return binary("or", Suffix::bits, left, right); }
Value operator^(const Value& left, const Value& right) { return binary("xor", Suffix::bits, left, right); }
Value operator<<(const Value& left, const Value& right) {
  return shift("shl", type_info(left.type()).bits, left, right);
}
Value operator>>(const Value& left, const Value& right) {
  return shift("shr", type_info(left.type()).name, left, right);
}
Value operator<(const Value& left, const Value& right) { return binary("setp.lt", Suffix::comparison, left, right); }
Value operator<=(const Value& left, const Value& right) { return binary("setp.le", Suffix::comparison, left, right); }
Value operator>(const Value& left, const Value& right) { return binary("setp.gt", Suffix::comparison, left, right); }
Value operator>=(const Value& left, const Value& right) { return binary("setp.ge", Suffix::comparison, left, right); }
Value operator==(const Value& left, const Value& right) { return binary("setp.eq", Suffix::comparison, left, right); }
Value operator!=(const Value& left, const Value& right) {
  // As in C++, NaN differs from everything.
  return binary(is_float(leading(left, right).type()) ? "setp.neu" : "setp.ne", Suffix::comparison, left, right);
}
Value operator!(const Value& predicate) { return predicate.writer()->compute(Type::pred, "not.pred", {predicate}); }
Value min(const Value& left, const Value& right) { return binary("min", Suffix::arithmetic, left, right); }
Value max(const Value& left, const Value& right) { return binary("max", Suffix::arithmetic, left, right); }

Value select(const Value& predicate, const Value& if_true, const Value& if_false) {
  const bool has_register = if_true.writer() != nullptr || if_false.writer() != nullptr;
  const Type type = has_register ? leading(if_true, if_false).type() : Type::u32;
  return predicate.writer()->compute(type, fmt::format("selp.{}", type_info(type).bits),
                                     {widened(if_true, type), widened(if_false, type), predicate});
}

Value wide_product(const Value& left, const Value& right) {
  return leading(left, right).writer()->compute(Type::u64, "mul.wide.u32", {left, right});
}

Value wide_fma(const Value& left, const Value& right, const Value& addend) {
  return addend.writer()->compute(Type::u64, "mad.wide.u32", {left, right, addend});
}

Value fma(const Value& left, const Value& right, const Value& addend) {
  const Value& lead = leading(left, right);
  const std::string opcode =
      fmt::format("{}.{}", is_float(lead.type()) ? "fma.rn" : "mad.lo", type_info(lead.type()).name);
  return lead.writer()->compute(lead.type(), opcode, {left, right, addend});
}

Value shuffle(const Value& value, const Value& lane) {
  return value.writer()->compute(value.type(), "shfl.sync.idx.b32", {value, lane, 31, "0xffffffff"});
}

Value f32(float number) { return fmt::format("0f{:08X}", std::bit_cast<std::uint32_t>(number)); }
Value f64(double number) { return fmt::format("0d{:016X}", std::bit_cast<std::uint64_t>(number)); }

Value at(const Value& base, std::int64_t offset) {
  return offset == 0 ? fmt::format("[{}]", base.text()) : fmt::format("[{}+{}]", base.text(), offset);
}

Value vector_of(std::span<const Value> elements) { return fmt::format("{{{}}}", joined(elements)); }
Value vector_of(std::initializer_list<Value> elements) { return vector_of(std::span(elements)); }

std::string_view module_header() {
  return ".version 8.4\n.target sm_90a\n.address_size 64\n\n.extern .shared .align 1024 .b8 shared_memory[];\n";
}

Value Writer::declare(Type type) {
  return {*this, type, fmt::format("{}{}", type_info(type).prefix, registers_[static_cast<std::size_t>(type)]++)};
}

std::vector<Value> Writer::declare(Type type, int count) {
  std::vector<Value> values(static_cast<std::size_t>(count));
  for (Value& value : values) value = declare(type);
  return values;
}

Value Writer::variable(Type type, const Value& initial) {
  Value value = declare(type);
  value.set(initial);
  return value;
}

Value Writer::argument(Type type, std::size_t offset) {
  return compute(type, fmt::format("ld.param.{}", type_info(type).name),
                 {at("arguments", static_cast<std::int64_t>(offset))});
}

Value Writer::argument_address(std::size_t offset) {
  return compute(Type::u64, "cvta.param.u64", {variable(Type::u64, "arguments")}) + offset;
}

Value Writer::shared_base() { return variable(Type::u32, "shared_memory"); }

void Writer::op(std::string_view opcode, Operands operands) {
  body_.append(2 * depth_, ' ').append(opcode);
  if (operands.size() != 0) body_.append(" ").append(joined(operands));
  body_ += ";\n";
}

void Writer::op_if(const Value& predicate, std::string_view opcode, Operands operands) {
  op(fmt::format("@{} {}", predicate.text(), opcode), operands);
}

Value Writer::compute(Type type, std::string_view opcode, Operands operands) {
  Value result = declare(type);
  op(fmt::format("{} {},", opcode, result.text()), operands);
  return result;
}

void Writer::comment(std::string_view text) { body_.append(2 * depth_, ' ').append("// ").append(text).append("\n"); }

void Writer::when(const Value& predicate, const Block& then) {
  const std::string end = new_label();
  op_if("!" + predicate.text(), "bra", {end});
  indented(then);
  place(end);
}

void Writer::when(const Value& predicate, const Block& then, const Block& otherwise) {
  const std::string end = new_label();
  when(predicate, [&] {
    then();
    op("bra", {end});
  });
  indented(otherwise);
  place(end);
}

void Writer::loop_while(const std::function<Value()>& condition, const Block& body) {
  when(condition(), [&] {
    repeat([&] {
      body();
      return condition();
    });
  });
}

void Writer::repeat(const std::function<Value()>& body) {
  const std::string top = new_label();
  place(top);
  indented([&] {
    op(".pragma \"nounroll\"");
    op_if(body(), "bra", {top});
  });
}

void Writer::loop(const std::function<void(const Value&)>& body) {
  const std::string end = new_label();
  repeat([&] {
    body(end);
    return variable(Type::pred, 1);
  });
  place(end);
}

void Writer::for_range(const Value& begin, const Value& end, const Value& step,
                       const std::function<void(const Value&)>& body) {
  const Value index = variable(Type::u32, begin);
  loop_while([&] { return index < end; },
             [&] {
               body(index);
               index.set(index + step);
             });
}

void Writer::dispatch(const Value& selector, int count, const std::function<void(int)>& body) {
  const std::function<void(int, int)> bisect = [&](int first, int end) {
    if (end - first == 1) {
      body(first);
      return;
    }
    const int middle = (first + end) / 2;
    when(selector < middle, [&] { bisect(first, middle); }, [&] { bisect(middle, end); });
  };
  bisect(0, count);
}

std::string Writer::finish(const Entry& entry) const {
  std::string text =
      fmt::format("\n.visible .entry {}(.param .align 64 .b8 arguments[{}])\n", entry.name, entry.argument_bytes);
  text += fmt::format(".maxntid {}, 1, 1\n.minnctapersm {}\n{{\n", entry.threads, entry.blocks_per_sm);
  for (std::size_t type = 0; type < kTypes.size(); ++type) {
    if (registers_[type] == 0) continue;
    text += fmt::format("  .reg .{} {}<{}>;\n", kTypes[type].bits, kTypes[type].prefix, registers_[type]);
  }
  return text + body_ + "  ret;\n}\n";
}

std::string Writer::new_label() { return fmt::format("L{}", labels_++); }

void Writer::place(const std::string& label) { body_.append(2 * depth_ - 2, ' ').append(label).append(":\n"); }

void Writer::indented(const Block& block) {
  ++depth_;
  block();
  --depth_;
}

}  // namespace gemmsmith::ptx
