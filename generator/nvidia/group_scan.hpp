#pragma once

#include <cstddef>

#include "generator/nvidia/writer.hpp"
#include "logic/gemm/kernel.hpp"

namespace gemmsmith::ptx {

/// One tile of a grouped problem. The rest means nothing unless it `exists`.
struct GroupTile {
  Value exists;
  Value group;
  Value row, column, end_column;
  /// The columns to multiply: those to store, rounded up to the step.
  Value width;
  Value first_k, end_k;
};

/// Numbers the tiles of a grouped problem, group after group, from the sizes in device memory. A whole warp does this
/// together: each lane holds one group, and prefix sums give the groups' places.
class GroupScan {
 public:
  /// `arguments` is the offset of hopper::GroupArguments. A group's columns are shared evenly among the fewest tiles
  /// that hold them, in multiples of `width_step`.
  GroupScan(Writer& w, std::size_t arguments, const Tile& tile, int width_step);

  /// The numbers must not fall from one call to the next.
  GroupTile find(const Value& number) const;

 private:
  Value argument(std::size_t field) const { return w_.argument(Type::u32, arguments_ + field); }
  Value has_form(Batching batching) const;
  void load_ahead() const;
  void take_next_groups() const;
  /// The tiles across a group whose range has this size.
  Value tiles_across(const Value& size) const;

  Writer& w_;
  std::size_t arguments_;
  Tile tile_;
  int width_step_;
  /// The group that this lane takes next, and its entry, which is loaded ahead.
  Value next_group_, entry_;
  /// Of the group that this lane holds: its range, and the tiles across it and all the groups before.
  Value begin_, end_, tiles_so_far_;
};

}  // namespace gemmsmith::ptx
