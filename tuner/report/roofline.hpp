#pragma once

#include "tuner/report/figures.hpp"
#include "tuner/report/html.hpp"

namespace gemmsmith::report {

/// An SVG chart of speed against intensity, under the hardware's limits. Empty if no row has a time.
Html roofline(const Source& source, const Hardware& hardware);

}  // namespace gemmsmith::report
