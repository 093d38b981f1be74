// The fields of a table file. A name, once released, keeps its meaning. A new field must be one that an older reader
// can safely ignore; any other change, to a kernel's argument block too, needs a new version.

#include "logic/base/archive.hpp"
#include "logic/base/error.hpp"
#include "logic/library/table.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith {
namespace {

constexpr ArchiveFormat kTableFormat{"gemmsmith table", 1};

struct LibraryRecord {
  std::string arch;
};

Fields library_fields(LibraryRecord& library) {
  Fields field;
  field("arch", library.arch);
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

Fields kernel_fields(Kernel& kernel) {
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
  field("pointer_arrays", kernel.predicates.pointer_arrays);
  field("fused_epilogue", kernel.predicates.fused_epilogue);
  field("helpers", kernel.helpers);
  const auto trait = [&](std::string_view name, auto& member) { field(fmt::format("traits.{}", name), member); };
  std::visit([&](auto& traits) { traits.fields(trait); }, kernel.traits);
  return field;
}

Fields code_object_fields(CodeObject& object) {
  Fields field;
  field("file", object.file);
  field("checksum", object.checksum);
  field("entry_points", object.entry_points);
  return field;
}

Fields tuned_fields(TunedEntry& entry) {
  Problem& problem = entry.problem;
  Fields field = problem_type_fields(problem.type);
  field("m", problem.m);
  field("n", problem.n);
  field("k", problem.k);
  field("batch", problem.batch);
  const auto matrix = [&](char letter, MatrixLayout& layout) {
    field(fmt::format("ld{}", letter), layout.ld);
    field(fmt::format("stride_{}", letter), layout.stride);
    field(fmt::format("alignment_{}", letter), layout.alignment);
  };
  matrix('a', problem.a);
  matrix('b', problem.b);
  matrix('c', problem.c);
  matrix('d', problem.d);
  field("conjugate_a", problem.conjugate_a);
  field("conjugate_b", problem.conjugate_b);
  field("batching", problem.batching);
  field("bias", problem.epilogue.bias);
  field("activation", problem.epilogue.activation);
  field("scale_a", problem.epilogue.scale_a);
  field("scale_b", problem.epilogue.scale_b);
  field("scale_d", problem.epilogue.scale_d);
  field("kernel", entry.kernel);
  field("split_k", entry.options.split_k);
  field("tile_group", entry.options.tile_group);
  field("origin", entry.origin);
  field("device", entry.device);
  field("seconds", entry.seconds);
  field("untuned_seconds", entry.untuned_seconds);
  field("calls", entry.calls);
  return field;
}

Kernel blank_kernel(std::string_view arch) {
  Kernel kernel;
  if (!hardware_for(arch).is_amd()) kernel.traits = hopper::Traits{};
  return kernel;
}

}  // namespace

std::string encode_table(const Table& table) {
  check(table);
  const LibraryRecord library{table.arch};
  ArchiveWriter writer;
  writer.write("library", std::span(&library, 1), library_fields);
  writer.write("kernels", std::span(table.kernels), kernel_fields, blank_kernel(table.arch));
  writer.write("code_objects", std::span(table.code_objects), code_object_fields);
  writer.write("tuned", std::span(table.tuned), tuned_fields);
  return writer.seal(kTableFormat);
}

Table decode_table(std::string_view bytes) {
  const ArchiveReader reader(bytes, kTableFormat);
  const std::vector<LibraryRecord> libraries = reader.read("library", library_fields);
  if (libraries.size() != 1) throw Error(ErrorKind::bad_library, "it names no architecture");
  Table table{libraries.front().arch};
  check(table);  // the architecture decides which traits to read
  table.kernels = reader.read("kernels", kernel_fields, blank_kernel(table.arch));
  table.code_objects = reader.read("code_objects", code_object_fields);
  table.tuned = reader.read("tuned", tuned_fields);
  check(table);
  return table;
}

}  // namespace gemmsmith
