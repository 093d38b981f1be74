#pragma once

#include "generator/amdgpu/emit/tile_loader.hpp"
#include "generator/amdgpu/plan/kernel_plan.hpp"

namespace gemmsmith::amdgpu {

/// The accesses that a workgroup makes to one operand's tile, with the swizzle that spares them bank conflicts.
struct LdsPatterns {
  AccessPattern writes, reads;
};
LdsPatterns plan_lds_patterns(const KernelPlan& plan, Side side);

/// The tile of A or B in LDS. Addresses are made once, ahead of the loop, and shared wherever an immediate can tell
/// two accesses apart.
class LdsTile {
 public:
  LdsTile(Builder& b, const KernelPlan& plan, Side side);

  /// Where in the tile a thread's first block must come from.
  Place thread_place();

  void write(const StagedBlock& block, int block_index, int buffer);
  void write_element(Place place, Reg element, int buffer);
  /// Points M0 at a wave's part of a block, for a load straight into LDS.
  void aim_direct_load(int block_index, int buffer);
  void read(Reg fragment, const FragmentRead& read, int buffer);

 private:
  struct Address {
    Reg reg;
    int immediate;
  };
  /// One layout's address registers, by their value in every thread.
  struct AddressPool {
    Layout layout;
    Reg unswizzled;
    std::map<std::vector<int>, Reg> registers;
  };

  Address address(AddressPool& pool, int origin, int buffer);
  int base(int buffer) const;

  Builder& b_;
  const KernelPlan& kernel_;
  const OperandPlan& plan_;
  Side side_;
  Swizzle swizzle_;
  AddressPool writes_, reads_;
  Reg wave_offset_;
};

}  // namespace gemmsmith::amdgpu
