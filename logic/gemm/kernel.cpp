#include "logic/gemm/kernel.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "logic/base/error.hpp"

namespace gemmsmith {

namespace {

std::string with_hash(std::string_view stem, const Declaration& declares, std::string_view rest) {
  const std::string everything =
      fmt::format("{} {} {} {}", stem, declares.argument_version, to_string(declares.features), rest);
  return fmt::format("{}_{:08x}", stem, XXH32(everything.data(), everything.size(), 0));
}

}  // namespace

const std::string& Kernel::helper(std::string_view stem) const {
  const auto found = std::ranges::find_if(helpers, [&](const std::string& each) { return each.starts_with(stem); });
  if (found == helpers.end()) throw Error(ErrorKind::bad_library, "kernel {} has no helper {}", name, stem);
  return *found;
}

std::string kernel_name(const ProblemType& type, const Tile& tile, const Declaration& declares,
                        std::string_view parameters) {
  std::string types = to_string(type.types);
  std::ranges::replace_if(types, [](char letter) { return letter == ':' || letter == ','; }, '_');
  const std::string stem = fmt::format("gemm_{}_{}_{}x{}x{}", types, transposes(type), tile.m, tile.n, tile.k);
  // The stem alone does not tell `e4m3,e5m2` from `e4m3:e5m2`.
  return with_hash(stem, declares, fmt::format("{} {}", to_string(type.types), parameters));
}

std::string helper_name(std::string_view stem, const Declaration& declares) { return with_hash(stem, declares, ""); }

}  // namespace gemmsmith
