#include "generator/nvidia/wgmma/cluster_reduction.hpp"

#include "generator/nvidia/wgmma/fragments.hpp"

namespace gemmsmith::ptx {

void ClusterReduction::send(const std::function<std::vector<Value>(int)>& accumulators_of) const {
  Writer& w = block_.w;
  const hopper::Geometry& geometry = block_.geometry;
  const Value barrier = block_.shared + geometry.reduction_barrier_offset();
  block_.meet_cluster();  // no ring is read any more

  Value finisher = w.variable(Type::u32, 0);
  Value place = block_.split_rank;
  Value own_subtiles = w.variable(Type::u32, 0);
  for (int subtile = 0; subtile < geometry.subtiles(); ++subtile) {
    const Value rank = fma(finisher, block_.sharers, block_.member);
    const Value target = w.compute(Type::u32, "mapa.shared::cluster.u32", {place_address(place), rank});
    const Value target_barrier = w.compute(Type::u32, "mapa.shared::cluster.u32", {barrier, rank});
    const std::vector<Value> accumulators = accumulators_of(subtile);
    for (std::size_t fragment = 0; fragment < accumulators.size() / 4; ++fragment) {
      const Value four = vector_of(std::span(accumulators).subspan(4 * fragment, 4));
      const auto offset = static_cast<std::int64_t>(fragment) * fragment_step();
      const Value is_own = finisher == block_.split_rank;
      w.op_if(is_own, "st.shared.v4.b32", {at(place_address(place), offset), four});
      w.op_if(!is_own, "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32",
              {at(target, offset), four, at(target_barrier)});
    }
    own_subtiles = own_subtiles + select(finisher == block_.split_rank, 1, 0);
    const Value wraps = finisher + 1 == block_.cluster_splits;
    place = place + select(wraps, block_.cluster_splits, 0);
    finisher = select(wraps, 0, finisher + 1);
  }
  w.op_if(block_.thread == 0, "mbarrier.arrive.expect_tx.shared::cta.b64",
          {"_", at(barrier), own_subtiles * (block_.cluster_splits - 1) * geometry.subtile_accumulator_bytes()});
  block_.wait(barrier, 0);
}

void ClusterReduction::add_up(const Value& subtile, std::span<const Value> accumulators) const {
  const int spare = block_.registers.consumer - block_.geometry.accumulators_per_thread() - 56;
  add_ranges(accumulators, block_.cluster_splits, std::clamp(spare / static_cast<int>(accumulators.size()), 1, 2),
             "shared", fragment_step(),
             [&](const Value& range) { return place_address(subtile - block_.split_rank + range); });
}

Value ClusterReduction::place_address(const Value& place) const {
  return fma(place, block_.geometry.subtile_accumulator_bytes(), fma(block_.thread, 16, block_.shared));
}

}  // namespace gemmsmith::ptx
