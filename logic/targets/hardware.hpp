#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "logic/types/data_type.hpp"

namespace gemmsmith {

/// Processors that share an instruction set.
enum class Family : std::uint8_t { gcn5, cdna1, cdna2, cdna3, cdna4, rdna1, rdna2, rdna3, rdna4, hopper };

/// Decides the back end and the driver.
enum class Vendor : std::uint8_t { amd, nvidia };

/// What code outside the back ends needs to know about a family.
struct FamilyInfo {
  Family family;
  Vendor vendor;
  Fp8Encoding fp8_encoding;
  /// Whether its matrix instructions take xf32.
  bool has_xf32;
  /// The largest cache that any of its boards has beyond the L2.
  std::int64_t last_cache_bytes;
  /// The mantissa bits that its matrix instructions keep when they add products of 8-bit floats.
  int fp8_accumulator_bits;
};

const FamilyInfo& info(Family family);

/// What selection knows about a GPU. The table gives a typical board; a device overrides what it can query.
struct Hardware {
  std::string_view arch;
  Family family = Family::cdna3;
  int compute_units = 0;  // as HIP and CUDA count them: workgroup processors on RDNA, SMs on Hopper
  int dies = 1;           // with an L2 cache each
  double clock_hz = 0;
  double memory_bytes_per_second = 0;
  std::int64_t l2_bytes = 0;  // of one die

  Vendor vendor() const { return info(family).vendor; }
  Fp8Encoding fp8_encoding() const { return info(family).fp8_encoding; }
};

std::span<const Hardware> known_hardware();
/// Takes `gfx942`, `gfx942:sramecc+:xnack-` or `sm_90a`. Throws for others, listing the known ones.
const Hardware& hardware_for(std::string_view arch);

}  // namespace gemmsmith
