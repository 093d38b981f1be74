#include "generator/nvidia/simt/dequantising_loader.hpp"

#include "generator/nvidia/quantised.hpp"
#include "logic/nvidia/simt.hpp"

namespace gemmsmith::ptx::simt {
namespace {

using hopper::GemmArguments;
using hopper::SimtArguments;

/// Weights are rounded to B's type, as in every other kernel.
void round_if_weight(Writer& w, const Value& value) {
  using enum DataType;
  TypeArgument{offsetof(SimtArguments, quantised.b.type), {bf16, f16, e4m3}}.dispatch(w, [&](DataType type) {
    if (size_of(type) == 2) value.set(unpack_pair(type, pack_pair(type, value, value))[0]);
  });
}

}  // namespace

void load_dequantised_step(Writer& w, const Design& design, const BlockWork& work, const Value& stage,
                           const Value& first_k, const Value& depth_left) {
  const auto load = [&](const OperandLayout& layout, std::size_t matrix, std::size_t operand, const Value& first,
                        const Value& end) {
    w.for_range(w.variable(Type::u32, "%tid.x"), layout.extent * layout.depth, design.threads(),
                [&](const Value& index) {
                  const Value line = index / layout.depth, k = index % layout.depth;
                  const Value value = load_dequantised(matrix, operand, work.batch_index, first + line, first_k + k,
                                                       (first + line < end) & (depth_left > k));
                  if (&layout == &design.a) round_if_weight(w, value);
                  w.op("st.shared.f32",
                       {at(stage + line * layout.extent_stride + k * layout.depth_stride, layout.offset), value});
                });
  };
  load(design.a, offsetof(GemmArguments, a), offsetof(SimtArguments, quantised.a), work.first_row,
       w.argument(Type::u32, offsetof(GemmArguments, m)));
  load(design.b, offsetof(GemmArguments, b), offsetof(SimtArguments, quantised.b), work.first_column, work.end_column);
}

}  // namespace gemmsmith::ptx::simt
