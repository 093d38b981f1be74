#include "generator/amdgpu/emit/streaming_loop.hpp"

#include <fmt/core.h>

#include "generator/amdgpu/emit/tile_loader.hpp"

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
    const Window last = loader_.open_last(sources.tile_at(b, side, steps.last_begin), steps.last_depth);
    for_each_block(0, [&](Reg to, int block) { loader_.load_within(last, to, block, steps.last_depth); });
    moving_ = loader_.open_whole(sources.tile_at(b, side, steps.begin));
  }

  const Window& window() const { return moving_; }
  void load_and_advance(int stage) {
    for_each_block(stage, [&](Reg to, int block) { loader_.load(moving_, {to}, block); });
    loader_.advance(moving_);
  }

  int slices() const { return plan_.passes.k * plan_.block.k / plan_.operand_k; }
  /// What a lane gives to one instruction. A and B agree on the order of k, as they load it alike.
  Reg operand(int stage, int instruction, int slice) const {
    const int registers = plan_.operand_k * plan_.element_bytes / 4;
    return stages_[stage][instruction].slice(slice * registers, registers);
  }

 private:
  static constexpr int kBlockRegisters = 4;

  Place thread_place(Builder& b, const KernelPlan& plan) const {
    const Digit wave{log2_of(b.target().wave_size), log2_of(plan.k_waves), plan.tile.k / plan.k_waves};
    return {b.evaluate({{plan_.lane_row}}), b.evaluate({{plan_.lane_group * plan_.block.k, wave}})};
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
};

}  // namespace

void emit_streaming_loop(Builder& b, const KernelPlan& plan, const OperandSources& sources,
                         const Accumulators& accumulators, const Builder::Body& meanwhile) {
  b.comment("Load the first step: the last of the K range, which may be partial");
  std::array streams{Stream(b, plan, kA, sources), Stream(b, plan, kB, sources)};
  const Reg steps_left = sources.steps().whole_steps;
  // The step is `ahead` whole steps from the current one, and may lie beyond the range.
  const auto load = [&](int stage, int ahead) {
    b.test(above(steps_left, ahead - 1));
    for (const Stream& stream : streams)
      b.emit(Op::s_cselect_b32, {stream.window().limit(), stream.window().full_limit, 0});
    for (Stream& stream : streams) stream.load_and_advance(stage);
  };
  const int stages = plan.refill.prefetch;
  b.comment("Load the steps that follow");
  for (int stage = 1; stage < stages; ++stage) load(stage, stage);
  for (const Reg column : accumulators.columns()) b.move(column, 0);
  meanwhile();

  b.count_down(steps_left, stages, [&](int stage) {
    b.comment(fmt::format("One K step, from register stage {}", stage));
    for (int slice = 0; slice < streams[kA].slices(); ++slice) {
      for (int column = 0; column < plan.operands[kB].instructions(); ++column) {
        for (int row = 0; row < plan.operands[kA].instructions(); ++row) {
          const Reg accumulator = accumulators.of({{row, column}});
          b.emit(Op::matrix, {accumulator, streams[kA].operand(stage, row, slice),
                              streams[kB].operand(stage, column, slice), accumulator});
        }
      }
    }
    load(stage, stages);
  });
}

}  // namespace gemmsmith::amdgpu
