#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace gemmsmith::emu {

/// Instruction-set generations, oldest first within each line.
enum class Family : uint8_t { gcn5, cdna1, cdna2, cdna3, cdna4, rdna1, rdna2, rdna3, rdna3_5, rdna4 };

/// GCN 5 counts too: CDNA 1 is that with a matrix unit.
constexpr bool is_cdna(Family family) { return family <= Family::cdna4; }
constexpr bool is_gfx10(Family family) { return family == Family::rdna1 || family == Family::rdna2; }

/// One emulated GPU. The sizes are those of a typical product with that processor.
struct Processor {
  std::string_view name;
  Family family;
  uint8_t elf_machine;
  int multiprocessors;  ///< As HIP counts them: compute units on CDNA, workgroup processors on RDNA.
  int clock_mhz;
  int l2_kib;
  int memory_gib;
  int simd_vgprs;                  ///< What the waves of one SIMD share, at the usual wave size. AccVGPRs count.
  uint32_t lds_bytes = 64 * 1024;  ///< The most that one workgroup may have.

  int wave_size() const { return is_cdna(family) ? 64 : 32; }
  int simd_waves() const {
    return family <= Family::cdna1 ? 10 : is_cdna(family) ? 8 : family == Family::rdna1 ? 20 : 16;
  }
  /// The device's settings, as they follow its name in a target id.
  std::string_view features() const {
    return is_cdna(family) ? ":sramecc+:xnack-" : family == Family::rdna1 ? ":xnack-" : "";
  }
  uint64_t memory_bytes() const { return static_cast<uint64_t>(memory_gib) << 30; }
};

/// In the order of their HIP device ordinals.
std::span<const Processor> processors();

/// Null for an unknown name. Features after a colon, as in "gfx942:xnack-", are ignored.
const Processor* find_processor(std::string_view name);

}  // namespace gemmsmith::emu
