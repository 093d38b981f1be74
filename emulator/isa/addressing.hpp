#pragma once

// Where the lanes of a memory instruction go.

#include "emulator/machine/wave.hpp"

namespace gemmsmith::emu {

/// The places of a vector memory instruction's operands in Instruction::sources.
enum MemorySource : u8 { kVectorAddress, kScalarBase, kScalarOffset, kStoreData };

/// What a wave is given to reach its scratch memory by buffer instructions: a swizzled buffer that adds the lane's id.
inline constexpr std::array<u32, 4> kScratchDescriptor{0, 0x80000000, 0xffffffff, 0x00ea4fac};

/// The lanes of an access that a buffer's range check cuts short, or that depend on how it treats soffset.
struct RangeCheck {
  u64 irregular_lanes = 0;
  u32 records = 0;
  u32 scalar_offset = 0;
  Rows<1> offsets;

  /// How many leading bytes of a lane's access are in range, whether or not soffset counts in the check.
  u32 certain_bytes(int lane, u32 bytes) const { return bytes_below(u64{offsets[0][lane]} + scalar_offset, bytes); }

  /// And how many if it does not.
  u32 possible_bytes(int lane, u32 bytes) const { return bytes_below(offsets[0][lane], bytes); }

 private:
  u32 bytes_below(u64 offset, u32 bytes) const {
    const u32 room = offset < records ? records - static_cast<u32>(offset) : 0;
    return room >= bytes ? bytes : room / 4 * 4;
  }
};

/// Fills the workgroup's `global_access`, leaving out lanes that are wholly out of range.
const GlobalAccess& locate(Wave& wave, const Instruction& instruction, RangeCheck& check);

/// For the first or the second address of a ds_* instruction.
void locate_in_lds(Wave& wave, const Instruction& instruction, size_t index, LdsAccess& access);

/// For a load from global memory into LDS.
void locate_lds_destination(Wave& wave, const Instruction& instruction, LdsAccess& access);

u64 scalar_address(Wave& wave, const Instruction& instruction);

}  // namespace gemmsmith::emu
