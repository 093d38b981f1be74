#pragma once

#include "generator/amdgpu/emit/tile_scheduler.hpp"

namespace gemmsmith::amdgpu {

/// The SGPRs in which a workgroup of a grouped launch learns its tile. They begin as those of a whole matrix.
struct GroupTile {
  /// For `locate_tile`, which then counts the columns from the group's first.
  Reg number, first_column;
  KRange range;
};

/// Finds the tile for the launch's `item`th workgroup from the sizes in device memory, and ends the wave if there is
/// none. The arguments then describe the tile's group as a matrix of a batch: its place, its n and its tile order.
void enter_group(Builder& b, const KernelPlan& plan, const LoadedArguments& arguments, Reg item, const GroupTile& tile);

/// Moves the addresses of the bias and the scales, which are loaded, on to the vectors of the item's group.
void follow_group_vectors(Builder& b, const LoadedArguments& arguments, const WorkItem& item);

}  // namespace gemmsmith::amdgpu
