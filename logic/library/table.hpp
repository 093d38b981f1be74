#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "logic/gemm/kernel.hpp"

namespace gemmsmith {

/// A file of the library. Its name holds its checksum, so a new library never overwrites a file of the old one.
struct CodeObject {
  std::string file;
  std::uint64_t checksum = 0;
  std::vector<std::string> entry_points;
  /// The file's contents. Only a library that is being built or merged holds them.
  std::string bytes;
};

/// In rising order of trust.
enum class Origin : std::uint8_t { modelled, imported, measured };
inline constexpr std::array<std::string_view, 3> kOriginNames{"modelled", "imported", "measured"};
inline std::string_view name(Origin origin) { return kOriginNames.at(static_cast<std::size_t>(origin)); }

/// The best solution found for one problem.
struct TunedEntry {
  Problem problem;
  std::string kernel;
  LaunchOptions options;
  Origin origin = Origin::modelled;
  std::string device;  // that it was measured on
  double seconds = 0;
  double untuned_seconds = 0;  // of what selection chose before tuning, by the same method; 0 if unknown
  double calls = 1;            // its weight in the workload
};

/// m, n, k and batch.
using GemmSizes = std::array<std::int64_t, 4>;
inline GemmSizes sizes_of(const Problem& problem) { return {problem.m, problem.n, problem.k, problem.batch}; }

/// A solution for every size from those of the entry's problem up to the largest.
struct RangeEntry {
  TunedEntry entry;
  GemmSizes largest{};
};

/// One architecture's library: `DIR/<arch>.table`, and the code objects beside it.
struct Table {
  std::string arch;
  std::vector<Kernel> kernels;
  std::vector<CodeObject> code_objects;
  std::vector<TunedEntry> tuned;
  /// For sizes that have no tuned entry. The first that holds a size serves it.
  std::vector<RangeEntry> ranges;
};

/// Names a code object after its contents. `extension` is `hsaco` or `cubin`.
CodeObject make_code_object(std::string_view arch, std::string_view extension, std::string bytes,
                            std::vector<std::string> entry_points);

/// A table file's contents, without the code objects' bytes.
std::string encode_table(const Table& table);
/// Throws unless the bytes are whole, of a known version, and hold a table that passes `check`.
Table decode_table(std::string_view bytes);
/// Throws unless every value is in range and every name resolves.
void check(const Table& table);

/// The architectures that have a table in the folder.
std::vector<std::string> library_architectures(const std::filesystem::path& folder);
bool has_table(const std::filesystem::path& folder, std::string_view arch);
Table read_table(const std::filesystem::path& folder, std::string_view arch);
/// Throws unless the contents match the checksum.
std::string read_code_object(const std::filesystem::path& folder, const CodeObject& object);
/// Replaces the architecture's library in one step: after any failure the old one is intact. Code objects that hold
/// no bytes must already be in the folder.
void write_library(const std::filesystem::path& folder, const Table& table);

}  // namespace gemmsmith
