#include "generator/nvidia/wgmma/transposed_store.hpp"

#include "generator/nvidia/epilogue.hpp"
#include "generator/nvidia/wgmma/fragments.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::kChunkBytes;
using hopper::kWarpRows;
using hopper::WgmmaArguments;

constexpr int kChunkElements = kChunkBytes / 2;
constexpr int kRowBytes = hopper::kSubtileColumns * 2;

/// From a thread's upper row to its lower one, in shared memory.
constexpr std::int64_t kLowerRow = 8 * std::int64_t{kRowBytes};

Value element_address(const Value& matrix, const Value& row, const Value& column, int element_bytes) {
  const Value ld = matrix.writer()->argument(Type::u64, offsetof(WgmmaArguments, gemm.d.ld));
  return matrix + ld * row + wide_product(column, element_bytes);
}

}  // namespace

void TransposedStore::choose(const Writer::Block& transposed, const Writer::Block& otherwise) const {
  if (block_.geometry.can_transpose_d()) {
    w_.when(is_swapped(), transposed, otherwise);
  } else {
    otherwise();
  }
}

void TransposedStore::stage(std::span<const Value> pairs) const {
  const Value address = chunk_address(block_.thread % kWarpRows, block_.thread % 32 / kWarpRows);
  meet_warp();
  w_.op("stmatrix.sync.aligned.m8n8.x4.shared.b16", {at(address), vector_of(pairs.first(4))});
  w_.op("stmatrix.sync.aligned.m8n8.x4.shared.b16", {at(address ^ (2 * kChunkBytes)), vector_of(pairs.last(4))});
  meet_warp();
}

void TransposedStore::send(const Value& subtile) const {
  const std::array targets = targets_of(subtile);
  store_chunks(targets, 0);
  w_.when(!has_whole_chunks(), [&] {
    for (int half = 0; const auto& [address, room] : targets) {
      const Value elements = select(room < kChunkElements, max(room, 0), 0).to(Type::u32);
      w_.for_range(0, 2 * elements, 2, [&](const Value& byte) {
        const Value element = w_.compute(Type::b16, "ld.shared.b16", {at(own_chunk() + byte, half * kLowerRow)});
        w_.op("st.global.b16", {at(address + byte), element});
      });
      ++half;
    }
  });
}

void TransposedStore::send_tile(const std::function<Value(int)>& is_wanted,
                                const std::function<Pairs(int)>& pairs_of) const {
  const int per_block = block_.geometry.subtiles_per_block();
  for (int first = 0; first < block_.geometry.subtiles(); first += per_block) {
    const std::array targets = targets_of(w_.variable(Type::u32, first));
    for (int index = 0; index < per_block; ++index) {
      w_.when(is_wanted(first + index), [&] {
        stage(pairs_of(first + index));
        store_chunks(targets, index * hopper::kSubtileColumns);
      });
    }
  }
}

void TransposedStore::write(const Elements& elements) const {
  const Value matrix = matrix_address(w_, offsetof(WgmmaArguments, gemm.d), tile_.matrix());
  for (std::size_t i = 0; i < elements.size(); i += 2) {
    const auto& [left, row, column, has_left] = elements[i];
    const Element& right = elements[i + 1];
    const Value address = at(element_address(matrix, row, column, sizeof(float)));
    w_.op_if(right.inside, "st.global.v2.b32", {address, vector_of({left, right.accumulator})});
    w_.op_if(has_left & !right.inside, "st.global.b32", {address, left});
  }
}

Value TransposedStore::is_swapped() const { return block_.argument(offsetof(WgmmaArguments, transposes_d)) != 0; }

Value TransposedStore::has_whole_chunks() const { return tile_.end_column() % kChunkElements == 0; }

std::array<TransposedStore::Target, 2> TransposedStore::targets_of(const Value& subtile) const {
  // Swapped kernels take no pointer arrays.
  const Value matrix = w_.argument(Type::u64, offsetof(WgmmaArguments, gemm.d.address)) +
                       w_.argument(Type::u64, offsetof(WgmmaArguments, gemm.d.stride)) * tile_.matrix();
  const Value column = fma(block_.thread % 4, kChunkElements, tile_.column_of(subtile));
  const Value room = (tile_.end_column() - column).to(Type::s32);
  const auto target = [&](const Value& row) {
    return Target{element_address(matrix, row, column, 2),
                  select(row < block_.argument(offsetof(WgmmaArguments, gemm.m)), room, 0)};
  };
  const Value upper = tile_.row_of(subtile) + fragment_row(block_.thread);
  return {target(upper), target(upper + 8)};
}

/// Two rows fill the banks, so the swizzle changes with every second one.
Value TransposedStore::chunk_address(const Value& row, const Value& chunk) const {
  const Value first_row = fma(block_.warp, kWarpRows * kRowBytes, block_.shared + block_.geometry.ring_bytes());
  return fma(row, kRowBytes, first_row) + (chunk ^ (row / 2 % 4)) * kChunkBytes;
}

Value TransposedStore::own_chunk() const { return chunk_address(block_.thread % 32 / 4, block_.thread % 4); }

void TransposedStore::store_chunks(const std::array<Target, 2>& targets, int column) const {
  const Value source = own_chunk();
  for (int half = 0; const auto& [address, room] : targets) {
    const Value chunk = vector_of(w_.declare(Type::u32, 4));
    w_.op("ld.shared.v4.b32", {chunk, at(source, half++ * kLowerRow)});
    w_.op_if(room >= column + kChunkElements, "st.global.v4.b32", {at(address, std::int64_t{2} * column), chunk});
  }
}

}  // namespace gemmsmith::ptx
