#include "generator/nvidia/wgmma/product_factors.hpp"

#include "generator/nvidia/wgmma/fragments.hpp"
#include "generator/nvidia/wgmma/scale_loader.hpp"

namespace gemmsmith::ptx {

using hopper::kBlockRows;
using hopper::WgmmaArguments;

Value ProductFactors::place_of_rows(const WgmmaBlock& block) {
  const Value row = fma(block.warp / 4, block.geometry.blocks_per_consumer() * kBlockRows, fragment_row(block.thread));
  // The shuffle changes nothing, but keeps ptxas from working this out again in every step.
  return shuffle(place_of_row_scale(row), block.thread & 28);
}

ProductFactors::ProductFactors(const WgmmaBlock& block, const Value& slab, const Value& place_of_rows,
                               std::size_t count)
    : block_(block), w_(block.w), first_columns_(slab + 4 * block.geometry.tile.m), needed_(count / 2) {
  const hopper::Geometry& geometry = block.geometry;
  for (int row_block = 0; row_block < geometry.blocks_per_consumer(); ++row_block) {
    const std::vector<Value> rows = w_.declare(Type::f32, 2);
    w_.op("ld.shared.v2.f32", {vector_of(rows), at(slab + place_of_rows, 4 * row_block * kBlockRows)});
    rows_.insert(rows_.end(), rows.begin(), rows.end());
  }
  if (geometry.transposes_d) {
    for (int column = 0; column < geometry.tile.n; column += geometry.scaled_together().n)
      columns_.push_back(w_.compute(Type::f32, "ld.shared.f32", {at(first_columns_, 4 * column)}));
    needed_ = columns_.size();
    return;
  }
  first_columns_ = fma(block.thread % kLanesPerRow, 16, first_columns_);
  // The allowance is what ptxas 13.0 needs for the rest of the loop.
  constexpr int kAllowance = 32;
  const int spare = block.registers.consumer - geometry.accumulators_per_thread() - geometry.tile.n / 2 - kAllowance;
  while (std::ssize(columns_) + 4 <= spare && !has_read_all()) read_columns(columns_);
}

void ProductFactors::read_columns(std::vector<Value>& columns) const {
  const std::vector<Value> scales = w_.declare(Type::f32, 4);
  w_.op("ld.shared.v4.f32", {vector_of(scales), at(first_columns_, 16 * std::ssize(columns))});
  columns.insert(columns.end(), scales.begin(), scales.end());
}

void ProductFactors::add_by_runs(std::span<const Value> rows, std::span<const Value> product,
                                 std::span<const Value> accumulators) const {
  const std::size_t run = product.size() / columns_.size();
  // The test always holds. Without a branch ptxas starts the next product first, and spills this one.
  w_.when(block_.argument(offsetof(WgmmaArguments, quantised.b.line_shift)) != 0, [&] {
    for (std::size_t first = 0; first < product.size(); first += run) {
      const std::array factors{columns_[first / run] * rows[0], columns_[first / run] * rows[1]};
      for (std::size_t i = first; i < first + run; ++i)
        accumulators[i].set(fma(product[i], factors.at(i / 2 % 2), accumulators[i]));
    }
  });
}

void ProductFactors::add(int row_block, std::span<const Value> product, std::span<const Value> accumulators) const {
  const std::span<const Value> rows = std::span(rows_).subspan(2 * static_cast<std::size_t>(row_block), 2);
  if (block_.geometry.transposes_d) return add_by_runs(rows, product, accumulators);
  const Value rows_differ = block_.argument(offsetof(WgmmaArguments, quantised.a.line_shift)) == 0;
  w_.when(rows_differ, [&] {
    for (std::size_t i = 0; i < product.size(); ++i) product[i].set(product[i] * rows[i / 2 % 2]);
  });
  const Value common = select(rows_differ, f32(1), rows[0]);
  std::vector<Value> columns = columns_;
  for (std::size_t column = 0; column < needed_; ++column) {
    if (column == columns.size()) read_columns(columns);
    const Value factor = columns[column] * common;
    const std::size_t upper = column / 2 * 4 + column % 2;
    for (const std::size_t i : {upper, upper + 2}) accumulators[i].set(fma(product[i], factor, accumulators[i]));
  }
}

}  // namespace gemmsmith::ptx
