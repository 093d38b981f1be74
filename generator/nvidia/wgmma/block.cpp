#include "generator/nvidia/wgmma/block.hpp"

#include <fmt/core.h>

#include "generator/nvidia/division.hpp"
#include "generator/nvidia/epilogue.hpp"
#include "generator/nvidia/wgmma/group_scheduler.hpp"

namespace gemmsmith::ptx {

using hopper::WgmmaArguments;

RegisterBudget::RegisterBudget(DataType input, const hopper::Geometry& geometry, int blocks_per_sm) {
  const int consumers = geometry.consumers;
  constexpr int kPerLane = 512;  // of an SM's quarter, which holds one warp of each warpgroup
  const auto in_eights = [](int count) { return count / 8 * 8; };
  at_launch = in_eights(kPerLane / ((consumers + 1) * blocks_per_sm));
  const int pool = at_launch * (consumers + 1);
  // Consumers of 8-bit floats hold a second set of accumulators, for which the loader makes do with the least.
  // A realigning loader holds a row of a stage, and a grouped kernel's searches the groups. One of weights holds
  // their scales.
  const int least_for_loader = geometry.realigns                                       ? 80
                               : geometry.scaling == Scaling::weights                  ? 56
                               : geometry.grouped || geometry.scaling != Scaling::none ? 32
                               : is_fp8(input)                                         ? 24
                                                                                       : 32;
  consumer = std::min(in_eights((pool - least_for_loader) / consumers), is_fp8(input) ? 240 : 232);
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
      features(kernel.declares.features),
      geometry(kernel),
      registers(types.b, geometry, kernel.workgroups_per_unit),
      shared(w.shared_base()),
      thread(w.variable(Type::u32, "%tid.x") - hopper::kWarpgroupThreads),
      warp(shuffle(w.variable(Type::u32, "%tid.x") / 32, 0) - 4),
      cluster(divide(w.variable(Type::u32, "%ctaid.x"), offsetof(WgmmaArguments, cluster_blocks)).quotient),
      rank(w.variable(Type::u32, "%cluster_ctarank")),
      cluster_m_log2(argument(offsetof(WgmmaArguments, order.cluster_m_log2))),
      cluster_n_log2(argument(offsetof(WgmmaArguments, order.cluster_n_log2))),
      sharers(1 << (cluster_m_log2 + cluster_n_log2)),
      cluster_splits(argument(offsetof(WgmmaArguments, order.cluster_splits))),
      split_rank(rank >> (cluster_m_log2 + cluster_n_log2)),
      member(rank & (sharers - 1)),
      member_m(rank & ((1 << cluster_m_log2) - 1)),
      member_n(member >> cluster_m_log2) {}

std::unique_ptr<const TileScheduler> WgmmaBlock::make_scheduler() const {
  if (geometry.grouped) return std::make_unique<GroupScheduler>(*this);
  return std::make_unique<PersistentScheduler>(
      w, geometry.tile,
      ClusterPlace{cluster, cluster_m_log2, cluster_n_log2, cluster_splits, split_rank, member_m, member_n});
}

Value WgmmaBlock::multiplies() const {
  const bool integers = is_integer(types.compute());
  const Value alpha = load_scalar(w, integers ? Type::s32 : Type::f32, offsetof(WgmmaArguments, gemm.alpha));
  return (argument(offsetof(WgmmaArguments, gemm.k)) != 0) & (alpha != (integers ? Value(0) : f32(0)));
}

void WgmmaBlock::advance(const RingPosition& position, const Value& stages) const {
  const Value next = position.stage + stages;
  const Value wraps = next >= geometry.stages;
  position.stage.set(select(wraps, next - geometry.stages, next));
  position.parity.set(position.parity ^ select(wraps, 1, 0));
}

void WgmmaBlock::wait(const Value& barrier, const Value& parity) const {
  w.repeat([&] { return !w.compute(Type::pred, "mbarrier.try_wait.parity.shared::cta.b64", {at(barrier), parity}); });
}

void WgmmaBlock::initialise_loader_barriers(int arrivals) const {
  initialise_ring(&WgmmaBlock::full_barrier, arrivals, geometry.started_barrier_offset());
}

void WgmmaBlock::initialise_consumer_barriers() const {
  initialise_ring(&WgmmaBlock::empty_barrier, sharers * (4 * geometry.consumers), geometry.reduction_barrier_offset());
}

void WgmmaBlock::initialise_ring(Value (WgmmaBlock::*barrier)(const Value&) const, const Value& arrivals,
                                 int single_barrier_offset) const {
  in_one_lane(w, [&] {
    for (int stage = 0; stage < geometry.stages; ++stage)
      w.op("mbarrier.init.shared::cta.b64", {at((this->*barrier)(w.variable(Type::u32, stage))), arrivals});
    w.op("mbarrier.init.shared::cta.b64", {at(shared, single_barrier_offset), 1});
    w.op("fence.mbarrier_init.release.cluster");
  });
  // Whichever lane of this warp uses a barrier first must come after the lane that initialised it.
  w.op("bar.warp.sync", {"0xffffffff"});
}

void WgmmaBlock::announce_start() const { w.op_if(sharers > 1, "barrier.cluster.arrive.relaxed"); }

void WgmmaBlock::await_start(bool has_initialised) const {
  const int threads = (geometry.consumers + 1) * hopper::kWarpgroupThreads;
  w.when(
      sharers > 1, [&] { w.op("barrier.cluster.wait"); },
      [&] { w.op(has_initialised ? "bar.arrive" : "bar.sync", {NamedBarrier::kStart, threads}); });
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
