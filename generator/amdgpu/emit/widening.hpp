#pragma once

#include <memory>
#include <vector>

#include "generator/amdgpu/emit/builder.hpp"
#include "logic/gemm/problem.hpp"

namespace gemmsmith::amdgpu {

/// A way from weights of 4 or 8 bits to scaled numbers of B's type. Every way rounds to nearest even.
class Widening {
 public:
  /// What it makes of a block's scale and offset.
  using Terms = std::vector<Reg>;

  virtual ~Widening() = default;

  /// They are as they were loaded, each alone. Only `i4` has an offset.
  virtual Terms prepare(Reg scale, Reg offset) const = 0;
  virtual void widen(Reg widened, Reg word, const Terms& terms) const = 0;
};

/// The way with the fewest instructions for these types.
std::unique_ptr<const Widening> make_widening(Builder& b, const GemmTypes& types);

}  // namespace gemmsmith::amdgpu
