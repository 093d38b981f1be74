#include "emulator/device_memory.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <new>

namespace gemmsmith::emu {
namespace {

constexpr size_t kAlignment = 256;
constexpr size_t kLargestEager = size_t{1} << 20;

/// Unused space after an allocation, so that an overrun does not land in the next one.
constexpr size_t gap_after(size_t bytes) { return bytes <= kLargestEager ? 4096 : size_t{1} << 20; }

}  // namespace

Allocation::Allocation(size_t bytes, Kind kind, int device) : size_(bytes), kind_(kind), device_(device) {
  void* start = nullptr;
  if (bytes <= kLargestEager) {
    if (posix_memalign(&start, kAlignment, bytes + gap_after(bytes)) != 0) throw std::bad_alloc();
    std::memset(start, 0xff, bytes);
  } else {
    if (bytes + gap_after(bytes) < bytes) throw std::bad_alloc();
    start = mmap(nullptr, bytes + gap_after(bytes), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                 -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
  }
  data_ = static_cast<std::byte*>(start);
}

Allocation::Allocation(void* host, size_t bytes, int device)
    : data_(static_cast<std::byte*>(host)), size_(bytes), kind_(Kind::registered_host), device_(device) {}

uint32_t Allocation::next_id() {
  static std::atomic<uint32_t> last = 0;
  return ++last;
}

Allocation::~Allocation() {
  if (kind_ == Kind::registered_host) return;
  if (size_ <= kLargestEager) {
    std::free(data_);
  } else {
    munmap(data_, size_ + gap_after(size_));
  }
}

void* DeviceMemory::allocate(size_t bytes, Allocation::Kind kind, int device) {
  auto allocation = std::make_shared<Allocation>(bytes, kind, device);
  void* start = allocation->data();
  adopt(std::move(allocation));
  return start;
}

void DeviceMemory::adopt(std::shared_ptr<Allocation> allocation) {
  const std::scoped_lock lock(mutex_);
  if (allocation->kind() == Allocation::Kind::device) bytes_in_use_[allocation->device()] += allocation->size();
  const uint64_t address = allocation->address();
  allocations_[address] = std::move(allocation);
}

bool DeviceMemory::release(const void* start) {
  const std::scoped_lock lock(mutex_);
  const auto found = allocations_.find(reinterpret_cast<uint64_t>(start));
  if (found == allocations_.end()) return false;
  const Allocation& allocation = *found->second;
  if (allocation.kind() == Allocation::Kind::device) bytes_in_use_[allocation.device()] -= allocation.size();
  allocations_.erase(found);
  return true;
}

void DeviceMemory::release_all(int device) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(allocations_, [&](const auto& entry) { return entry.second->device() == device; });
  bytes_in_use_.erase(device);
}

std::shared_ptr<Allocation> DeviceMemory::nearest(uint64_t address) const {
  const std::scoped_lock lock(mutex_);
  const auto after = allocations_.upper_bound(address);
  return after == allocations_.begin() ? nullptr : std::prev(after)->second;
}

std::shared_ptr<Allocation> DeviceMemory::find(uint64_t address) const {
  std::shared_ptr<Allocation> allocation = nearest(address);
  return allocation != nullptr && allocation->contains(address, 1) ? allocation : nullptr;
}

size_t DeviceMemory::bytes_in_use(int device) const {
  const std::scoped_lock lock(mutex_);
  const auto found = bytes_in_use_.find(device);
  return found == bytes_in_use_.end() ? 0 : found->second;
}

}  // namespace gemmsmith::emu
