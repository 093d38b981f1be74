// Every kind of quantised GEMM, with the kernels that libraries ship.

#include <algorithm>
#include <deque>

#include <numeric>

#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/fallback.hpp"
#include "logic/gemm/predicates.hpp"
#include "tests/terms/device_numbers.hpp"
#include "tests/terms/kernels.hpp"
#include "tuner/verify/verify.hpp"

namespace gemmsmith::test {
namespace {

class Quantised : public OnEachDevice {
 protected:
  /// Kernels of a kind differ in their tiles, their orders and their types of D.
  using Kind = std::tuple<DataType, DataType, Features, bool, bool>;

  std::map<Kind, std::vector<const Kernel*>> kinds() const {
    std::map<Kind, std::vector<const Kernel*>> all;
    for (const Kernel& kernel : library_->table().kernels) {
      const GemmTypes& types = kernel.type.types;
      const Features features = kernel.declares.features;
      if ((features & kBlockFeatures).empty() && types.accumulator() == types.compute()) continue;
      all[{types.a, types.b, features & (kScaleFeatures | kGroupFeatures), is_fallback(kernel),
           takes_only_groups(kernel)}]
          .push_back(&kernel);
    }
    return all;
  }

  void verify(const Kernel& kernel, const TestCase& test, int split_k) {
    const Solution split{&kernel, {.split_k = split_k}};
    const Solution solution = library_->selector().fits(split, test.problem) ? split : Solution{&kernel};
    const auto launch = [&](const Operands& operands) { library_->run(solution, test.problem, operands); };
    const Verdict verdict =
        Trial(library_->device(), test).run(workspace_bytes(solution, test.problem), launch, count(1, 2));
    EXPECT_EQ(verdict.failure, "") << solution_name(solution) << " on " << to_string(test);
  }

  /// A case that the kernel accepts.
  TestCase draw_case(const Kernel& kernel, const CaseLimits& limits) {
    TestCase test;
    do test = random_test_case(random_(), kernel.type, limits);
    while (!library_->selector().fits({&kernel}, test.problem));
    return test;
  }
};

TEST_P(Quantised, RandomProblemsOfEachKindVerify) {
  ASSERT_GE(kinds().size(), 2U);
  for (const auto& [kind, kernels] : kinds()) {
    for (int round = 0; round < count(4, 16); ++round) {
      const Kernel& kernel = *pick(kernels);
      verify(kernel, draw_case(kernel, limits_for(kernel)), round % 2 == 0 ? 1 : 2 + static_cast<int>(random_() % 3));
    }
  }
}

/// A Hopper kernel that parks its tiles must wait for the tile before to leave.
TEST_P(Quantised, BlocksOfEachSwappedKernelTakeSeveralTiles) {
  int checks = 0;
  for (const Kernel& kernel : library_->table().kernels) {
    const auto* traits = std::get_if<hopper::Traits>(&kernel.traits);
    if (traits == nullptr || !traits->swapped || !takes_only_block_scales(kernel)) continue;
    const Problem problem = packed_problem(kernel.type, 20 * kernel.tile.m + 40, 3 * kernel.tile.n + 5, 144, 4);
    verify(kernel, {with_usual_scales(problem, kernel.declares.features)}, 1);
    ++checks;
  }
  EXPECT_EQ(checks > 0, library_->selector().hardware().vendor() == Vendor::nvidia);
}

TEST_P(Quantised, EachGroupHasItsOwnScales) {
  for (const auto& [kind, kernels] : kinds()) {
    const Kernel& kernel = *pick(kernels);
    if (!kernel.declares.features.has(Feature::column_groups) ||
        (!takes_only_block_scales(kernel) && !kernel.type.types.widens_weights()))
      continue;
    for (const Batching form : {Batching::column_groups, Batching::counted_groups}) {
      Problem problem = with_usual_scales(packed_problem(kernel.type, 144, 72, 384, 3), kernel.declares.features);
      problem.batching = form;
      verify(kernel, {with_packed_layouts(problem)}, 1);
    }
  }
}

/// Each column of B picks one value of k, so that D shows single elements of A times their scales.
class CodesAndScales {
 public:
  CodesAndScales(const Kernel& kernel, ScaleMode mode)
      : problem_(packed_problem(kernel.type, kRows, kColumns, kDepth)) {
    problem_.epilogue.scale_a = mode;
    if (!types_.widens_weights()) problem_.epilogue.scale_b = mode == ScaleMode::mx ? mode : ScaleMode::block_1x128;
  }

  const Problem& problem() const { return problem_; }

