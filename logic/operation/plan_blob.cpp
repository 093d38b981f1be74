// The fields of a plan blob. The rules for changing them are those of a table.

#include "logic/operation/plan_blob.hpp"

#include <algorithm>

#include "logic/base/archive.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

constexpr ArchiveFormat kPlanFormat{"gemmsmith plan", 1};
constexpr std::size_t kMaxBlobBytes = std::size_t{1} << 20;

Fields plan_fields(SavedPlan& plan) {
  Operation& operation = plan.operation;
  Fields field;
  field("arch", plan.arch);
  field("solution", plan.solution);
  field("kind", operation.kind);
  field("notation", operation.notation);
  field("strides", operation.strides);
  field("dilations", operation.dilations);
  field("activation", operation.activation);
  field("conjugate_a", operation.conjugate_a);
  field("conjugate_b", operation.conjugate_b);
  field("row_major_reshape", operation.row_major_reshape);
  field("pointer_alignment", operation.pointer_alignment);
  field("workspace_limit", operation.workspace_limit);
  field("forced_solution", operation.forced_solution);
  field.require_those_so_far();
  field("release", plan.release);
  field("bias_gradient", operation.bias_gradient);
  field("grouping", operation.grouping);
  field("expected_group_size", operation.expected_group_size);
  field("blocks_a", operation.blocks_a);
  field("blocks_b", operation.blocks_b);
  field("blocks_d", operation.blocks_d);
  field("packing", operation.packing);
  return field;
}

struct ArgumentRecord {
  Role role = Role::a;
  Memory memory = Memory::device;
  std::int64_t uid = 0;
  DataType type = DataType::f32;
  Shape sizes, strides;
  std::int64_t offset = 0;
  std::vector<std::int64_t> constant;
};

Fields argument_fields(ArgumentRecord& argument) {
  Fields field;
  field("role", argument.role);
  field("memory", argument.memory);
  field("uid", argument.uid);
  field("type", argument.type);
  field("sizes", argument.sizes);
  field("strides", argument.strides);
  field("offset", argument.offset);
  field("constant", argument.constant);
  field.require_those_so_far();
  return field;
}

void add_argument(Operation& operation, const ArgumentRecord& record) {
  ScalarBits bits{};
  if (static_cast<std::size_t>(record.role) >= kRoles.size() || operation.has(record.role) ||
      (!record.constant.empty() && record.constant.size() != bits.size())) {
    throw Error(ErrorKind::bad_library, "one of its arguments is malformed");
  }
  Argument& argument = operation.arguments[record.role].emplace(
      Argument{{record.type, record.sizes, record.strides, record.offset}, record.memory, record.uid});
  std::ranges::copy(record.constant, bits.begin());
  if (!record.constant.empty()) argument.constant = bits;
}

}  // namespace

std::string encode_plan(const SavedPlan& plan) {
  std::vector<ArgumentRecord> arguments;
  for (const Role role : kRoles) {
    if (!plan.operation.has(role)) continue;
    const auto& [tensor, memory, uid, constant] = *plan.operation.arguments[role];
    arguments.push_back({role, memory, uid, tensor.type(), tensor.sizes(), tensor.strides(), tensor.offset()});
    if (constant) arguments.back().constant.assign(constant->begin(), constant->end());
  }
  ArchiveWriter writer;
  writer.write("plan", std::span(&plan, 1), plan_fields);
  writer.write<ArgumentRecord>("arguments", arguments, argument_fields);
  return writer.seal(kPlanFormat);
}

SavedPlan decode_plan(std::string_view blob) try {
  if (blob.size() > kMaxBlobBytes) throw Error(ErrorKind::bad_library, "it is larger than {} bytes", kMaxBlobBytes);
  const ArchiveReader reader(blob, kPlanFormat);
  std::vector<SavedPlan> plans = reader.read("plan", plan_fields);
  if (plans.size() != 1) throw Error(ErrorKind::bad_library, "it does not hold one plan");
  for (const ArgumentRecord& record : reader.read("arguments", argument_fields)) {
    add_argument(plans.front().operation, record);
  }
  check(plans.front().operation);
  return std::move(plans.front());
} catch (const Error& error) {
  throw Error(ErrorKind::bad_library, "cannot restore the plan: {}", error.what());
}

}  // namespace gemmsmith
