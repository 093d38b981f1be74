#include "generator/nvidia/wgmma/main_loop.hpp"

#include <fmt/core.h>

#include "generator/nvidia/wgmma/fragments.hpp"
#include "generator/nvidia/wgmma/matrix_descriptor.hpp"
#include "generator/nvidia/wgmma/product_factors.hpp"

namespace gemmsmith::ptx {
namespace {

/// The K of one wgmma, whatever the type.
constexpr int kSliceBytes = 32;
constexpr int kSlicesPerSlab = hopper::kSlabBytes / kSliceBytes;

std::string_view wgmma_type(DataType type) { return type == DataType::xf32 ? "tf32" : name(type); }

/// The pieces of weights that are widened while the tensor cores multiply the pieces before.
int pieces_at_once(const hopper::Geometry& geometry) {
  return geometry.accumulators_per_thread() <= 64 && geometry.blocks_per_consumer() == 1 && geometry.tile.k > 64 ? 2
                                                                                                                 : 1;
}

int row_block_bytes(const hopper::OperandGeometry& operand) {
  return operand.k_contiguous ? hopper::kBlockRows * hopper::kSlabBytes : operand.box_bytes();
}

}  // namespace

WgmmaMainLoop::WgmmaMainLoop(const WgmmaBlock& block)
    : block_(block),
      w_(block.w),
      geometry_(block.geometry),
      promotes_(is_fp8(block.types.b)),
      accumulators_(
          w_.declare(is_integer(block.types.compute()) ? Type::s32 : Type::f32, geometry_.accumulators_per_thread())),
      ring_(block.ring_start()),
      previous_stage_(w_.variable(Type::u32, 0)),
      a_start_(descriptor_address(
          fma(block.warp / 4, geometry_.blocks_per_consumer() * row_block_bytes(geometry_.a), block.shared))),
      b_start_(descriptor_address(block.shared + geometry_.a.bytes())),
      signals_(block.thread % 32 < block.sharers),
      first_empty_barrier_(w_.compute(
          Type::u32, "mapa.shared::cluster.u32",
          {block.empty_barrier(previous_stage_), block.rank - block.member + (block.thread & (block.sharers - 1))})) {
  // If one tile has no steps, none has.
  clear();
  if (geometry_.scaling == Scaling::weights) weights_.emplace(block);
  if (geometry_.scaling == Scaling::products) place_of_row_scales_ = ProductFactors::place_of_rows(block);
}

int WgmmaMainLoop::working_registers(const hopper::Geometry& geometry, DataType input) {
  // Two sets of fragments, and the stored weights of one.
  constexpr int kPerPiece = 2 * 8 + 8;
  if (geometry.scaling == Scaling::weights)
    return kPerPiece * pieces_at_once(geometry) * geometry.blocks_per_consumer();
  return is_fp8(input)
             ? geometry.tile.n / 2 + (geometry.scaling == Scaling::products ? ProductFactors::kLeastRegisters : 0)
             : 0;
}

void WgmmaMainLoop::start(const Value& steps, const Value& width, const Writer::Block& meanwhile) const {
  if (promotes_) clear();
  // The last consumer leaves the tensor cores to the first for the tile's last steps. Each one's epilogue then runs
  // beside the other's products. With more steps than stages, the first cannot come here again in the meantime.
  constexpr int kTwoWarpgroups = 2 * hopper::kWarpgroupThreads;
  const bool has_lead = geometry_.consumers > 1;
  const Value consumer = block_.warp / 4;
  const Value lead = block_.argument(offsetof(hopper::WgmmaArguments, lead_steps));
  const Value leads = (lead != 0) & (steps > geometry_.stages);
  const Value yielding_step = select(leads & (consumer == geometry_.consumers - 1), steps - 1 - lead, steps);
  // Each width has its own code for a step, and the rest of the step is not worth a copy in each.
  const bool interleaves = promotes_ && !geometry_.cuts_columns();
  w_.for_range(0, steps, 1, [&](const Value& step) {
    block_.wait(block_.full_barrier(ring_.stage), ring_.parity);
    if (promotes_) {
      for_width(width, [&](std::size_t count) { promoted_step(count, interleaves ? meanwhile : [] {}); });
    } else if (weights_) {
      for_width(width, [&](std::size_t count) { step_with_weights(count, step == 0); });
    } else if (geometry_.a_is_in_registers()) {
      step_with_a_in_registers(step == 0);
    } else {
      chained_step(step == 0, width);
    }
    block_.advance(ring_);
    if (!interleaves) meanwhile();
    if (has_lead) w_.op_if(step == yielding_step, "bar.sync", {NamedBarrier::kLead, kTwoWarpgroups});
  });
  if (has_lead) w_.op_if(leads & (consumer == 0), "bar.arrive", {NamedBarrier::kLead, kTwoWarpgroups});
}

void WgmmaMainLoop::finish(const Value& steps) const {
  if (promotes_) return;
  w_.op("wgmma.wait_group.sync.aligned", {0});
  w_.when(steps != 0, [&] { release(previous_stage_); });
  if (geometry_.grouped) w_.when(steps == 0, [&] { clear(); });
  if (block_.types.accumulator() == block_.types.compute()) return;
  w_.when(steps == 0, [&] { clear(); });
  for (const Value& accumulator : accumulators_) w_.op("cvt.rn.f32.s32", {accumulator, accumulator});
}

void WgmmaMainLoop::clear() const {
  for (const Value& accumulator : accumulators_) accumulator.set(0);
}

void WgmmaMainLoop::read_next_stage(const std::function<void(const Value&)>& read) const {
  block_.wait(block_.full_barrier(ring_.stage), ring_.parity);
  read(block_.stage_address(ring_.stage));
  release(ring_.stage);
  block_.advance(ring_);
}

void WgmmaMainLoop::for_width(const Value& width, const std::function<void(std::size_t)>& issue) const {
  const int step = geometry_.width_step();
  w_.dispatch(geometry_.cuts_columns() ? width / step - 1 : Value(), geometry_.tile.n / step,
              [&](int index) { issue(static_cast<std::size_t>((index + 1) * step / 2)); });
}

void WgmmaMainLoop::chained_step(const Value& is_first, const Value& width) const {
  const int slices = geometry_.tile.k * geometry_.a.element_bytes / kSliceBytes;
  const Value continues = !is_first;
  for_width(width, [&](std::size_t count) {
    w_.op("wgmma.fence.sync.aligned");
    for (int slice = 0; slice < slices; ++slice) {
      for (int row_block = 0; row_block < geometry_.blocks_per_consumer(); ++row_block) {
        multiply(block_accumulators(row_block).first(count), descriptor(geometry_.a, a_start_, row_block, slice),
                 descriptor(geometry_.b, b_start_, 0, slice), slice == 0 ? continues : Value(1));
      }
    }
    w_.op("wgmma.commit_group.sync.aligned");
  });
  w_.op("wgmma.wait_group.sync.aligned", {1});
  w_.when(continues, [&] { release(previous_stage_); });
  previous_stage_.set(ring_.stage);
}

void WgmmaMainLoop::step_with_weights(std::size_t count, const Value& is_first) const {
  const int depth = 2 * pieces_at_once(geometry_) * WeightReader::kPieceDepth;
  const auto step = [&](bool shares_terms) {
    const auto turn = [&](const Value& k) { turn_with_weights(count, k, is_first, shares_terms); };
    depth == geometry_.tile.k ? turn(w_.variable(Type::u32, 0)) : w_.for_range(0, geometry_.tile.k, depth, turn);
  };
  // A narrow tile is bound by its instructions, of which the terms would be a sixth.
  if (pieces_at_once(geometry_) > 1 && block_.types.a == DataType::i4) {
    w_.when(weights_->shares_terms(depth), [&] { step(true); }, [&] { step(false); });
  } else {
    step(false);
  }
  previous_stage_.set(ring_.stage);
}

/// A wgmma reads its registers until it ends, so two sets of fragments alternate. With more than two in a loop's body,
/// ptxas waits for each wgmma on its own.
void WgmmaMainLoop::turn_with_weights(std::size_t count, const Value& k, const Value& is_first,
                                      bool shares_terms) const {
  const int at_once = pieces_at_once(geometry_);
  const int row_blocks = geometry_.blocks_per_consumer();
  const Value b_start =
      fma(k, geometry_.b.box_bytes() / geometry_.b.row_elements() / MatrixDescriptor::kUnit, b_start_);
  // By piece, and then by block of rows.
  std::vector<WeightReader::Piece> stored;
  std::vector<std::vector<Value>> terms;
  const auto read = [&](int first) {
    for (int index = first * row_blocks; index < (first + at_once) * row_blocks; ++index) {
      const int piece = index / row_blocks, row_block = index % row_blocks;
      stored.push_back(weights_->read(ring_.stage, k, row_block, piece));
      terms.push_back(shares_terms && piece > 0
                          ? terms[static_cast<std::size_t>(row_block)]
                          : weights_->read_terms(ring_.stage, k + piece * WeightReader::kPieceDepth, row_block));
    }
  };
  read(0);
  for (const int first : {0, at_once}) {
    std::vector<Value> fragments;
    for (int index = 0; index < 2 * at_once * row_blocks; ++index) {
      const int slice = 2 * first + index / row_blocks;
      const int piece_number = slice / 2 * row_blocks + index % row_blocks;
      const auto piece = static_cast<std::size_t>(piece_number);
      fragments.push_back(weights_->fragment(stored[piece], terms[piece], slice % 2));
    }
    if (first == 0) read(at_once);
    w_.op("wgmma.fence.sync.aligned");
    for (int index = 0; const Value& fragment : fragments) {
      const int slice = 2 * first + index / row_blocks;
      multiply(block_accumulators(index++ % row_blocks).first(count), fragment,
               descriptor(geometry_.b, b_start, 0, slice), slice == 0 ? (k != 0) | !is_first : Value(1));
    }
    w_.op("wgmma.commit_group.sync.aligned");
    w_.op("wgmma.wait_group.sync.aligned", {1});
    if (first == 0) w_.when((k == 0) & !is_first, [&] { release(previous_stage_); });
  }
}

void WgmmaMainLoop::step_with_a_in_registers(const Value& is_first) const {
  const int slices = geometry_.tile.k * geometry_.a.element_bytes / kSliceBytes;
  const Value continues = !is_first;
  // A wgmma reads its registers until it ends, so one half of the step loads them while the other half runs.
  for (const int first : {0, slices / 2}) {
    std::vector<Value> fragments;
    for (int slice = first; slice < first + slices / 2; ++slice) {
      for (int row_block = 0; row_block < geometry_.blocks_per_consumer(); ++row_block) {
        fragments.push_back(load_fragment_of_a(row_block, slice));
      }
    }
    w_.op("wgmma.fence.sync.aligned");
    auto fragment = fragments.begin();
    for (int slice = first; slice < first + slices / 2; ++slice) {
      for (int row_block = 0; row_block < geometry_.blocks_per_consumer(); ++row_block) {
        multiply(block_accumulators(row_block), *fragment++, descriptor(geometry_.b, b_start_, 0, slice),
                 slice == 0 ? continues : Value(1));
      }
    }
    w_.op("wgmma.commit_group.sync.aligned");
    w_.op("wgmma.wait_group.sync.aligned", {1});
    if (first == 0) w_.when(continues, [&] { release(previous_stage_); });
  }
  previous_stage_.set(ring_.stage);
}

Value WgmmaMainLoop::load_fragment_of_a(int row_block, int slice) const {
  // A box has one row of 32 elements along m for each k, whose chunks the swizzle XORs with k. A thread holds k and
  // k + 4 of two rows of A that lie 8 apart.
  const hopper::OperandGeometry& a = geometry_.a;
  const Value row =
      fma(block_.warp / 4, geometry_.blocks_per_consumer() * hopper::kBlockRows, fragment_row(block_.thread));
  const Value k = block_.thread % 4;
  const Value first = row / 32 * a.box_bytes() + k * hopper::kSlabBytes + ((row % 32 * 4) ^ (k * hopper::kChunkBytes));
  std::vector<Value> fragment;
  for (const int deeper : {0, 4}) {
    for (const int lower : {0, 8}) {
      const Value address = block_.stage_address(ring_.stage) + (first ^ (lower * 4 ^ deeper * hopper::kChunkBytes));
      const int offset = row_block * 2 * a.box_bytes() + (slice * 8 + deeper) * hopper::kSlabBytes;
      fragment.push_back(w_.compute(Type::u32, "ld.shared.b32", {at(address, offset)}));
    }
  }
  return vector_of(fragment);
}

void WgmmaMainLoop::promoted_step(std::size_t count, const Writer::Block& meanwhile) const {
  const int slabs = geometry_.a.boxes();
  for (int slab = 0; slab < slabs; ++slab) {
    std::optional<ProductFactors> factors;
    if (geometry_.scaling == Scaling::products)
      factors.emplace(block_, block_.scales_address(ring_.stage) + slab * geometry_.scale_slab_bytes(),
                      place_of_row_scales_, count);
    for (int row_block = 0; row_block < geometry_.blocks_per_consumer(); ++row_block) {
      const std::vector<Value> product = w_.declare(Type::f32, static_cast<int>(count));
      w_.op("wgmma.fence.sync.aligned");
      for (int slice = slab * kSlicesPerSlab; slice < (slab + 1) * kSlicesPerSlab; ++slice) {
        multiply(product, descriptor(geometry_.a, a_start_, row_block, slice),
                 descriptor(geometry_.b, b_start_, 0, slice), slice % kSlicesPerSlab == 0 ? 0 : 1);
      }
      w_.op("wgmma.commit_group.sync.aligned");
      if (slab == 0 && row_block == 0) meanwhile();
      w_.op("wgmma.wait_group.sync.aligned", {0});
      const bool is_last = slab == slabs - 1 && row_block == geometry_.blocks_per_consumer() - 1;
      const bool needs_stage = factors && !factors->has_read_all();
      if (is_last && !needs_stage) release(ring_.stage);
      const std::span<const Value> accumulators = block_accumulators(row_block);
      if (factors) factors->add(row_block, product, accumulators);
      for (std::size_t i = 0; i < count && !factors; ++i)
        w_.op("add.f32", {accumulators[i], accumulators[i], product[i]});
      if (is_last && needs_stage) release(ring_.stage);
    }
  }
}

void WgmmaMainLoop::multiply(std::span<const Value> accumulators, const Value& a, const Value& b,
                             const Value& accumulates) const {
  const GemmTypes& types = block_.types;
  const bool integers = is_integer(types.b);
  const DataType type_of_a = weights_ ? types.b : types.a;
  const std::string opcode =
      fmt::format("wgmma.mma_async.sync.aligned.m64n{}k{}.{}", 2 * accumulators.size(), kSliceBytes / size_of(types.b),
                  integers ? "s32.s8.s8" : fmt::format("f32.{}.{}", wgmma_type(type_of_a), wgmma_type(types.b)));
  std::string modifiers = integers ? "" : ", 1, 1";  // the signs of A and B
  if (weights_) modifiers += ", 0";
  if (size_of(types.a) == 2)
    modifiers += fmt::format(", {:d}, {:d}", !geometry_.a.k_contiguous, !geometry_.b.k_contiguous);

  w_.op(opcode, {vector_of(accumulators), a, b, accumulates.text() + modifiers});
}

Value WgmmaMainLoop::descriptor(const hopper::OperandGeometry& operand, const Value& start, int row_block,
                                int slice) const {
  const int slice_offset = operand.k_contiguous
                               ? slice / kSlicesPerSlab * operand.box_bytes() + slice % kSlicesPerSlab * kSliceBytes
                               : slice * (kSliceBytes / operand.element_bytes) * operand.row_bytes();
  const MatrixDescriptor fields{
      .start_address = row_block * row_block_bytes(operand) + slice_offset,
      .leading_byte_offset = operand.k_contiguous ? MatrixDescriptor::kUnit : operand.box_bytes(),
      .stride_byte_offset = 8 * operand.row_bytes(),
      .layout_type = swizzle_of(operand.row_bytes())};
  const Value low = start + ring_.stage * (geometry_.stage_bytes() / MatrixDescriptor::kUnit) + fields.low_word();
  const Value high = w_.variable(Type::u32, fields.high_word());
  return w_.variable(Type::u64, vector_of({low, high}));
}

void WgmmaMainLoop::release(const Value& stage) const {
  w_.op_if(signals_, "mbarrier.arrive.shared::cluster.b64", {"_", at(fma(stage, 16, first_empty_barrier_))});
}

std::span<const Value> WgmmaMainLoop::accumulators_of(int subtile) const {
  const int column = subtile % geometry_.subtiles_per_block() * geometry_.subtile_columns();
  const int columns = std::min(geometry_.subtile_columns(), geometry_.tile.n - column);
  return block_accumulators(subtile / geometry_.subtiles_per_block())
      .subspan(static_cast<std::size_t>(column / 2), static_cast<std::size_t>(columns / 2));
}

std::span<const Value> WgmmaMainLoop::block_accumulators(int row_block) const {
  const auto count = static_cast<std::size_t>(geometry_.tile.n / 2);
  return std::span(accumulators_).subspan(static_cast<std::size_t>(row_block) * count, count);
}

}  // namespace gemmsmith::ptx
