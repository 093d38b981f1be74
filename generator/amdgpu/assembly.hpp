#pragma once

#include <span>
#include <string>

#include "generator/amdgpu/isa/ir.hpp"
#include "generator/backend.hpp"
#include "logic/amdgpu/argument_field.hpp"

namespace gemmsmith::amdgpu {

/// What the loader is told about a kernel.
struct Signature {
  std::string name;
  int threads = 0;
  int lds_bytes = 0;
  std::span<const ArgumentField> arguments;
  /// Lines about its parameters, for the header.
  std::vector<std::string> description;
};

/// Runs the passes, and prints the kernel with its descriptor and metadata: a file that assembles alone.
Planned<Source> compile(Program program, const Signature& signature);

/// One assembly file for several kernels, since a code object has a single metadata note.
std::string join_sources(std::span<const Source> sources, const Hardware& hardware);

}  // namespace gemmsmith::amdgpu
