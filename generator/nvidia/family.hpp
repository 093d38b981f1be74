#pragma once

#include <optional>

#include "generator/backend.hpp"

namespace gemmsmith::ptx {

/// The generator of one hopper::KernelFamily. The members mean what Backend's do; sources have no module header.
class FamilyGenerator {
 public:
  virtual bool supports(const GemmTypes& types) const = 0;
  virtual Planned<Kernel> plan(const KernelRequest& request) const = 0;
  virtual std::vector<Kernel> propose(const ProblemType& type, Breadth breadth) const = 0;
  virtual Planned<Source> emit(const Kernel& kernel) const = 0;
  /// Nothing for an entry point that is another family's.
  virtual std::optional<Source> emit_helper(const std::string& entry_point) const = 0;
  virtual std::vector<std::string> utilities() const { return {}; }

 protected:
  ~FamilyGenerator() = default;
};

/// What the kernels and helpers that accumulate in this type implement.
inline Declaration declaration_for(DataType accumulator) {
  return {hopper::Traits::kNewestArgumentVersion, general_features(accumulator)};
}

const FamilyGenerator& wgmma_generator();
/// It supports every type, and its plan for `aligned = false` and nothing else is the fallback.
const FamilyGenerator& simt_generator();
const FamilyGenerator& gemv_generator();

}  // namespace gemmsmith::ptx
