// Each pass alone, on a few instructions.

#include "generator/amdgpu/passes/passes.hpp"

#include <gmock/gmock.h>

#include "generator/amdgpu/emit/builder.hpp"
#include "generator/amdgpu/passes/printer.hpp"
#include "generator/amdgpu/passes/schedule.hpp"

namespace gemmsmith::amdgpu {
namespace {

using testing::HasSubstr;
using testing::Not;

Reg v(int first, int count = 1) { return {File::vgpr, 0, first, count}; }
Reg s(int first, int count = 1) { return {File::sgpr, 0, first, count}; }
Reg a(int first, int count = 1) { return {File::agpr, 0, first, count}; }

/// Writes code on physical registers, runs one pass and prints the result.
std::string after(void (*pass)(Program&), Family family, const std::function<void(Builder&)>& write,
                  DataType type = DataType::f16) {
  Builder b(target_for(family), matrix_instructions(target_for(family), type, type).front());
  Code code = b.capture([&] { write(b); });
  Program program = b.finish();
  program.code = std::move(code);
  pass(program);
  return print_code(program);
}

void load(Builder& b, Reg to) { b.memory(Op::global_load, {to, v(100, 2)}, 4); }
void store(Builder& b, Reg from) { b.memory(Op::global_store, {v(100, 2), from}, 4 * from.count); }
void use(Builder& b, Reg reg) { b.emit(Op::v_mov_b32, {v(50), reg}); }

TEST(Waits, LetNewerLoadsStayInFlight) {
  const auto code = [](Builder& b) {
    load(b, v(1));
    load(b, v(2));
    store(b, v(3));
    use(b, v(1));
  };
  EXPECT_THAT(after(insert_waits, Family::cdna3, code), HasSubstr("s_waitcnt vmcnt(2)\n  v_mov_b32 v50, v1"));
  EXPECT_THAT(after(insert_waits, Family::rdna3, code), HasSubstr("s_waitcnt vmcnt(1)\n"));
  EXPECT_THAT(after(insert_waits, Family::rdna4, code), HasSubstr("s_wait_loadcnt 1\n"));
}

TEST(Waits, FollowTheBackEdge) {
  const std::string text = after(insert_waits, Family::cdna3, [](Builder& b) {
    b.repeat([&] {
      use(b, v(1));
      load(b, v(1));
      load(b, v(2));
      b.emit(Op::await, {v(3)});
      return below(s(0), 5);
    });
  });
  EXPECT_THAT(text, HasSubstr("s_waitcnt vmcnt(1)\n  v_mov_b32 v50, v1"));
  EXPECT_THAT(text, HasSubstr("s_waitcnt vmcnt(1)\n  global_load_dword v2"));
}

TEST(Waits, TrustNoLdsCountWhileAScalarLoadIsPending) {
  const auto code = [](Builder& b) {
    b.memory(Op::s_load, {s(4), s(0, 2)}, 4);
    b.memory(Op::ds_read, {v(1), v(0)}, 4);
    b.memory(Op::ds_read, {v(2), v(0)}, 4);
    use(b, v(1));
  };
  EXPECT_THAT(after(insert_waits, Family::cdna3, code), HasSubstr("lgkmcnt(0)"));
  EXPECT_THAT(after(insert_waits, Family::rdna4, code), HasSubstr("s_wait_dscnt 1\n"));
}

TEST(Waits, StayWithinTheCounter) {
  const auto code = [](Builder& b) {
    for (int index = 1; index <= 20; ++index) b.memory(Op::ds_read, {v(index), v(0)}, 4);
    use(b, v(1));
  };
  EXPECT_THAT(after(insert_waits, Family::cdna3, code), HasSubstr("lgkmcnt(14)"));
  EXPECT_THAT(after(insert_waits, Family::rdna3, code), HasSubstr("lgkmcnt(19)"));
}

TEST(Waits, DrainLdsButNotMemoryAtABarrier) {
  const std::string text = after(insert_waits, Family::cdna3, [](Builder& b) {
    load(b, v(1));
    b.memory(Op::ds_write, {v(0), v(2)}, 4);
    b.emit(Op::s_barrier);
  });
  EXPECT_THAT(text, HasSubstr("  s_waitcnt lgkmcnt(0)\n  s_barrier"));
}

TEST(Hazards, AMatrixResultSettlesUnlessItIsChained) {
  const auto code = [](Builder& b) {
    for (int twice = 0; twice < 2; ++twice) b.emit(Op::matrix, {a(0, 4), v(0, 2), v(2, 2), a(0, 4)});
    b.emit(Op::s_mov_b32, {s(0), 0});
    store(b, a(0, 4));
  };
  const std::string text = after(pad_hazards, Family::cdna2, code);
  EXPECT_THAT(text, HasSubstr("a[0:3]\n  v_mfma"));
  EXPECT_THAT(text, HasSubstr("s_nop 9\n  global_store"));
}

TEST(Hazards, AnF64ProductDefeatsTheInterlocksAroundIt) {
  const auto product = [](Builder& b) { b.emit(Op::matrix, {a(0, 8), v(0, 2), v(2, 2), a(0, 8)}); };
  const auto stored = [&](Builder& b) {
    use(b, v(9));
    product(b);
    b.memory(Op::ds_write, {v(8), v(50)}, 4);
  };
  EXPECT_THAT(after(pad_hazards, Family::cdna2, stored, DataType::f64), HasSubstr("s_nop 0\n  ds_write"));
  EXPECT_THAT(after(pad_hazards, Family::cdna2, stored, DataType::f32), Not(HasSubstr("s_nop")));
  EXPECT_THAT(after(pad_hazards, Family::cdna3, stored, DataType::f64), Not(HasSubstr("s_nop")));
  const auto multiplied = [&](Builder& b) {
    product(b);
    b.emit(Op::v_fma_f64, {v(10, 2), v(12, 2), v(14, 2), v(16, 2)});
  };
  EXPECT_THAT(after(pad_hazards, Family::cdna3, multiplied, DataType::f64), HasSubstr("s_nop 1\n  v_fma_f64"));
}

TEST(Hazards, AreFoundAcrossBranches) {
  const auto code = [](Builder& b) {
    const int label = b.new_label();
    b.emit(Op::v_cmp_lt_u32, {s(2, 2), v(0), v(1)});
    b.branch(Op::s_cbranch_scc0, label);
    for (int filler = 0; filler < 4; ++filler) use(b, v(9));
    b.place(label);
    b.emit(Op::v_cndmask_b32, {v(3), v(0), v(1), s(2, 2)});
  };
  EXPECT_THAT(after(pad_hazards, Family::cdna3, code), HasSubstr("s_nop 0\n  v_cndmask"));
  EXPECT_THAT(after(pad_hazards, Family::cdna2, code), Not(HasSubstr("s_nop")));
}

TEST(Hazards, Gfx12AwaitsOnlySgprsThatTheVectorUnitHasRead) {
  const std::string text = after(pad_hazards, Family::rdna4, [](Builder& b) {
    for (const int value : {1, 2}) {
      b.emit(Op::s_mov_b32, {s(4), value});
      use(b, s(4));
    }
  });
  EXPECT_THAT(text, HasSubstr("s4, 1\n  v_mov_b32"));
  EXPECT_THAT(text, HasSubstr("s4, 2\n  s_wait_alu depctr_sa_sdst(0)\n"));
}

TEST(DualIssue, NeedsDifferentBanks) {
  const auto pair_with = [](int source) {
    return after(pair_dual_issue, Family::rdna3, [&](Builder& b) {
      b.emit(Op::v_fmac_f32, {v(0), v(8), v(16)});
      b.emit(Op::v_fmac_f32, {v(1), v(source), v(17)});
    });
  };
  EXPECT_EQ(pair_with(9), "  v_dual_fmac_f32 v0, v8, v16 :: v_dual_fmac_f32 v1, v9, v17\n");
  EXPECT_THAT(pair_with(12), Not(HasSubstr("dual")));
}

TEST(Printer, RefusesAnOffsetThatTheAssemblerWouldTruncate) {
  const auto code = [](Builder& b) { b.memory(Op::buffer_load, {v(1), v(0), s(4, 4)}, 4, 4100); };
  EXPECT_THROW(after([](Program&) {}, Family::cdna3, code), std::logic_error);
}

Planned<RegisterCounts> allocate_live_together(int groups, int tuples) {
  Builder b(target_for(Family::cdna3));
  for (int group = 0; group < groups; ++group) {
    std::vector<Reg> live(tuples);
    for (Reg& tuple : live) b.move(tuple = b.vgpr(4), 0);
    for (const Reg tuple : live) b.emit(Op::await, {tuple});
  }
  Program program = b.finish();
  return allocate_registers(program);
}

TEST(Allocation, ReusesRegistersAndRejectsRatherThanSpill) {
  EXPECT_EQ(allocate_live_together(10, 64)->vgprs, 256);
  EXPECT_EQ(allocate_live_together(1, 65).error(), "it runs out of vector registers");
}

TEST(Allocation, RefusesAReadOfWhatMayNeverBeSet) {
  Builder b(target_for(Family::cdna3));
  const Reg sometimes = b.vgpr();
  b.when(equal(b.workgroup(), 0), [&] { b.move(sometimes, 1); });
  b(Op::v_mov_b32, {sometimes});
  Program program = b.finish();
  EXPECT_THROW(allocate_registers(program), std::logic_error);
}

TEST(Schedule, OverfillsAGapOnlyForADeadline) {
  const auto marked = [](char letter) { return Code{{.op = Op::comment, .text = {letter}}}; };
  const auto order = [&](int deadline) {
    std::string letters;
    const std::vector<Task> tasks{{marked('b'), 1}, {marked('a'), 0.5}, {marked('c'), 1, deadline}, {marked('z'), 9}};
    for (const Instruction& one : interleave(Code(4, marked('-')[0]), tasks, {1, 1})) letters += one.text;
    return letters;
  };
  EXPECT_EQ(order(3), "-a-b-c-z");
  EXPECT_EQ(order(1), "-abc---z");
}

}  // namespace
}  // namespace gemmsmith::amdgpu
