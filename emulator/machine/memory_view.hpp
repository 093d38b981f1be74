#pragma once

#include <span>
#include <vector>

#include "emulator/device_memory.hpp"
#include "emulator/machine/registers.hpp"
#include "emulator/rules.hpp"

namespace gemmsmith::emu {

/// Turns a kernel's global addresses into host pointers, and faults on those outside every allocation. One for each
/// thread of a launch: it remembers the allocations that it has seen, to keep off the shared lock.
class MemoryView {
 public:
  struct Region {
    u64 address = 0;
    u64 size = 0;
    bool writable = false;

    bool contains(u64 start, u64 bytes) const { return start - address < size && start - address + bytes <= size; }
  };

  /// `constants` are the launch's own regions, such as its arguments.
  void attach(const DeviceMemory& memory, std::span<const Region> constants, const Enforcement& enforcement);
  void detach();

  std::byte* resolve(u64 address, u64 bytes, bool is_write, int lane) {
    Region& recent = is_write ? last_written_ : last_read_;
    if (!recent.contains(address, bytes)) recent = search(address, bytes, is_write, lane);
    return recent.size != 0 ? reinterpret_cast<std::byte*>(address) : zeros_.data();
  }

 private:
  /// Empty for a read that may run on although it is out of bounds.
  Region search(u64 address, u64 bytes, bool is_write, int lane);

  const DeviceMemory* memory_ = nullptr;
  const Enforcement* enforcement_ = nullptr;
  std::array<std::byte, 64> zeros_{};
  Region last_read_;
  Region last_written_;
  size_t constant_count_ = 0;
  std::vector<Region> known_;
  std::vector<std::shared_ptr<Allocation>> kept_alive_;
};

}  // namespace gemmsmith::emu
