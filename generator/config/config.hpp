#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "generator/plan/request.hpp"
#include "logic/library/table.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith {

/// A problem to tune, and its weight in the workload.
struct WeightedProblem {
  Problem problem;
  double calls = 1;

  bool operator==(const WeightedProblem&) const = default;
};

/// As a winner's split_k, it leaves the split to the cost model.
inline constexpr int kOpenSplit = 0;

/// A choice that was tuned elsewhere: in Tensile's logic, or by an earlier run of ours.
struct KnownWinner {
  Problem problem;
  KernelRequest request;
  LaunchOptions options;
  Origin origin = Origin::imported;
  std::string device;
  double seconds = 0;  // 0 if unknown, as is the next
  double untuned_seconds = 0;
  double calls = 1;
  /// If set, it serves every size from the problem's up to these.
  std::optional<GemmSizes> largest;

  bool operator==(const KnownWinner&) const = default;
};

/// The work on one problem type.
struct ProblemGroup {
  ProblemType type;
  /// Distinct, checked, and none of them empty.
  std::vector<WeightedProblem> problems;
  /// The search's keys, multiplied out. If empty, the generator proposes kernels.
  std::vector<KernelRequest> requests;
  /// If empty, the cost model proposes them.
  std::vector<int> split_k, tile_group;
  std::vector<KnownWinner> winners;
  /// The requests and winners were written for another generator: where one cannot be met, the nearest kernel serves.
  bool nearest = false;
  /// `file:line`, for messages.
  std::string location;
};

/// Any input, read into one form.
struct Config {
  std::vector<ProblemGroup> groups;
  /// What the user should hear once: superseded parameters, skipped lines.
  std::vector<std::string> notes;
};

/// What a CSV may leave unsaid.
struct CsvMeaning {
  /// For a CSV that has no column for them.
  std::optional<GemmTypes> types;
  /// Its M, N and K are a linear layer's tokens, outputs and inputs.
  bool linear = false;
};

/// Recognises the format by content. The hardware settles what plain `f8` means, and `all_types`, if given, are those
/// that it has kernels for. The paths of assembly files are taken from the file's folder.
Config read_config(const std::filesystem::path& file, const Hardware& hardware,
                   std::span<const GemmTypes> all_types = {}, const CsvMeaning& csv = {});

/// Makes the paths of assembly files relative to the folder that the config will be written to.
void relocate(Config& config, const std::filesystem::path& folder);

/// Adds `more` to `config`. Groups with the same type and search become one, and repeated problems add their calls.
void merge_into(Config& config, Config more);

/// Our YAML. Types in the encoding `plain_fp8` are written as `f8` and `bf8`, which suit any target.
std::string write_config(const Config& config, std::optional<Fp8Encoding> plain_fp8 = std::nullopt);

}  // namespace gemmsmith
