#include "generator/amdgpu/emit/dequantising_loop.hpp"

#include "generator/amdgpu/emit/numbers.hpp"
#include "generator/amdgpu/emit/scale_loader.hpp"
#include "generator/amdgpu/emit/small_numbers.hpp"
#include "generator/amdgpu/emit/typed_window.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// A lane's elements of A or B for one K step: those of each instruction's row in turn, with k running fastest.
class Elements {
 public:
  Elements(Builder& b, const KernelPlan& plan, Side side, const LoadedArguments& arguments, const WorkItem& item)
      : b_(b), side_(side), scales_(b, side, item.batch, side == kA) {
    using enum DataType;
    const Reg layout = load_quantised_argument(b, side, &QuantisedOperand::scale_type, 4);
    scale_type_ = {{f32, e8m0}, layout[0]};
    type_ = {{e2m1, e4m3, e5m2, e4m3_fnuz, e5m2_fnuz}, layout[1]};
    if (side == kA) scale_type_.types.insert(scale_type_.types.end(), {f16, bf16});
    type_.types.insert(type_.types.end(), {side == kA ? i4 : f16, side == kA ? i8 : bf16});
    depth_step_ = layout[3];
    type_.dispatch(b, [&](DataType type) { b.move(bits_shift_, log2_of(bits_of(type))); });

    MatrixArgument matrix = side == kA
                                ? MatrixArgument(arguments, u8, &Arguments::a, &Arguments::stride_a, &Arguments::lda)
                                : MatrixArgument(arguments, u8, &Arguments::b, &Arguments::stride_b, &Arguments::ldb);
    matrix.size_shift = b.select(above(bits_shift_, 3), 1, 0);
    matrix_ = matrix.element(b, item.batch, 0, 0);

    const OperandPlan& operand = plan.operands[side];
    const Reg first = b(Op::v_add_u32, {side == kA ? item.row : item.column,
                                        b.evaluate({{operand.wave * operand.wave_rows(), operand.lane_row}})});
    const Reg last = b(Op::s_sub_u32, {arguments[side == kA ? &Arguments::m : &Arguments::n], 1});
    for (int instruction = 0; instruction < operand.instructions(); ++instruction) {
      lines_.push_back(b(Op::v_min_u32, {last, b(Op::v_add_u32, {operand.tile_row(instruction), first})}));
      line_starts_.push_back(b.vector_multiply_add(lines_.back(), layout[2], 0));
    }
  }

  const TypeChoice& type() const { return type_; }

  /// `ks` are VGPRs within the K range.
  Reg load(std::span<const Reg> ks) {
    Builder& b = b_;
    std::vector<Reg> addresses, bits, places;
    for (std::size_t line = 0; line < lines_.size(); ++line) {
      for (const Reg k : ks) {
        const Reg bit = b(Op::v_lshlrev_b64, {bits_shift_, b.vector_multiply_add(k, depth_step_, line_starts_[line])});
        addresses.push_back(b.vector_add(matrix_, b(Op::v_ashrrev_i64, {3, bit})));
        bits.push_back(b(Op::v_and_b32, {4, bit[0]}));
        places.push_back(scales_.offset(b, lines_[line], k));
      }
    }
    const Reg values = b.named(of_side(side_, "elements"), b.vgpr(static_cast<int>(addresses.size())));
    type_.dispatch(b, [&](DataType type) {
      for (int index = 0; index < values.count; ++index)
        b.memory(Op::global_load, {values[index], addresses[index]}, ceil_div(bits_of(type), 8));
      for (int index = 0; index < values.count; ++index)
        b.move(values[index], decode_element(b, values[index], bits_of(type) < 8 ? Operand(bits[index]) : 0, type));
    });
    b.when(differs(scales_.scales[2], 0),
           [&] { scale_type_.dispatch(b, [&](DataType type) { scale(values, places, type); }); });
    return values;
  }

 private:
  void scale(Reg values, std::span<const Reg> places, DataType type) {
    Builder& b = b_;
    const auto load_all = [&](Reg descriptor) {
      const Reg words = b.vgpr(values.count);
      for (int index = 0; index < words.count; ++index)
        b.memory(Op::buffer_load, {words[index], places[index], descriptor}, size_of(type));
      return words;
    };
    const Reg scales = load_all(scales_.scales);
    const Reg offsets = size_of(type) == 2 ? load_all(scales_.offsets) : Reg{};
    for (int index = 0; index < values.count; ++index) {
      b.emit(Op::v_fma_f32, {values[index], values[index], decode_scale(b, scales[index], type),
                             offsets.count > 0 ? Operand(decode_scale(b, offsets[index], type)) : 0});
    }
  }

  Builder& b_;
  Side side_;
  ScaleSource scales_;
  TypeChoice type_, scale_type_;
  Reg bits_shift_ = b_.sgpr();
  Reg depth_step_, matrix_;
  std::vector<Reg> lines_, line_starts_;
};

/// Weights are numbers of B's type, if that has 16 bits.
void round_weights(Builder& b, Reg values, Reg type_of_b) {
  for (const DataType type : {DataType::f16, DataType::bf16}) {
    b.when(equal(type_of_b, static_cast<int>(type)), [&] {
      const Reg packed = narrow(b, values, type);
      for (int index = 0; index < values.count; ++index) widen(b, values[index], packed, index, type);
    });
  }
}

}  // namespace

void emit_dequantising_loop(Builder& b, const KernelPlan& plan, const LoadedArguments& arguments, const WorkItem& item,
                            const KRange& range, const Accumulators& accumulators) {
  b.comment("Multiply element by element");
  for (const Reg column : accumulators.columns()) b.move(column, 0);
  b.when(differs(range.length, 0), [&] {
    std::array sides{Elements(b, plan, kA, arguments, item), Elements(b, plan, kB, arguments, item)};
    const int lane_k = plan.operands[kA].lane_k();
    const Reg end = b(Op::s_add_u32, {range.begin, range.length});
    const Reg step = b.copy(File::sgpr, range.begin);
    b.repeat([&] {
      const Reg first_k = b(Op::v_add_u32, {step, b.evaluate({{plan.operands[kA].lane_group * lane_k}})});
      std::vector<Reg> ks(lane_k);
      const Reg last_k = b(Op::s_sub_u32, {end, 1});
      for (int k = 0; k < lane_k; ++k) ks[k] = b(Op::v_min_u32, {last_k, b(Op::v_add_u32, {k, first_k})});
      const std::array values{sides[kA].load(ks), sides[kB].load(ks)};
      round_weights(b, values[kA], sides[kB].type().chosen);

      for (int k = 0; k < lane_k; ++k) {
        const Reg exists = b(Op::v_cmp_lt_u32, {b(Op::v_add_u32, {k, first_k}), end});
        for (const Reg side : values) {
          for (int index = k; index < side.count; index += lane_k)
            b.emit(Op::v_cndmask_b32, {side[index], 0, side[index], exists});
        }
      }
      for (const Product& product : plan.pipeline.products) {
        const auto factor = [&](Side side) {
          return values[side][product.instruction[side] * lane_k + product.lane_k];
        };
        const Reg sum = accumulators.of(product);
        if (plan.matrix_instruction->op == Op::matrix) {
          b.emit(Op::matrix, {sum, factor(kA), factor(kB), sum});
        } else {
          b.emit(Op::v_fma_f32, {sum, factor(kA), factor(kB), sum});
        }
      }
      b.emit(Op::s_add_u32, {step, step, plan.tile.k});
      return below(step, end);
    });
  });
}

}  // namespace gemmsmith::amdgpu
