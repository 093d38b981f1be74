#include "generator/amdgpu/emit/lds_tile.hpp"

#include <algorithm>

#include "generator/amdgpu/emit/byte_shuffle.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr int kLdsOffsetBits = 14;  // that a swizzle may usefully read
constexpr int kPage = kMaxLdsOffset + 1;

/// Where each chunk of a block starts within it.
std::vector<Extent> chunks_of_block(const OperandPlan& plan) {
  std::vector<Extent> chunks;
  for (int free = 0; free < plan.block.free; free += plan.written_chunk().free) {
    for (int k = 0; k < plan.block.k; k += plan.written_chunk().k) chunks.push_back({free, k});
  }
  return chunks;
}

int write_origin(const OperandPlan& plan, int block_index, Extent chunk) {
  const Extent block = plan.block_origin(block_index);
  const int row = block.free + chunk.free;
  return plan.lds_offset({plan.k_contiguous ? row : plan.to_lds_row()(row), block.k + chunk.k});
}

std::vector<std::optional<ByteOf>> padded_bytes(const OperandPlan& plan, std::span<const ByteOf> elements) {
  std::vector<std::optional<ByteOf>> bytes;
  for (const auto& [tuple, first] : elements) {
    bytes.resize(bytes.size() + plan.padding_bytes());
    for (int byte = 0; byte < plan.element_bytes; ++byte) bytes.emplace_back(ByteOf{tuple, first + byte});
  }
  return bytes;
}

std::vector<int> read_origins(const OperandPlan& plan, const FragmentRead& read) {
  std::vector<int> origins;
  for (int k = 0; k < plan.fragment().k; k += plan.chunk.k)
    origins.push_back(plan.read_origin(read.instruction, read.lane_k + k));
  return origins;
}

}  // namespace

LdsPatterns plan_lds_patterns(const KernelPlan& plan, Side side) {
  const OperandPlan& operand = plan.operands[side];
  LdsPatterns patterns{{operand.write_layout(), {}, operand.written_bytes(), plan.target->lds_writes},
                       {operand.read_layout(), {}, operand.chunk_bytes(), plan.target->lds_reads}};
  for (int block = 0; block < operand.passes.area(); ++block) {
    for (const Extent chunk : chunks_of_block(operand))
      patterns.writes.origins.push_back(write_origin(operand, block, chunk));
  }
  for (const FragmentRead& read : plan.pipeline.reads) {
    if (read.side == side) std::ranges::copy(read_origins(operand, read), std::back_inserter(patterns.reads.origins));
  }
  // Direct loads land in lane order, so the swizzle moves to their sources, and must be the same in every pass.
  if (plan.refill.direct) {
    const int pass_bits = log2_of(plan.threads() * operand.written_bytes());
    patterns.reads.layout.swizzle =
        best_swizzle({patterns.reads}, operand.written_bytes(), plan.target->wave_size, pass_bits);
  } else {
    patterns.reads.layout.swizzle = patterns.writes.layout.swizzle = best_swizzle(
        {patterns.reads, patterns.writes}, operand.written_bytes(), plan.target->wave_size, kLdsOffsetBits);
  }
  return patterns;
}

LdsTile::LdsTile(Builder& b, const KernelPlan& plan, Side side)
    : b_(b), kernel_(plan), plan_(plan.operands[side]), side_(side) {
  const LdsPatterns patterns = plan_lds_patterns(plan, side);
  writes_.layout = patterns.writes.layout;
  reads_.layout = patterns.reads.layout;
  swizzle_ = reads_.layout.swizzle;
}

/// An operand's buffers are neighbours, so that one register reaches both.
int LdsTile::base(int buffer) const {
  return buffer * plan_.lds_bytes() + (side_ == kB ? kernel_.buffers() * kernel_.operands[kA].lds_bytes() : 0);
}

Place LdsTile::thread_place() {
  if (!kernel_.refill.direct) return {b_.evaluate({{plan_.thread_free()}}), b_.evaluate({{plan_.thread_k()}})};
  const Reg landing = b_.evaluate(writes_.layout);
  wave_offset_ = b_(Op::v_readfirstlane_b32, {landing});
  const Reg element = b_(Op::v_lshrrev_b32, {log2_of(plan_.element_bytes), b_.swizzled(landing, swizzle_)});
  const int line_length = plan_.inner({plan_.padded_free(), plan_.tile.k});
  const Reg line = b_(Op::v_lshrrev_b32, {log2_of(line_length), element});
  const Reg along = b_(Op::v_and_b32, {line_length - 1, element});
  return plan_.k_contiguous ? Place{line, along} : Place{along, line};
}

