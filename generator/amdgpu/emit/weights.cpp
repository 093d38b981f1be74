#include "generator/amdgpu/emit/weights.hpp"

#include "generator/amdgpu/emit/small_numbers.hpp"

namespace gemmsmith::amdgpu {

Weights::Weights(Builder& b, const KernelPlan& plan, const OperandSources& sources)
    : b_(b),
      types_(plan.type.types),
      plan_(plan.scales[kA]),
      loader_(b, plan, kA, sources),
      missing_scale_(b.select(loader_.has_scales(), 0, unit_scale(plan_.type))),
      first_stage_(loader_.new_stage()) {
  for (int ahead = 1; ahead < plan.refill.prefetch; ++ahead) stages_.push_back(loader_.new_stage());
  loader_.load_last(first_stage_);
  widening_ = make_widening(b, types_);
}

Widening::Terms Weights::terms_of(int tile, int block) {
  const Reg scale = b_(Op::v_or_b32, {missing_scale_, stage(tile)[block]});
  return widening_->prepare(scale, plan_.has_offsets ? stage(tile)[plan_.loads() + block] : Reg{});
}

Reg Weights::widen(Reg words, const Widening::Terms& terms) {
  const int of_word = bits_of(types_.b) / bits_of(types_.a);
  const Reg widened = b_.named("widened weights", b_.vgpr(words.count * of_word));
  for (int word = 0; word < words.count; ++word)
    widening_->widen(widened.slice(word * of_word, of_word), words[word], terms);
  return widened;
}

}  // namespace gemmsmith::amdgpu
