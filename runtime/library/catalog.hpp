#pragma once

#include <memory>
#include <mutex>

#include "runtime/library/call_log.hpp"
#include "runtime/library/library.hpp"

namespace gemmsmith {

/// The kernels that the public libraries use on one device: a folder's, and the shipped ones for whatever types and
/// features that lacks. It keeps the logs that the environment asks for. All of it is thread-safe.
class Catalog {
 public:
  Catalog(const std::shared_ptr<Device>& device, const std::filesystem::path& folder);

  Device& device() const { return *device_; }
  const CallLog& log() const { return log_; }
  /// The library that is looked in first.
  const Library& preferred() const { return *preferred_; }
  const Library& library_for(const Problem& problem) const;
  /// Likewise for a utility, which a library of an earlier release may lack.
  const Library& library_with(std::string_view entry_point) const;
  /// The solution's kernel, from either library. Null if neither has it.
  const Kernel* find_kernel(std::string_view solution) const;

  Choice select(const Problem& problem, std::size_t workspace_limit) const;
  /// Takes a solution from `library_for` the problem.
  void run(const Solution& solution, const Problem& problem, const Operands& operands, Stream stream) const;

 private:
  const Library* shipped() const;

  std::shared_ptr<Device> device_;
  std::unique_ptr<const Library> preferred_;
  mutable std::once_flag shipped_opened_;
  mutable std::unique_ptr<const Library> shipped_;
  CallLog log_;
  bool verbose_;
};

/// Whether GEMMSMITH_VERBOSE asks for explanations on standard error.
bool is_verbose();

/// Lists the candidates, and the predicate that refused each other kernel.
std::string to_string(const Explanation& explanation);

/// The largest power of two, up to kBestAlignment, that divides the number.
inline int alignment_of(DeviceAddress address) {
  const DeviceAddress bits = address | kBestAlignment;
  return static_cast<int>(bits & -bits);
}

/// Gives a strided problem the alignments of its operands.
inline void take_alignments(Problem& problem, const Operands& operands) {
  problem.a.alignment = alignment_of(operands.a);
  problem.b.alignment = alignment_of(operands.b);
  problem.c.alignment = alignment_of(operands.c);
  problem.d.alignment = alignment_of(operands.d);
  if (problem.has_aux()) problem.aux.alignment = alignment_of(operands.aux);
}

}  // namespace gemmsmith
