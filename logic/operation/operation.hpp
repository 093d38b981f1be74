#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "logic/gemm/roles.hpp"
#include "logic/operation/tensor.hpp"

namespace gemmsmith {

// The C API and plan blobs hold the numbers of these enumerators: add at the end only.

enum class OperationKind : std::uint8_t { gemm, contraction, convolution, reorder };

/// What the pointer that is bound to a tensor addresses.
enum class Memory : std::uint8_t { device, host, pointer_array };

/// How a checkpoint holds 4-bit weights.
enum class Packing : std::uint8_t { none, gptq, gptq_v2, awq, compressed_tensors };

/// Room for one element of any type.
using ScalarBits = std::array<std::int64_t, 2>;

struct Argument {
  TensorDescriptor tensor;
  Memory memory = Memory::device;
  std::int64_t uid = 0;
  /// A host scalar whose value is part of the operation. It has no uid.
  std::optional<ScalarBits> constant;

  bool operator==(const Argument&) const = default;
};

/// All that a caller says about an operation before it has addresses.
struct Operation {
  OperationKind kind = OperationKind::gemm;
  std::string notation;      // of a contraction
  Shape strides, dilations;  // of a convolution
  ByRole<std::optional<Argument>> arguments;

  Activation activation = Activation::none;
  bool conjugate_a = false;
  bool conjugate_b = false;
  /// Whether differently shaped operands line up with their last dimensions fastest, rather than their first.
  bool row_major_reshape = false;
  /// Bytes that pointers will be a multiple of, or 0 if the caller has not said.
  int pointer_alignment = 0;
  std::uint64_t workspace_limit = std::numeric_limits<std::uint64_t>::max();
  std::string forced_solution;
  /// What the bias gradient, if there is one, adds up.
  BiasGradient bias_gradient = BiasGradient::d;
  /// How the groups, if there are any, cut the operands.
  Batching grouping = Batching::column_groups;
  std::int64_t expected_group_size = 0;
  /// Each is `none` or a mode of block scales. Those of D make a reorder quantise.
  ScaleMode blocks_a = ScaleMode::none, blocks_b = ScaleMode::none, blocks_d = ScaleMode::none;
  Packing packing = Packing::none;
  /// The plan sets this if it must run a kernel that has no bias along n. Such a bias then costs a copy of D.
  bool keeps_bias_along_m = false;

  bool has(Role role) const { return arguments[role].has_value(); }
  const TensorDescriptor& tensor(Role role) const { return arguments[role]->tensor; }
  bool is_in(Role role, Memory memory) const { return has(role) && arguments[role]->memory == memory; }

  bool writes(Role role) const {
    return has(role) &&
           (direction_of(role, activation) == Direction::written || (role == Role::scale_d && has_blocks(role)));
  }
  /// Whether the role is that of block scales, or of their offsets.
  bool has_blocks(Role role) const {
    return role == Role::scale_a || role == Role::zero_a ? is_block(blocks_a)
           : role == Role::scale_b                       ? is_block(blocks_b)
                                                         : role == Role::scale_d && is_block(blocks_d);
  }
  /// C's type, which is also that of aux. Without either it is D's.
  DataType type_of_c() const { return tensor(has(Role::c) ? Role::c : has(Role::aux) ? Role::aux : Role::d).type(); }

  bool operator==(const Operation&) const = default;
};

std::uint64_t hash(const Operation& operation);

/// An operand's tensor or, for a pointer array, whose last dimension counts the pointers, one of its matrices.
TensorDescriptor tensor_in_memory(const Operation& operation, Role role);

/// Throws for a missing or surplus argument, a repeated uid, or one in the wrong memory. Shapes are checked when they
/// are lined up.
void check(const Operation& operation);

}  // namespace gemmsmith
