#include "logic/operation/direct_gemm.hpp"

#include <algorithm>

#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"
#include "logic/operation/scale_tensors.hpp"

namespace gemmsmith {
namespace {

bool has_quantised_operands(const Operation& operation) {
  return is_block(operation.blocks_a) || is_block(operation.blocks_b) || gemm_types_of(operation).is_quantised();
}

std::string_view what_makes_it_direct(const Operation& operation) {
  return operation.has(Role::groups)         ? "groups"
         : has_quantised_operands(operation) ? "quantised operands"
         : is_gated(operation.activation)    ? "a gated activation"
                                             : "a bias gradient";
}

/// Whether the dimension `rows` is the fastest, and `columns` steps over it.
bool is_stored_by(const TensorDescriptor& matrix, std::size_t rows, std::size_t columns) {
  const Shape& sizes = matrix.sizes();
  const Shape& strides = matrix.strides();
  return matrix.logical_elements() == 0 ||
         ((sizes[rows] == 1 || strides[rows] == 1) && (sizes[columns] == 1 || strides[columns] >= sizes[rows]));
}

class DirectGemm {
 public:
  explicit DirectGemm(const Operation& operation) : operation_(operation) {}

  Folding folding() && {
    take_sizes();
    // A vector can be read both ways, and long columns load faster.
    problem_.type.trans_a =
        is_stored_by(matrix(Role::a), 1, 0) && (problem_.k >= problem_.m || !is_stored_by(matrix(Role::a), 0, 1));
    problem_.type.trans_b = !is_stored_by(matrix(Role::b), 0, 1);
    for (const Role role : matrices_of(problem_)) place_matrix(role);
    for (const Role role : {Role::bias, Role::scale_a, Role::scale_b, Role::bias_gradient}) {
      if (operation_.has(role) && !operation_.has_blocks(role)) place_vector(role);
    }
    if (const std::string_view conflict = conflict_in_block_scales(problem_); !conflict.empty())
      throw Error(ErrorKind::unsupported, "{}", conflict);
    for (const ScaleTensor& scales : scale_tensors(problem_)) place_block_scales(scales);
    return std::move(folding_);
  }

 private:
  /// With the batch, or the groups, as its third dimension. Without a C, C is D.
  TensorDescriptor matrix(Role role) const {
    const TensorDescriptor& tensor = operation_.tensor(operation_.has(role) ? role : Role::d);
    if (tensor.rank() == 2 || tensor.rank() == 3) return tensor.with_rank(3);
    throw Error(ErrorKind::bad_input, "{} is {}, but with {} it needs rows, columns and at most one batch dimension",
                name(role), to_string(tensor), what_makes_it_direct(operation_));
  }

  void take_sizes() {
    const Shape a = matrix(Role::a).sizes();
    problem_ = {{gemm_types_of(operation_)}, a[0], matrix(Role::b).sizes()[1], a[1], matrix(Role::d).sizes()[2]};
    problem_.epilogue = epilogue_of(operation_, false);
    if (is_gated(operation_.activation) && problem_.m % 2 != 0) {
      throw Error(ErrorKind::bad_input, "A has {} rows, but a gated activation needs pairs of them", problem_.m);
    }
    if (operation_.has(Role::bias)) {
      const TensorDescriptor& bias = operation_.tensor(Role::bias);
      problem_.epilogue.bias_along_n = bias.rank() >= 2 && bias.sizes()[0] == 1 && bias.sizes()[1] != 1;
    }
    if (!operation_.has(Role::groups)) return;
    const TensorDescriptor& groups = operation_.tensor(Role::groups);
    if (groups.rank() != 1 || (groups.sizes()[0] > 1 && groups.strides()[0] != 1)) {
      throw Error(ErrorKind::bad_input, "groups is {}, but must be a packed vector", to_string(groups));
    }
    problem_.batch = groups.sizes()[0];
    problem_.batching = operation_.grouping;
    problem_.expected_group_size = operation_.expected_group_size;
  }

  [[noreturn]] void refuse_shape(Role role, const Shape& needed) const {
    throw Error(ErrorKind::bad_input, "{} is {}, but must be {}", name(role), to_string(operation_.tensor(role)),
                to_string(needed));
  }

