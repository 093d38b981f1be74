#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tuner/search/lab.hpp"
#include "tuner/search/workload.hpp"

namespace gemmsmith {

struct TuningOptions {
  /// It receives the library and the journal.
  std::filesystem::path folder;
  /// The library whose choices are the incumbents. It need not exist.
  std::filesystem::path shipped_library;
  /// Those that the config names.
  OwnKernels own_kernels;
  Budget budget;
  Shard shard;
  bool exhaustive = false;
  int jobs = 1;
  /// In place of a limit that grows with the problem.
  std::optional<double> hang_seconds;

  std::function<void(const std::string&)> warn = [](const std::string&) {};
  /// With the problems done, their total, and the one in hand.
  std::function<void(std::size_t, std::size_t, const Problem&)> progress = [](auto...) {};
};

enum class Standing : std::uint8_t { not_reached, cut_short, tuned, no_memory, no_right_kernel };

/// What became of one problem.
struct ProblemResult {
  Problem problem;
  Standing standing = Standing::not_reached;
  std::size_t candidates = 0, timed = 0;
  /// As the library has it.
  std::optional<TunedEntry> entry;
};

struct TuningResult {
  /// The costliest first.
  std::vector<ProblemResult> problems;
  std::vector<Incident> incidents;
  /// Of the whole library.
  std::size_t kernels = 0, tuned_sizes = 0;
};

/// Tunes the config's problems, resuming from the folder's journal, and replaces the folder's library. What that
/// library held for other problems stays.
TuningResult tune(const Backend& backend, Bench& bench, const Config& config, const TuningOptions& options);

}  // namespace gemmsmith
