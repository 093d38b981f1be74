#include "generator/amdgpu/emit/multiplier.hpp"

#include <fmt/format.h>

#include <deque>
#include <map>

namespace gemmsmith::amdgpu {
namespace {

/// One value of a block's product, which is yet to be scaled and added to its accumulator.
struct Addition {
  Reg accumulator, value;
  std::pair<int, int> scales;  // the loads that have them
  int due;                     // counted in multiplications
};

}  // namespace

Multiplier::Multiplier(Builder& b, const KernelPlan& plan, const OperandSources& sources,
                       const Accumulators& accumulators)
    : b_(b), plan_(plan), accumulators_(accumulators) {
  if (!plan.scales_both()) return;
  for (const Side side : kSides) {
    Scales& scales = scales_.emplace_back(ScaleLoader(b, plan, side, sources));
    for (int count = 0; count < plan.scale_stages(); ++count) scales.stages.push_back(scales.loader.new_stage());
    scales.loader.load_last(scales.stages.front());
  }
}

void Multiplier::advance_scales() {
  for (Scales& scales : scales_) scales.loader.advance();
}

void Multiplier::load_scales(int step) {
  for (const Side side : std::span(kSides).first(scales_.size())) {
    for (int index = 0; index < plan_.scales[side].loads(); ++index)
      scales_[side].loader.load(stage(side, step), index);
  }
}

int Multiplier::followers() const {
  const MatrixInstruction& instruction = *plan_.matrix_instruction;
  return plan_.scaling() == Scaling::products
             ? ceil_div(instruction.lanes->d_values * instruction.k, kProductBlockDepth)
             : 0;
}

int Multiplier::block_of(const Product& product) const {
  const OperandPlan& a = plan_.operands[kA];
  return product.lane_k * a.packing * a.lane_group.size() / kProductBlockDepth;
}

void Multiplier::multiply(std::span<const Product> products, int step, const Factors& factors) {
  if (plan_.scaling() == Scaling::products) return multiply_by_blocks(products, step, factors);
  for (int index = 0; index < std::ssize(products); ++index)
    multiply_plainly(products[index], {factors(index, kA), factors(index, kB)}, step);
}

void Multiplier::multiply_plainly(const Product& product, std::array<Reg, 2> factors, int step) {
  const Op op = plan_.matrix_instruction->op;
  const Reg sum = accumulators_.of(product);
  const auto [first, second] = plan_.output.from_registers ? std::pair{kB, kA} : std::pair{kA, kB};
  if (op_info(op).has(kAccumulates)) {
    b_.emit(op, {sum, factors[first], factors[second]});
  } else if (scales_.empty()) {
    b_.emit(op, {sum, factors[first], factors[second], sum});
  } else {
    std::array<Reg, 2> words;
    std::array<int, 2> bytes{};
    for (const Side side : kSides) {
      const ScalePlan& scales = plan_.scales[side];
      const int line = plan_.operands[side].tile_row(product.instruction[side]);
      words[side] = stage(side, step)[scales.load_of(line, block_of(product))];
      bytes[side] = line % scales.width;
    }
    b_.emit(op, {sum, factors[first], factors[second], sum, words[first], words[second]}).text =
        fmt::format("op_sel:[{},{},0] op_sel_hi:[{},{},0]", bytes[first] % 2, bytes[second] % 2, bytes[first] / 2,
                    bytes[second] / 2);
  }
}

/// The products of one block of k follow each other and start from zero. Their sum is added a few multiplications
/// later, when the matrix unit has finished it.
void Multiplier::multiply_by_blocks(std::span<const Product> products, int step, const Factors& factors) {
  Builder& b = b_;
  const LaneMap& lanes = *plan_.matrix_instruction->lanes;
  const OperandPlan& a = plan_.operands[kA];
  const int chain = kProductBlockDepth / plan_.matrix_instruction->k;
  std::deque<Addition> pending;
  std::map<std::pair<int, int>, Reg> scale_products;
  const auto add_first = [&] {
    const Addition& addition = pending.front();
    const auto [found, is_new] = scale_products.try_emplace(addition.scales);
    if (is_new)
      found->second =
          b(Op::v_mul_f32, {stage(kA, step)[addition.scales.first], stage(kB, step)[addition.scales.second]});
    b.emit(Op::v_fmac_f32, {addition.accumulator, found->second, addition.value});
    pending.pop_front();
  };

  Reg sum;
  for (int index = 0; index < std::ssize(products); ++index) {
    const bool starts = index % chain == 0;
    if (starts) sum = b.named("block's product", b.vgpr(lanes.d_values));
    b.emit(Op::matrix, {sum, factors(index, kA), factors(index, kB), starts ? Operand(0) : sum});
    for (int count = 0; count < followers() && !pending.empty() && pending.front().due <= index; ++count) add_first();
    if ((index + 1) % chain != 0) continue;

    const Product& product = products[index];
    const int of_column =
        plan_.scales[kB].load_of(plan_.operands[kB].tile_row(product.instruction[kB]), block_of(product));
    const int delay = std::max(ceil_div(plan_.matrix_instruction->settling, followers() + 1), 2);
    for (int value = 0; value < lanes.d_values; ++value) {
      const int row = a.tile_row(product.instruction[kA]) + value * lanes.d_row_step * a.spacing();
      const int of_row = plan_.scales[kA].load_of(row, block_of(product));
      pending.push_back({accumulators_.of(product)[value], sum[value], {of_row, of_column}, index + delay});
    }
  }
  while (!pending.empty()) add_first();
}

}  // namespace gemmsmith::amdgpu
