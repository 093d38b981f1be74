#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "logic/nvidia/streaming.hpp"
#include "logic/nvidia/wgmma/correction.hpp"

namespace gemmsmith::bench {

/// What prices quantised problems, beside WgmmaCosts.
struct QuantisedCosts {
  hopper::BlockScaleCosts wgmma;
  hopper::StreamingCosts streaming;
};

/// As `with_terms`, which it adds `blocks` to: the usual block scales of the problem's types.
Problem surveyed_problem(const Problem& packed, std::string_view terms);

/// Measured times of many wgmma and streaming kernels on one packed problem.
struct Survey {
  struct Timing {
    Kernel kernel;
    int split_k = 1;
    double seconds = 0;
  };

  Problem problem;
  std::vector<Timing> timings;

  double best_seconds() const;
  std::vector<double> predict(const hopper::WgmmaCosts& costs) const;
  std::vector<double> predict(const hopper::WgmmaCosts& costs, const hopper::Correction& correction) const;
  std::vector<double> predict(const QuantisedCosts& costs, const Hardware& hardware) const;
};

/// One line, such as `bf16 TN 4096 16 4096 1 plain 64x16x256/5/1x1/2=12.5 ...`: the types, transposes, m, n, k, batch
/// and the name of the terms, and then for each timing the tile, stages, cluster, split and microseconds. A `u` before
/// the tile marks a kernel for unaligned operands, and an `s` a swapped one.
std::string to_string(const Survey& survey);
/// Reads such lines, except those that begin with `#`.
std::vector<Survey> read_surveys(const std::filesystem::path& file);

/// The seconds of a survey's timings, by some model.
using Prediction = std::function<std::vector<double>(const Survey&)>;

/// How much longer than the best the model's favourite took, on average over the problems.
double selection_loss(const std::vector<Survey>& surveys, const Prediction& predict);
double selection_loss(const std::vector<Survey>& surveys, const hopper::WgmmaCosts& costs,
                      const hopper::Correction& correction);

}  // namespace gemmsmith::bench
