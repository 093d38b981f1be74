// The fields of a table file. A name, once released, keeps its meaning. A new field must be one that an older reader
// can safely ignore; any other change needs a new version.

#include <algorithm>

#include "logic/base/archive.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/settings.hpp"
#include "logic/library/table.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith {
namespace {

constexpr ArchiveFormat kTableFormat{"gemmsmith table", 2};

struct LibraryRecord {
  std::string arch;
};

Fields library_fields(LibraryRecord& library) {
  Fields field;
  field("arch", library.arch);
  field.require_those_so_far();
  return field;
}

Fields problem_type_fields(ProblemType& type) {
  Fields field;
  field("type_a", type.types.a);
  field("type_b", type.types.b);
  field("type_d", type.types.d);
  field("trans_a", type.trans_a);
  field("trans_b", type.trans_b);
  return field;
}

/// Version 1 declared a kernel's features by two flags.
struct KernelRecord {
  Kernel kernel;
  std::vector<std::string> features;
  bool pointer_arrays = true, fused_epilogue = true;
};

/// Exactly what the kernels of version 1 could do. This never changes.
Features version1_features(const KernelRecord& record) {
  using enum Feature;
  Features features{reads_c};
  if (record.pointer_arrays) features = features | Features{pointer_arrays};
  if (!record.fused_epilogue || record.kernel.type.types.compute() != DataType::f32) return features;
  return features | Features{bias,
                             tensor_scales,
                             vector_scales,
                             output_scale,
                             feature_of(Activation::relu),
                             feature_of(Activation::gelu),
                             feature_of(Activation::silu)};
}

Fields common_kernel_fields(Kernel& kernel) {
  Fields field = problem_type_fields(kernel.type);
  field("name", kernel.name);
  field("shared_entry_point", kernel.shared_entry_point);
  field("tile", kernel.tile);
  field("tile_k", kernel.tile.k);
  field("waves", kernel.waves);
  field("threads", kernel.threads);
  field("lds_bytes", kernel.lds_bytes);
  field("workgroups_per_unit", kernel.workgroups_per_unit);
  field("alignment_a", kernel.predicates.alignment_a);
  field("alignment_b", kernel.predicates.alignment_b);
  field("alignment_d", kernel.predicates.alignment_d);
  field("rows_multiple_a", kernel.predicates.rows_multiple_a);
  field("rows_multiple_b", kernel.predicates.rows_multiple_b);
  field("min_ld", kernel.predicates.min_ld);
  field("max_ld", kernel.predicates.max_ld);
  field("helpers", kernel.helpers);
  field.require_those_so_far();
  field("start_alignment", kernel.predicates.start_alignment);

  const auto trait = [&](std::string_view name, auto& member) { field(fmt::format("traits.{}", name), member); };
  std::visit([&](auto& traits) { traits.fields(trait); }, kernel.traits);
  return field;
}

Fields version1_kernel_fields(KernelRecord& record) {
  Fields field = common_kernel_fields(record.kernel);
  field("pointer_arrays", record.pointer_arrays);
  field("fused_epilogue", record.fused_epilogue);
  return field;
}

Fields kernel_fields(KernelRecord& record) {
  Fields field = common_kernel_fields(record.kernel);
  field("argument_version", record.kernel.declares.argument_version);
  field("features", record.features);
  return field;
}

Fields code_object_fields(CodeObject& object) {
  Fields field;
  field("file", object.file);
  field("checksum", object.checksum);
  field("entry_points", object.entry_points);
  field.require_those_so_far();
  return field;
}

struct TunedRecord {
  TunedEntry entry;
  std::array<std::uint8_t, kSettingCount> modes{};
  GemmSizes largest{};  // of a range
};

Fields tuned_fields(TunedRecord& record) {
  TunedEntry& entry = record.entry;
  Problem& problem = entry.problem;
  Fields field = problem_type_fields(problem.type);
  field("m", problem.m);
  field("n", problem.n);
  field("k", problem.k);
  field("batch", problem.batch);
  const auto matrix = [&](auto letter, MatrixLayout& layout) {
    field(fmt::format("ld{}", letter), layout.ld);
    field(fmt::format("stride_{}", letter), layout.stride);
    field(fmt::format("alignment_{}", letter), layout.alignment);
  };
  matrix('a', problem.a);
  matrix('b', problem.b);
  matrix('c', problem.c);
  matrix('d', problem.d);
  field("kernel", entry.kernel);
  field("split_k", entry.options.split_k);
  field("tile_group", entry.options.tile_group);
  field("origin", entry.origin);
  field("device", entry.device);
  field("seconds", entry.seconds);
  field("untuned_seconds", entry.untuned_seconds);
  field("calls", entry.calls);
  field.require_those_so_far();

  matrix("aux", problem.aux);
  field("expected_group_size", problem.expected_group_size);
  for (const SettingInfo& setting : kSettings)
    field(setting.key, record.modes[static_cast<std::size_t>(setting.setting)]);
  return field;
}

Fields range_fields(TunedRecord& record) {
  Fields field = tuned_fields(record);
  auto& [m, n, k, batch] = record.largest;
  field("max_m", m);
  field("max_n", n);
  field("max_k", k);
  field("max_batch", batch);
  return field;
}

KernelRecord blank_kernel(std::string_view arch) {
  KernelRecord record;
  if (hardware_for(arch).vendor() == Vendor::nvidia) record.kernel.traits = hopper::Traits{};
  return record;
}

void write_kernels(ArchiveWriter& writer, const Table& table) {
  std::vector<KernelRecord> records;
  records.reserve(table.kernels.size());
  for (const Kernel& kernel : table.kernels) records.push_back({kernel, feature_names(kernel.declares.features)});
  writer.write<KernelRecord>("kernels", records, kernel_fields, blank_kernel(table.arch));
}

std::vector<Kernel> read_kernels(const ArchiveReader& reader, std::string_view arch) {
  const bool is_version1 = reader.version() == 1;
  std::vector<KernelRecord> records =
      reader.read("kernels", is_version1 ? version1_kernel_fields : kernel_fields, blank_kernel(arch));
  std::vector<Kernel> kernels;
  kernels.reserve(records.size());
  for (KernelRecord& record : records) {
    record.kernel.declares.features = is_version1 ? version1_features(record) : parse_features(record.features);
    kernels.push_back(std::move(record.kernel));
  }
  return kernels;
}

TunedRecord record_of(const TunedEntry& entry, const GemmSizes& largest = {}) {
  TunedRecord record{.entry = entry, .largest = largest};
  std::ranges::transform(kSettings, record.modes.begin(),
                         [&](const SettingInfo& setting) { return setting.mode(entry.problem); });
  return record;
}

TunedEntry take_entry(TunedRecord& record) {
  for (const SettingInfo& setting : kSettings) {
    const std::size_t mode = record.modes[static_cast<std::size_t>(setting.setting)];
    if (mode >= setting.words.size()) {
      throw Error(ErrorKind::bad_library, "a tuned entry's {} is {}, which this release does not know", setting.key,
                  mode);
    }
    setting.set(record.entry.problem, mode);
  }
  return std::move(record.entry);
}

void write_tuned(ArchiveWriter& writer, const Table& table) {
  std::vector<TunedRecord> records;
  records.reserve(table.tuned.size());
  for (const TunedEntry& entry : table.tuned) records.push_back(record_of(entry));
  writer.write<TunedRecord>("tuned", records, tuned_fields);
  records.clear();
  for (const auto& [entry, largest] : table.ranges) records.push_back(record_of(entry, largest));
  if (!records.empty()) writer.write<TunedRecord>("ranges", records, range_fields);
}

void read_tuned(const ArchiveReader& reader, Table& table) {
  std::vector<TunedRecord> records = reader.read("tuned", tuned_fields);
  table.tuned.reserve(records.size());
  for (TunedRecord& record : records) table.tuned.push_back(take_entry(record));
  for (TunedRecord& record : reader.read("ranges", range_fields))
    table.ranges.push_back({take_entry(record), record.largest});
}

}  // namespace

std::string encode_table(const Table& table) {
  check(table);
  const LibraryRecord library{table.arch};
  ArchiveWriter writer;
  writer.write("library", std::span(&library, 1), library_fields);
  write_kernels(writer, table);
  writer.write("code_objects", std::span(table.code_objects), code_object_fields);
  write_tuned(writer, table);
  return writer.seal(kTableFormat);
}

Table decode_table(std::string_view bytes) {
  const ArchiveReader reader(bytes, kTableFormat);
  const std::vector<LibraryRecord> libraries = reader.read("library", library_fields);
  if (libraries.size() != 1) throw Error(ErrorKind::bad_library, "it names no architecture");
  Table table{libraries.front().arch};
  check(table);  // the architecture decides which traits to read
  table.kernels = read_kernels(reader, table.arch);
  table.code_objects = reader.read("code_objects", code_object_fields);
  read_tuned(reader, table);
  check(table);
  return table;
}

}  // namespace gemmsmith
