#include "generator/amdgpu/emit/streaming_loop.hpp"

#include <fmt/core.h>

#include <map>

#include "generator/amdgpu/emit/multiplier.hpp"
#include "generator/amdgpu/emit/tile_loader.hpp"
#include "generator/amdgpu/emit/weights.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// The way of A or B from memory into registers.
class Stream {
 public:
  Stream(Builder& b, const KernelPlan& plan, Side side, const OperandSources& sources)
      : plan_(plan.operands[side]),
        loader_(b, side, plan_, sources.ld(side), sources.rows(b, side), thread_place(b, plan)),
        stages_(plan.refill.prefetch) {
    for (std::vector<Reg>& stage : stages_) {
      for (int row = 0; row < plan_.instructions(); ++row) stage.push_back(b.vgpr(plan_.passes.k * kBlockRegisters));
    }
    const KSteps& steps = sources.steps();
    const Reg depth = sources.stored_k(b, side, steps.last_depth);
    const Window last = loader_.open_last(sources.tile_at(b, side, steps.last_begin), depth);
    for_each_block(0, [&](Reg to, int block) { loader_.load_within(last, to, block, depth); });
    moving_ = loader_.open_whole(sources.tile_at(b, side, steps.begin));
    if (plan_.weight_bits > 0) weights_.emplace(b, plan, sources);
  }

  const Window& window() const { return moving_; }
  void load_and_advance(int stage) {
    for_each_block(stage, [&](Reg to, int block) { loader_.load(moving_, {to}, block); });
    loader_.advance(moving_);
    if (!weights_) return;
    weights_->advance();
    for (int block = 0; block < plan_.passes.area(); ++block) weights_->load_scale(stage, block);
    terms_.clear();
    widened_.clear();
  }

  /// What a lane gives to one instruction. A and B agree on the order of k, as they load it alike.
  Reg operand(int stage, int instruction, int lane_k) {
    const auto part = [&](Reg words, int k) {
      return words.slice(k * plan_.element_bytes / 4, plan_.operand_k * plan_.element_bytes / 4);
    };
    if (!weights_) return part(stages_[stage][instruction], lane_k);
    const int together = std::max(plan_.operand_k, 32 / plan_.weight_bits);
    return part(widened(stage, instruction, lane_k / together * together, together), lane_k % together);
  }

 private:
  static constexpr int kBlockRegisters = 4;

  /// Weights are widened when a step first needs them, in whole words.
  Reg widened(int stage, int instruction, int first_k, int count) {
    const int block = first_k / plan_.block.k * plan_.passes.free + instruction;
    if (!terms_.contains(block)) terms_[block] = weights_->terms_of(stage, block);
    const auto [place, is_new] = widened_.try_emplace({instruction, first_k});
    const int of_word = 32 / plan_.weight_bits;
    if (is_new)
      place->second =
          weights_->widen(stages_[stage][instruction].slice(first_k / of_word, count / of_word), terms_[block]);
    return place->second;
  }

  Place thread_place(Builder& b, const KernelPlan& plan) const {
    const Digit wave{log2_of(b.target().wave_size), log2_of(plan.k_waves), plan_.tile.k / plan.k_waves};
    return {b.evaluate({{plan_.lane_row}}), b.evaluate({{plan_.lane_group * plan_.streamed_group_k(), wave}})};
  }

  /// Along k first, so that the loads which share a cache line follow each other.
  void for_each_block(int stage, const std::function<void(Reg, int)>& load) const {
    for (int row = 0; row < plan_.passes.free; ++row) {
      for (int pass = 0; pass < plan_.passes.k; ++pass)
        load(stages_[stage][row].slice(pass * kBlockRegisters, kBlockRegisters), pass * plan_.passes.free + row);
    }
  }

  const OperandPlan& plan_;
  TileLoader loader_;
  std::vector<std::vector<Reg>> stages_;  // a tuple for each instruction's rows
  Window moving_;
  std::optional<Weights> weights_;
  /// Of the current step: by block, and by instruction and k.
  std::map<int, Widening::Terms> terms_;
  std::map<std::pair<int, int>, Reg> widened_;
};

}  // namespace

void emit_streaming_loop(Builder& b, const KernelPlan& plan, const OperandSources& sources,
                         const Accumulators& accumulators, const Builder::Body& meanwhile) {
  b.comment("Load the first step: the last of the K range, which may be partial");
  std::array streams{Stream(b, plan, kA, sources), Stream(b, plan, kB, sources)};
  Multiplier multiplier(b, plan, sources, accumulators);
  const Reg steps_left = sources.steps().whole_steps;
  // The step is `ahead` whole steps from the current one, and may lie beyond the range.
  const auto load = [&](int stage, int ahead) {
    b.test(above(steps_left, ahead - 1));
    for (const Stream& stream : streams)
      b.emit(Op::s_cselect_b32, {stream.window().limit(), stream.window().full_limit, 0});
    for (Stream& stream : streams) stream.load_and_advance(stage);
    multiplier.advance_scales();
    multiplier.load_scales(stage);
  };
  const int stages = plan.refill.prefetch;
  b.comment("Load the steps that follow");
  for (int stage = 1; stage < stages; ++stage) load(stage, stage);
  for (const Reg column : accumulators.columns()) b.move(column, 0);
  meanwhile();

  const std::vector<Product> products = streamed_products(plan.operands, plan.chain_k());
  b.count_down(steps_left, stages, [&](int stage) {
    b.comment(fmt::format("One K step, from register stage {}", stage));
    multiplier.multiply(products, stage, [&](int index, Side side) {
      return streams[side].operand(stage, products[index].instruction[side], products[index].lane_k);
    });
    load(stage, stages);
  });
}

}  // namespace gemmsmith::amdgpu
