#pragma once

#include <array>
#include <span>
#include <vector>

#include "runtime/frontends/cublas/common.hpp"
#include "runtime/frontends/lt/matmul.hpp"

namespace gemmsmith::cublas {

/// Reads one kind of cuBLASLt's descriptors. They may lie on the caller's stack and be copied, so nothing is kept
/// about them between calls.
class AttributeReader {
 public:
  using Getter = Status (*)(const void* object, int number, void* value, std::size_t size, std::size_t* written);

  /// Asks a new descriptor which attributes this release has, and for the defaults of those that are not `known`.
  AttributeReader(Getter get, const void* fresh, std::span<const lt::Attribute> known);

  /// An attribute that we do not know and that is not at its default becomes the result's `unknown`.
  template <class Result>
  Result read(const void* object) const {
    Result result;
    result.unknown = read_into(reinterpret_cast<std::byte*>(&result), object);
    return result;
  }

 private:
  struct Other {
    int number;
    std::size_t size;
    std::array<std::byte, 64> fresh_value;
  };

  int read_into(std::byte* result, const void* object) const;

  Getter get_;
  std::vector<lt::Attribute> known_;
  std::vector<Other> others_;
};

}  // namespace gemmsmith::cublas
