#include "generator/nvidia/wgmma/tile_terms.hpp"

namespace gemmsmith::ptx {

using hopper::GemmArguments;
using hopper::kBlockRows;

TileTerms::TileTerms(const WgmmaBlock& block, const FusedEpilogue& epilogue, bool has_room_for_columns)
    : block_(block), epilogue_(epilogue) {
  for (int row_block = 0; row_block < block.geometry.blocks_per_consumer(); row_block += 2) {
    rows_.push_back(epilogue.neutral_row());
  }
  if (has_room_for_columns) columns_ = neutral_columns();
}

void TileTerms::load(const WorkItem& item) const {
  const int row_blocks = block_.geometry.blocks_per_consumer();
  block_.w.when(epilogue_.has_vectors(), [&] {
    epilogue_.enter_group(item.matrix);
    const Value lane = block_.thread % 32;
    const Value first = fma(block_.warp / 4, row_blocks * kBlockRows, item.row) + block_.warp % 4 * 16 + lane % 16;
    for (std::size_t pair = 0; pair < rows_.size(); ++pair) {
      const Value row = fma(min(lane / 16 + 2 * pair, row_blocks - 1), kBlockRows, first);
      epilogue_.load_row(rows_[pair], row, row < block_.argument(offsetof(GemmArguments, m)));
    }
    if (!columns_.empty()) load_columns(columns_, item.column);
  });
}

std::array<TileTerms::RowTerms, 2> TileTerms::rows_of(const Value& row_block) const {
  FusedEpilogue::RowInputs inputs = rows_.front();
  if (rows_.size() > 1) {
    inputs = {select(row_block < 2, inputs.scale, rows_[1].scale),
              select(row_block < 2, inputs.bias_bits, rows_[1].bias_bits)};
  }
  const RowTerms held = epilogue_.terms_of(inputs);
  const Value upper = row_block % 2 * 16 + block_.thread % 32 / 4;
  const auto from = [&](const Value& lane) { return RowTerms{shuffle(held.factor, lane), shuffle(held.bias, lane)}; };
  return {from(upper), from(upper + 8)};
}

void TileTerms::for_rows(const Sink<RowTerms>& take) const {
  std::size_t index = 0;
  for (int row_block = 0; row_block < block_.geometry.blocks_per_consumer(); ++row_block) {
    const std::array rows = rows_of(block_.w.variable(Type::u32, row_block));
    for (int i = 0; i < block_.geometry.tile.n / 2; ++i) take(index++, rows.at(static_cast<std::size_t>(i / 2 % 2)));
  }
}

void TileTerms::for_columns(const Value& first_column, const Sink<Value>& take) const {
  const std::vector<Value> held = columns_.empty() ? neutral_columns() : columns_;
  if (columns_.empty()) load_columns(held, first_column);
  hand_out(held, take);
}

void TileTerms::for_column_biases(const Value& first_column, const Sink<Value>& take) const {
  const std::vector<Value> held = neutral_columns();
  Elements places;
  for (std::size_t i = 0; i < held.size(); ++i) {
    const Value column = first_column + block_.thread % 32 + 32 * i;
    places.push_back({.column = column, .inside = column < block_.argument(offsetof(GemmArguments, n))});
  }
  epilogue_.load_column_biases(held, places);
  hand_out(held, take);
}

void TileTerms::hand_out(const std::vector<Value>& held, const Sink<Value>& take) const {
  const hopper::Geometry& geometry = block_.geometry;
  const Value left = block_.thread % 4 * 2;
  for (int fragment = 0; fragment < geometry.tile.n / 8; ++fragment) {
    for (const int right : {0, 1}) {
      const Value input = shuffle(held[static_cast<std::size_t>(fragment / 4)], left + (fragment % 4 * 8 + right));
      for (int row_block = 0; row_block < geometry.blocks_per_consumer(); ++row_block) {
        const int upper = row_block * geometry.tile.n / 2 + 4 * fragment + right;
        for (const int index : {upper, upper + 2}) take(static_cast<std::size_t>(index), input);
      }
    }
  }
}

std::vector<Value> TileTerms::neutral_columns() const {
  std::vector<Value> scales;
  for (int column = 0; column < block_.geometry.tile.n; column += 32)
    scales.push_back(block_.w.variable(Type::f32, f32(1)));
  return scales;
}

void TileTerms::load_columns(const std::vector<Value>& scales, const Value& first_column) const {
  const Value own = first_column + block_.thread % 32;
  const Value end = select(epilogue_.has_column_scales(), block_.argument(offsetof(GemmArguments, n)), 0);
  for (std::size_t i = 0; i < scales.size(); ++i)
    epilogue_.load_column_scale(scales[i], own + 32 * i, own + 32 * i < end);
}

}  // namespace gemmsmith::ptx
