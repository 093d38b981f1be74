#pragma once

#include <gemmsmith/gemmsmith.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "logic/operation/footprint.hpp"
#include "logic/operation/operation.hpp"
#include "runtime/library/catalog.hpp"
#include "runtime/library/workspace.hpp"

namespace gemmsmith {

struct Candidate {
  std::string name;
  std::size_t workspace_bytes = 0;
  double seconds = 0;
};

/// Where each argument's element 0 is, in whichever memory. 0 if it is absent, or bound to null.
using Addresses = ByRole<std::uintptr_t>;

/// A scalar's host value or device address. Throws if it is bound to null.
Scalar read_scalar(const Operation& operation, Role role, const Addresses& addresses, DataType compute,
                   double if_absent);
/// Throws if the argument is bound to null.
void require_bound(const Operation& operation, Role role, const Addresses& addresses);

/// What to ask a caller for, so that `bytes` are left once the workspace's address has been aligned.
std::size_t with_room_to_align(std::size_t bytes, std::uint64_t limit);

/// An operation that is ready to run on one device. Threads may share it.
class Plan {
 public:
  virtual ~Plan() = default;

  const Operation& operation() const { return operation_; }
  const Catalog& catalog() const { return *catalog_; }

  virtual std::size_t workspace_bytes() const = 0;
  /// What it runs, given the workspace that it asks for and the alignment that it expects. Empty if it runs no GEMM.
  const std::string& solution() const { return solution_; }
  virtual std::vector<Candidate> candidates() const { return {}; }
  virtual std::string explain() const = 0;

  /// Returns the solution of its first GEMM, if it ran one.
  Solution execute(std::span<const gemmsmith_binding> bindings, Workspace workspace, Stream stream) const;

 protected:
  Plan(std::shared_ptr<const Catalog> catalog, Operation operation);

  /// The workspace is aligned to kBestAlignment.
  virtual Solution run(const Addresses& addresses, Workspace workspace, Stream stream) const = 0;

  /// Throws if another operand is seen to share memory with an output. Only the output itself may, as C or as the
  /// source of a reorder.
  void refuse_overlap(Role other, Role output, const Addresses& addresses, bool may_be_the_output) const;
  /// Throws if a constant does not suit the compute type.
  void check_constants(DataType compute) const;

  std::string solution_;

 private:
  Addresses resolve(std::span<const gemmsmith_binding> bindings) const;

  std::shared_ptr<const Catalog> catalog_;
  Operation operation_;
  ByRole<Footprint> footprints_;
};

/// Checks the operation, selects its kernels and loads them. A `saved_solution` stands in for the selection.
std::unique_ptr<Plan> make_plan(std::shared_ptr<const Catalog> catalog, Operation operation,
                                std::string_view saved_solution = {});

}  // namespace gemmsmith
