#pragma once

#include "logic/operation/parts.hpp"
#include "runtime/plans/host_scales.hpp"

namespace gemmsmith {

/// The GEMMs and copies that compute a product within some workspace, with their kernels selected and loaded.
/// The workspace holds, in this order: host scales, the copies of one part, and whatever its kernel asks for.
class ProductSchedule {
 public:
  /// What every schedule of one plan shares. All of it must outlive them.
  struct Context {
    const Operation& operation;
    const Catalog& catalog;
    const HostScales& scales;
  };

  /// The first GEMM takes `solution`, unless that is empty.
  ProductSchedule(const Context& context, const Foldings& whole, std::size_t workspace_limit,
                  std::string_view solution);

  /// With fewer bytes than this it cannot run. With fewer than `workspace_bytes` it picks other kernels.
  std::size_t least_workspace_bytes() const { return least_bytes_; }
  std::size_t workspace_bytes() const { return workspace_bytes_; }
  const Solution& first_solution() const { return steps_.front().choice.solution; }
  /// Whether all of this input is read before any of D is written, so that the two may share memory.
  bool reads_before_writing(Role input) const;

  std::vector<Candidate> candidates() const;
  std::string explain() const;

  /// Takes alpha and beta in `scalars`, and 0 as the address of what is not read. Returns the first GEMM's solution.
  Solution run(Addresses addresses, const Operands& scalars, Workspace workspace, Stream stream) const;

 private:
  struct Step {
    Part part;
    std::int64_t blocks = 1;
    std::size_t reserved_bytes = 0;  // of the workspace, before the kernel's share
    const Library* library = nullptr;
    Choice choice;
  };

  Step prepare(Part part, std::string_view solution) const;
  void drop_unused_terms(Problem& problem, const Folding& folding) const;
  bool may_read_c(DataType compute) const;
  int expected_alignment(Role role, const Part& part) const;
  std::int64_t element_bytes(Role role) const;
  Explanation explanation() const;
  Solution run_block(const Step& step, const Addresses& given, Operands operands, Workspace workspace,
                     Stream stream) const;

  Context context_;
  std::size_t limit_;
  std::vector<Step> steps_;
  std::size_t least_bytes_ = 0, workspace_bytes_ = 0;
};

}  // namespace gemmsmith