LdsTile::Address LdsTile::address(AddressPool& pool, int origin, int buffer) {
  std::vector<int> values(kernel_.threads());
  for (int thread = 0; thread < kernel_.threads(); ++thread) values[thread] = pool.layout(thread, origin);
  const int immediate = (std::ranges::min(values) + base(buffer) - base(0)) % kPage;
  for (int& value : values) value += base(buffer) - immediate;

  const auto [entry, is_new] = pool.registers.try_emplace(std::move(values));
  Reg& reg = entry->second;
  const auto plus = [&](Reg value, int addend) { return addend == 0 ? value : b_(Op::v_add_u32, {addend, value}); };
  if (is_new) {
    b_.hoist([&] {
      if (pool.unswizzled.count == 0) pool.unswizzled = b_.evaluate({pool.layout.digits});
      reg = plus(b_.swizzled(plus(pool.unswizzled, origin), pool.layout.swizzle), base(buffer) - immediate);
      b_.named(of_side(side_, &pool == &reads_ ? "LDS read address" : "LDS write address"), reg);
    });
  }
  return {reg, immediate};
}

void LdsTile::write(const StagedBlock& block, int block_index, int buffer) {
  ByteShuffle shuffle(b_);
  const Extent size = plan_.written_chunk();
  for (const Extent chunk : chunks_of_block(plan_)) {
    std::vector<ByteOf> elements;
    for (int element = 0; element < size.area(); ++element) {
      const Extent place{chunk.free + element / size.k, chunk.k + element % size.k};
      elements.push_back({block[plan_.outer(place)], plan_.inner(place) * plan_.staged_element_bytes()});
    }
    const Reg data = is_arithmetic(plan_.conversion) ? convert_elements(b_, plan_.conversion, elements)
                                                     : shuffle.gather(padded_bytes(plan_, elements));
    const Address to = address(writes_, write_origin(plan_, block_index, chunk), buffer);
    b_.memory(Op::ds_write, {to.reg, data}, plan_.written_bytes(), to.immediate);
  }
}

void LdsTile::write_element(Place place, Reg element, int buffer) {
  Builder& b = b_;
  const int slice = plan_.lds_slice_k();
  const Reg row = b(Op::v_mad_u32_u24, {b(Op::v_lshrrev_b32, {log2_of(slice), place.k}), plan_.padded_free(),
                                        rotate_rows(b, place.free, plan_.to_lds_row())});
  const Reg index = b(Op::v_mad_u32_u24, {row, slice, b(Op::v_and_b32, {slice - 1, place.k})});
  const Reg offset = b.swizzled(b(Op::v_lshlrev_b32, {log2_of(plan_.lds_element_bytes), index}), swizzle_);
  if (is_arithmetic(plan_.conversion)) element = convert_elements(b, plan_.conversion, std::array{ByteOf{element}});
  b.memory(Op::ds_write, {b(Op::v_add_u32, {base(buffer) + plan_.padding_bytes(), offset}), element},
           plan_.lds_element_bytes - plan_.padding_bytes());
}

void LdsTile::aim_direct_load(int block_index, int buffer) {
  b_.emit(Op::s_add_u32, {kM0, wave_offset_, base(buffer) + write_origin(plan_, block_index, {0, 0})});
}

void LdsTile::read(Reg fragment, const FragmentRead& read, int buffer) {
  const int registers = plan_.chunk_bytes() / 4;
  const Op transposing = plan_.element_bytes == 1 ? Op::ds_read_b64_tr_b8 : Op::ds_read_b64_tr_b16;
  const Op op = plan_.transposes_in_reads() ? transposing : Op::ds_read;
  int first = 0;
  for (const int origin : read_origins(plan_, read)) {
    const Address from = address(reads_, origin, buffer);
    b_.memory(op, {fragment.slice(first, registers), from.reg}, plan_.chunk_bytes(), from.immediate);
    first += registers;
  }
}

}  // namespace gemmsmith::amdgpu
