#include "emulator/machine/dispatch.hpp"

#include <cstring>

namespace gemmsmith::emu {

Dispatch::Dispatch(const Program& program, const Launch& launch) : program_(program), launch_(launch) {
  // Compilers widen scalar loads past the last argument, which is safe within a cache line.
  const Metadata& metadata = program.kernel().metadata;
  arguments_.resize((size_t{metadata.kernarg_bytes} + 63) / 64 * 64);
  unfilled_.assign(arguments_.size(), 0xff);
  for (const Argument& argument : metadata.arguments) {
    // A kernel that runs on past its defects may list an argument outside its segment.
    if (argument.offset + argument.size > arguments_.size()) continue;
    if (argument.is_hidden()) {
      fill_hidden(argument);
    } else if (argument.offset + argument.size <= launch.arguments.size()) {
      fill(argument, launch.arguments.data() + argument.offset);
    }
  }

  const Extent& block = launch.block;
  const Extent& grid = launch.grid;
  packet_ = {3U << 16,           block[0] | block[1] << 16, block[2], grid[0] * block[0],
             grid[1] * block[1], grid[2] * block[2],        0,        lds_bytes()};

  u32* id = work_item_ids_.data();
  for (u32 z = 0; z < block[2]; ++z) {
    for (u32 y = 0; y < block[1]; ++y) {
      for (u32 x = 0; x < block[0]; ++x) *id++ = x | y << 10 | z << 20;
    }
  }
  std::fill_n(id, -launch.workgroup_size() % kMaxLanes, 0);
}

void Dispatch::fill(const Argument& argument, const void* value) {
  std::copy_n(static_cast<const std::byte*>(value), argument.size, arguments_.data() + argument.offset);
  std::fill_n(unfilled_.data() + argument.offset, argument.size, 0);
}

void Dispatch::fill_hidden(const Argument& argument) {
  const std::string_view kind = argument.value_kind;
  const size_t axis = std::min<size_t>(static_cast<size_t>(kind.back() - 'x'), 2);
  u64 value = 0;  // Right for offsets and remainders, and a null pointer for services that the emulator lacks.
  if (kind.starts_with("hidden_block_count_")) value = launch_.grid[axis];
  if (kind.starts_with("hidden_group_size_")) value = launch_.block[axis];
  if (kind == "hidden_grid_dims") value = 3;
  if (kind == "hidden_dynamic_lds_size") value = launch_.dynamic_lds_bytes;
  if (argument.size <= sizeof value) fill(argument, &value);
}

std::array<MemoryView::Region, 3> Dispatch::constants() const {
  return {{{arguments_address(), arguments_.size()},
           {packet_address(), sizeof packet_},
           {image_address(), program_.object().image.size()}}};
}

u32 Dispatch::undefined_bits(u64 address) const {
  const u64 offset = address - arguments_address();
  u32 bits = 0;
  if (offset < unfilled_.size()) std::memcpy(&bits, &unfilled_[offset], sizeof bits);
  return bits;
}

}  // namespace gemmsmith::emu
