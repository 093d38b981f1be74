#include "runtime/frontends/cublas/attribute_reader.hpp"

#include <algorithm>
#include <cstring>

namespace gemmsmith::cublas {

AttributeReader::AttributeReader(Getter get, const void* fresh, std::span<const lt::Attribute> known) : get_(get) {
  constexpr int kNumbers = 128;  // cuBLAS 13.1 has reached 38
  for (int number = 0; number < kNumbers; ++number) {
    std::size_t size = 0;
    if (get(fresh, number, nullptr, 0, &size) != Status::success) continue;
    const auto attribute = std::ranges::find(known, number, &lt::Attribute::number);
    if (attribute != known.end()) {
      if (attribute->size != 0) known_.push_back(*attribute);
      continue;
    }
    // One that is too long to compare fails to be read in every call, which is then passed on.
    Other& other = others_.emplace_back(Other{number, std::min(size, sizeof Other::fresh_value), {}});
    get(fresh, number, other.fresh_value.data(), other.size, &size);
  }
}

int AttributeReader::read_into(std::byte* result, const void* object) const {
  std::size_t written = 0;
  for (const lt::Attribute& attribute : known_) {
    if (get_(object, attribute.number, result + attribute.offset, attribute.size, &written) != Status::success) {
      return attribute.number;
    }
  }
  decltype(Other::fresh_value) value;
  for (const Other& other : others_) {
    if (get_(object, other.number, value.data(), other.size, &written) != Status::success ||
        std::memcmp(value.data(), other.fresh_value.data(), other.size) != 0) {
      return other.number;
    }
  }
  return -1;
}

}  // namespace gemmsmith::cublas
