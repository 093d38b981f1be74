// A checksum only shows that a table is as its writer left it. These checks keep a forged or mistaken value from
// reaching a division, a file name or a launch.

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "logic/base/error.hpp"
#include "logic/gemm/predicates.hpp"
#include "logic/gemm/settings.hpp"
#include "logic/library/table.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith {
namespace {

constexpr std::size_t kMaxNameLength = 255;
constexpr int kMaxTileSide = 4096;
constexpr int kMaxThreads = 1024;
constexpr int kMaxWaves = 32;
constexpr int kMaxLdsBytes = 1 << 20;
constexpr int kMaxTraitValue = 1 << 20;

template <class T>
void require_range(std::string_view what, T value, std::int64_t low, std::int64_t high) {
  const auto number = static_cast<std::int64_t>(value);
  if (number >= low && number <= high) return;
  throw Error(ErrorKind::bad_library, "{} is {}, but must be from {} to {}", what, number, low, high);
}

template <class Enum>
void require_enumerator(std::string_view what, Enum value, Enum last) {
  require_range(what, value, 0, static_cast<std::int64_t>(last));
}

void require_alignment(std::string_view what, int bytes) {
  if (bytes > 0 && bytes <= kBestAlignment && std::has_single_bit(static_cast<unsigned>(bytes))) return;
  throw Error(ErrorKind::bad_library, "{} is {}, but must be a power of two up to {}", what, bytes, kBestAlignment);
}

void require_amount(std::string_view what, double value) {
  if (std::isfinite(value) && value >= 0) return;
  throw Error(ErrorKind::bad_library, "{} is {}, but must be finite and not negative", what, value);
}

/// Such a name is safe as a symbol, in a message, and as a file that stays inside the folder.
void require_name(std::string_view what, std::string_view name) {
  const auto is_plain = [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
           letter == '_' || letter == '-' || letter == '.';
  };
  if (!name.empty() && name.size() <= kMaxNameLength && name.front() != '.' && std::ranges::all_of(name, is_plain)) {
    return;
  }
  throw Error(ErrorKind::bad_library, "{} is not a plain name", what);
}

void require_types(const GemmTypes& types) {
  for (const DataType type : {types.a, types.b, types.d}) require_range("a type", type, 0, kDataTypeCount - 1);
  check(types);
}

template <class Traits>
void require_traits(Traits traits, const Declaration& declares) {
  // A block that this release cannot fill must never be launched.
  require_range("argument_version", declares.argument_version, 1, Traits::kNewestArgumentVersion);
  traits.fields([]<class T>(std::string_view name, const T& member) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) require_range(name, member, 0, kMaxTraitValue);
    if constexpr (std::is_floating_point_v<T>) require_amount(name, member);
  });
  if constexpr (requires { traits.valid(); }) {
    if (!traits.valid()) throw Error(ErrorKind::bad_library, "its traits are out of range");
  }
}

void require_kernel(const Kernel& kernel, const Hardware& hardware) {
  require_types(kernel.type.types);
  for (const int side : {kernel.tile.m, kernel.tile.n, kernel.tile.k}) require_range("tile", side, 1, kMaxTileSide);
  for (const int side : {kernel.waves.m, kernel.waves.n}) require_range("waves", side, 1, kMaxWaves);
  require_range("threads", kernel.threads, 1, kMaxThreads);
  require_range("lds_bytes", kernel.lds_bytes, 0, kMaxLdsBytes);
  require_range("workgroups_per_unit", kernel.workgroups_per_unit, 1, kMaxThreads);
  const Predicates& predicates = kernel.predicates;
  require_alignment("alignment_a", predicates.alignment_a);
  require_alignment("alignment_b", predicates.alignment_b);
  require_alignment("alignment_d", predicates.alignment_d);
  require_alignment("start_alignment", predicates.start_alignment);
  require_range("rows_multiple_a", predicates.rows_multiple_a, 1, kMaxTileSide);
  require_range("rows_multiple_b", predicates.rows_multiple_b, 1, kMaxTileSide);
  require_range("max_ld", predicates.max_ld, 1, kMaxExtent);
  require_name("its entry point", kernel.entry_point());
  for (const std::string& helper : kernel.helpers) require_name("a helper", helper);
  if (std::holds_alternative<amdgpu::Traits>(kernel.traits) != (hardware.vendor() == Vendor::amd)) {
    throw Error(ErrorKind::bad_library, "it belongs to another back end");
  }
  std::visit([&](const auto& traits) { require_traits(traits, kernel.declares); }, kernel.traits);
}

void require_tuned(const TunedEntry& entry, const Kernel& kernel) {
  const Problem& problem = entry.problem;
  if (problem.type != kernel.type) throw Error(ErrorKind::bad_library, "its types or transposes are not the kernel's");
  for (const SettingInfo& setting : kSettings) {
    require_range(setting.key, setting.mode(problem), 0, std::ssize(setting.words) - 1);
  }
  for (const MatrixLayout& matrix : {problem.a, problem.b, problem.c, problem.d, problem.aux}) {
    require_range("alignment", matrix.alignment, 0, kBestAlignment);
  }
  check(problem);
  if (!is_in_range(entry.options)) throw Error(ErrorKind::bad_library, "split_k or tile_group is out of range");
  require_enumerator("origin", entry.origin, Origin::measured);
  require_amount("seconds", entry.seconds);
  require_amount("untuned_seconds", entry.untuned_seconds);
  require_amount("calls", entry.calls);
}

/// Says whose fault it is, and makes it the library's whichever check found it.
void blaming(std::string_view what, std::string_view name, const auto& require) {
  try {
    require();
  } catch (const Error& error) {
    throw Error(ErrorKind::bad_library, "{} {}: {}", what, name, error.what());
  }
}

}  // namespace

void check(const Table& table) {
  require_name("the architecture", table.arch);
  const Hardware* hardware = nullptr;
  blaming("library for", table.arch, [&] { hardware = &hardware_for(table.arch); });

  std::unordered_map<std::string_view, const Kernel*> kernels(table.kernels.size());
  for (const Kernel& kernel : table.kernels) {
    require_name("a kernel's name", kernel.name);
    blaming("kernel", kernel.name, [&] { require_kernel(kernel, *hardware); });
    if (!kernels.emplace(kernel.name, &kernel).second) {
      throw Error(ErrorKind::bad_library, "kernel {} is listed twice", kernel.name);
    }
  }
  for (const CodeObject& object : table.code_objects) {
    require_name("a code object's file", object.file);
    for (const std::string& entry_point : object.entry_points) require_name("an entry point", entry_point);
  }
  const auto require_entry = [&](const TunedEntry& entry) {
    const auto found = kernels.find(entry.kernel);
    if (found == kernels.end()) {
      require_name("a tuned entry's kernel", entry.kernel);
      throw Error(ErrorKind::bad_library, "a tuned entry names kernel {}, which is not listed", entry.kernel);
    }
    blaming("a tuned entry of", entry.kernel, [&] { require_tuned(entry, *found->second); });
  };
  std::ranges::for_each(table.tuned, require_entry);
  std::ranges::for_each(table.ranges, require_entry, &RangeEntry::entry);
}

}  // namespace gemmsmith
