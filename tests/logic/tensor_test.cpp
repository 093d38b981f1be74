// Descriptors, common dimensions, host scalars, and the folding of products into one GEMM.

#include <algorithm>
#include <complex>

#include "logic/operation/common_dimensions.hpp"
#include "logic/operation/contraction.hpp"
#include "logic/operation/folding.hpp"
#include "logic/types/host_scalar.hpp"
#include "tests/logic/einsum.hpp"
#include "tests/logic/expect_error.hpp"

namespace gemmsmith::test {
namespace {

using enum DataType;

TensorDescriptor row_major(Shape sizes) {
  std::ranges::reverse(sizes);
  return TensorDescriptor(f32, sizes).reversed();
}

TEST(TensorDescriptor, IsPackedByDefault) {
  const TensorDescriptor tensor(f16, {4, 3, 2});
  EXPECT_EQ(tensor, TensorDescriptor(f16, {4, 3, 2}, {1, 4, 12}));
  EXPECT_NE(tensor, TensorDescriptor(f16, {4, 3, 2}, {1, 4, 12}, 1));
  EXPECT_NE(tensor, TensorDescriptor(bf16, {4, 3, 2}));
  EXPECT_EQ(TensorDescriptor(f16, {}).appended(4).appended(3).appended(2), tensor);
  EXPECT_EQ(tensor.allocated_elements(), 24);
}

TEST(TensorDescriptor, CountsPaddingAndOffset) {
  const TensorDescriptor tensor(f32, {4, 3, 2}, {1, 8, 30}, 2);
  EXPECT_EQ(tensor.logical_elements(), 24);
  EXPECT_EQ(tensor.allocated_elements(), 2 + 3 + 16 + 30 + 1);
  EXPECT_EQ((Shape{tensor.padding(0), tensor.padding(1), tensor.padding(2)}), (Shape{0, 4, 6}));
  EXPECT_EQ(tensor.reversed().padding(0), 6);
  EXPECT_EQ(tensor.appended(5).strides().back(), 60);
  EXPECT_EQ(to_string(tensor), "f32[4, 3, 2] strides [1, 8, 30] offset 2");
  EXPECT_EQ(TensorDescriptor(f32, {4, 0}).allocated_elements(), 0);
}

TEST(TensorDescriptor, CollapsesOnlyWithoutPadding) {
  const TensorDescriptor tensor(f32, {4, 3, 2}, {1, 8, 24});
  EXPECT_EQ(tensor.collapsed(1, 2), TensorDescriptor(f32, {4, 6}, {1, 8}));
  EXPECT_EQ(row_major({4, 3, 2}).collapsed(0, 2), row_major({12, 2}));
  EXPECT_ERROR(tensor.collapsed(0, 2), "across padding");
  EXPECT_ERROR(tensor.collapsed(2, 2), "no run of 2 dimensions");
}

TEST(TensorDescriptor, RefusesWhatCannotBeAddressed) {
  constexpr std::int64_t kHuge = std::int64_t{1} << 32;
  EXPECT_ERROR(TensorDescriptor(i8, {kHuge, kHuge}, {0, 0}), "overflows");
  EXPECT_ERROR(TensorDescriptor(f64, {2}, {INT64_MAX / 8}), "overflows");
  EXPECT_ERROR(TensorDescriptor(i8, {1}, {INT64_MIN}), "overflows");
  EXPECT_ERROR(TensorDescriptor(f32, {kHuge}).appended(kHuge), "overflows");
  EXPECT_ERROR(TensorDescriptor(f32, {-1}), "negative size");
  EXPECT_ERROR(TensorDescriptor(f32, {3}, {-1}, 1), "before its pointer");
}

TEST(CommonDimensions, FindsTheShortestShapeOrNone) {
  const std::optional<CommonDimensions> common = common_dimensions({2, 32, 2560}, {64, 1280, 2});
  ASSERT_TRUE(common);
  EXPECT_EQ(common->sizes, (Shape{2, 32, 1280, 2}));
  EXPECT_EQ(common->first, (AxisMap{0, 1, 2, 4}));
  EXPECT_EQ(common->second, (AxisMap{0, 2, 3, 4}));
  EXPECT_FALSE(common_dimensions({6, 4}, {4, 6}));
  EXPECT_EQ(common_dimensions({1, 6, 1}, {6})->first, (AxisMap{0, 0, 1, 1}));
  EXPECT_ERROR(common_dimensions({6, 4}, {5, 5}), "has 24 elements");
}

/// Every way to write the count as a product of factors above 1.
std::vector<Shape> factorisations(std::int64_t count) {
  if (count == 1) return {{}};
  std::vector<Shape> all;
  for (std::int64_t last = 2; last <= count; ++last) {
    if (count % last != 0) continue;
    for (const Shape& shape : factorisations(count / last)) all.emplace_back(shape).push_back(last);
  }
  return all;
}

bool regroups(const Shape& coarse, const Shape& fine) {
  auto part = fine.begin();
  return std::ranges::all_of(coarse, [&](std::int64_t size) {
    std::int64_t product = 1;
    while (product < size && part != fine.end()) product *= *part++;
    return product == size;
  });
}

TEST(CommonDimensions, AgreesWithAnExhaustiveSearch) {
  const std::vector<Shape> shapes = factorisations(48);
  for (const Shape& first : shapes) {
    for (const Shape& second : shapes) {
      std::optional<Shape> shortest;
      for (const Shape& shape : shapes) {
        if (regroups(first, shape) && regroups(second, shape) && (!shortest || shape.size() < shortest->size())) {
          shortest = shape;
        }
      }
      const std::optional<CommonDimensions> common = common_dimensions(first, second);
      ASSERT_EQ(common ? std::optional(common->sizes) : std::nullopt, shortest)
          << to_string(first) << to_string(second);
      if (!common) continue;
      EXPECT_EQ(split_strides(packed_strides(first), common->first, *shortest), packed_strides(*shortest));
      EXPECT_EQ(split_strides(packed_strides(second), common->second, *shortest), packed_strides(*shortest));
    }
  }
}

template <class T>
double scalar_from(DataType type, T value, DataType compute) {
  return read_host_scalar("alpha", type, &value, compute).real;
}

TEST(HostScalar, ReadsEveryType) {
  EXPECT_EQ(scalar_from(f64, 0.1, f32), 0.1F);
  EXPECT_EQ(scalar_from(f32, 3.0F, i32), 3);
  EXPECT_EQ(scalar_from<std::uint16_t>(f16, 0xc100, f32), -2.5);
  EXPECT_EQ(scalar_from<std::uint16_t>(bf16, 0x4020, f64), 2.5);
  EXPECT_EQ(scalar_from<std::uint8_t>(e4m3, 0x7e, f32), 448);
  EXPECT_EQ(scalar_from<std::uint8_t>(e5m2, 0x7b, f32), 57344);
  EXPECT_EQ(scalar_from<std::uint8_t>(e8m0, 125, f32), 0.25);
  EXPECT_EQ(scalar_from<std::int64_t>(i64, -7, i32), -7);
  EXPECT_EQ(scalar_from<std::int8_t>(i8, -128, f32), -128);
  EXPECT_EQ(scalar_from<std::uint8_t>(u8, 200, c32), 200);
  EXPECT_EQ(scalar_from(c64, std::complex(2.0, 0.0), f32), 2);
  const std::complex<float> both(1, -2);
  EXPECT_EQ(read_host_scalar("beta", c32, &both, c64).imaginary, -2);
}

TEST(HostScalar, RefusesLosses) {
  EXPECT_ERROR(scalar_from(f32, 0.5F, i32), "alpha is 0.5, which i32 cannot hold");
  EXPECT_ERROR(scalar_from(f64, 3e9, i32), "cannot hold");
  EXPECT_ERROR(scalar_from(f32, NAN, i32), "cannot hold");
  EXPECT_ERROR(scalar_from(f64, 1e300, f32), "cannot hold");
  EXPECT_ERROR(scalar_from(f64, 1e-300, f32), "cannot hold");
  EXPECT_ERROR(scalar_from(i32, (1 << 24) + 1, f32), "cannot hold");
  EXPECT_ERROR(scalar_from(i64, (std::int64_t{1} << 53) + 1, f64), "cannot hold");
  EXPECT_ERROR(scalar_from(i64, INT64_MAX, f64), "cannot hold");
  EXPECT_ERROR(scalar_from(c64, std::complex(1.0, 1.0), f64), "imaginary part");
}

/// Does on the host what a plan does with a folding, and gives D's memory.
std::vector<float> execute_on_host(Product product, const Folding& folding) {
  const Operation& operation = product.operation;
  const Problem& problem = folding.problem;
  std::vector<float> workspace(folding.staging_bytes / sizeof(float), Product::kPadding);
  ByRole<float*> given;
  for (const Role role : kRoles) {
    if (operation.has(role)) given[role] = product.memory[role].data() + operation.tensor(role).offset();
  }
  if (!operation.has(Role::c)) given[Role::c] = given[Role::d];
  ByRole<float*> used = given;
  for (const Role role : kRoles) {
    if (!folding.staging[role]) continue;
    used[role] = std::next(workspace.data(), folding.staging[role]->offset / sizeof(float));
    check(folding.staging[role]->reorder);
    if (role != Role::d) reorder_on_host(folding.staging[role]->reorder, given[role], used[role]);
  }
  const float* a = used[folding.swapped ? Role::b : Role::a];
  const float* b = used[folding.swapped ? Role::a : Role::b];
  const auto vector_at = [&](Role role, std::int64_t index, float if_absent) {
    return operation.has(role) ? used[role][is_vector(operation, role) ? index : 0] : if_absent;
  };
  for_each_index({problem.m, problem.n, problem.batch}, [&](const Shape& index) {
    const auto at = [&](const MatrixLayout& matrix, bool transposed, std::int64_t row, std::int64_t column) {
      return (transposed ? column + row * matrix.ld : row + column * matrix.ld) + index[2] * matrix.stride;
    };
    const std::int64_t row = index[0];
    const std::int64_t column = index[1];
    float sum = 0;
    for (std::int64_t step = 0; step < problem.k; ++step) {
      sum += a[at(problem.a, problem.type.trans_a, row, step)] * b[at(problem.b, problem.type.trans_b, step, column)];
    }
    sum *= vector_at(Role::scale_a, folding.swapped ? column : row, 1) *
           vector_at(Role::scale_b, folding.swapped ? row : column, 1);
    used[Role::d][at(problem.d, false, row, column)] =
        Product::kAlpha * sum + vector_at(Role::bias, problem.epilogue.bias_along_n ? column : row, 0) +
        Product::kBeta * used[Role::c][at(problem.c, false, row, column)];
  });
  if (folding.staging[Role::d]) reorder_on_host(folding.staging[Role::d]->reorder, used[Role::d], given[Role::d]);
  return product.memory[Role::d];
}

void expect_right_foldings(const Product& product) {
  SCOPED_TRACE(product.describe());
  check(product.operation);
  const Foldings foldings = fold(product.operation);
  check(foldings.best.problem);
  ASSERT_EQ(execute_on_host(product, foldings.best), product.expected);
  if (!foldings.without_copies) return;
  check(foldings.without_copies->problem);
  EXPECT_EQ(foldings.without_copies->staging_bytes, 0U);
  ASSERT_EQ(execute_on_host(product, *foldings.without_copies), product.expected);
}

TEST(Folding, RandomContractionsMatchPlainLoops) {
  Random random(1);
  for (int round = 0; round < 3000 && !HasFailure(); ++round) expect_right_foldings(random_contraction(random));
}

TEST(Folding, RandomConvolutionsMatchPlainLoops) {
  Random random(2);
  for (int round = 0; round < 500 && !HasFailure(); ++round) expect_right_foldings(random_convolution(random));
}

TEST(Folding, OperandsOfOtherShapesAreLinedUp) {
  Random random(3);
  int lined_up = 0;
  for (int round = 0; round < 1000 && !HasFailure(); ++round) {
    Product product = random_contraction(random);
    Operation& operation = product.operation;
    if (!operation.has(Role::c) || operation.tensor(Role::c).logical_elements() < 2) continue;
    operation.row_major_reshape = one_in(random, 2);
    TensorDescriptor& c = operation.arguments[Role::c]->tensor;
    const TensorDescriptor regrouped =
        operation.row_major_reshape ? c.reversed().simplified().reversed() : c.simplified();
    if (regrouped.rank() == c.rank()) continue;
    c = regrouped;
    ++lined_up;
    expect_right_foldings(product);
  }
  EXPECT_GT(lined_up, 100);
}

Operation product_of(OperationKind kind, const std::string& notation, const std::vector<TensorDescriptor>& a_b_d) {
  Operation operation{kind, notation};
  operation.arguments[Role::a] = Argument{a_b_d[0], Memory::device, 1};
  operation.arguments[Role::b] = Argument{a_b_d[1], Memory::device, 2};
  operation.arguments[Role::d] = Argument{a_b_d[2], Memory::device, 3};
  return operation;
}

/// The GEMM, and the operands that are copied.
std::string folded(const Operation& operation) {
  check(operation);
  const Folding folding = fold(operation).best;
  std::string text = to_string(folding.problem);
  for (const Role role : {Role::a, Role::b, Role::d}) {
    if (folding.staging[role]) text.append(" copies ").append(name(role));
  }
  return text;
}

std::string folded(const std::string& notation, const std::vector<TensorDescriptor>& a_b_d) {
  return folded(product_of(OperationKind::contraction, notation, a_b_d));
}

TEST(Folding, CopiesNothingWhereStridesAllow) {
  EXPECT_EQ(
      folded("bhqd,bhkd->bhqk", {row_major({2, 8, 50, 64}), row_major({2, 8, 70, 64}), row_major({2, 8, 50, 70})}),
      "f32 TN 70x50x64 batch 16");
  EXPECT_EQ(folded("bsi,oi->bso", {row_major({4, 30, 64}), row_major({96, 64}), row_major({4, 30, 96})}),
            "f32 TN 96x120x64");
  EXPECT_EQ(folded("ikl,klj->ij", {{f32, {20, 3, 5}}, {f32, {3, 5, 30}}, {f32, {20, 30}}}), "f32 NN 20x30x15");
  // A free index that cannot join the rows becomes the batch.
  EXPECT_EQ(folded("ikj,kn->inj", {{f32, {20, 8, 3}}, {f32, {8, 30}}, {f32, {20, 30, 3}}}), "f32 NN 20x30x8 batch 3");
  // Heads that are interleaved in memory.
  EXPECT_EQ(folded("qhd,khd->hqk", {row_major({50, 8, 64}), row_major({70, 8, 64}), row_major({8, 50, 70})}),
            "f32 TN 70x50x64 batch 8");
  EXPECT_EQ(folded("ik,kj->ij", {{f32, {600}}, {f32, {30, 40}}, {f32, {20, 40}}}), "f32 NN 20x40x30");
}

TEST(Folding, CopiesOnlyTheOperandInTheWay) {
  EXPECT_EQ(folded("kil,klj->ij", {{f32, {3, 20, 5}}, {f32, {3, 5, 30}}, {f32, {20, 30}}}), "f32 TN 20x30x15 copies A");
  Operation strided = product_of(OperationKind::gemm, "", {{f32, {40, 8}, {2, 80}}, {f32, {8, 30}}, {f32, {40, 30}}});
  EXPECT_EQ(folded(strided), "f32 TN 40x30x8 copies A");
  EXPECT_EQ(to_string(fold(strided).without_copies.value().problem), "f32 NN 1x30x8 batch 40");
}

TEST(Folding, APointwiseConvolutionIsAPlainGemm) {
  Operation operation = product_of(OperationKind::convolution, "",
                                   {row_major({2, 16, 9, 9}), row_major({32, 16, 1, 1}), row_major({2, 32, 9, 9})});
  operation.strides = operation.dilations = {1, 1};
  EXPECT_EQ(folded(operation), "f32 NN 81x32x16 batch 2");
}

TEST(Folding, RefusesMalformedProducts) {
  const std::vector<TensorDescriptor> matrices{{f32, {2, 3}}, {f32, {3, 4}}, {f32, {2, 4}}};
  EXPECT_ERROR(folded("ik,kj", matrices), "does not look like");
  EXPECT_ERROR(folded("ik,kj,jl->il", matrices), "two inputs");
  EXPECT_ERROR(folded("ik,kj->ii", matrices), "repeats index 'i'");
  EXPECT_ERROR(folded("ik,kj->ix", matrices), "index 'x' in no input");
  EXPECT_ERROR(folded("ik,jk->ij", matrices), "index 'j' has size 3 in B");
  EXPECT_ERROR(folded("ikl,klj->ij", matrices), "A has 3 indices");
  EXPECT_ERROR(folded("ik,kj->ij", {matrices[0], matrices[1], {f32, {2, 4}, {1, 1}}}), "dimensions of D overlap");
  EXPECT_ERROR(folded("ik,kj->ij", {matrices[0], matrices[1], {i32, {2, 4}}}), "no GEMM from f32 and f32 to i32");
  EXPECT_ERROR(folded(product_of(OperationKind::gemm, "", {{f32, {2, 3, 5}}, matrices[1], {f32, {2, 4, 6}}})),
               "batch dimension 2 has size 5 in A");
}

TEST(Folding, RefusesMalformedConvolutions) {
  const auto convolve = [](const Shape& input, const Shape& filter, const Shape& output, std::int64_t dilation = 1) {
    Operation operation = product_of(OperationKind::convolution, "", {{f32, input}, {f32, filter}, {f32, output}});
    operation.strides = {1};
    operation.dilations = {dilation};
    return folded(operation);
  };
  EXPECT_ERROR(convolve({2, 3}, {4, 3}, {2, 4}), "rank 3 to 5");
  EXPECT_ERROR(convolve({2, 3, 8}, {4, 3, 3}, {2, 4, 8}), "an output [2, 4, 6]");
  EXPECT_ERROR(convolve({2, 3, 8}, {4, 2, 3}, {2, 4, 6}), "a filter of 3 channels");
  EXPECT_ERROR(convolve({2, 3, 8}, {4, 3, 3}, {2, 4, 1}, 4), "does not fit");
  EXPECT_ERROR(convolve({2, 3, 8}, {4, 3, 3}, {2, 4, 6}, 0), "at least 1");
}

}  // namespace
}  // namespace gemmsmith::test
