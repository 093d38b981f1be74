#pragma once

#include <string>

#include "logic/library/selection.hpp"
#include "tuner/cli/json.hpp"

namespace gemmsmith {

Json to_json(const Problem& problem);
Json to_json(const Choice& choice);

/// Such as `f16 TN 64x16x512 (lda: 520, bias: f32)`.
std::string describe_fully(const Problem& problem);
/// Such as `12.30 us, measured on NVIDIA H100`.
std::string time_and_origin(const Choice& choice);

}  // namespace gemmsmith
