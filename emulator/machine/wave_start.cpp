// A wave's state at launch. Whatever the descriptor does not ask for is undefined.

#include <cstring>

#include "emulator/fault.hpp"
#include "emulator/isa/addressing.hpp"
#include "emulator/machine/wave.hpp"

namespace gemmsmith::emu {

void Wave::start(int index) {
  index_ = index;
  lanes_ = program().kernel().descriptor.wave_size;
  all_lanes_ = ~u64{0} >> (kMaxLanes - lanes_);
  registers_ = &real_;
  current_ = next_ = program().instructions().data();
  state_ = State::running;
  has_signalled_ = false;
  lds_operations_.clear();
  counters_.reset(program().family());
  poison_.reset(lanes_);
  set_up_scalars();
  set_up_work_item_ids();
}

void Wave::define_scalar(int id, u32 value) {
  scalar(id) = value;
  poison_.define({static_cast<u16>(id), 1});
}

void Wave::set_up_user_sgprs() {
  const Dispatch& dispatch = *group_.dispatch;
  const Descriptor& descriptor = program().kernel().descriptor;
  struct UserSgprs {
    int count;
    u64 value;  // Zero for those that stay undefined.
  };
  const UserSgprs kinds[] = {
      {4, 0},  // The scratch buffer.
      {2, dispatch.packet_address()},
      {2, 0},  // The queue.
      {2, dispatch.arguments_address()},
      {2, 0},  // The dispatch id.
      {2, 0},  // Flat scratch.
      {1, 0},  // The scratch size.
  };
  int id = 0;
  for_each_bit(descriptor.user_sgpr_enables, [&](int kind) {
    if (kinds[kind].value != 0) {
      define_scalar(id, static_cast<u32>(kinds[kind].value));
      define_scalar(id + 1, static_cast<u32>(kinds[kind].value >> 32));
    }
    id += kinds[kind].count;
  });

  if ((descriptor.user_sgpr_enables & 1) != 0 && descriptor.scratch_bytes != 0) {
    for (int word = 0; word < std::ssize(kScratchDescriptor); ++word) define_scalar(word, kScratchDescriptor.at(word));
  }

  // Newer firmware preloads arguments and skips the 256 bytes that load them by hand. Workgroups take turns at both.
  if (descriptor.preload_dwords > 0 && group_.index % 2 == 0) {
    for (int i = 0; i < descriptor.preload_dwords; ++i) {
      const u64 address = dispatch.arguments_address() + 4 * static_cast<u64>(descriptor.preload_first_dword + i);
      u32 value = 0;
      std::memcpy(&value, group_.memory.resolve(address, sizeof value, false, 0), sizeof value);
      if (dispatch.undefined_bits(address) != ~0U) define_scalar(id + i, value);
    }
    next_ = program().at(program().kernel().entry + 256);
    if (next_ == nullptr) fail("the kernel preloads arguments but has no instruction 256 bytes past its entry");
  }
}

void Wave::set_up_scalars() {
  const Extent& grid = group_.dispatch->launch().grid;
  const Extent id{static_cast<u32>(group_.index % grid[0]), static_cast<u32>(group_.index / grid[0] % grid[1]),
                  static_cast<u32>(group_.index / grid[0] / grid[1])};
  set_up_user_sgprs();
  if (program().family() == Family::rdna4) {
    define_scalar(reg::kTtmp0 + 9, id[0]);
    define_scalar(reg::kTtmp0 + 7, (id[1] & 0xffff) | id[2] << 16);
    define_scalar(reg::kTtmp0 + 8, static_cast<u32>(index_) << 25);
  } else {
    int next = program().kernel().descriptor.user_sgprs;
    for (size_t axis = 0; axis < id.size(); ++axis) {
      if (program().kernel().descriptor.workgroup_id[axis]) define_scalar(next++, id[axis]);
    }
    // The wave's offset in scratch memory.
    if (program().kernel().descriptor.scratch_bytes != 0) define_scalar(next, 0);
  }

  const int work_items =
      std::min(lanes_, static_cast<int>(group_.dispatch->launch().workgroup_size()) - index_ * lanes_);
  const u64 active = ~u64{0} >> (kMaxLanes - work_items);
  define_scalar(reg::kExec, static_cast<u32>(active));
  define_scalar(reg::kExec + 1, static_cast<u32>(active >> 32));
}

void Wave::set_up_work_item_ids() {
  const u32* ids = group_.dispatch->work_item_ids() + index_ * lanes_;
  const int dimensions = program().kernel().descriptor.work_item_id_dimensions;
  const bool packed = program().family() >= Family::cdna2 && !is_gfx10(program().family());
  const int count = packed ? 1 : dimensions;
  const u32 mask = (1U << 10 * (packed ? dimensions : 1)) - 1;
  for (int axis = 0; axis < count; ++axis) {
    u32* values = row(reg::kVgpr0 + axis);
    for_lanes(lanes_, [=](auto lane) { values[lane] = ids[lane] >> 10 * axis & mask; });
  }
  poison_.define({reg::kVgpr0, static_cast<u16>(count)});
}

}  // namespace gemmsmith::emu
