#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "emulator/instruction.hpp"

namespace gemmsmith::emu {

/// One address for each lane whose bit is set in `lanes`.
template <typename Address>
struct Access {
  std::array<Address, 64> addresses;
  uint64_t lanes;
  uint32_t bytes;  ///< For each lane.
  bool is_write;

  bool has_one_address() const {
    for (uint64_t rest = lanes; rest != 0; rest &= rest - 1) {
      if (addresses[std::countr_zero(rest)] != addresses[std::countr_zero(lanes)]) return false;
    }
    return lanes != 0;
  }
};

using LdsAccess = Access<uint32_t>;

/// Lanes that a buffer's range check drops are left out. A scalar load has lane 0 alone.
using GlobalAccess = Access<uint64_t>;

/// One instruction, just executed by one wave.
struct Step {
  const Instruction& instruction;
  uint64_t workgroup;  ///< Counted with x fastest.
  int wave;            ///< Within the workgroup.
  uint64_t exec;
  std::span<const LdsAccess> lds;  ///< Two for the read2 and write2 forms.
  const GlobalAccess* global;      ///< Or null.
};

/// Watches a launch. Workgroups run one after another; within one, each wave in turn runs to the next barrier.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void executed(const Step& step) = 0;
};

}  // namespace gemmsmith::emu
