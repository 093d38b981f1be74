#include "generator/amdgpu/emit/epilogue.hpp"

#include <algorithm>

#include "generator/amdgpu/emit/numbers.hpp"
#include "generator/amdgpu/emit/output.hpp"
#include "logic/base/arithmetic.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// Registers of a strip's accumulators, and where in a lane's part of the strip they go.
struct Piece {
  int first, count, offset;
};

/// As wide as registers and rows both run on.
std::vector<Piece> pieces_of_strip(const KernelPlan& plan, const Accumulators& accumulators) {
  const LaneMap& lanes = *plan.matrix_instruction->lanes;
  const OperandPlan& a = plan.operands[kA];
  const int registers = plan.strip.value_bytes / 4;
  std::vector<Piece> pieces;
  for (int instruction = 0; instruction < a.instructions(); ++instruction) {
    for (int part = 0; part < plan.parts() * plan.parts(); ++part) {
      const Reg result = accumulators.of({{instruction, 0}, 0, {part % 2, part / 2}});
      for (int value = 0; value < lanes.d_values; ++value) {
        const int row = a.first_row(instruction) + value * lanes.d_row_step * a.chunk.free;
        pieces.push_back({result.first + value * registers, registers,
                          row * plan.strip.element_bytes + part * plan.strip.value_bytes});
      }
    }
  }
  for (int count = registers; count < 4; count *= 2) {
    std::vector<Piece> joined;
    for (const Piece& piece : pieces) {
      Piece* last = joined.empty() ? nullptr : &joined.back();
      const bool continues = last != nullptr && last->count == count && piece.count == count &&
                             last->offset % (8 * count) == 0 && piece.offset == last->offset + 4 * count;
      if (continues) {
        last->count *= 2;
      } else {
        joined.push_back(piece);
      }
    }
    pieces = std::move(joined);
  }
  return pieces;
}

class Epilogue {
 public:
  Epilogue(Builder& b, const KernelPlan& plan, const WorkItem& item, const Accumulators& accumulators)
      : b_(b),
        plan_(plan),
        strip_(plan.strip),
        item_(item),
        accumulators_(accumulators),
        compute_(plan.type.types.compute()) {
    const int row_bits = log2_of(strip_.lanes_per_column);
    const int lane_bits = log2_of(plan.target->wave_size);
    lane_row_ = {0, row_bits, strip_.lane_rows};
    lane_column_ = {row_bits, lane_bits - row_bits};
    wave_strip_ = {lane_bits, log2_of(plan.waves.count()), strip_.bytes()};
  }

  void emit() {
    Builder& b = b_;
    const LaneRows rows = find_rows();
    const MatrixArgument workspace(b, compute_, &Arguments::workspace, &Arguments::stride_workspace,
                                   &Arguments::ld_workspace);
    const Reg splits = load_argument(b, &Arguments::splits);
    Output output(b, plan_.type.types.d, item_, rows);
    const LaneColumns partial_sums(b, workspace,
                                   b(Op::s_add_u32, {b(Op::s_mul_i32, {item_.batch, splits}), item_.split}), rows);

    const LaneMap& lanes = *plan_.matrix_instruction->lanes;
    const int interleave = plan_.operands[kB].chunk.free;
    const Digit written_column{lanes.d_column.shift, log2_of(strip_.columns), strip_.column_bytes};
    const Reg write_address = b.evaluate(
        {{lanes.d_row * (plan_.operands[kA].chunk.free * strip_.element_bytes), written_column, wave_strip_}});
    const Reg read_address =
        b.evaluate({{lane_row_ * strip_.element_bytes, lane_column_ * strip_.column_bytes, wave_strip_}});
    const Reg column_in_strip = b.evaluate({{lane_column_ * interleave}});
    const int rounds = ceil_div(strip_.columns, lane_column_.size());
    const int column_step = lane_column_.size() * interleave;

    const auto store_strip = [&](Reg first_column) {
      const Reg column = b(Op::v_add_u32, {first_column, column_in_strip});
      output.prefetch(column, column_step, rounds);
      const Reg address = b.copy(File::vgpr, read_address);
      const Reg round = b.copy(File::sgpr, 0);
      b.repeat([&] {
        b.masked(output.active_lanes(column), [&] { store(read_accumulators(address), column, output, partial_sums); });
        b.emit(Op::v_add_u32, {column, column_step, column});
        b.emit(Op::v_add_u32, {address, lane_column_.size() * strip_.column_bytes, address});
        b.emit(Op::s_add_u32, {round, round, 1});
        return below(round, rounds);
      });
    };

    b.comment("For each strip of columns");
    const Reg strip = b.copy(File::sgpr, 0);
    b.repeat([&] {
      const Reg first_column = write_strip(strip, write_address);
      b.when(output.reaches(first_column), [&] { store_strip(first_column); });
      b.emit(Op::s_add_u32, {strip, strip, 1});
      return below(strip, plan_.operands[kB].instructions() * fractions());
    });
  }

