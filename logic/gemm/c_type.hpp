#pragma once

#include <optional>

#include "logic/gemm/problem.hpp"

namespace gemmsmith {

/// How an epilogue says that C and aux have this type. Nothing if no kernel takes it beside these types.
inline std::optional<CType> c_type_for(DataType type, const GemmTypes& types) {
  if (type == types.d) return CType::output_type;
  if (types.compute() != DataType::f32) return std::nullopt;
  switch (type) {
    case DataType::f32: return CType::f32;
    case DataType::f16: return CType::f16;
    case DataType::bf16: return CType::bf16;
    default: return std::nullopt;
  }
}

}  // namespace gemmsmith
