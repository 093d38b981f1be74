#pragma once

#include "generator/nvidia/wgmma/block.hpp"

namespace gemmsmith::ptx {

/// What a thread multiplies its parts of one slab's products by. Shared memory is slow while the tensor cores read it,
/// so as many scales as there are registers for are read before the products begin.
class ProductFactors {
 public:
  static constexpr int kLeastRegisters = 8;

  /// Where in a slab the scales of a thread's first rows lie.
  static Value place_of_rows(const WgmmaBlock& block);

  /// `count` is the size of the thread's part of a product.
  ProductFactors(const WgmmaBlock& block, const Value& slab, const Value& place_of_rows, std::size_t count);

  /// Whether the stage is no longer needed.
  bool has_read_all() const { return columns_.size() == needed_; }
  /// Adds the scaled product to the accumulators. It may change the product.
  void add(int row_block, std::span<const Value> product, std::span<const Value> accumulators) const;

 private:
  /// The scales of the next two fragments.
  void read_columns(std::vector<Value>& columns) const;
  /// In a swapped kernel whole runs of columns have one scale.
  void add_by_runs(std::span<const Value> rows, std::span<const Value> product,
                   std::span<const Value> accumulators) const;

  const WgmmaBlock& block_;
  Writer& w_;
  Value first_columns_;
  std::size_t needed_;
  std::vector<Value> rows_, columns_;
};

}  // namespace gemmsmith::ptx
