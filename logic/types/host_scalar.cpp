#include "logic/types/host_scalar.hpp"

#include <array>
#include <cmath>
#include <cstring>

#include "logic/base/error.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith {
namespace {

/// Whether an i64 came through `load_number` whole.
bool is_exact_i64(const void* element, double loaded) {
  std::int64_t value = 0;
  std::memcpy(&value, element, sizeof value);
  return loaded <= finite_range(DataType::i64).highest && static_cast<std::int64_t>(loaded) == value;
}

}  // namespace

Scalar read_host_scalar(std::string_view what, DataType type, const void* value, DataType compute) {
  std::array<double, 2> parts{};
  load_numbers(type, value, std::span(parts).first(static_cast<std::size_t>(parts_of(type))));
  if (parts[1] != 0 && !is_complex(compute)) {
    throw Error(ErrorKind::bad_input, "{} has an imaginary part, but the operation computes in {}", what,
                name(compute));
  }
  const bool must_be_exact = is_integer(type) || is_integer(compute);
  const bool lost_digits = type == DataType::i64 && !is_exact_i64(value, parts[0]);
  for (double& part : parts) {
    const double rounded = round_to(compute, part);
    const bool lost_magnitude = std::isinf(rounded) != std::isinf(part) || (rounded == 0) != (part == 0);
    if (lost_digits || lost_magnitude || (must_be_exact && rounded != part)) {
      throw Error(ErrorKind::bad_input, "{} is {}{}, which {} cannot hold", what, lost_digits ? "about " : "", part,
                  name(compute));
    }
    part = rounded;
  }
  return {parts[0], parts[1]};
}

}  // namespace gemmsmith
