#pragma once

#include <gemmsmith/gemmsmith.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "logic/operation/operation.hpp"
#include "runtime/library/catalog.hpp"

namespace gemmsmith {

struct Workspace {
  DeviceAddress address = 0;
  std::size_t bytes = 0;
};

struct Candidate {
  std::string name;
  std::size_t workspace_bytes = 0;
  double seconds = 0;
};

/// An operation that is ready to run on one device. It never changes, so threads may share it.
class Plan {
 public:
  virtual ~Plan() = default;

  const Operation& operation() const { return operation_; }
  const Catalog& catalog() const { return *catalog_; }

  virtual std::size_t workspace_bytes() const = 0;
  /// Empty if it runs no GEMM.
  const std::string& solution() const { return solution_; }
  virtual std::vector<Candidate> candidates() const { return {}; }
  virtual std::string explain() const = 0;

  void execute(std::span<const gemmsmith_binding> bindings, Workspace workspace, Stream stream) const;

 protected:
  /// Where each argument's element 0 is, in whichever memory. 0 if it is absent, or bound to null.
  using Addresses = ByRole<std::uintptr_t>;

  Plan(std::shared_ptr<const Catalog> catalog, Operation operation)
      : catalog_(std::move(catalog)), operation_(std::move(operation)) {}

  /// The workspace is aligned to kBestAlignment.
  virtual void run(const Addresses& addresses, Workspace workspace, Stream stream) const = 0;

  /// Throws if the argument is bound to null.
  void require(Role role, const Addresses& addresses) const;
  /// A scalar's host value or device address.
  Scalar scalar(Role role, const Addresses& addresses, DataType compute, double if_absent) const;
  /// Throws if a constant does not suit the compute type.
  void check_constants(DataType compute) const;

  std::string solution_;

 private:
  Addresses resolve(std::span<const gemmsmith_binding> bindings) const;

  std::shared_ptr<const Catalog> catalog_;
  Operation operation_;
};

/// Checks the operation, selects its kernels and loads them. A `saved_solution` stands in for the selection.
std::unique_ptr<Plan> make_plan(std::shared_ptr<const Catalog> catalog, Operation operation,
                                std::string_view saved_solution = {});

}  // namespace gemmsmith
