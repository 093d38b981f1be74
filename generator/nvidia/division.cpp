#include "generator/nvidia/division.hpp"

#include "logic/base/arithmetic.hpp"
#include "logic/base/divisor.hpp"

namespace gemmsmith::ptx {

Division divide(const Value& dividend, std::size_t divisor_offset) {
  Writer& w = *dividend.writer();
  const auto field = [&](std::size_t offset) { return w.argument(Type::u32, divisor_offset + offset); };
  const Value high = w.compute(Type::u32, "mul.hi.u32", {dividend, field(offsetof(Divisor, multiplier))});
  const Value quotient = (high + dividend) >> field(offsetof(Divisor, shift));
  return {quotient, dividend - quotient * field(offsetof(Divisor, value))};
}

Division divide_small(const Value& dividend, int divisor) {
  const Value quotient =
      dividend.writer()->compute(Type::u32, "mul.hi.u32", {dividend, ceil_div(std::int64_t{1} << 32, divisor)});
  return {quotient, dividend - quotient * divisor};
}

}  // namespace gemmsmith::ptx