 private:
  LaneRows find_rows() {
    const auto corner = [&](Side side, Reg of_tile) {
      const OperandPlan& operand = plan_.operands[side];
      if (operand.wave.bits == 0) return of_tile;
      return b_(Op::s_add_u32,
                {of_tile, b_(Op::v_readfirstlane_b32, {b_.evaluate({{operand.wave * operand.wave_rows()}})})});
    };
    const int span = plan_.operands[kA].wave_rows();
    Reg row = b_.evaluate({{lane_row_}});
    if (lane_column_.size() > strip_.columns) {
      const Reg has_column = b_(Op::v_cmp_lt_u32, {b_.evaluate({{lane_column_}}), strip_.columns});
      row = b_(Op::v_cndmask_b32, {span, row, has_column});
    }
    return {corner(kA, item_.row), corner(kB, item_.column), span, row};
  }

  /// How many strips one instruction's columns make.
  int fractions() const { return plan_.matrix_instruction->lanes->n() / strip_.columns; }

  /// Returns the strip's first column. Registers cannot be indexed, so this branches to the strip's own writes.
  Reg write_strip(Reg strip, Reg address) {
    Builder& b = b_;
    const std::vector<Piece> pieces = pieces_of_strip(plan_, accumulators_);
    const Reg first_column = b.copy(File::sgpr, 0);
    const auto write = [&](Reg instruction) {
      for (int index = 0; index < std::ssize(accumulators_.columns()); ++index) {
        b.when(equal(instruction, index), [&] {
          for (const auto& [first, count, offset] : pieces) {
            b.memory(Op::ds_write, {address, accumulators_.columns()[index].slice(first, count)}, 4 * count, offset);
          }
          b.move(first_column, plan_.operands[kB].first_row(index));
        });
      }
    };
    if (fractions() == 1) {
      write(strip);
      return first_column;
    }
    const Reg skipped = b(Op::s_mul_i32, {b(Op::s_and_b32, {strip, fractions() - 1}), strip_.columns});
    const Reg in_strip = b(Op::v_sub_u32, {b.evaluate({{plan_.matrix_instruction->lanes->d_column}}), skipped});
    b.masked(b(Op::v_cmp_lt_u32, {in_strip, strip_.columns}),
             [&] { write(b(Op::s_lshr_b32, {strip, log2_of(fractions())})); });
    return b(Op::s_add_u32, {first_column, b(Op::s_mul_i32, {skipped, plan_.operands[kB].chunk.free})});
  }

  Reg read_accumulators(Reg address) {
    const Reg raw = b_.vgpr(strip_.lane_rows * strip_.element_bytes / 4);
    for_each_piece(raw,
                   [&](Reg piece, int offset) { b_.memory(Op::ds_read, {piece, address}, 4 * piece.count, offset); });
    return plan_.parts() == 1 ? raw : combine_complex(raw);
  }

  /// From the four real products of each element, in the order of Accumulators::of.
  Reg combine_complex(Reg products) {
    Builder& b = b_;
    const int size = strip_.value_bytes / 4;
    const auto sign = [&](Flag conjugated) { return b.select(has_bit(item_.flags, conjugated), 0x80000000U, 0); };
    const Reg sign_a = sign(kConjugateA);
    const Reg sign_b = sign(kConjugateB);
    const Reg sign_both = b(Op::s_xor_b32, {sign_a, sign_b});
    const Op add = size == 1 ? Op::v_add_f32 : Op::v_add_f64;
    const Reg accumulators = b.vgpr(products.count / 2);
    for (int row = 0; row < strip_.lane_rows; ++row) {
      const auto product = [&](int index) { return products.slice((4 * row + index) * size, size); };
      const auto with_sign = [&](int index, Reg flip) {
        b.emit(Op::v_xor_b32, {product(index)[size - 1], flip, product(index)[size - 1]});
        return Operand(product(index));
      };
      b.emit(add, {accumulators.slice(2 * row * size, size), product(0), -with_sign(3, sign_both)});
      b.emit(add, {accumulators.slice((2 * row + 1) * size, size), with_sign(1, sign_a), with_sign(2, sign_b)});
    }
    return accumulators;
  }

  void store(Reg accumulators, Reg column, Output& output, const LaneColumns& partial_sums) {
    const auto store_partial = [&] {
      const Reg to = partial_sums.address(b_, column);
      for_each_piece(accumulators,
                     [&](Reg piece, int offset) { b_.memory(Op::global_store, {to, piece}, 4 * piece.count, offset); });
    };
    b_.when(has_bit(item_.flags, kWritesPartialSums), store_partial, [&] { output.finish(accumulators, column); });
  }

  Builder& b_;
  const KernelPlan& plan_;
  const StripPlan& strip_;
  const WorkItem& item_;
  const Accumulators& accumulators_;
  DataType compute_;
  Digit lane_row_, lane_column_, wave_strip_;
};

}  // namespace

void emit_epilogue(Builder& b, const KernelPlan& plan, const WorkItem& item, const Accumulators& accumulators) {
  b.comment("Epilogue");
  Epilogue(b, plan, item, accumulators).emit();
}

}  // namespace gemmsmith::amdgpu
