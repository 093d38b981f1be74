#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace gemmsmith::emu {

/// Memory that kernels may touch. Its device address is its host address.
class Allocation {
 public:
  enum class Kind : uint8_t { device, pinned_host, managed, registered_host };

  /// Small ones start full of NaN bits; large ones take up memory only as they are touched. Throws std::bad_alloc.
  Allocation(size_t bytes, Kind kind, int device);
  /// Borrows the caller's memory.
  Allocation(void* host, size_t bytes, int device);
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  std::byte* data() const { return data_; }
  uint64_t address() const { return reinterpret_cast<uint64_t>(data_); }
  size_t size() const { return size_; }
  Kind kind() const { return kind_; }
  int device() const { return device_; }
  /// Tells it from earlier allocations at the same address.
  uint32_t id() const { return id_; }
  bool contains(uint64_t start, uint64_t bytes) const { return bytes <= size_ && start - address() <= size_ - bytes; }

 private:
  static uint32_t next_id();

  uint32_t id_ = next_id();
  std::byte* data_ = nullptr;
  size_t size_;
  Kind kind_;
  int device_;
};

/// The live allocations. Safe to use from many threads.
class DeviceMemory {
 public:
  void* allocate(size_t bytes, Allocation::Kind kind = Allocation::Kind::device, int device = 0);
  void adopt(std::shared_ptr<Allocation> allocation);

  /// False unless an allocation starts there. Launches that are using it keep it alive.
  bool release(const void* start);
  void release_all(int device);

  /// The last allocation that starts at or before `address`, which may lie past its end; or null.
  std::shared_ptr<Allocation> nearest(uint64_t address) const;

  /// The allocation that holds `address`, or null.
  std::shared_ptr<Allocation> find(uint64_t address) const;

  size_t bytes_in_use(int device) const;

 private:
  mutable std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<Allocation>> allocations_;
  std::map<int, size_t> bytes_in_use_;
};

}  // namespace gemmsmith::emu
