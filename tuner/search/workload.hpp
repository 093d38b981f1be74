#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "generator/backend.hpp"
#include "generator/config/config.hpp"
#include "logic/library/selection.hpp"
#include "runtime/devices/device.hpp"
#include "tuner/library/recipe.hpp"
#include "tuner/search/shard.hpp"

namespace gemmsmith {

/// Kernels to try, and the launch options that a config fixed for them.
struct SearchSpace {
  std::vector<Kernel> kernels;
  std::vector<int> split_k, tile_group;
  /// The config spelt it out, so all of it is timed and nothing else competes.
  bool is_given = false;
};

/// One problem to tune.
struct Assignment {
  Problem problem;
  double calls = 0;
  std::vector<const SearchSpace*> spaces;
  /// What all its calls are predicted to take, untuned.
  double cost_seconds = 0;

  bool is_given() const;
};

struct Candidate {
  Solution solution;
  double predicted_seconds = 0;
};

/// A config, made ready to tune.
class Workload {
 public:
  /// `shipped` is the architecture's shipped library, or an empty table.
  Workload(const Backend& backend, const DeviceInfo& device, const Config& config, const Table& shipped,
           OwnKernels own_kernels, Shard shard);

  /// What the library holds without tuning: for a type with no search, the shipped kernels and entries; the config's
  /// known winners; and each type's fallback. It has no code objects.
  const Table& base() const { return base_.table; }
  const Omissions& omissions() const { return base_.omissions; }
  /// Those of the kernels that a config's search spelt out.
  std::vector<RejectedKernel> asked_for(std::vector<RejectedKernel> kernels) const;
  /// This shard's, the costliest first.
  const std::vector<Assignment>& assignments() const { return assignments_; }

  /// Everything that could be timed for the problem, in the cost model's order. The first is the incumbent: what would
  /// run without tuning. `is_barred` kernels are left out.
  std::vector<Candidate> candidates(const Assignment& assignment,
                                    const std::function<bool(const Kernel&)>& is_barred) const;

 private:
  void plan_base(const Backend& backend, const Config& config, const Table& shipped);
  std::vector<Assignment> plan_assignments(const Backend& backend, const Config& config, bool can_measure);
  void order_by_cost();
  void deal(std::vector<Assignment> all, Shard shard);

  Hardware hardware_;
  Recipe base_;
  std::optional<Selector> untuned_;
  std::deque<SearchSpace> spaces_;
  std::vector<Assignment> assignments_;
};

}  // namespace gemmsmith
