#include "generator/amdgpu/emit/epilogue.hpp"

#include <algorithm>

#include "generator/amdgpu/emit/numbers.hpp"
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
  const int registers = plan.output.value_bytes / 4;
  std::vector<Piece> pieces;
  for (int instruction = 0; instruction < a.instructions(); ++instruction) {
    for (int part = 0; part < plan.parts() * plan.parts(); ++part) {
      const Reg result = accumulators.of({{instruction, 0}, 0, {part % 2, part / 2}});
      for (int value = 0; value < lanes.d_values; ++value) {
        const int row = a.tile_row(instruction) + value * lanes.d_row_step * a.spacing();
        pieces.push_back({result.first + value * registers, registers,
                          row * plan.output.element_bytes + part * plan.output.value_bytes});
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

Patch find_patch(Builder& b, const KernelPlan& plan, const LoadedArguments& arguments, const WorkItem& item) {
  b.comment("Find where the results go");
  const auto corner = [&](Side side, Reg of_tile) {
    const OperandPlan& operand = plan.operands[side];
    if (operand.wave.bits == 0) return of_tile;
    return b(Op::s_add_u32,
             {of_tile, b(Op::v_readfirstlane_b32, {b.evaluate({{operand.wave * operand.wave_rows()}})})});
  };
  return {b,
          plan.output.cells,
          arguments[&Arguments::m],
          arguments[&Arguments::n],
          corner(kA, item.row),
          corner(kB, item.column)};
}

}  // namespace

Epilogue::Epilogue(Builder& b, const KernelPlan& plan, const LoadedArguments& arguments, const WorkItem& item)
    : b_(b),
      kernel_(plan),
      plan_(plan.output),
      flags_(item.flags),
      output_(b, plan.type.types.d, arguments, item, find_patch(b, plan, arguments, item),
              {.may_split = true, .nontemporal = plan.nontemporal.d, .features = plan.features}) {}

void Epilogue::place_lanes() {
  Builder& b = b_;
  output_.place_lanes();
  if (plan_.from_registers) return;

  const LaneMap& lanes = *kernel_.matrix_instruction->lanes;
  const LaneCells& cells = plan_.cells;
  const Digit wave_strip{log2_of(b.target().wave_size), log2_of(kernel_.wave_count()), plan_.lds_bytes()};
  const Digit written_column{lanes.d_column.shift, std::min(lanes.d_column.bits, log2_of(plan_.lds_columns)),
                             plan_.column_bytes};
  write_address_ =
      b.evaluate({{lanes.d_row * (kernel_.operands[kA].spacing() * plan_.element_bytes), written_column, wave_strip}});

  // Idle lanes read what others do, and so stay inside the strip.
  const Digit read_column{cells.first_column.shift, std::min(cells.first_column.bits, log2_of(plan_.lds_columns)),
                          plan_.column_bytes};
  const Reg column = b.evaluate({{read_column, kernel_.k_waves == 1 ? wave_strip : Digit{}}});
  Reg row = b.evaluate({{cells.first_row}});
  if (cells.first_row.size() * cells.rows > cells.patch_rows)
    row = b(Op::v_min_u32, {cells.patch_rows - cells.rows, row});
  read_address_ = b(Op::v_mad_u32_u24, {row, plan_.element_bytes, column});
}

void Epilogue::store(const Accumulators& accumulators) {
  Builder& b = b_;
  const auto fetch = [&](Reg strip) {
    const Reg values =
        plan_.from_registers ? fetch_from_registers(accumulators, strip) : fetch_through_lds(accumulators, strip);
    if (kernel_.type.types.accumulator() == kernel_.type.types.compute()) return values;
    for (int index = 0; index < values.count; ++index) b.emit(Op::v_cvt_f32_i32, {values[index], values[index]});
    return values;
  };
  if (plan_.strips == 1) {
    output_.finish(fetch({}));
    return output_.close();
  }

  b.comment("For each strip of columns");
  const Reg strip = b.named("strip", b.copy(File::sgpr, 0));
  const Reg first_column = b.named("strip's first column", b.copy(File::sgpr, 0));
  b.repeat([&] {
    const Reg values = fetch(strip);
    b.emit(Op::s_add_u32, {strip, strip, 1});
    const Reg next_column = first_column_of(strip);
    output_.finish(values, {first_column, next_column});
    b.move(first_column, next_column);
    return below(first_column, output_.patch().columns);
  });
  output_.close();
}

Epilogue::StripSource Epilogue::source_of(int strip) const {
  const int interleave = kernel_.operands[kB].spacing();
  return {(strip / interleave / plan_.fractions * interleave + strip % interleave) * plan_.instructions,
          strip / interleave % plan_.fractions};
}

Reg Epilogue::first_column_of(Reg strip) {
  Builder& b = b_;
  Reg column;
  for (const Digit& digit : plan_.strip_columns) {
    if (digit.bits == 0) continue;
    Reg term = digit.shift == 0 ? strip : b(Op::s_lshr_b32, {strip, digit.shift});
    if (&digit != &plan_.strip_columns.back()) term = b(Op::s_and_b32, {term, digit.size() - 1});
    if (digit.stride != 1) term = b(Op::s_mul_i32, {term, digit.stride});
    column = column.count == 0 ? term : b(Op::s_add_u32, {column, term});
  }
  return column;
}

Reg Epilogue::fetch_from_registers(const Accumulators& accumulators, Reg strip) {
  const OperandPlan& a = kernel_.operands[kA];
  const int size = plan_.value_bytes / 4;
  const int columns = plan_.cells.columns;
  b_.comment("Take the strip's accumulators");
  const Reg values = b_.named("results", b_.vgpr(plan_.cells.values() * size));
  b_.choose(strip, plan_.strips, [&](int index) {
    const auto [instruction, fraction] = source_of(index);
    for (int column = 0; column < columns; ++column) {
      for (int row = 0; row < a.instructions(); ++row) {
        const Reg result = accumulators.of({{row, instruction}});
        b_.move(values.slice((column * a.instructions() + row) * size, size),
                result.slice((fraction * columns + column) * size, size));
      }
    }
  });
  return values;
}

void Epilogue::write_to_lds(const Accumulators& accumulators, Reg strip) {
  Builder& b = b_;
  const std::vector<Piece> pieces = pieces_of_strip(kernel_, accumulators);
  const Digit lane_column = kernel_.matrix_instruction->lanes->d_column;
  const auto write = [&](int group) {
    for (int index = 0; index < plan_.instructions; ++index) {
      const Reg source = accumulators.columns()[group * plan_.instructions + index];
      for (const auto& [first, count, offset] : pieces) {
        b.memory(Op::ds_write, {write_address_, source.slice(first, count)}, 4 * count,
                 index * lane_column.size() * plan_.column_bytes + offset);
      }
    }
  };
  if (plan_.fractions == 1) return b.choose(strip, plan_.strips, write);

  // The fractions of an instruction share their code, and differ in the lanes that write.
  const int interleave = kernel_.operands[kB].spacing();
  const Reg rest = b(Op::s_lshr_b32, {strip, log2_of(interleave)});
  const Reg instruction =
      b(Op::s_add_u32, {b(Op::s_mul_i32, {b(Op::s_lshr_b32, {rest, log2_of(plan_.fractions)}), interleave}),
                        b(Op::s_and_b32, {strip, interleave - 1})});
  const Reg lane_fraction = b.evaluate({{{lane_column.shift + log2_of(plan_.lds_columns), log2_of(plan_.fractions)}}});
  b.masked(b(Op::v_cmp_eq_u32, {b(Op::s_and_b32, {rest, plan_.fractions - 1}), lane_fraction}),
           [&] { b.choose(instruction, plan_.strips / plan_.fractions, write); });
}

Reg Epilogue::fetch_through_lds(const Accumulators& accumulators, Reg strip) {
  Builder& b = b_;
  const DataType compute = kernel_.type.types.accumulator();
  const LaneCells& cells = plan_.cells;
  const int size = registers_of(compute);
  const bool is_shared = kernel_.k_waves > 1;
  b.comment("Pass the strip's accumulators through LDS, so that each lane gets whole runs of rows");
  write_to_lds(accumulators, strip);
  if (is_shared) b.emit(Op::s_barrier);

  const Reg values = b.named("results", b.vgpr(cells.values() * size));
  for (int column = 0; column < cells.columns; ++column) {
    const auto read = [&](Reg to, int wave) {
      const int origin = wave * plan_.lds_bytes() + column * cells.first_column.size() * plan_.column_bytes;
      for_each_piece(to, [&](Reg piece, int offset) {
        b.memory(Op::ds_read, {piece, read_address_}, 4 * piece.count, origin + offset);
      });
      return to;
    };
    const Reg cell = values.slice(column * cells.rows * size, cells.rows * size);
    if (is_complex(compute)) {
      combine_complex(cell, read(b.vgpr(2 * cell.count), 0));
      continue;
    }
    read(cell, 0);
    // In the order of the waves, so that results repeat.
    std::vector<Reg> parts;
    for (int wave = 1; wave < kernel_.k_waves; ++wave) parts.push_back(read(b.vgpr(cell.count), wave));
    for (const Reg part : parts) add_all(b, compute, cell, part);
  }
  if (is_shared && plan_.strips > 1) b.emit(Op::s_barrier);
  return values;
}

/// From the four real products of each element, in the order of Accumulators::of.
void Epilogue::combine_complex(Reg values, Reg products) {
  Builder& b = b_;
  const int size = plan_.value_bytes / 4;
  const auto sign = [&](Flag conjugated) { return b.select(has_bit(flags_, conjugated), 0x80000000U, 0); };
  const Reg sign_a = sign(kConjugateA);
  const Reg sign_b = sign(kConjugateB);
  const Reg sign_both = b(Op::s_xor_b32, {sign_a, sign_b});
  const Op add = size == 1 ? Op::v_add_f32 : Op::v_add_f64;
  for (int row = 0; row < plan_.cells.rows; ++row) {
    const auto product = [&](int index) { return products.slice((4 * row + index) * size, size); };
    const auto with_sign = [&](int index, Reg flip) {
      b.emit(Op::v_xor_b32, {product(index)[size - 1], flip, product(index)[size - 1]});
      return Operand(product(index));
    };
    b.emit(add, {values.slice(2 * row * size, size), product(0), -with_sign(3, sign_both)});
    b.emit(add, {values.slice((2 * row + 1) * size, size), with_sign(1, sign_a), with_sign(2, sign_b)});
  }
}

}  // namespace gemmsmith::amdgpu
