#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "generator/backend.hpp"
#include "logic/library/table.hpp"

namespace gemmsmith {

struct BuildOptions {
  int jobs = 1;
  /// A tuner's batch of candidates has no need of the reorder kernels.
  bool with_utilities = true;
  /// If set, each entry point's assembly is also saved in this folder.
  std::filesystem::path source_folder;
  /// Called from any thread, one call at a time, with the entry points done and their total.
  std::function<void(std::size_t, std::size_t)> progress;
};

struct RejectedKernel {
  std::string name;
  std::string reason;
};

struct BuiltLibrary {
  Table table;  // with its code objects' bytes, and no tuned entries
  std::vector<RejectedKernel> rejected;
};

/// Emits, assembles and links the kernels and their helpers, each once. The bytes do not depend on `jobs`.
BuiltLibrary build_library(const Backend& backend, std::span<const Kernel> kernels, const BuildOptions& options);

}  // namespace gemmsmith
