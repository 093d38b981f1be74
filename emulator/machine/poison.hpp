#pragma once

#include <string>

#include "emulator/machine/registers.hpp"

namespace gemmsmith::emu {

/// Tracks undefined bits in a wave's registers.
///
/// An instruction with an undefined input runs twice: on the real registers, where garbage is kGarbage, and on a twin
/// file, where it is zero. Bits that come out different are undefined. So masking, selecting and permuting are followed
/// exactly, down to the rows of a matrix product, with no rule for any opcode. Defined registers have no twin to keep
/// up.
class Poison {
 public:
  /// A NaN in f64, f32, f16, bf16 and OCP fp8, so that multiplying it by zero does not hide it.
  static constexpr u32 kGarbage = 0x7fffffff;

  explicit Poison(RegisterFile& real) : real_(real) {}

  /// Makes every register undefined, without touching their storage.
  void reset(int lanes);

  const RegisterSet& tainted() const { return tainted_; }
  RegisterFile& twin() { return twin_; }

  /// The registers are being overwritten in full with defined values.
  void define(RegisterRange range) {
    tainted_.remove(range);
    untouched_.remove(range);
  }

  /// Makes both files valid for these registers.
  void prepare(RegisterRange range);

  /// After both files were written: notes whether they still differ.
  void settle(RegisterRange range);

  /// Replaces some bits of a prepared register by garbage. For a scalar register, the lane is ignored.
  void spoil(int id, int lane, u32 bits);

  /// The lanes in which a prepared vector register has undefined bits.
  u64 undefined_lanes(int id) const;

  /// Remembers a place where undefined data entered, for the report.
  void blame(const Instruction& instruction, const char* what) {
    suspect_ = &instruction;
    suspicion_ = what;
  }
  std::string origin() const;

 private:
  RegisterFile& real_;
  RegisterSet tainted_;
  RegisterSet untouched_;  // Tainted, and not yet filled with garbage.
  int lanes_ = kMaxLanes;
  const Instruction* suspect_ = nullptr;
  const char* suspicion_ = nullptr;
  RegisterFile twin_;
};

}  // namespace gemmsmith::emu
