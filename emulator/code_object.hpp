#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/processor.hpp"

namespace gemmsmith::emu {

using Extent = std::array<uint32_t, 3>;

struct Argument {
  std::string name;
  std::string value_kind;  ///< "by_value", "global_buffer", "hidden_block_count_x"...
  uint32_t offset = 0;
  uint32_t size = 0;

  bool is_hidden() const { return value_kind.starts_with("hidden_"); }
};

/// What the metadata note tells the runtime about a kernel.
struct Metadata {
  std::vector<Argument> arguments;
  uint32_t kernarg_bytes = 0;
  uint32_t lds_bytes = 0;
  uint32_t wave_size = 0;
  uint32_t vgprs = 0;  ///< On CDNA, AccVGPRs included.
  uint32_t agprs = 0;
  uint32_t sgprs = 0;
  uint32_t max_workgroup_size = 0;
  std::optional<Extent> required_workgroup_size;
  bool has_language = false;  ///< HIP and OpenCL compilers name one.
};

/// What the kernel descriptor tells the hardware.
struct Descriptor {
  uint32_t lds_bytes = 0;
  uint32_t scratch_bytes = 0;
  uint32_t kernarg_bytes = 0;
  int wave_size = 64;
  int vgprs = 0;         ///< As allocated; on CDNA, AccVGPRs included.
  int accum_offset = 0;  ///< Where AccVGPRs begin. Equal to `vgprs` if there are none.
  int sgprs = 0;         ///< As allocated.
  int user_sgprs = 0;
  uint32_t user_sgpr_enables = 0;  ///< One bit for each kind, in the order that they are laid out.
  int preload_dwords = 0;
  int preload_first_dword = 0;
  std::array<bool, 3> workgroup_id{};
  int work_item_id_dimensions = 1;
  bool rounds_to_nearest = true;
  bool flushes_f32_denormals = false;
  bool flushes_f16_f64_denormals = false;
  bool wgp_mode = false;

  int waves_for(uint32_t work_items) const { return (static_cast<int>(work_items) + wave_size - 1) / wave_size; }
};

struct Kernel {
  std::string name;
  uint64_t entry = 0;  ///< An address in the image.
  uint64_t code_bytes = 0;
  Descriptor descriptor;
  Metadata metadata;
};

/// What a code object claims about xnack or sramecc.
enum class Feature : uint8_t { unsupported, any, off, on };

/// A linked AMDGPU code object of version 4, 5 or 6.
struct CodeObject {
  const Processor* processor = nullptr;
  int version = 0;
  Feature xnack = Feature::unsupported;
  Feature sramecc = Feature::unsupported;
  std::vector<Kernel> kernels;
  std::vector<std::byte> file;
  std::vector<std::byte> image;  ///< The loaded segments, indexed by address.

  /// Throws a Fault that says what is wrong with a malformed one.
  static CodeObject read(std::span<const std::byte> file);

  /// The length of the ELF file at `start`, going by its headers: HIP's loader is given no size.
  static size_t measure(const void* start);

  const Kernel* find(std::string_view name) const;

  /// Whether it may run with xnack on.
  bool may_replay() const { return xnack == Feature::any || xnack == Feature::on; }
};

}  // namespace gemmsmith::emu