  void place_matrix(Role role) {
    const TensorDescriptor tensor = matrix(role);
    const MatrixOperand stored = matrix_operand(problem_, role);
    const bool is_transposed = role == Role::a ? problem_.type.trans_a : role == Role::b && problem_.type.trans_b;
    const std::size_t rows = is_transposed ? 1 : 0, columns = 1 - rows;
    const Shape& sizes = tensor.sizes();
    const bool is_shared = sizes[2] == 1 && !operation_.writes(role);
    if (operation_.has(role) && (sizes[rows] != stored.rows || sizes[columns] != stored.columns ||
                                 (sizes[2] != stored.matrices && !is_shared))) {
      Shape needed = is_transposed ? Shape{stored.columns, stored.rows} : Shape{stored.rows, stored.columns};
      if (stored.matrices != 1) needed.push_back(stored.matrices);
      refuse_shape(role, needed);
    }
    if (!is_stored_by(tensor, rows, columns) || (sizes[2] > 1 && tensor.strides()[2] < 0)) {
      throw Error(
          ErrorKind::unsupported, "{} is {}, but with {} it is not copied, so it must be {}", name(role),
          to_string(tensor), what_makes_it_direct(operation_),
          info(role).is_factor() ? "column-major or row-major" : "column-major: describe the transposed product");
    }
    const bool has_ld = stored.columns > 1 && tensor.logical_elements() != 0;
    problem_.*info(role).layout = {
        has_ld ? tensor.strides()[columns]
               : round_up(std::max<std::int64_t>(stored.rows, 1), bits_of(stored.type) < 8 ? 2 : 1),
        sizes[2] > 1 ? tensor.strides()[2] : 0, kBestAlignment};
  }

  void place_block_scales(const ScaleTensor& scales) {
    const bool is_a = scales.role == Role::scale_a;
    const ScaledMatrices scaled{scales.block, is_a ? problem_.m : problem_.n, problem_.k, scales.matrices,
                                is_a ? 1U : 0U};
    const ScalePlaces places = scale_places(operation_, scales.role, scaled);
    (is_a ? folding_.scale_a_strides : folding_.scale_b_strides) = places.strides;
    folding_.group_strides[scales.role] = places.matrix_stride;
    problem_.epilogue.strided_scales |= !places.is_padded;
    if (!operation_.has(Role::zero_a) || scale_places(operation_, Role::zero_a, scaled) == places) return;
    throw Error(ErrorKind::unsupported, "zero_a is {}, but must have the shape and strides of scale_a, {}",
                to_string(operation_.tensor(Role::zero_a)), to_string(operation_.tensor(Role::scale_a)));
  }

  /// A vector is shaped like D, with size 1 wherever it does not vary. One of rank 1 runs along its own axis.
  void place_vector(Role role) {
    const TensorDescriptor& given = operation_.tensor(role);
    const std::size_t along = runs_along_n(role, problem_.epilogue) ? 1 : 0;
    const TensorDescriptor tensor =
        (given.rank() == 1 && along == 1 ? given.appended(1).reversed() : given).with_rank(3);
    Shape needed{1, 1, problem_.is_grouped() && tensor.sizes()[2] != 1 ? problem_.batch : 1};
    if (is_vector(operation_, role)) needed[along] = along == 1 ? problem_.n : problem_.m;
    if (given.rank() > 3 || tensor.sizes() != needed) {
      needed[2] = problem_.batch;
      refuse_shape(role, problem_.is_grouped() ? needed : Shape{needed[0], needed[1]});
    }
    if ((needed[along] > 1 && tensor.strides()[along] != 1) || (needed[2] > 1 && tensor.strides()[2] < 0)) {
      throw Error(ErrorKind::unsupported,
                  "{} is {}, but with {} it is not copied, so its elements must follow one another", name(role),
                  to_string(given), what_makes_it_direct(operation_));
    }
    folding_.group_strides[role] = needed[2] > 1 ? tensor.strides()[2] : 0;
  }

  const Operation& operation_;
  Folding folding_;
  Problem& problem_ = folding_.problem;
};

}  // namespace

bool must_be_direct(const Operation& operation) {
  return operation.has(Role::groups) || is_gated(operation.activation) || operation.has(Role::bias_gradient) ||
         has_quantised_operands(operation);
}

Folding direct_gemm(const Operation& operation) {
  if (operation.kind != OperationKind::gemm || operation.is_in(Role::d, Memory::pointer_array)) {
    throw Error(ErrorKind::unsupported, "only a GEMM without pointer arrays takes {}", what_makes_it_direct(operation));
  }
  return DirectGemm(operation).folding();
}

}  // namespace gemmsmith
