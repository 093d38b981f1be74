#pragma once

#include "generator/backend.hpp"
#include "generator/config/config.hpp"

namespace gemmsmith {

/// A library's tuned entries as known winners, from which `plan_library` makes the same entries again.
/// An entry whose kernel no request gives is left out, and named in the config's notes.
Config winners_of(const Backend& backend, const Table& table);

}  // namespace gemmsmith
