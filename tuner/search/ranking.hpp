#pragma once

#include <span>
#include <vector>

#include "tuner/search/lab.hpp"
#include "tuner/search/workload.hpp"

namespace gemmsmith {

struct Finalist {
  Solution solution;
  double seconds = 0;
  /// By more than the noise.
  bool beats_incumbent = false;
};

struct Ranking {
  /// The incumbent, then the others from the fastest. Empty if the incumbent failed.
  std::vector<Finalist> finalists;
  std::size_t timed = 0;
  /// More time would have been used.
  bool was_cut_short = false;
};

/// Which candidates are timed.
enum class Reach : std::uint8_t {
  promising,  // while one has a real chance, up to a fifth of them
  a_fifth,
  all,
};

/// How far a search goes.
struct Effort {
  Reach reach = Reach::promising;
  /// On the bench. The least useful search runs in any case.
  double seconds = Budget::kUnlimited;
};

/// For a real GPU: times the most promising candidates briefly, then races the best against the incumbent.
/// The first candidate is the incumbent.
Ranking rank_by_measuring(Lab& lab, const Problem& problem, std::span<const Candidate> candidates,
                          const Effort& effort);

/// For the emulator: puts the cost model's favourites through the timing model.
Ranking rank_by_modelling(Lab& lab, const Problem& problem, std::span<const Candidate> candidates,
                          const Effort& effort);

}  // namespace gemmsmith
