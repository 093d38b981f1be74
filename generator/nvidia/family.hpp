#pragma once

#include <optional>

#include "generator/backend.hpp"
#include "logic/gemm/extended_terms.hpp"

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

/// What a kernel implements of which these features were asked.
inline Declaration declaration_for(const ProblemType& type, Features requested = {}) {
  return {hopper::Traits::kNewestArgumentVersion, declared_terms(type, requested)};
}

/// What the helper implements that finishes such a kernel's split K.
inline Declaration declaration_of_reduction(DataType accumulator, Features of_kernel) {
  return {hopper::Traits::kNewestArgumentVersion, terms_of_reduction(accumulator, of_kernel)};
}

const FamilyGenerator& wgmma_generator();
/// It supports every type, and its plan for `aligned = false` and nothing else is the fallback.
const FamilyGenerator& simt_generator();
const FamilyGenerator& gemv_generator();
const FamilyGenerator& streaming_generator();

}  // namespace gemmsmith::ptx
