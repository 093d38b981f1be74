// The C interface itself, and the libraries and logs of a context.

#include <set>

#include "logic/library/table.hpp"
#include "tests/runtime/small_gemm.hpp"
#include "tests/support/files.hpp"

namespace gemmsmith::test {
namespace {

TEST(CInterface, ReportsFailuresByStatusAndText) {
  gemmsmith_context* context = shared_context().get();
  EXPECT_EQ(gemmsmith_context_create(&context, "gpu", nullptr), GEMMSMITH_ERROR_INVALID);
  EXPECT_EQ(context, nullptr);
  EXPECT_STREQ(gemmsmith_last_error(), "'gpu' is not a device: use a name like hip:0, cuda:0 or emu:gfx942");
  EXPECT_EQ(gemmsmith_context_create(&context, "hip:99", nullptr), GEMMSMITH_ERROR_ENVIRONMENT);
  EXPECT_EQ(gemmsmith_context_create(&context, device_under_test().c_str(), "/no/such"), GEMMSMITH_ERROR_LIBRARY);
  EXPECT_EQ(gemmsmith_context_create(nullptr, nullptr, nullptr), GEMMSMITH_ERROR_INVALID);
  EXPECT_EQ(gemmsmith_plan_execute(nullptr, nullptr, 0, nullptr, 0, nullptr), GEMMSMITH_ERROR_INVALID);
  EXPECT_ERROR(Tensor(static_cast<gemmsmith_type>(200)), "200 is not a gemmsmith_type");
  EXPECT_ERROR(api::Operation::gemm().option(GEMMSMITH_CONJUGATE_A, 2), "2 is not 0 or 1");
  EXPECT_ERROR(plan_of(api::Operation::gemm()), "has no tensor A");
  EXPECT_ERROR(api::Operation::convolution({}), "1 to 3 spatial dimensions");
}

TEST(CInterface, OffersDescriptorsAndCommonDimensions) {
  const Tensor tensor = Tensor(GEMMSMITH_F16, {4}, {}, 2).appended(3, 8).appended(2);
  EXPECT_EQ(tensor.text(), "f16[4, 3, 2] strides [1, 8, 24] offset 2");
  EXPECT_EQ(std::tuple(tensor.padding(1), tensor.logical_elements(), tensor.allocated_elements()),
            std::tuple(4, 24, 46));
  EXPECT_TRUE(tensor.collapsed(1, 2) == Tensor(GEMMSMITH_F16, {4, 6}, {1, 8}, 2));
  EXPECT_EQ(Tensor::row_major(GEMMSMITH_F32, {2, 3, 4}).strides(), (Shape{12, 4, 1}));
  EXPECT_EQ(api::common_dimensions({2, 32, 2560}, {64, 1280, 2}).value().sizes, (Shape{2, 32, 1280, 2}));
  EXPECT_FALSE(api::common_dimensions({6, 4}, {4, 6}));
}

TEST(CInterface, ExplainsSelectionsOnlyWhenAsked) {
  const auto printed_by_a_plan = [] {
    const Tensor odd(GEMMSMITH_F16, {8, 8}, {1, 1 << 30});
    const api::Context context(device_under_test().c_str());
    testing::internal::CaptureStderr();
    const Plan plan(context, api::Operation::gemm()
                                 .tensor(GEMMSMITH_A, 1, odd)
                                 .tensor(GEMMSMITH_B, 2, odd)
                                 .tensor(GEMMSMITH_D, 3, Tensor(GEMMSMITH_F16, {8, 8})));
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(printed_by_a_plan(), "");
  setenv("GEMMSMITH_VERBOSE", "1", 1);
  const std::string explanation = printed_by_a_plan();
  unsetenv("GEMMSMITH_VERBOSE");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "best    gemm_f16_NN_", explanation);
  if (device_under_test().starts_with("cuda:")) return;  // whose kernels all take this leading dimension
  EXPECT_PRED_FORMAT2(testing::IsSubstring, ": leading dimension: it takes", explanation);
}

/// A library of the shipped f32 NN kernels, with the last candidate recorded as the winner of one size.
class TunedLibrary : public testing::Test {
 protected:
  TunedLibrary() {
    const std::filesystem::path shipped = lib_dir() / "gemmsmith";
    table = read_table(shipped, shared_context().architecture());
    std::erase_if(table.kernels, [](const Kernel& kernel) { return kernel.type != ProblemType{}; });
    std::set<std::string> needed;
    for (const Kernel& kernel : table.kernels) {
      needed.insert(kernel.entry_point());
      needed.insert(kernel.helpers.begin(), kernel.helpers.end());
    }
    std::erase_if(table.code_objects, [&](const CodeObject& object) {
      return std::ranges::none_of(object.entry_points, [&](const std::string& name) { return needed.contains(name); });
    });
    for (CodeObject& object : table.code_objects) object.bytes = read_code_object(shipped, object);
    table.tuned = {{packed_problem({}, gemm.m, gemm.n, gemm.k), winner}};
    write_library(folder.path(), table);
  }
  api::Context open() const { return api::Context(device_under_test().c_str(), folder.path().c_str()); }

  Gemm gemm{12, 10, 8};
  std::string winner = plan_of(gemm.operation().option(GEMMSMITH_WORKSPACE_LIMIT, 0)).candidates().back().name;
  ScratchDir folder;
  Table table;
};

TEST_F(TunedLibrary, IsPreferredAndBackedByTheShippedOne) {
  const api::Context context = open();
  EXPECT_EQ(Plan(context, gemm.operation()).solution(), winner);
  const Plan transposed(context, gemm.operation().tensor(GEMMSMITH_A, 1, Tensor::row_major(GEMMSMITH_F32, {12, 8})));
  EXPECT_TRUE(transposed.solution().starts_with("gemm_f32_TN"));
}

TEST_F(TunedLibrary, NeverLaunchesADamagedCodeObject) {
  for (CodeObject& object : table.code_objects) {
    object.bytes.back() ^= 1;
    folder.write(object.file, object.bytes);
  }
  EXPECT_ERROR(Plan(open(), gemm.operation()), "its checksum is not the one in its table");
}

TEST_F(TunedLibrary, LogsEachCall) {
  setenv("GEMMSMITH_LOG", (folder / "calls.log").c_str(), 1);
  const api::Context context = open();
  unsetenv("GEMMSMITH_LOG");
  gemm.run(Plan(context, gemm.operation().scalar(GEMMSMITH_BETA, 0.5).option(GEMMSMITH_ACTIVATION, GEMMSMITH_GELU)));
  EXPECT_EQ(read_text(folder / "calls.log"),
            "gemmsmith-gemm types=f32 trans=NN m=12 n=10 k=8 batch=1 lda=12 ldb=8 ldc=12 ldd=12 stride_a=0 stride_b=0 "
            "stride_c=0 stride_d=0 alignment_a=256 alignment_b=256 alignment_c=256 alignment_d=256 activation=gelu "
            "alpha=1 beta=0.5 arch=" +
                table.arch + " solution=" + winner + "\n");
}

}  // namespace
}  // namespace gemmsmith::test
