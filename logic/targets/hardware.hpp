#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "logic/types/data_type.hpp"

namespace gemmsmith {

/// Processors that share an instruction set.
enum class Family : std::uint8_t { cdna2, cdna3, cdna4, rdna2, rdna3, rdna4, hopper };

/// What selection knows about a GPU. The table gives a typical board; a device overrides what it can query.
struct Hardware {
  std::string_view arch;
  Family family = Family::cdna3;
  int compute_units = 0;  // as HIP and CUDA count them: workgroup processors on RDNA, SMs on Hopper
  int dies = 1;           // with an L2 cache each
  double clock_hz = 0;
  double memory_bytes_per_second = 0;
  std::int64_t l2_bytes = 0;  // of one die

  Fp8Encoding fp8_encoding() const { return family == Family::cdna3 ? Fp8Encoding::fnuz : Fp8Encoding::ocp; }
  bool is_amd() const { return family != Family::hopper; }
};

std::span<const Hardware> known_hardware();
/// Takes `gfx942`, `gfx942:sramecc+:xnack-` or `sm_90a`. Throws for others, listing the known ones.
const Hardware& hardware_for(std::string_view arch);

}  // namespace gemmsmith
