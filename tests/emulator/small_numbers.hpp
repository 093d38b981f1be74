#pragma once

// Whole numbers from -4 to 4 in each format, spelled out so that the tests owe nothing to the emulator's conversions.

#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <string>

namespace gemmsmith::emu::testing {

struct SmallNumbers {
  int bits;
  std::array<uint64_t, 5> codes;  ///< Of 0 to 4. All zero for an integer format.

  uint64_t encode(int value) const {
    if (codes[1] == 0) return static_cast<uint64_t>(value) & (~uint64_t{0} >> (64 - bits));
    return codes.at(std::abs(value)) | (value < 0 ? uint64_t{1} << (bits - 1) : 0);
  }
};

inline const SmallNumbers& small_numbers(const std::string& format) {
  static const std::map<std::string, SmallNumbers> formats = {
      {"f64", {64, {0, 0x3ffULL << 52, 0x400ULL << 52, 0x4008ULL << 48, 0x401ULL << 52}}},
      {"f32", {32, {0, 0x3f800000, 0x40000000, 0x40400000, 0x40800000}}},
      {"f16", {16, {0, 0x3c00, 0x4000, 0x4200, 0x4400}}},
      {"bf16", {16, {0, 0x3f80, 0x4000, 0x4040, 0x4080}}},
      {"ocp", {8, {0, 0x38, 0x40, 0x44, 0x48}}},
      {"ocp_bf8", {8, {0, 0x3c, 0x40, 0x42, 0x44}}},
      {"fnuz", {8, {0, 0x40, 0x48, 0x4c, 0x50}}},
      {"fnuz_bf8", {8, {0, 0x40, 0x44, 0x46, 0x48}}},
      {"e2m3", {6, {0, 0x08, 0x10, 0x14, 0x18}}},
      {"e3m2", {6, {0, 0x0c, 0x10, 0x12, 0x14}}},
      {"e2m1", {4, {0, 2, 4, 5, 6}}},
      {"i8", {8, {}}},
      {"i32", {32, {}}},
  };
  return formats.at(format);
}

}  // namespace gemmsmith::emu::testing
