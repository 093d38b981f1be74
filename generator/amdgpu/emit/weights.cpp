#include "generator/amdgpu/emit/weights.hpp"

#include "generator/amdgpu/emit/numbers.hpp"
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
}

StagedBlock Weights::widen(const StagedBlock& codes, int tile, int block) {
  Builder& b = b_;
  const Reg scale = decode_scale(b, b(Op::v_or_b32, {missing_scale_, stage(tile)[block]}), plan_.type);
  const Reg offset = plan_.has_offsets ? decode_scale(b, stage(tile)[plan_.loads() + block], plan_.type) : Reg{};
  const Reg words = codes.front();
  const int bits = bits_of(types_.a);
  const Reg widened = b.named("widened weights", b.vgpr(words.count * bits_of(types_.b) / bits));
  for (int pair = 0; pair < widened.count; ++pair) {
    const Reg values = b.vgpr(2);
    for (int half = 0; half < 2; ++half) {
      const int bit = (2 * pair + half) * bits;
      const Reg code = decode_element(b, words[bit / 32], bit % 32, types_.a);
      if (plan_.has_offsets) {
        b.emit(Op::v_fma_f32, {values[half], code, scale, offset});
      } else {
        b.emit(Op::v_mul_f32, {values[half], code, scale});
      }
    }
    narrow_weights(b, widened[pair], values, types_.b);
  }
  return {widened};
}

}  // namespace gemmsmith::amdgpu
