#pragma once

#include <string>
#include <vector>

#include "logic/library/table.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith::report {

/// One tuned entry's times. Either may be 0, for unknown.
struct Row {
  const TunedEntry* entry = nullptr;
  double seconds = 0;
  double untuned_seconds = 0;

  double workload_seconds() const { return seconds * entry->calls; }
  bool is_compared() const { return seconds > 0 && untuned_seconds > 0; }
};

/// Entries of one origin and device. Only times of one source may be added or compared.
struct Source {
  Origin origin = Origin::modelled;
  std::string device;
  /// Those that cost the workload most come first.
  std::vector<Row> rows;
  /// Over all calls of the rows that have both times.
  double total_seconds = 0, total_untuned_seconds = 0;
};

/// Measured, then modelled, then imported. The cost model prices the entries that were never timed.
std::vector<Source> sources_of(const Table& table, const Hardware& hardware);

/// The data sheet's dense rate for the input type, in operations a second; 0 if it has none.
double peak_rate(const Hardware& hardware, DataType input);
/// Operations for each byte of A, B and D.
double intensity(const Problem& problem);

}  // namespace gemmsmith::report
