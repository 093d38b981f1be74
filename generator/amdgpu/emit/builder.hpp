#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>

#include "generator/amdgpu/isa/ir.hpp"
#include "generator/plan/layout.hpp"
#include "logic/base/arithmetic.hpp"

namespace gemmsmith::amdgpu {

/// A scalar comparison, the same for all lanes.
struct Condition {
  Op compare;
  Operand left, right;
};
inline Condition equal(Operand left, Operand right) { return {Op::s_cmp_eq_u32, left, right}; }
inline Condition differs(Operand left, Operand right) { return {Op::s_cmp_lg_u32, left, right}; }
inline Condition below(Operand left, Operand right) { return {Op::s_cmp_lt_u32, left, right}; }
inline Condition above(Operand left, Operand right) { return {Op::s_cmp_gt_u32, left, right}; }
inline Condition at_least(Operand left, Operand right) { return {Op::s_cmp_ge_u32, left, right}; }
inline Condition has_bit(Operand word, int bit) { return {Op::s_bitcmp1_b32, word, bit}; }

/// A buffer offset that fails every range check of ours, even after 2 GiB is added to it.
inline constexpr unsigned kOutOfRange = 0x80000000;

/// Writes a program on virtual registers. Emitters never place a physical register, a wait or a no-op, and may use
/// constants and SGPRs wherever they like: what an encoding cannot take is moved into a register here.
class Builder {
 public:
  using Body = std::function<void()>;

  explicit Builder(const Target& target, const MatrixInstruction* matrix_instruction = nullptr);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  const Target& target() const { return *program_.target; }
  /// Ends the program.
  Program finish();

  // What the hardware sets at launch.
  Reg argument_address() const { return argument_address_; }
  Reg workgroup() const { return workgroup_; }
  Reg thread() const { return thread_; }

  Reg tuple(File file, int count);
  Reg sgpr(int count = 1) { return tuple(File::sgpr, count); }
  Reg vgpr(int count = 1) { return tuple(File::vgpr, count); }
  Reg lane_mask() { return sgpr(target().mask_registers()); }

  /// Results come first among the operands.
  Instruction& emit(Op op, std::initializer_list<Operand> operands = {});
  /// Emits into a new register of the kind that the instruction makes.
  Reg operator()(Op op, std::initializer_list<Operand> sources);
  Instruction& memory(Op op, std::initializer_list<Operand> operands, int bytes, int offset = 0);
  /// Begins a phase of the kernel.
  void comment(std::string text);
  /// Names registers in the assembly's comments, and returns them. The narrowest name wins, then the latest.
  Reg named(std::string name, Reg reg);

  /// Copies register by register. A constant fills them all.
  void move(Reg to, Operand from);
  Reg copy(File file, Operand from);
  Reg select(const Condition& condition, Operand if_true, Operand if_false);
  /// A hoisted SGPR with this value, shared by all who ask.
  Reg constant(unsigned value);
  /// The layout's value for each thread.
  Reg evaluate(const Layout& layout);
  Reg swizzled(Reg offset, const Swizzle& swizzle);

  /// A raw buffer at a 64-bit address. The caller sets word 2, its size in bytes.
  Reg buffer_descriptor(Reg address);

  // 64-bit arithmetic, for addresses.
  Reg scalar_product(Operand factor, Operand wide_or_narrow);
  void scalar_add(Reg sum, Reg left, Operand wide_or_narrow);
  Reg vector_multiply_add(Operand factor, Operand other_factor, Operand wide_addend);
  /// For main loops: it has no instruction with a carry out, on which llvm-mca can hang.
  Reg vector_add(Reg wide, Reg wide_vector);

  /// `purpose` is a literal, such as "k_loop".
  int new_label(std::string_view purpose = "done");
  void place(int label) { emit(Op::label).immediate = label; }
  void branch(Op op, int label) { emit(op).immediate = label; }
  void test(const Condition& condition) { emit(condition.compare, {condition.left, condition.right}); }
  void when(const Condition& condition, const Body& then, const Body& otherwise = nullptr);
  /// Like `when`, but the body goes after the end of the program, so that the usual path takes no branch. It then
  /// continues here, or at the label.
  void rarely(const Condition& condition, const Body& body, std::optional<int> resume = {});
  /// Like `rarely`, for a body whose registers are read later, under the same condition.
  void optionally(const Condition& condition, const Body& body);
  /// Runs the one of `count` bodies that the SGPR `index` names.
  void choose(Reg index, int count, const std::function<void(int)>& body);
  /// Runs the body, then again for as long as the condition that it returns holds.
  void repeat(const std::function<Condition()>& body);
  /// Runs `counter` + 1 steps, and uses up that SGPR. They are unrolled `unroll` times, and told which copy they are.
  void count_down(Reg counter, int unroll, const std::function<void(int)>& step);
  /// Runs the body in the lanes of the mask only.
  void masked(Reg mask, const Body& body);

  /// Returns the body's code instead of adding it, for scheduling.
  Code capture(const Body& body);
  /// Adds the body's code to the program even during a capture, and so ahead of all captured code.
  void hoist(const Body& body);
  void append(Code code);

 private:
  /// Where code goes, and whether lanes are off there.
  struct Scope {
    Code* code;
    int tuples_before_mask = -1;
  };

  void within(Scope scope, const Body& body);
  void legalise(Instruction& instruction);
  Reg fixed(File file, int count, int at);

  Program program_;
  Code out_of_line_;
  Scope scope_{&program_.code};
  std::string phase_;  // the latest comment
  std::map<unsigned, Reg> constants_;
  Reg argument_address_, workgroup_, thread_;
};

}  // namespace gemmsmith::amdgpu
