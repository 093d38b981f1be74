#include "logic/operation/operation.hpp"

#include <bit>

#include "logic/base/bounded_cache.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

void check_options(const Operation& operation) {
  if (operation.kind > OperationKind::reorder) throw Error(ErrorKind::bad_input, "the kind of operation is unknown");
  if (operation.activation > kLastActivation) throw Error(ErrorKind::bad_input, "the activation is unknown");
  if (operation.bias_gradient == BiasGradient::none || operation.bias_gradient > BiasGradient::b) {
    throw Error(ErrorKind::bad_input, "the kind of bias gradient is unknown");
  }
  if (operation.grouping < Batching::column_groups || operation.grouping > Batching::counted_groups) {
    throw Error(ErrorKind::bad_input, "the grouping is unknown");
  }
  for (const ScaleMode blocks : {operation.blocks_a, operation.blocks_b, operation.blocks_d}) {
    if (is_outer(blocks) || blocks > ScaleMode::mx) throw Error(ErrorKind::bad_input, "the blocks are unknown");
  }
  if (operation.packing > Packing::compressed_tensors) throw Error(ErrorKind::bad_input, "the packing is unknown");
  const int conversions = (is_block(operation.blocks_d) ? 1 : 0) + (operation.packing != Packing::none ? 1 : 0);
  if (conversions > (operation.kind == OperationKind::reorder ? 1 : 0))
    throw Error(ErrorKind::bad_input, "only a reorder takes blocks for D or a packing, and not both");
  if (operation.pointer_alignment < 0 || std::popcount(static_cast<unsigned>(operation.pointer_alignment)) > 1) {
    throw Error(ErrorKind::bad_input, "the pointer alignment {} is not a power of two", operation.pointer_alignment);
  }
}

void check_uids(const Operation& operation) {
  const auto has_uid = [&](Role role) { return operation.has(role) && !operation.arguments[role]->constant; };
  for (const Role role : kRoles) {
    for (const Role earlier : kRoles) {
      if (earlier == role) break;
      if (!has_uid(role) || !has_uid(earlier)) continue;
      if (const std::int64_t uid = operation.arguments[role]->uid; uid == operation.arguments[earlier]->uid) {
        throw Error(ErrorKind::bad_input, "uid {} is repeated: both {} and {} have it", uid, name(earlier), name(role));
      }
    }
  }
}

void check_argument(const Operation& operation, Role role, const Argument& argument) {
  if (argument.memory > Memory::pointer_array) throw Error(ErrorKind::bad_input, "{}'s memory is unknown", name(role));
  if (info(role).axes == Axes::none && !operation.has_blocks(role) && argument.tensor.logical_elements() != 1) {
    throw Error(ErrorKind::bad_input, "{} must have one element, but is {}", name(role), to_string(argument.tensor));
  }
  if (!argument.constant) return;
  if (!info(role).may_be_scalar || argument.memory != Memory::host || argument.tensor.allocated_elements() != 1) {
    throw Error(ErrorKind::bad_input, "{} cannot be a constant: only alpha, beta, scales and bounds can", name(role));
  }
}

void check_converting_argument(const Operation& operation, Role role, const Argument& argument) {
  const bool quantises = is_block(operation.blocks_d);
  const bool belongs = role == Role::a || role == Role::d ||
                       (quantises ? role == Role::scale_d : role == Role::scale_a || role == Role::groups);
  const std::string_view what = quantises ? "quantising" : "unpacking";
  if (!belongs || argument.constant) throw Error(ErrorKind::bad_input, "{} takes no such {}", what, name(role));
  if (argument.memory == Memory::pointer_array || (quantises && argument.memory != Memory::device))
    throw Error(ErrorKind::unsupported, "for {}, {} must be in device {}memory", what, name(role),
                quantises ? "" : "or host ");
}

void check_reorder_argument(const Operation& operation, Role role, const Argument& argument) {
  if (is_block(operation.blocks_d) || operation.packing != Packing::none)
    return check_converting_argument(operation, role, argument);
  if (bits_of(argument.tensor.type()) < 8)
    throw Error(ErrorKind::unsupported, "{} is {}, but only a reorder that quantises or unpacks takes a type of 4 bits",
                name(role), name(argument.tensor.type()));
  if (role != Role::a && role != Role::d && role != Role::alpha && role != Role::beta) {
    throw Error(ErrorKind::bad_input, "a reorder has no {}", name(role));
  }
  if (argument.memory == Memory::pointer_array || (!info(role).is_matrix() && argument.memory != Memory::host)) {
    throw Error(ErrorKind::unsupported, "a reorder's {} must be in {} memory", name(role),
                info(role).is_matrix() ? "device or host" : "host");
  }
}

