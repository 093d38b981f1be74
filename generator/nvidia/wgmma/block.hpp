#pragma once

#include <cstddef>
#include <memory>

#include "generator/nvidia/tile_scheduler.hpp"
#include "generator/nvidia/writer.hpp"
#include "logic/nvidia/wgmma/arguments.hpp"
#include "logic/nvidia/wgmma/geometry.hpp"

namespace gemmsmith::ptx {

/// The registers of each thread: at launch, and after the loader has given up what it does not need.
struct RegisterBudget {
  RegisterBudget(DataType input, const hopper::Geometry& geometry, int blocks_per_sm);
  int at_launch, loader, consumer;
};

/// Runs `body` in one lane of the warp, always the same.
void in_one_lane(Writer& w, const Writer::Block& body);

/// A tensor map's coordinate for a matrix of the batch. `use_offset` is that of its hopper::MapUse.
Value matrix_coordinate(const Value& matrix, std::size_t use_offset);

/// A position in the ring of stages. The parity tells one lap from the next.
struct RingPosition {
  Value stage, parity;
};

/// The hardware barriers of a block. Consumer i has `kFirstConsumer + i`.
struct NamedBarrier {
  static constexpr int kStart = 0;
  static constexpr int kLoader = 1;
  static constexpr int kLead = 2;
  static constexpr int kFirstConsumer = 3;
};

/// What both roles of a wgmma kernel know about their block.
class WgmmaBlock {
 public:
  WgmmaBlock(Writer& writer, const Kernel& kernel);

  Value argument(std::size_t offset) const { return w.argument(Type::u32, offset); }
  /// Whether A and B are read: k and alpha are not zero.
  Value multiplies() const;

  RingPosition ring_start(const Value& stage = 0) const {
    return {w.variable(Type::u32, stage), w.variable(Type::u32, 0)};
  }
  /// By at most one lap.
  void advance(const RingPosition& position, const Value& stages = 1) const;
  Value scales_address(const Value& stage) const {
    return fma(stage, geometry.scale_bytes(), shared + geometry.scales_offset());
  }
  Value stage_address(const Value& stage) const { return fma(stage, geometry.stage_bytes(), shared); }
  /// Completes when the stage's data has arrived.
  Value full_barrier(const Value& stage) const { return fma(stage, 16, shared + geometry.barriers_offset()); }
  /// Completes when every block that shares the stage's data has read its copy.
  Value empty_barrier(const Value& stage) const { return full_barrier(stage) + 8; }
  void wait(const Value& barrier, const Value& parity) const;

  /// One warp each initialises the barriers at which the loader arrives, so many times for a stage, and the others.
  void initialise_loader_barriers(int arrivals) const;
  void initialise_consumer_barriers() const;
  /// Every warp tells once that it has started, and must then await the others' start before it touches a barrier of
  /// the ring. Within a lone block, a warp need not wait if it touches only those that it has initialised.
  void announce_start() const;
  void await_start(bool has_initialised = false) const;
  /// Waits for the launch before to end, and lets the next one begin.
  void follow_previous_launch() const;
  /// Every thread of the cluster must come here. It orders no memory accesses, as the fence for that is slow.
  void meet_cluster() const;

  Writer& w;
  const GemmTypes types;
  const Features features;
  const hopper::Geometry geometry;
  const RegisterBudget registers;
  const Value shared;
  /// These count from the first consumer. The loader's warpgroup is launched before it, so its numbers are negative.
  /// `warp` is the same in every lane, and known to ptxas to be.
  const Value thread, warp;
  const Value cluster;
  /// A cluster is `cluster_splits` groups of `sharers` blocks, each group with its own range of K.
  const Value rank, cluster_m_log2, cluster_n_log2;
  const Value sharers, cluster_splits;
  /// This block's group, its place in the group, and that place along m and n.
  const Value split_rank, member, member_m, member_n;

 private:
  void initialise_ring(Value (WgmmaBlock::*barrier)(const Value&) const, const Value& arrivals,
                       int single_barrier_offset) const;
  std::unique_ptr<const TileScheduler> make_scheduler() const;
  const std::unique_ptr<const TileScheduler> own_scheduler_ = make_scheduler();

 public:
  const TileScheduler& scheduler = *own_scheduler_;
};

}  // namespace gemmsmith::ptx
