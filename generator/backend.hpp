#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "generator/plan/request.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith {

/// The assembly or PTX of one entry point.
struct Source {
  std::string entry_point;
  std::string text;
  /// Where compiling finds it out, and so corrects the plan's estimate.
  std::optional<int> workgroups_per_unit;
};

enum class Breadth {
  library,  // a few kernels that between them serve any shape well
  search,   // everything that is worth timing for some shape
};

/// The kernel generator of one architecture. Planning is cheap and runs no program. All of it is thread-safe.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const Hardware& hardware() const = 0;
  /// Every combination that it has kernels for, in each transpose.
  virtual std::vector<GemmTypes> supported_types() const = 0;

  /// The kernel that best meets the request. Equal kernels have equal names.
  virtual Planned<Kernel> plan(const KernelRequest& request) const = 0;
  /// The kernel that takes any problem of a supported type, with no workspace. Two 8-bit floats have another one for
  /// the problems that need block scales.
  virtual Kernel fallback_for(const ProblemType& type, Features needed) const = 0;
  Kernel fallback(const ProblemType& type) const { return fallback_for(type, {}); }
  /// Feasible kernels for a supported type, without its fallback. A second fallback, for block scales, may be among
  /// them.
  virtual std::vector<Kernel> propose(const ProblemType& type, Breadth breadth) const = 0;

  /// May still reject, since registers are never spilled.
  virtual Planned<Source> emit(const Kernel& kernel) const = 0;
  /// Takes one of Kernel::helpers or of `utilities`.
  virtual Source emit_helper(const std::string& entry_point) const = 0;
  /// The entry points that every library has, such as the reorder kernels.
  virtual std::vector<std::string> utilities() const = 0;

  /// Makes one code object of the sources. Throws if the assembler is missing.
  virtual std::string assemble(std::span<const Source> sources) const = 0;
  /// The most sources to assemble at once: many where starting the assembler costs more than running it.
  virtual std::size_t sources_per_code_object() const = 0;
  virtual std::string_view code_object_extension() const = 0;
  virtual std::string_view source_extension() const = 0;
};

std::unique_ptr<Backend> make_backend(const Hardware& hardware);

/// Throws, naming the cause, unless the back end has kernels for the types.
void check_supported(const Backend& backend, const GemmTypes& types);

/// The feasible kernel closest to a request that was written for another generator. The type must be supported.
Kernel nearest_kernel(const Backend& backend, const KernelRequest& request);

}  // namespace gemmsmith
