#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "generator/plan/request.hpp"
#include "logic/hardware.hpp"

namespace gemmsmith {

/// A problem to tune, and its weight in the workload.
struct WeightedProblem {
  Problem problem;
  double calls = 1;
};

/// A choice that was tuned elsewhere: in Tensile's logic, or by an earlier run of ours.
struct KnownWinner {
  Problem problem;
  KernelRequest request;
  LaunchOptions options;
};

/// The work on one problem type.
struct ProblemGroup {
  ProblemType type;
  std::vector<WeightedProblem> problems;
  /// The search's keys, multiplied out. If empty, the generator proposes kernels.
  std::vector<KernelRequest> requests;
  /// If empty, the cost model proposes them.
  std::vector<int> split_k, tile_group;
  std::vector<KnownWinner> winners;
  /// `file:line`, for messages.
  std::string location;
};

/// Any input, read into one form.
struct Config {
  std::vector<ProblemGroup> groups;
  /// What the user should hear once: superseded parameters, skipped lines.
  std::vector<std::string> notes;
};

/// Recognises the format by content. The hardware settles what plain `f8` means.
Config read_config(const std::filesystem::path& file, const Hardware& hardware);

}  // namespace gemmsmith
