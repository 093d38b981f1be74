#include "generator/nvidia/wgmma/main_loop.hpp"

#include <fmt/core.h>

#include "generator/nvidia/wgmma/matrix_descriptor.hpp"

namespace gemmsmith::ptx {
namespace {

/// The K of one wgmma, whatever the type.
constexpr int kSliceBytes = 32;
constexpr int kSlicesPerSlab = hopper::kSlabBytes / kSliceBytes;

int row_block_bytes(const hopper::OperandGeometry& operand) {
  return operand.k_contiguous ? hopper::kBlockRows * hopper::kSlabBytes : operand.box_bytes();
}

}  // namespace

WgmmaMainLoop::WgmmaMainLoop(const WgmmaBlock& block)
    : block_(block),
      w_(block.w),
      geometry_(block.geometry),
      promotes_(is_fp8(block.types.a)),
      accumulators_(w_.declare(is_integer(block.types.d) ? Type::s32 : Type::f32, geometry_.accumulators_per_thread())),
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
  for (const Value& accumulator : accumulators_) accumulator.set(0);
}

void WgmmaMainLoop::start(const Value& steps, const Writer::Block& meanwhile) const {
  if (promotes_) {
    for (const Value& accumulator : accumulators_) accumulator.set(0);
  }
  w_.for_range(0, steps, 1, [&](const Value& step) {
    block_.wait(block_.full_barrier(ring_.stage), ring_.parity);
    if (promotes_) {
      promoted_step();
    } else {
      chained_step(step == 0);
    }
    block_.advance(ring_);
    meanwhile();
  });
}

void WgmmaMainLoop::finish(const Value& steps) const {
  if (promotes_) return;
  w_.op("wgmma.wait_group.sync.aligned", {0});
  w_.when(steps != 0, [&] { release(previous_stage_); });
}

void WgmmaMainLoop::chained_step(const Value& is_first) const {
  const int slices = geometry_.tile.k * geometry_.a.element_bytes / kSliceBytes;
  const Value continues = !is_first;
  w_.op("wgmma.fence.sync.aligned");
  for (int slice = 0; slice < slices; ++slice) {
    for (int row_block = 0; row_block < geometry_.blocks_per_consumer(); ++row_block) {
      multiply(row_block, slice, slice + 1, block_accumulators(row_block), slice == 0 ? continues : Value(1));
    }
  }
  w_.op("wgmma.commit_group.sync.aligned");
  w_.op("wgmma.wait_group.sync.aligned", {1});
  w_.when(continues, [&] { release(previous_stage_); });
  previous_stage_.set(ring_.stage);
}

void WgmmaMainLoop::promoted_step() const {
  const int slabs = geometry_.a.boxes();
  for (int slab = 0; slab < slabs; ++slab) {
    for (int row_block = 0; row_block < geometry_.blocks_per_consumer(); ++row_block) {
      const std::vector<Value> product = w_.declare(Type::f32, geometry_.tile.n / 2);
      w_.op("wgmma.fence.sync.aligned");
      multiply(row_block, slab * kSlicesPerSlab, (slab + 1) * kSlicesPerSlab, product, 0);
      w_.op("wgmma.commit_group.sync.aligned");
      w_.op("wgmma.wait_group.sync.aligned", {0});
      if (slab == slabs - 1 && row_block == geometry_.blocks_per_consumer() - 1) release(ring_.stage);
      const std::span<const Value> accumulators = block_accumulators(row_block);
      for (std::size_t i = 0; i < accumulators.size(); ++i)
        w_.op("add.f32", {accumulators[i], accumulators[i], product[i]});
    }
  }
}

void WgmmaMainLoop::multiply(int row_block, int first, int end, std::span<const Value> accumulators,
                             const Value& accumulates) const {
  const GemmTypes& types = block_.types;
  const bool integers = is_integer(types.d);
  const std::string opcode =
      fmt::format("wgmma.mma_async.sync.aligned.m64n{}k{}.{}", geometry_.tile.n, kSliceBytes / size_of(types.a),
                  integers ? "s32.s8.s8" : fmt::format("f32.{}.{}", name(types.a), name(types.b)));
  std::string modifiers = integers ? "" : ", 1, 1";  // the signs of A and B
  if (size_of(types.a) == 2)
    modifiers += fmt::format(", {:d}, {:d}", !geometry_.a.k_contiguous, !geometry_.b.k_contiguous);

  const Value stage = ring_.stage * (geometry_.stage_bytes() / MatrixDescriptor::kUnit);
  for (int slice = first; slice < end; ++slice) {
    w_.op(opcode, {vector_of(accumulators), descriptor(geometry_.a, a_start_ + stage, row_block, slice),
                   descriptor(geometry_.b, b_start_ + stage, 0, slice),
                   (slice == first ? accumulates.text() : "1") + modifiers});
  }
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
  const Value low = start + fields.low_word();
  const Value high = w_.variable(Type::u32, fields.high_word());
  return w_.variable(Type::u64, vector_of({low, high}));
}

void WgmmaMainLoop::release(const Value& stage) const {
  w_.op_if(signals_, "mbarrier.arrive.shared::cluster.b64", {"_", at(fma(stage, 16, first_empty_barrier_))});
}

std::span<const Value> WgmmaMainLoop::block_accumulators(int row_block) const {
  const auto count = static_cast<std::size_t>(geometry_.tile.n / 2);
  return std::span(accumulators_).subspan(static_cast<std::size_t>(row_block) * count, count);
}

}  // namespace gemmsmith::ptx
