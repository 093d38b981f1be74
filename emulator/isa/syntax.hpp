#pragma once

#include <optional>
#include <string_view>

#include "emulator/bits.hpp"
#include "emulator/instruction.hpp"

namespace gemmsmith::emu {

/// Thrown while decoding an instruction that the emulator cannot execute faithfully.
struct Unsupported {};

/// Decimal, negative or hexadecimal.
i64 parse_integer(std::string_view text);

/// Removes the prefix or suffix if the text has it.
bool strip_prefix(std::string_view& text, std::string_view prefix);
bool strip_suffix(std::string_view& text, std::string_view suffix);

/// A line of LLVM's disassembly, in pieces. Every modifier must be taken, so that none is silently ignored.
class Syntax {
 public:
  explicit Syntax(std::string_view line);

  /// Without an encoding suffix such as _e64.
  std::string_view mnemonic() const { return mnemonic_; }
  size_t operand_count() const { return operands_.size(); }
  std::string_view operand(size_t index) const;

  /// The value of `name:value`, or an empty text for a bare `name`.
  std::optional<std::string_view> take(std::string_view name);
  bool take_flag(std::string_view name) { return take(name).has_value(); }
  i64 take_integer(std::string_view name, i64 absent = 0);

  /// `name:[1,0,1]` as bits, the first lowest.
  u32 take_bits(std::string_view name, u32 absent = 0);

  void take_all() { untaken_ = 0; }
  bool is_all_taken() const { return untaken_ == 0; }

 private:
  std::string_view mnemonic_;
  SmallList<std::string_view, 8> operands_;
  SmallList<std::string_view, 16> modifiers_;
  u32 untaken_ = 0;
};

}  // namespace gemmsmith::emu
