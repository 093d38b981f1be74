#include "generator/nvidia/wgmma/sum_exchange.hpp"

#include "generator/nvidia/wgmma/fragments.hpp"

namespace gemmsmith::ptx {

void SumExchange::send(const std::function<std::vector<Value>(int)>& sums_of) const {
  Writer& w = block_.w;
  const hopper::Geometry& geometry = block_.geometry;
  const Value barrier = block_.shared + geometry.sums_barrier_offset();
  block_.meet_cluster();  // no ring is read any more

  Value finisher = w.variable(Type::u32, 0);
  Value place = block_.split_rank;
  Value own_pieces = w.variable(Type::u32, 0);
  for (int piece = 0; piece < geometry.pieces(); ++piece) {
    const Value rank = fma(finisher, block_.sharers, block_.member);
    const Value target = w.compute(Type::u32, "mapa.shared::cluster.u32", {place_address(place), rank});
    const Value target_barrier = w.compute(Type::u32, "mapa.shared::cluster.u32", {barrier, rank});
    const std::vector<Value> sums = sums_of(piece);
    for (std::size_t fragment = 0; fragment < sums.size() / 4; ++fragment) {
      w.op("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32",
           {at(target, static_cast<std::int64_t>(fragment) * fragment_step()),
            vector_of(std::span(sums).subspan(4 * fragment, 4)), at(target_barrier)});
    }
    own_pieces = own_pieces + select(finisher == block_.split_rank, 1, 0);
    const Value wraps = finisher + 1 == block_.cluster_splits;
    place = place + select(wraps, block_.cluster_splits, 0);
    finisher = select(wraps, 0, finisher + 1);
  }
  w.op_if(block_.thread == 0, "mbarrier.arrive.expect_tx.shared::cta.b64",
          {"_", at(barrier), own_pieces * block_.cluster_splits * geometry.piece_sum_bytes()});
  block_.wait(barrier, 0);
}

void SumExchange::add_up(const Value& piece, std::span<const Value> sums) const {
  const int spare = block_.registers.consumer - block_.geometry.sums_per_thread() - 56;
  add_ranges(sums, block_.cluster_splits, std::clamp(spare / static_cast<int>(sums.size()), 1, 2), "shared",
             fragment_step(), [&](const Value& range) { return place_address(piece - block_.split_rank + range); });
}

Value SumExchange::place_address(const Value& place) const {
  return fma(place, block_.geometry.piece_sum_bytes(), fma(block_.thread, 16, block_.shared));
}

}  // namespace gemmsmith::ptx