void check_product_argument(const Operation& operation, Role role, const Argument& argument) {
  const bool arrays = operation.is_in(Role::d, Memory::pointer_array);
  if ((argument.memory == Memory::pointer_array) != (arrays && info(role).is_matrix())) {
    throw Error(ErrorKind::bad_input, "A, B, C and D must all be pointer arrays, or nothing may: {} differs from D",
                name(role));
  }
  if (arrays && operation.kind != OperationKind::gemm) {
    throw Error(ErrorKind::unsupported, "only a GEMM takes pointer arrays");
  }
  if (argument.memory == Memory::host && (!info(role).may_be_scalar || argument.tensor.logical_elements() != 1)) {
    throw Error(ErrorKind::unsupported, "{} must be in device memory: only scalars are read from the host", name(role));
  }
  if (role != Role::clamp_min && role != Role::clamp_max) return;
  if (argument.memory != Memory::host) throw Error(ErrorKind::unsupported, "{} must be in host memory", name(role));
  if (operation.activation != Activation::clamp) {
    throw Error(ErrorKind::bad_input, "{} is set, but the activation is not the clamp", name(role));
  }
}

/// What is set for a tensor that is missing would otherwise be dropped without a word.
void check_companions(const Operation& operation) {
  const auto require = [&](bool is_needed, Role role, std::string_view by) {
    if (is_needed && !operation.has(role)) throw Error(ErrorKind::bad_input, "{} needs a tensor {}", by, name(role));
  };
  require(operation.activation == Activation::dgelu, Role::aux, "dgelu");
  require(operation.bias_gradient != Operation{}.bias_gradient, Role::bias_gradient, "the choice of what to add up");
  require(operation.grouping != Operation{}.grouping, Role::groups, "a grouping");
  require(operation.expected_group_size != 0, Role::groups, "an expected group size");
  for (const Role scale : {Role::scale_a, Role::scale_b, Role::scale_d})
    require(operation.has_blocks(scale), scale, "a choice of blocks");
  if (operation.has(Role::zero_a) && !operation.has_blocks(Role::zero_a))
    throw Error(ErrorKind::bad_input, "zero_a needs blocks for A");
  if (operation.has(Role::aux) && operation.tensor(Role::aux).type() != operation.type_of_c()) {
    throw Error(ErrorKind::unsupported, "aux must have C's type, {}", name(operation.type_of_c()));
  }
}

}  // namespace

std::uint64_t hash(const Operation& operation) {
  std::uint64_t value = mix_hash(std::hash<std::string>{}(operation.notation), operation.activation);
  value = mix_hash(mix_hash(value, operation.workspace_limit), std::hash<std::string>{}(operation.forced_solution));
  value = mix_hash(value, operation.expected_group_size);
  for (const std::optional<Argument>& argument : operation.arguments.items) {
    if (!argument) continue;
    value = mix_hash(mix_hash(value, argument->uid), argument->tensor.type());
    value = mix_hash(mix_hash(value, argument->tensor.offset()), argument->constant.value_or(ScalarBits{}).front());
    for (const std::int64_t size : argument->tensor.sizes()) value = mix_hash(value, size);
    for (const std::int64_t stride : argument->tensor.strides()) value = mix_hash(value, stride);
  }
  return value;
}

TensorDescriptor tensor_in_memory(const Operation& operation, Role role) {
  const TensorDescriptor& tensor = operation.tensor(role);
  if (!operation.is_in(role, Memory::pointer_array)) return tensor;
  const Shape& output = operation.tensor(Role::d).sizes();
  if (tensor.rank() != 3 || tensor.offset() != 0 || output.size() != 3 || tensor.sizes()[2] != output[2]) {
    throw Error(ErrorKind::bad_input, "a pointer array must be [rows, columns, D's batch] with no offset, but {} is {}",
                name(role), to_string(tensor));
  }
  return tensor.with_rank(2);
}

void check(const Operation& operation) {
  check_options(operation);
  const bool is_reorder = operation.kind == OperationKind::reorder;
  for (const Role role : {Role::a, Role::b, Role::d}) {
    if (operation.has(role) || (is_reorder && role == Role::b)) continue;
    throw Error(ErrorKind::bad_input, "the operation has no tensor {}", name(role));
  }
  check_uids(operation);
  for (const Role role : kRoles) {
    if (!operation.has(role)) continue;
    const Argument& argument = *operation.arguments[role];
    check_argument(operation, role, argument);
    is_reorder ? check_reorder_argument(operation, role, argument) : check_product_argument(operation, role, argument);
  }
  if (is_reorder && (operation.activation != Activation::none || operation.conjugate_a || operation.conjugate_b ||
                     !operation.forced_solution.empty())) {
    throw Error(ErrorKind::unsupported, "a reorder takes no activation, conjugation or forced solution");
  }
  check_companions(operation);
  for (const Role role : kRoles) {
    if (!operation.writes(role) || tensor_in_memory(operation, role).has_distinct_elements()) continue;
    throw Error(ErrorKind::bad_input, "the dimensions of {} overlap: it is {}", name(role),
                to_string(operation.tensor(role)));
  }
}

}  // namespace gemmsmith
