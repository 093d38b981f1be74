#include "generator/nvidia/wgmma/block.hpp"

#include <fmt/core.h>

#include "generator/nvidia/epilogue.hpp"

namespace gemmsmith::ptx {

using hopper::WgmmaArguments;

RegisterBudget::RegisterBudget(DataType input, int consumers, int blocks_per_sm) {
  constexpr int kPerLane = 512;  // of an SM's quarter, which holds one warp of each warpgroup
  const auto in_eights = [](int count) { return count / 8 * 8; };
  at_launch = in_eights(kPerLane / ((consumers + 1) * blocks_per_sm));
  const int pool = at_launch * (consumers + 1);
  // Consumers of 8-bit floats hold a second set of accumulators, for which the loader makes do with the least.
  consumer = std::min(in_eights((pool - (is_fp8(input) ? 24 : 32)) / consumers), is_fp8(input) ? 240 : 232);
  loader = std::min(pool - consumer * consumers, at_launch);
}

void in_one_lane(Writer& w, const Writer::Block& body) {
  const Value elected = w.declare(Type::pred);
  w.op("elect.sync", {"_|" + elected.text(), "0xffffffff"});
  w.when(elected, body);
}

Value matrix_coordinate(const Value& matrix, std::size_t use_offset) {
  Writer& w = *matrix.writer();
  return fma(matrix, w.argument(Type::u32, use_offset + offsetof(hopper::MapUse, matrix_step)),
             w.argument(Type::u32, use_offset + offsetof(hopper::MapUse, first_matrix)));
}

WgmmaBlock::WgmmaBlock(Writer& writer, const Kernel& kernel)
    : w(writer),
      types(kernel.type.types),
      geometry(kernel),
      registers(types.a, geometry.consumers, kernel.workgroups_per_unit),
      shared(w.shared_base()),
      thread(w.variable(Type::u32, "%tid.x")),
      warp(w.compute(Type::u32, "shfl.sync.idx.b32", {thread / 32, 0, 31, "0xffffffff"})),
      rank(w.variable(Type::u32, "%cluster_ctarank")),
      cluster_m_log2(argument(offsetof(WgmmaArguments, order.cluster_m_log2))),
      cluster_n_log2(argument(offsetof(WgmmaArguments, order.cluster_n_log2))),
      sharers(1 << (cluster_m_log2 + cluster_n_log2)),
      cluster_splits(argument(offsetof(WgmmaArguments, order.cluster_splits))),
      split_rank(rank >> (cluster_m_log2 + cluster_n_log2)),
      member(rank & (sharers - 1)),
      member_m(rank & ((1 << cluster_m_log2) - 1)),
      member_n(member >> cluster_m_log2),
      scheduler(w, geometry.tile, {cluster_m_log2, cluster_n_log2, cluster_splits, split_rank, member_m, member_n}) {}

Value WgmmaBlock::multiplies() const {
  const bool integers = is_integer(types.d);
  const Value alpha = load_scalar(w, integers ? Type::s32 : Type::f32, offsetof(WgmmaArguments, gemm.alpha));
  return (argument(offsetof(WgmmaArguments, gemm.k)) != 0) & (alpha != (integers ? Value(0) : f32(0)));
}

void WgmmaBlock::advance(const RingPosition& position, int stages) const {
  const Value wraps = position.stage >= geometry.stages - stages;
  position.stage.set(position.stage + select(wraps, stages - geometry.stages, stages));
  position.parity.set(position.parity ^ select(wraps, 1, 0));
}

void WgmmaBlock::wait(const Value& barrier, const Value& parity) const {
  w.repeat([&] { return !w.compute(Type::pred, "mbarrier.try_wait.parity.shared::cta.b64", {at(barrier), parity}); });
}

void WgmmaBlock::follow_previous_launch() const {
  w.op("griddepcontrol.wait");
  w.op("griddepcontrol.launch_dependents");
}

void WgmmaBlock::meet_cluster() const {
  w.op("barrier.cluster.arrive.relaxed");
  w.op("barrier.cluster.wait");
}

}  // namespace gemmsmith::ptx
