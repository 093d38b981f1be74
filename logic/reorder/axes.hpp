#pragma once

#include <array>
#include <span>

#include "logic/reorder/reorder.hpp"

namespace gemmsmith {

/// The fewest axes that move the same elements, in rising order of destination stride. There is at least one.
class FoldedAxes {
 public:
  explicit FoldedAxes(const Reorder& reorder);

  std::span<ReorderAxis> axes() { return {axes_.data(), count_}; }
  bool is_empty() const { return axes_[0].size == 0; }

  void scale_strides(std::int64_t source_factor, std::int64_t destination_factor);
  /// Makes each element two, as the parts of a complex number are.
  void split_in_parts();

 private:
  void merge_neighbours();

  std::array<ReorderAxis, 64> axes_;  // more of size 2 would overflow the element count
  std::size_t count_ = 0;
};

/// Calls `visit(source_offset, destination_offset)` for each index of the axes, the first varying fastest.
void for_each_offset(std::span<const ReorderAxis> axes, auto&& visit, std::int64_t source = 0,
                     std::int64_t destination = 0) {
  if (axes.empty()) {
    visit(source, destination);
    return;
  }
  const ReorderAxis& outer = axes.back();
  for (std::int64_t index = 0; index < outer.size; ++index) {
    for_each_offset(axes.first(axes.size() - 1), visit, source + index * outer.source_stride,
                    destination + index * outer.destination_stride);
  }
}

/// Whether the reorder moves bits without arithmetic. Throws for scalars that it cannot take.
bool is_plain_copy(const Reorder& reorder, const ReorderScalars& scalars);

}  // namespace gemmsmith
