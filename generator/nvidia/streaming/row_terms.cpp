#include "generator/nvidia/streaming/row_terms.hpp"

#include "generator/nvidia/widening.hpp"
#include "logic/base/arithmetic.hpp"
#include "logic/nvidia/simt.hpp"

namespace gemmsmith::ptx::streaming {

using hopper::SimtArguments;

RowTerms::RowTerms(const hopper::StreamingGeometry& geometry, const Lane& lane, const BlockWork& work,
                   const Value& first_k, Value stride, Value end_k)
    : w_(*first_k.writer()),
      types_(geometry.types),
      source_(w_, offsetof(SimtArguments, quantised.a), work.batch_index),
      stride_(std::move(stride)),
      end_k_(std::move(end_k)),
      phase_(w_.variable(Type::u32, 0)) {
  constexpr int kStepDepth = hopper::StreamingGeometry::kStepDepth;
  const Value takes_turns = source_.depth_shift() >= log2_of(kStepDepth);
  period_ = select(takes_turns, kQuarters, 1);
  own_k_ = lane.quarter * select(takes_turns, stride_, kStepDepth / kQuarters);
  // Rows beyond the matrix get the terms of its last.
  const Value last_row = w_.argument(Type::u32, offsetof(SimtArguments, gemm.m)) - 1;
  for (int row = 0; row < geometry.tile.m; row += kLinesAtOnce) {
    blocks_.push_back(source_.line_block(min(work.first_row + lane.line + row, last_row)));
    loading_.push_back(source_.neutral(weight_scale_type(types_)));
    held_.push_back(w_.variable(Type::u32, 0));
  }
  fetch(first_k);
  first_holder_ = lane.kept(select(takes_turns, lane.line * kQuarters, lane.index));
}

std::vector<Value> RowTerms::next(const Value& k) const {
  w_.when(phase_ == 0, [&] {
    for (std::size_t row = 0; row < held_.size(); ++row) held_[row].set(weight_terms(types_, loading_[row]));
    fetch(fma(stride_, period_, k));
  });
  const Value holder = first_holder_ + phase_;
  phase_.set((phase_ + 1) & (period_ - 1));
  std::vector<Value> terms = held_;
  for (Value& term : terms) term = shuffle(term, holder);
  return terms;
}

void RowTerms::fetch(const Value& k) const {
  w_.when(k < end_k_, [&] {
    const Value along_k = source_.depth_offset(min(k + own_k_, end_k_ - 1));
    for (std::size_t row = 0; row < blocks_.size(); ++row)
      source_.load(loading_[row], weight_scale_type(types_), types_.a == DataType::i4, along_k, blocks_[row]);
  });
}

}  // namespace gemmsmith::ptx::streaming
