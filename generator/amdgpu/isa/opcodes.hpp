#pragma once

#include <cstdint>
#include <string_view>

#include "generator/amdgpu/isa/target.hpp"

namespace gemmsmith::amdgpu {

enum class Op : std::uint8_t {
#define OPCODE(name, unit, results, flags) name,
#include "generator/amdgpu/isa/opcodes.def"
#undef OPCODE
};

enum class Unit : std::uint8_t { none, flow, scalar, scalar_memory, vector, matrix, vector_memory, lds };

enum OpFlag : unsigned {
  kBranches = 1U << 0,
  kStops = 1U << 1,           // never falls through
  kOnMasks = 1U << 2,         // its operands have a bit for each lane
  kMakesMask = 1U << 3,       // its result has
  kWide = 1U << 4,            // its result has 64 bits
  kShort = 1U << 5,           // has a 32-bit encoding, whose first source may be a literal on CDNA
  kOneScalar = 1U << 6,       // reads at most one SGPR on RDNA too
  kAccumulates = 1U << 7,     // reads its results
  kTranscendental = 1U << 8,  // its result is not forwarded
  kWritesHalf = 1U << 9,      // nor is this one's
  kFixedWidth = 1U << 10,     // a memory instruction whose mnemonic is complete
  kDotProduct = 1U << 11,
};

struct OpInfo {
  std::string_view name;
  Unit unit;
  int results;
  unsigned flags;

  constexpr bool has(unsigned flag) const { return (flags & flag) != 0; }
};

inline constexpr OpInfo kOpInfo[] = {
#define OPCODE(name, unit, results, flags) {#name, Unit::unit, results, flags},
#include "generator/amdgpu/isa/opcodes.def"
#undef OPCODE
};

constexpr const OpInfo& op_info(Op op) { return kOpInfo[static_cast<int>(op)]; }

/// The mnemonic, before any ending for its width.
std::string_view mnemonic(Op op, Isa isa);
/// Such as `dwordx4` or `b128`.
std::string_view width_suffix(Op op, int bytes, Isa isa);

}  // namespace gemmsmith::amdgpu
