#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gemmsmith::ptx {

/// The type of a virtual register. ptxas allocates and schedules, so registers are free to make.
enum class Type : std::uint8_t { pred, b16, u32, s32, u64, f32, f64 };

class Writer;

/// An operand: a register, an integer or any other text. Operators on registers write instructions.
class Value {
 public:
  Value() = default;
  Value(std::integral auto number) : text_(std::to_string(number)) {}
  Value(const char* text) : text_(text) {}
  Value(std::string text) : text_(std::move(text)) {}
  Value(Writer& writer, Type type, std::string name) : writer_(&writer), type_(type), text_(std::move(name)) {}

  const std::string& text() const { return text_; }
  Type type() const { return type_; }
  /// Null unless this is a register.
  Writer* writer() const { return writer_; }

  /// Writes the register. Assignment only rebinds the C++ name.
  void set(const Value& source) const;
  /// Converts between integer types.
  Value to(Type type) const;

 private:
  Writer* writer_ = nullptr;
  Type type_ = Type::u32;
  std::string text_;
};

// One side must be a register, which gives the type. A 32-bit side is widened to meet a 64-bit one.
Value operator+(const Value& left, const Value& right);
Value operator-(const Value& left, const Value& right);
Value operator*(const Value& left, const Value& right);
Value operator/(const Value& left, const Value& right);
Value operator%(const Value& left, const Value& right);
Value operator&(const Value& left, const Value& right);
Value operator|(const Value& left, const Value& right);
Value operator^(const Value& left, const Value& right);
Value operator<<(const Value& left, const Value& right);
Value operator>>(const Value& left, const Value& right);
Value operator<(const Value& left, const Value& right);
Value operator<=(const Value& left, const Value& right);
Value operator>(const Value& left, const Value& right);
Value operator>=(const Value& left, const Value& right);
Value operator==(const Value& left, const Value& right);
Value operator!=(const Value& left, const Value& right);
Value operator!(const Value& predicate);
Value min(const Value& left, const Value& right);
Value max(const Value& left, const Value& right);
Value select(const Value& predicate, const Value& if_true, const Value& if_false);
/// The 64-bit product of two unsigned 32-bit values.
Value wide_product(const Value& left, const Value& right);
/// Such a product, plus a 64-bit value.
Value wide_fma(const Value& left, const Value& right, const Value& addend);
Value fma(const Value& left, const Value& right, const Value& addend);
/// What another lane of the warp holds. All lanes must take part.
Value shuffle(const Value& value, const Value& lane);

/// Exact floating-point literals.
Value f32(float number);
Value f64(double number);
/// `[base+offset]`
Value at(const Value& base, std::int64_t offset = 0);
/// `{a, b, ...}`
Value vector_of(std::span<const Value> elements);
Value vector_of(std::initializer_list<Value> elements);

/// What `Writer::finish` declares about an entry point.
struct Entry {
  std::string_view name;
  std::size_t argument_bytes = 0;
  int threads = 0;
  /// Blocks that must fit an SM together, which bounds the registers.
  int blocks_per_sm = 1;
};

/// What every PTX file begins with.
std::string_view module_header();

/// Writes the PTX of one entry point. It has one argument block, and dynamic shared memory only.
class Writer {
 public:
  using Block = std::function<void()>;
  using Operands = std::initializer_list<Value>;

  Writer() = default;
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  Value declare(Type type);
  std::vector<Value> declare(Type type, int count);
  /// A new register that holds `initial`, which may be a special register such as `%tid.x`.
  Value variable(Type type, const Value& initial);
  /// Loads from the argument block.
  Value argument(Type type, std::size_t offset);
  /// The generic address of a part of the argument block.
  Value argument_address(std::size_t offset);
  /// The 32-bit address of dynamic shared memory, which is aligned to 1024 bytes.
  Value shared_base();

  void op(std::string_view opcode, Operands operands = {});
  void op_if(const Value& predicate, std::string_view opcode, Operands operands = {});
  /// An instruction whose first operand is a new register, which is returned.
  Value compute(Type type, std::string_view opcode, Operands operands);
  void comment(std::string_view text);

  void when(const Value& predicate, const Block& then);
  void when(const Value& predicate, const Block& then, const Block& otherwise);
  /// Loops are never unrolled by ptxas: a generator unrolls what it wants unrolled.
  void loop_while(const std::function<Value()>& condition, const Block& body);
  /// Runs the body at least once, and again while it returns true.
  void repeat(const std::function<Value()>& body);
  /// Runs the body until it branches to the label that it is given.
  void loop(const std::function<void(const Value&)>& body);
  /// for (index = begin; index < end; index += step), with an unsigned 32-bit index.
  void for_range(const Value& begin, const Value& end, const Value& step,
                 const std::function<void(const Value&)>& body);
  /// Runs `body(index)` for the one case from 0 to `count` - 1 that the selector names.
  void dispatch(const Value& selector, int count, const std::function<void(int)>& body);

  /// The entry point's text, without the module header.
  std::string finish(const Entry& entry) const;

 private:
  std::string new_label();
  void place(const std::string& label);
  void indented(const Block& block);

  std::string body_;
  std::array<int, 7> registers_{};  // of each Type
  int labels_ = 0;
  std::size_t depth_ = 1;
};

}  // namespace gemmsmith::ptx
