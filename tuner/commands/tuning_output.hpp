#pragma once

#include "tuner/cli/json.hpp"
#include "tuner/search/tuning.hpp"

namespace gemmsmith {

Json to_json(const Incident& incident);
Json to_json(const TuningResult& result);

/// A table of the costliest problems, then the totals.
void print_tuning(const TuningResult& result);

}  // namespace gemmsmith
