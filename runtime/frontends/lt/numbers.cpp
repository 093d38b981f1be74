#include "runtime/frontends/lt/numbers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "logic/types/numeric.hpp"

namespace gemmsmith::lt {
namespace {

// Neither list has the pedantic types, the emulated ones, or those that narrow the inputs to 8 bits.
constexpr ComputeType kNvidiaComputeTypes[] = {
    {64, DataType::f16},             // CUBLAS_COMPUTE_16F
    {68, DataType::f32},             // 32F
    {74, DataType::f32, false, 16},  // 32F_FAST_16F
    {75, DataType::f32, false, 16},  // 32F_FAST_16BF
    {77, DataType::f32, true},       // 32F_FAST_TF32
    {70, DataType::f64},             // 64F
    {72, DataType::i32},             // 32I
};
constexpr ComputeType kAmdComputeTypes[] = {
    {0, DataType::f16},             // HIPBLAS_COMPUTE_16F
    {2, DataType::f32},             // 32F
    {4, DataType::f32, false, 16},  // 32F_FAST_16F
    {5, DataType::f32, false, 16},  // 32F_FAST_16BF
    {6, DataType::f32, true},       // 32F_FAST_TF32
    {7, DataType::f64},             // 64F
    {9, DataType::i32},             // 32I
};

// NVIDIA's MX scales are tiled, and AMD has no f32 blocks.
constexpr ScaleModeCode kNvidiaBlockScales[] = {{4, ScaleMode::block_1x128}, {5, ScaleMode::block_128x128}};
constexpr ScaleModeCode kAmdBlockScales[] = {{2, ScaleMode::mx}};

constexpr EpilogueCode kCommonEpilogues[] = {
    {0},
    {2, Activation::relu},
    {32, Activation::gelu},
    {160, Activation::gelu, true},
    {192, Activation::dgelu, true},
    {208, Activation::dgelu, true, BiasGradient::d},
    {256, Activation::none, false, BiasGradient::a},
    {512, Activation::none, false, BiasGradient::b},
};
constexpr EpilogueCode kAmdEpilogues[] = {
    {130, Activation::relu, true},  // cuBLASLt stores a mask of bits for this one
    {65536, Activation::silu},         {131072, Activation::clamp},
    {131200, Activation::clamp, true}, {262144, Activation::sigmoid},  // in ROCm 7.2
    {1024, Activation::sigmoid},                                       // after it
};

}  // namespace

const Dialect kNvidia{0, kNvidiaComputeTypes, {}, false, kNvidiaBlockScales};
const Dialect kAmd{111, kAmdComputeTypes, kAmdEpilogues, true, kAmdBlockScales};

Decline decline_number(std::string_view what, std::int64_t number) {
  return Decline(blas::lasting(fmt::format("{} {} is not one of ours", what, number)));
}

const EpilogueCode* find_epilogue(std::uint32_t number, const Dialect& dialect) {
  for (const auto codes : {std::span<const EpilogueCode>(kCommonEpilogues), dialect.own_epilogues}) {
    if (const auto found = std::ranges::find(codes, number, &EpilogueCode::number); found != codes.end())
      return &*found;
  }
  return nullptr;
}

OrReason<DataType> data_type(int number) {
  switch (number) {
    case 0: return DataType::f32;
    case 1: return DataType::f64;
    case 2: return DataType::f16;
    case 3: return DataType::i8;
    case 4: return DataType::c32;
    case 5: return DataType::c64;
    case 10: return DataType::i32;
    case 14: return DataType::bf16;
    case 28: return DataType::e4m3;
    case 29: return DataType::e5m2;
    case 33: return DataType::e2m1;
    case 1000: return DataType::e4m3_fnuz;
    case 1001: return DataType::e5m2_fnuz;
    default: return decline_number("data type", number);
  }
}

OrReason<blas::Matrix> operated(blas::Matrix matrix, int operation, const Dialect& dialect) {
  if (operation < dialect.no_transpose || operation > dialect.no_transpose + 2) {
    return Decline("an operation is not N, T or C");
  }
  matrix.transposed = matrix.transposed != (operation != dialect.no_transpose);
  matrix.conjugated = operation == dialect.no_transpose + 2;
  return matrix;
}

OrReason<Arithmetic> arithmetic(int compute_type, DataType input, DataType output, const Dialect& dialect) {
  const auto found = std::ranges::find(dialect.compute_types, compute_type, &ComputeType::number);
  if (found == dialect.compute_types.end()) return decline_number("compute type", compute_type);
  if (bits_of(input) > found->widest_input_bits) return Decline("the call lets its inputs be narrowed");
  const DataType accumulator = info(input).accumulator;
  if (found->scalar == real_type(accumulator)) return Arithmetic{accumulator, found->allows_xf32};
  if (found->scalar == input && found->scalar == output) return Arithmetic{found->scalar, false};
  return Decline("the compute type does not suit the matrices");
}

}  // namespace gemmsmith::lt