  void check(const Library& library, const Kernel& kernel) const {
    Numbers a, b, d;
    for (int index = 0; index < kRows * kDepth; ++index) a.push_back(code(index / kDepth, index % kDepth));
    for (int index = 0; index < kColumns * kDepth; ++index)
      b.push_back(index % kDepth == picked_k(index / kDepth) ? 1 : 0);
    const Numbers rows = scaled(Role::scale_a, a), columns = scaled(Role::scale_b, b);
    for (auto column = columns.begin(); column != columns.end(); column += kDepth) {
      for (auto row = rows.begin(); row != rows.end(); row += kDepth)
        d.push_back(std::inner_product(row, row + kDepth, column, 0.0));
    }

    Device& device = library.device();
    const DeviceNumbers of_a(device, types_.a, a), of_b(device, types_.b, b),
        of_d(device, types_.d, Numbers(d.size(), 5));
    const DeviceBuffer workspace(
        device, library.selector().planner().workspace_bytes({&kernel}, problem_, library.selector().hardware()));
    Operands operands{.a = of_a.address(), .b = of_b.address(), .d = of_d.address(), .workspace = workspace.address()};
    std::deque<DeviceNumbers> scales;
    for (const ScaleTensor& tensor : scale_tensors(problem_)) {
      Numbers values;
      for (std::int64_t index = 0; index < tensor.usual_matrix_stride; ++index)
        values.push_back(scale(tensor.role, index % tensor.usual_strides.depth, index / tensor.usual_strides.depth));
      tensor.place(operands, scales.emplace_back(device, tensor.block.type, values).address());
    }
    library.run({&kernel}, problem_, operands);
    // CDNA 2 takes denormal inputs for zero.
    of_d.expect(d, types_.b == DataType::f16 ? 0x1p-14 : 0x1p-126);
  }

 private:
  static constexpr int kRows = 5 * 128, kColumns = 32, kDepth = 256;

  static int picked_k(int column) { return 8 * column + column % 8; }

  /// Only one row in 16 has codes that are not finite, since they spoil the whole row.
  double code(int row, int k) const {
    const auto bits = static_cast<std::byte>((37 * row + k) % (1 << bits_of(types_.a)));
    const double value = load_number(types_.a, &bits);
    return std::isfinite(value) || row % 16 == 15 ? value : 0;
  }

  /// Blocks of lines take turns at being plain, huge, tiny, NaN in their second block of k, and negative.
  double scale(Role role, std::int64_t line, std::int64_t block) const {
    const bool is_mx = problem_.epilogue.scale_a == ScaleMode::mx;
    const int reach = !types_.widens_weights() ? 55 : types_.b == DataType::f16 ? 7 : 119;
    switch (line % (role == Role::scale_a ? 5 : 4)) {
      case 1: return std::ldexp(1, reach - static_cast<int>(block % 2));
      case 2: return std::ldexp(1, -reach - 7);
      case 3: return block == 1 ? NAN : 2;
      case 4: return is_mx ? 0.25 : -0.75;
      default: return 1;
    }
  }

  /// The lines of A or B, times their scales.
  Numbers scaled(Role role, Numbers codes) const {
    const BlockScales block =
        block_scales(role == Role::scale_a ? problem_.epilogue.scale_a : problem_.epilogue.scale_b, types_);
    for (int index = 0; block && index < std::ssize(codes); ++index) {
      codes[index] *= scale(role, index / kDepth / block.lines, index % kDepth / block.depth);
      if (types_.widens_weights()) codes[index] = round_to(types_.b, codes[index]);
    }
    return codes;
  }

  Problem problem_;
  const GemmTypes& types_ = problem_.type.types;
};

TEST_P(Quantised, EveryCodeMeetsExtremeAndNanScales) {
  int checks = 0;
  for (auto [kind, kernels] : kinds()) {
    std::erase_if(kernels, [](const Kernel* kernel) {
      const GemmTypes& types = kernel->type.types;
      return !kernel->type.trans_a || kernel->type.trans_b ||
             types.d != (types.widens_weights() ? types.b : DataType::bf16);
    });
    for (const ScaleMode mode :
         {ScaleMode::block_1x32, ScaleMode::block_1x128, ScaleMode::block_128x128, ScaleMode::mx}) {
      if (kernels.empty()) break;
      const Kernel& kernel = *pick(kernels);
      const CodesAndScales test(kernel, mode);
      if (!conflict_in_settings(test.problem()).empty() || !accepts(kernel, test.problem())) continue;
      SCOPED_TRACE(kernel.name + " on " + to_string(test.problem()));
      test.check(*library_, kernel);
      ++checks;
    }
  }
  const auto has_weights = [](const Kernel& kernel) { return kernel.type.types.widens_weights(); };
  EXPECT_EQ(checks > 0, std::ranges::any_of(library_->table().kernels, has_weights));
}

INSTANTIATE_TEST_SUITE_P(, Quantised, testing::ValuesIn(device_ids()), name_of_device);

}  // namespace
}  // namespace gemmsmith::test
