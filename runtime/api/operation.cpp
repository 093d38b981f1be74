#include <cstring>

#include "runtime/api/handles.hpp"

using namespace gemmsmith;

static_assert(GEMMSMITH_ZERO_A == static_cast<int>(Role::zero_a) && GEMMSMITH_ZERO_A + 1 == kRoles.size());
static_assert(GEMMSMITH_COMPRESSED_TENSORS == static_cast<int>(Packing::compressed_tensors));
static_assert(GEMMSMITH_POINTER_ARRAY == static_cast<int>(Memory::pointer_array));
static_assert(GEMMSMITH_CLAMPED_SWIGLU == static_cast<int>(kLastActivation));

namespace {

Operation& description_of(gemmsmith_operation* operation) { return required(operation, "the operation").description; }

void set_argument(gemmsmith_operation* operation, gemmsmith_role role, Argument argument) {
  description_of(operation).arguments[from_c(role, kRoles.back(), "a gemmsmith_role")] = std::move(argument);
}

BiasGradient gradient_of(std::int64_t role) {
  if (role == GEMMSMITH_A) return BiasGradient::a;
  if (role == GEMMSMITH_B) return BiasGradient::b;
  if (role == GEMMSMITH_D) return BiasGradient::d;
  throw Error(ErrorKind::bad_input, "a bias gradient adds up GEMMSMITH_A, GEMMSMITH_B or GEMMSMITH_D, not {}", role);
}

Batching grouping_of(std::int64_t grouping) {
  constexpr std::array kGroupings{Batching::column_groups, Batching::depth_groups, Batching::counted_groups};
  return kGroupings[from_c(grouping, kGroupings.size() - 1, "a gemmsmith_grouping")];
}

ScaleMode scale_mode_of(std::int64_t blocks) {
  using enum ScaleMode;
  constexpr std::array kModes{none, block_1x32, block_1x64, block_1x128, block_1x256, block_128x128, mx};
  return kModes[from_c(blocks, kModes.size() - 1, "a gemmsmith_blocks")];
}

void set_option(Operation& operation, gemmsmith_option option, std::int64_t value) {
  const auto flag = [&] { return from_c(value, true, "0 or 1"); };
  switch (option) {
    case GEMMSMITH_ACTIVATION: operation.activation = from_c(value, kLastActivation, "a gemmsmith_activation"); return;
    case GEMMSMITH_CONJUGATE_A: operation.conjugate_a = flag(); return;
    case GEMMSMITH_CONJUGATE_B: operation.conjugate_b = flag(); return;
    case GEMMSMITH_ROW_MAJOR_RESHAPE: operation.row_major_reshape = flag(); return;
    case GEMMSMITH_WORKSPACE_LIMIT:
      operation.workspace_limit = from_c<std::uint64_t>(value, INT64_MAX, "a number of bytes");
      return;
    case GEMMSMITH_POINTER_ALIGNMENT: operation.pointer_alignment = from_c(value, INT32_MAX, "an alignment"); return;
    case GEMMSMITH_BIAS_GRADIENT_OF: operation.bias_gradient = gradient_of(value); return;
    case GEMMSMITH_GROUPING: operation.grouping = grouping_of(value); return;
    case GEMMSMITH_EXPECTED_GROUP_SIZE: operation.expected_group_size = from_c(value, kMaxExtent, "a size"); return;
    case GEMMSMITH_BLOCKS_A: operation.blocks_a = scale_mode_of(value); return;
    case GEMMSMITH_BLOCKS_B: operation.blocks_b = scale_mode_of(value); return;
    case GEMMSMITH_BLOCKS_D: operation.blocks_d = scale_mode_of(value); return;
    case GEMMSMITH_PACKING:
      operation.packing = from_c(value, Packing::compressed_tensors, "a gemmsmith_packing");
      return;
    case GEMMSMITH_OPTION_MAX_ENUM: break;
  }
  throw Error(ErrorKind::bad_input, "{} is not a gemmsmith_option", static_cast<int>(option));
}

}  // namespace

gemmsmith_status gemmsmith_operation_create_gemm(gemmsmith_operation** operation) {
  return create_handle(operation, [] { return Operation{OperationKind::gemm}; });
}

gemmsmith_status gemmsmith_operation_create_contraction(gemmsmith_operation** operation, const char* notation) {
  return create_handle(operation,
                       [&] { return Operation{OperationKind::contraction, &required(notation, "notation")}; });
}

gemmsmith_status gemmsmith_operation_create_convolution(gemmsmith_operation** operation, size_t spatial_rank,
                                                        const int64_t* strides, const int64_t* dilations) {
  return create_handle(operation, [&] {
    if (spatial_rank < 1 || spatial_rank > 3) {
      throw Error(ErrorKind::bad_input, "a convolution has 1 to 3 spatial dimensions, not {}", spatial_rank);
    }
    const auto or_ones = [&](const int64_t* values) {
      return values != nullptr ? Shape(values, values + spatial_rank) : Shape(spatial_rank, 1);
    };
    return Operation{OperationKind::convolution, {}, or_ones(strides), or_ones(dilations)};
  });
}

gemmsmith_status gemmsmith_operation_create_reorder(gemmsmith_operation** operation) {
  return create_handle(operation, [] { return Operation{OperationKind::reorder}; });
}

void gemmsmith_operation_destroy(gemmsmith_operation* operation) { delete operation; }

gemmsmith_status gemmsmith_operation_set_tensor(gemmsmith_operation* operation, gemmsmith_role role, int64_t uid,
                                                const gemmsmith_tensor* tensor, gemmsmith_memory memory) {
  return guarded([&] {
    const Memory where = from_c(memory, Memory::pointer_array, "a gemmsmith_memory");
    set_argument(operation, role, {required(tensor, "the tensor").descriptor, where, uid});
  });
}

gemmsmith_status gemmsmith_operation_set_scalar(gemmsmith_operation* operation, gemmsmith_role role,
                                                gemmsmith_type type, const void* value) {
  return guarded([&] {
    if (value == nullptr) refuse_null("value");
    ScalarBits bits{};
    std::memcpy(bits.data(), value, static_cast<std::size_t>(byte_count(from_c(type), 1)));
    set_argument(operation, role, {TensorDescriptor(from_c(type), {}), Memory::host, 0, bits});
  });
}

gemmsmith_status gemmsmith_operation_set_option(gemmsmith_operation* operation, gemmsmith_option option,
                                                int64_t value) {
  return guarded([&] { set_option(description_of(operation), option, value); });
}

gemmsmith_status gemmsmith_operation_force_solution(gemmsmith_operation* operation, const char* name) {
  return guarded([&] { description_of(operation).forced_solution = name != nullptr ? name : ""; });
}
