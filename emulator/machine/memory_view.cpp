#include "emulator/machine/memory_view.hpp"

#include "emulator/fault.hpp"

namespace gemmsmith::emu {

void MemoryView::attach(const DeviceMemory& memory, std::span<const Region> constants, const Enforcement& enforcement) {
  enforcement_ = &enforcement;
  memory_ = &memory;
  known_.assign(constants.begin(), constants.end());
  constant_count_ = constants.size();
  last_read_ = last_written_ = {};
}

void MemoryView::detach() { kept_alive_.clear(); }

MemoryView::Region MemoryView::search(u64 address, u64 bytes, bool is_write, int lane) {
  for (const Region& region : known_) {
    if (region.contains(address, bytes) && (region.writable || !is_write)) return region;
  }
  const std::shared_ptr<Allocation> nearest = memory_->nearest(address);
  if (nearest == nullptr || !nearest->contains(address, bytes)) {
    // Hardware maps memory in pages of this size, so that a prefetch past an operand's end usually does no harm.
    constexpr u64 kPageBytes = u64{2} << 20;
    if (!is_write && !enforcement_->stops() && nearest != nullptr &&
        address - nearest->address() < nearest->size() + kPageBytes) {
      enforcement_->breach(Rule::overrun, "lane {} reads past the end of an allocation of {} bytes", lane,
                           nearest->size());
      return {};
    }
    std::string neighbour;
    if (nearest != nullptr && address - nearest->address() < nearest->size() + (u64{1} << 33)) {
      neighbour =
          fmt::format(": that is offset {} from one of {} bytes", address - nearest->address(), nearest->size());
    }
    fail<Fault::Kind::bad_address>("lane {} {} {} bytes at {:#x}, outside every allocation{}", lane,
                                   is_write ? "writes" : "reads", bytes, address, neighbour);
  }
  // A batch of separately allocated matrices would otherwise make the list as long as the batch.
  if (constexpr size_t kMostKnown = 16; kept_alive_.size() == kMostKnown) {
    known_.resize(constant_count_);
    kept_alive_.clear();
    last_read_ = last_written_ = {};
  }
  kept_alive_.push_back(nearest);
  return known_.emplace_back(Region{nearest->address(), nearest->size(), true});
}

}  // namespace gemmsmith::emu
