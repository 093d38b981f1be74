#include "logic/gemm/kernel.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

namespace gemmsmith {

std::string kernel_name(const ProblemType& type, const Tile& tile, std::string_view parameters) {
  std::string types = to_string(type.types);
  std::ranges::replace_if(types, [](char letter) { return letter == ':' || letter == ','; }, '_');
  const std::string stem = fmt::format("gemm_{}_{}_{}x{}x{}", types, transposes(type), tile.m, tile.n, tile.k);
  // The stem alone does not tell `e4m3,e5m2` from `e4m3:e5m2`.
  const std::string everything = fmt::format("{} {} {}", stem, to_string(type.types), parameters);
  return fmt::format("{}_{:08x}", stem, XXH32(everything.data(), everything.size(), 0));
}

}  // namespace gemmsmith
