#pragma once

namespace gemmsmith::amdgpu {

/// The parameters of an AMDGPU kernel beyond its types, tile and waves.
struct Traits {
  /// Launches can fill the argument blocks of every version up to this one.
  static constexpr int kNewestArgumentVersion = 2;

  /// A streaming kernel has none. Its `k_waves` waves each take the whole tile, for a part of every K step.
  int lds_buffers = 1;
  int k_waves = 1;
  /// Tiles that global loads run ahead of the multiplication.
  int prefetch = 2;
  /// One multiplying instruction covers this much of the tile and occupies its SIMD for this long.
  int instruction_m = 0, instruction_n = 0, instruction_k = 0;
  int instruction_cycles = 0;
  bool direct_to_lds = false;
  /// It loads element by element through 64-bit addresses: slow, but good for any leading dimension.
  bool far = false;
  /// Its results do not pass through LDS.
  bool stores_from_registers = false;
  /// The consecutive rows that a lane of its reduction finishes.
  int reduction_rows = 1;
  bool nontemporal_a = false, nontemporal_b = false, nontemporal_d = false;
  /// The bytes of a workgroup's accumulators, if it can pass them to another within a launch. Otherwise 0.
  int hand_over_bytes = 0;
  /// A workgroup can take one tile after another.
  bool persistent = false;

  void fields(auto&& visit) {
    visit("lds_buffers", lds_buffers);
    visit("prefetch", prefetch);
    visit("instruction_m", instruction_m);
    visit("instruction_n", instruction_n);
    visit("instruction_k", instruction_k);
    visit("instruction_cycles", instruction_cycles);
    visit("direct_to_lds", direct_to_lds);
    visit("far", far);
    visit("k_waves", k_waves);
    visit("stores_from_registers", stores_from_registers);
    visit("reduction_rows", reduction_rows);
    visit("nontemporal_a", nontemporal_a);
    visit("nontemporal_b", nontemporal_b);
    visit("nontemporal_d", nontemporal_d);
    visit("hand_over_bytes", hand_over_bytes);
    visit("persistent", persistent);
  }
  bool valid() const {
    return prefetch > 0 && k_waves > 0 && k_waves <= 32 && reduction_rows > 0 && reduction_rows <= 8 &&
           instruction_m > 0 && instruction_n > 0 && instruction_k > 0 && instruction_cycles > 0 &&
           hand_over_bytes >= 0;
  }
  bool operator==(const Traits&) const = default;
};

}  // namespace gemmsmith::amdgpu
