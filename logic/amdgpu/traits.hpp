#pragma once

namespace gemmsmith::amdgpu {

/// The parameters of an AMDGPU kernel beyond its types, tile and waves.
struct Traits {
  /// Launches can fill the argument blocks of every version up to this one.
  static constexpr int kNewestArgumentVersion = 1;

  int lds_buffers = 1;
  /// Tiles that global loads run ahead of the multiplication.
  int prefetch = 2;
  /// One multiplying instruction covers this much of the tile and occupies its SIMD for this long.
  int instruction_m = 0, instruction_n = 0, instruction_k = 0;
  int instruction_cycles = 0;
  bool direct_to_lds = false;
  /// It loads element by element through 64-bit addresses: slow, but good for any leading dimension.
  bool far = false;

  void fields(auto&& visit) {
    visit("lds_buffers", lds_buffers);
    visit("prefetch", prefetch);
    visit("instruction_m", instruction_m);
    visit("instruction_n", instruction_n);
    visit("instruction_k", instruction_k);
    visit("instruction_cycles", instruction_cycles);
    visit("direct_to_lds", direct_to_lds);
    visit("far", far);
  }
  bool valid() const {
    return prefetch > 0 && instruction_m > 0 && instruction_n > 0 && instruction_k > 0 && instruction_cycles > 0;
  }
  bool operator==(const Traits&) const = default;
};

}  // namespace gemmsmith::amdgpu
