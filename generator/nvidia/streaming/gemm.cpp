#include "generator/nvidia/streaming/gemm.hpp"

#include "generator/nvidia/epilogue.hpp"
#include "generator/nvidia/first_lines.hpp"
#include "generator/nvidia/streaming/row_terms.hpp"
#include "generator/nvidia/streaming/step.hpp"
#include "generator/nvidia/streaming/totals.hpp"
#include "logic/nvidia/simt.hpp"

namespace gemmsmith::ptx::streaming {
namespace {

using hopper::SimtArguments;
using hopper::StreamingGeometry;

/// A warp's ring of stages. No other warp touches it, so nothing but the warp's own copies is ever waited for.
class Ring {
 public:
  Ring(const StreamingGeometry& geometry, const Lane& lane, const BlockWork& work, const Value& first_stage,
       Value end_k)
      : w_(*first_stage.writer()),
        geometry_(geometry),
        weights_(lane, offsetof(SimtArguments, gemm.a), geometry.types.a, work.batch_index, work.first_row,
                 w_.argument(Type::u32, offsetof(SimtArguments, gemm.m)), geometry.tile.m),
        tokens_(lane, offsetof(SimtArguments, gemm.b), geometry.types.b, work.batch_index, work.first_column,
                work.end_column, geometry.tile.n),
        first_stage_(first_stage),
        to_fill_(w_.variable(Type::u32, first_stage)),
        to_read_(w_.variable(Type::u32, first_stage)),
        end_k_(std::move(end_k)) {}

  /// Starts to copy the step that begins at `k`, if there is one.
  void fill(const Value& k) const {
    w_.when(k < end_k_, [&] {
      weights_.copy(to_fill_, k, end_k_);
      tokens_.copy(to_fill_ + geometry_.a_bytes(), k, end_k_);
    });
    w_.op("cp.async.commit_group");
    advance(to_fill_);
  }

  void keep_addresses() {
    weights_.keep_addresses();
    tokens_.keep_addresses();
  }

  /// Waits for the oldest step of a full ring.
  void take(const std::function<void(const Quarters& weights, const Quarters& tokens)>& use) const {
    w_.op("cp.async.wait_group", {geometry_.stages - 1});
    meet_lanes();
    const Quarters tokens = tokens_.read(to_read_ + geometry_.a_bytes());
    use(weights_.read(to_read_), tokens);
    meet_lanes();
    advance(to_read_);
  }

 private:
  void advance(const Value& stage) const {
    const Value next = stage + geometry_.stage_bytes();
    stage.set(select(next == first_stage_ + geometry_.ring_bytes(), first_stage_, next));
  }

  void meet_lanes() const { w_.op("bar.warp.sync", {"0xffffffff"}); }

  Writer& w_;
  const StreamingGeometry& geometry_;
  StagedLines weights_, tokens_;
  Value first_stage_, to_fill_, to_read_, end_k_;
};

}  // namespace

std::string gemm_text(const std::string& entry_point, const StreamingGeometry& geometry, Features features) {
  Writer w;
  const Value thread = w.variable(Type::u32, "%tid.x"), threads = w.variable(Type::u32, "%ntid.x");
  // As in a wgmma kernel, memory would otherwise idle while the block sets up.
  prefetch_first_line(fma(w.variable(Type::u32, "%ctaid.x"), threads, thread), offsetof(SimtArguments, first_a));
  const BlockWork work = find_block_work_in_groups(w, geometry.tile);
  const Lane lane(w);
  const Value warp = shuffle(thread / kLanes, 0);
  const Value first_stage = fma(warp, geometry.ring_bytes(), w.shared_base());
  const Value first_k = fma(warp, StreamingGeometry::kStepDepth, work.first_k);
  const Value stride = threads * (StreamingGeometry::kStepDepth / kLanes);
  w.op("griddepcontrol.wait");
  const Value alpha = load_scalar(w, Type::f32, offsetof(SimtArguments, gemm.alpha));
  const Value end_k = select(alpha != f32(0), work.first_k + work.depth, 0);

  Ring ring(geometry, lane, work, first_stage, end_k);
  ring.fill(first_k);
  const RowTerms terms(geometry, lane, work, first_k, stride, end_k);
  ring.keep_addresses();
  for (int ahead = 1; ahead < geometry.stages - 1; ++ahead) ring.fill(fma(stride, ahead, first_k));
  const Step step(geometry.types, terms.source().hidden_zero());
  const std::vector<Value> accumulators = w.declare(Type::f32, geometry.tile.m * geometry.tile.n / kLanes);
  for (const Value& accumulator : accumulators) accumulator.set(0);

  w.for_range(first_k, end_k, stride, [&](const Value& k) {
    ring.fill(fma(stride, geometry.stages - 1, k));
    const std::vector<Value> of_rows = terms.next(k);
    ring.take([&](const Quarters& weights, const Quarters& tokens) {
      step.multiply(weights, of_rows, tokens, accumulators);
    });
  });
  w.op("griddepcontrol.launch_dependents");
  write_totals(geometry, features, work, lane, first_stage, accumulators);
  return w.finish({entry_point, sizeof(SimtArguments), resident_warps(geometry) * kLanes});
}

int resident_warps(const StreamingGeometry& geometry) {
  // What ptxas 13.0 needs not to spill, which `streaming_test` checks.
  const int registers = 36 + 18 * geometry.row_blocks() + (4 * geometry.row_blocks() + 16) * geometry.column_blocks();
  constexpr int kPerScheduler = 512, kMostPerScheduler = 4, kPerThread = 255;
  if (registers > kPerThread) return 0;
  return StreamingGeometry::kLeastWarps * std::min(kPerScheduler / registers, kMostPerScheduler);
}

}  // namespace gemmsmith::ptx::streaming
