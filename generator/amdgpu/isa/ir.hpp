#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "generator/amdgpu/isa/matrix_instructions.hpp"
#include "generator/amdgpu/isa/opcodes.hpp"

namespace gemmsmith::amdgpu {

enum class File : std::uint8_t { sgpr, vgpr, agpr, special };

/// Consecutive 32-bit registers of a virtual tuple. Allocation makes `tuple` zero and `first` the physical number.
struct Reg {
  File file = File::special;
  int tuple = 0;
  int first = 0;
  int count = 0;

  Reg slice(int offset, int length) const { return {file, tuple, first + offset, length}; }
  Reg operator[](int index) const { return slice(index, 1); }
  bool overlaps(const Reg& other) const {
    return file == other.file && tuple == other.tuple && first < other.first + other.count &&
           other.first < first + count;
  }
  bool operator==(const Reg&) const = default;
};

inline constexpr Reg kExec{File::special, 0, 0, 1};
inline constexpr Reg kM0{File::special, 0, 1, 1};
inline constexpr Reg kNull{File::special, 0, 2, 1};
inline constexpr Reg kTtmp9{File::special, 0, 3, 1};
/// Stands for an LDS buffer, so that loads straight into it are waited for like loads into registers.
constexpr Reg lds_buffer(int index) { return {File::special, 0, 4 + index, 1}; }
inline constexpr int kMaxLdsBuffers = 6;  // a barrier names them all
inline constexpr int kSpecialRegisters = 4 + kMaxLdsBuffers;

/// A register, or a 32-bit constant.
struct Operand {
  Reg reg;
  std::int32_t constant = 0;
  bool negated = false;  // for floating-point sources
  /// Its place in Program::names, once `name_operands` has run.
  std::int16_t name = -1;

  Operand() = default;
  Operand(Reg value) : reg(value) {}
  Operand(int value) : constant(value) {}
  Operand(unsigned value) : constant(static_cast<std::int32_t>(value)) {}
  Operand(float value) : constant(std::bit_cast<std::int32_t>(value)) {}

  bool is_reg() const { return reg.count > 0; }
  bool is(File file) const { return is_reg() && reg.file == file; }
};

inline Operand operator-(Operand operand) {
  operand.negated = !operand.negated;
  return operand;
}

struct Instruction {
  Op op = Op::comment;
  int operand_count = 0;
  std::array<Operand, 6> slots{};
  int bytes = 0;      // that a memory instruction moves for each lane
  int immediate = 0;  // a memory offset, a label's number, or the count of an s_nop
  /// Runs with some lanes off, so no other work may be scheduled next to it.
  bool masked = false;
  /// Leaves its result's old value in the lanes that are off.
  bool merges = false;
  /// Tells the caches not to keep the data.
  bool nontemporal = false;
  /// Passes every cache that some of the device's workgroups do not share.
  bool device_scope = false;
  /// A comment, or the operands of a wait.
  std::string text;

  const OpInfo& info() const { return op_info(op); }
  Unit unit() const { return info().unit; }
  std::span<Operand> operands() { return std::span(slots).first(operand_count); }
  std::span<const Operand> operands() const { return std::span(slots).first(operand_count); }
  std::span<const Operand> results() const { return operands().first(info().results); }
  /// Everything that it reads.
  std::span<const Operand> sources() const {
    return merges || info().has(kAccumulates) ? operands() : operands().subspan(info().results);
  }
};

using Code = std::vector<Instruction>;

struct VirtualTuple {
  File file;
  int count;
  int fixed_at = -1;  // for what the hardware sets at launch
};

/// What some virtual registers hold, for the assembly's readers.
struct NamedReg {
  Reg reg;
  std::string name;
  bool is_argument = false;
};

struct Program {
  const Target* target = nullptr;
  const MatrixInstruction* matrix_instruction = nullptr;  // if the code has a `matrix` instruction
  Code code;
  std::vector<VirtualTuple> tuples;
  std::vector<NamedReg> names;
  std::vector<std::string_view> labels;  // what each is for
  Reg argument_address;
};

/// A kernel's needs after allocation.
struct RegisterCounts {
  int sgprs = 0, vgprs = 0, agprs = 0;

  /// Where AccVGPRs follow the VGPRs in one file.
  int first_agpr() const { return (vgprs + 3) / 4 * 4; }
  int vector_total(const Target& target) const {
    return agprs == 0 ? vgprs : target.vector_registers(first_agpr(), agprs);
  }
};

}  // namespace gemmsmith::amdgpu
