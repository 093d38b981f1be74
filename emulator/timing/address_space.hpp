#pragma once

#include <cstdint>

#include "emulator/timing/interface.hpp"

namespace gemmsmith::emu::timing {

/// Gives the allocations addresses that are the same in every run, so that the same lines are sampled.
class AddressSpace {
 public:
  explicit AddressSpace(Allocations allocations = {}) : allocations_(allocations) {}

  Allocations allocations() const { return allocations_; }

  /// What to add to a host address. Alignment within a cache line is kept. Arguments and other small things
  /// outside every allocation all go to one page.
  uint64_t shift_of(uint64_t address) const {
    constexpr int kBitsForEach = 40;
    constexpr uint64_t kLargestLine = 128;
    for (size_t index = 0; index < allocations_.size(); ++index) {
      const auto start = reinterpret_cast<uint64_t>(allocations_[index].data());
      if (address - start < allocations_[index].size())
        return ((index + 1) << kBitsForEach) - start / kLargestLine * kLargestLine;
    }
    constexpr uint64_t kPageBytes = 4096;
    return allocations_.empty() ? 0 : kPageBytes - address / kPageBytes * kPageBytes;
  }

 private:
  Allocations allocations_;
};

}  // namespace gemmsmith::emu::timing
