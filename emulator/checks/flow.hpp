#pragma once

#include <algorithm>

#include "emulator/program.hpp"

namespace gemmsmith::emu {

/// The instructions that may run right after this one. Where an indirect jump goes is not known.
inline SmallList<const Instruction*, 2> successors(const Program& program, const Instruction& instruction) {
  SmallList<const Instruction*, 2> next;
  const Jump* jump = std::get_if<Jump>(&instruction.detail);
  if (instruction.unit != Unit::unknown && (jump == nullptr || jump->kind == Jump::Kind::conditional)) {
    next.push_back(&instruction + 1);
  }
  if (jump != nullptr && jump->target >= 0) next.push_back(&program.instructions()[static_cast<size_t>(jump->target)]);
  return next;
}

inline bool is_valu(const Instruction& instruction) {
  return instruction.unit == Unit::vector || instruction.unit == Unit::matrix;
}

inline bool reads(const Instruction& instruction, RegisterRange range) {
  return std::ranges::any_of(instruction.reads, [&](RegisterRange read) { return read.overlaps(range); });
}

inline bool writes(const Instruction& instruction, RegisterRange range) {
  return std::ranges::any_of(instruction.writes, [&](RegisterRange written) { return written.overlaps(range); });
}

/// The vector detail of an instruction, with nothing set if it is of another unit.
inline const LaneOperation& lane_operation(const Instruction& instruction) {
  static constexpr LaneOperation kNone{};
  const LaneOperation* operation = std::get_if<LaneOperation>(&instruction.detail);
  return operation != nullptr ? *operation : kNone;
}

}  // namespace gemmsmith::emu
