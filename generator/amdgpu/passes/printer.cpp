#include "generator/amdgpu/passes/printer.hpp"

#include <fmt/core.h>

#include <iterator>
#include <stdexcept>

namespace gemmsmith::amdgpu {
namespace {

class Printer {
 public:
  explicit Printer(const Program& program) : program_(program), target_(*program.target) {}

  std::string run() && {
    for (const Instruction& instruction : program_.code) {
      const std::size_t start = text_.size();
      print(instruction);
      print_names(instruction, text_.size() - start);
      text_ += '\n';
    }
    return std::move(text_);
  }

 private:
  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Args>(args)...);
  }

  void print(const Operand& operand) {
    const Reg& reg = operand.reg;
    if (operand.negated) text_ += '-';
    if (!operand.is_reg()) {
      if (operand.constant >= -16 && operand.constant <= kMaxLdsOffset) return add("{}", operand.constant);
      return add("{:#x}", static_cast<std::uint32_t>(operand.constant));
    }
    if (reg.file == File::special) {
      const std::array<std::string_view, 4> names{target_.wave_size == 64 ? "exec" : "exec_lo", "m0", "null", "ttmp9"};
      return add("{}", names.at(reg.first));
    }
    text_ += "sva"[static_cast<int>(reg.file)];
    if (reg.count == 1) return add("{}", reg.first);
    add("[{}:{}]", reg.first, reg.first + reg.count - 1);
  }

  void print(std::span<const Operand> operands) {
    for (const Operand& operand : operands) {
      text_ += &operand == operands.data() ? " " : ", ";
      print(operand);
    }
  }

  /// The names of its operands in their order, with `_` for one that has none.
  void print_names(const Instruction& instruction, std::size_t length) {
    constexpr std::size_t kCommentColumn = 66;
    std::span<const Operand> operands = instruction.operands();
    if (instruction.op == Op::buffer_load_lds) operands = operands.subspan(1, 2);
    while (!operands.empty() && operands.back().name < 0) operands = operands.first(operands.size() - 1);
    if (operands.empty() || instruction.op == Op::v_dual_fmac_f32) return;
    text_.append(kCommentColumn - std::min(length, kCommentColumn - 1), ' ');
    for (const Operand& operand : operands) {
      text_.append(&operand == operands.data() ? "; " : ", ");
      text_.append(operand.name < 0 ? std::string_view("_") : program_.names[operand.name].name);
    }
  }

  void print_label(int label) { add("{}{}_{}", kLabelStart, program_.labels.at(label), label); }

  void print_offset(const Instruction& instruction, int limit, std::string_view lead = " offset:") {
    if (instruction.immediate < 0 || instruction.immediate > limit) {
      throw std::logic_error(
          fmt::format("{} cannot encode the offset {}", instruction.info().name, instruction.immediate));
    }
    if (instruction.immediate != 0 || instruction.op == Op::s_load) add("{}{}", lead, instruction.immediate);
  }

  void print_memory(const Instruction& instruction) {
    constexpr int kMaxScalarOffset = (1 << 20) - 1;
    const bool to_lds = instruction.op == Op::buffer_load_lds;
    if (!instruction.info().has(kFixedWidth)) add("_{}", width_suffix(instruction.op, instruction.bytes, target_.isa));
    print(to_lds ? instruction.operands().subspan(1, 2) : instruction.operands());
    if (instruction.op == Op::s_load) return print_offset(instruction, kMaxScalarOffset, ", ");
    if (instruction.unit() == Unit::lds) return print_offset(instruction, kMaxLdsOffset);
    if (instruction.info().name.starts_with("buffer_")) {
      // No scalar offset: sources disagree on whether the range check includes it.
      text_ += target_.has_constant_soffset ? ", 0 offen" : ", null offen";
      print_offset(instruction, target_.max_buffer_offset);
    } else {
      text_ += ", off";
      print_offset(instruction, target_.max_global_offset);
    }
    if (instruction.nontemporal)
      add(" {}", instruction.results().empty() ? target_.nontemporal_store : target_.nontemporal_load);
    if (instruction.device_scope) print_device_scope(instruction);
    if (to_lds) text_ += " lds";
  }

  void print_device_scope(const Instruction& instruction) {
    if (!target_.device_scope) throw std::logic_error("the target has no device scope");
    const DeviceScope& scope = *target_.device_scope;
    const bool returns = !instruction.results().empty();
    const std::string_view modifiers = instruction.info().name.starts_with("buffer_atomic")
                                           ? (returns ? scope.returning_atomic : scope.atomic)
                                           : (returns ? scope.load : scope.store);
    if (!modifiers.empty()) add(" {}", modifiers);
  }

  void print(const Instruction& instruction) {
    const auto& slots = instruction.slots;
    switch (instruction.op) {
      case Op::label: print_label(instruction.immediate); return add(":");
      case Op::comment: return add("\n  ; {}", instruction.text);
      case Op::s_barrier:
        return add("  {}", target_.has_split_barrier ? "s_barrier_signal -1\n  s_barrier_wait -1" : "s_barrier");
      case Op::matrix:
        add("  {}", program_.matrix_instruction->name);
        print(instruction.operands());
        if (!instruction.text.empty()) add(" {}", instruction.text);
        if (!program_.matrix_instruction->modifiers.empty()) add(" {}", program_.matrix_instruction->modifiers);
        return;
      case Op::v_dual_fmac_f32:
        text_ += "  v_dual_fmac_f32";
        print(std::array{slots[0], slots[2], slots[3]});
        text_ += " :: v_dual_fmac_f32";
        return print(std::array{slots[1], slots[4], slots[5]});
      default: break;
    }
    text_.append("  ").append(mnemonic(instruction.op, target_.isa));
    if (instruction.bytes > 0) return print_memory(instruction);
    if (instruction.info().has(kBranches)) {
      text_ += ' ';
      return print_label(instruction.immediate);
    }
    if (instruction.info().has(kOnMasks)) add("_b{}", target_.wave_size);
    print(instruction.operands());
    if (!instruction.text.empty()) add(" {}", instruction.text);
  }

  const Program& program_;
  const Target& target_;
  std::string text_;
};

}  // namespace

std::string print_code(const Program& program) { return Printer(program).run(); }

}  // namespace gemmsmith::amdgpu
