#pragma once

#include <map>
#include <string>

#include "generator/backend.hpp"
#include "generator/config/config.hpp"

namespace gemmsmith {

/// The request that gives the kernel, or nothing if none does. Every key is spelt out, so that the request keeps its
/// meaning when the back end's defaults change.
std::optional<KernelRequest> request_for(const Backend& backend, const Kernel& kernel);

struct ExportedWinners {
  Config config;
  /// The hand-edited kernels that the config names: their text, by the name of their file.
  std::map<std::string, std::string> sources;
};

/// A library's tuned entries as known winners, from which `plan_library` makes the same entries again.
/// An entry whose kernel no request gives is left out, and named in the config's notes. The table must hold
/// the code of its hand-edited kernels.
ExportedWinners winners_of(const Backend& backend, const Table& table);

}  // namespace gemmsmith
