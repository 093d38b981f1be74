#include <gmock/gmock.h>

#include <random>

#include "generator/amdgpu/emit/lds_tile.hpp"
#include "generator/amdgpu/plan/proposals.hpp"
#include "generator/library_builder.hpp"
#include "logic/amdgpu/arguments.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/launch_plan.hpp"
#include "tests/amdgpu/bench.hpp"

namespace gemmsmith::test {
namespace {

using testing::HasSubstr;

TEST(Banks, ASwizzleRemovesTheConflictsOfAColumnWalk) {
  constexpr BankRule kRule[] = {{16, 128, {1, 2, 4}}};
  AccessPattern column{{{{0, 6, 128}}}, {0}, 16, kRule};
  EXPECT_EQ(conflict_cycles(column, 64), 8 * 7);
  column.layout.swizzle = best_swizzle({column}, 16, 64, 14);
  EXPECT_EQ(conflict_cycles(column, 64), 0);
}

TEST(Planning, GivesTheReasonForARejection) {
  const auto reason = [](Tile tile, Grid waves) {
    const auto backend = make_backend(hardware_for("gfx942"));
    return backend->plan({problem_type("gfx942", "f16", "TN"), tile, waves}).error();
  };
  EXPECT_EQ(reason({100, 128, 64}, {2, 2}), "with 2x2 waves, a tile must be a multiple of 32x32");
  EXPECT_EQ(reason({512, 512, 64}, {2, 2}), "it needs 1024 accumulator registers, of 256");
  EXPECT_EQ(reason({256, 256, 128}, {2, 2}), "it needs 131072 bytes of LDS, of 65536");
  EXPECT_THAT(reason({128, 128, 8}, {2, 2}), HasSubstr("too shallow"));
  EXPECT_THAT(reason({96, 128, 64}, {3, 1}), HasSubstr("powers of two"));
}

TEST(Planning, RefusesTheOtherEncodingOfEightBitFloats) {
  const auto check = [](const char* arch, const char* types) {
    return [=] { check_supported(*make_backend(hardware_for(arch)), parse_gemm_types(types, Fp8Encoding::ocp)); };
  };
  EXPECT_THAT(check("gfx942", "e4m3:f32"), testing::ThrowsMessage<Error>(HasSubstr("are FNUZ")));
  EXPECT_THAT(check("gfx950", "e4m3_fnuz:f32"), testing::ThrowsMessage<Error>(HasSubstr("are OCP")));
  EXPECT_THAT(check("gfx1100", "f8:f32"), testing::ThrowsMessage<Error>(HasSubstr("no 8-bit floats")));
}

TEST(Generation, GivesTheSameBytesOnAnyNumberOfCores) {
  const auto backend = make_backend(hardware_for("gfx942"));
  std::vector<Kernel> kernels = backend->propose(problem_type("gfx942", "f16", "NT"), Breadth::search);
  kernels.resize(40);
  const auto checksums = [&](int jobs) {
    std::vector<std::uint64_t> sums;
    for (const CodeObject& object : build_library(*backend, kernels, {jobs, false}).table.code_objects) {
      sums.push_back(object.checksum);
    }
    return sums;
  };
  EXPECT_THAT(checksums(1), testing::AllOf(testing::SizeIs(2), checksums(3)));
}

TEST(Launching, AGridBeyondHipsLimitIsCut) {
  struct Recorder final : LaunchSink {
    void launch(const Launch& launch) override {
      const auto& arguments = *reinterpret_cast<const amdgpu::Arguments*>(launch.arguments.data());
      EXPECT_EQ(std::int64_t{arguments.first_batch} * 3 + arguments.first_workgroup, workgroups);
      EXPECT_LT(std::int64_t{launch.workgroups} * launch.threads, std::int64_t{1} << 32);
      workgroups += launch.workgroups;
    }
    std::int64_t workgroups = 0;
  } recorder;
  const Hardware& hardware = hardware_for("gfx942");
  const Kernel kernel = make_backend(hardware)->fallback(problem_type("gfx942", "f32", "NN"));
  const Problem problem = packed_problem(kernel.type, 3 * kernel.tile.m, 1, 1, 100'000'000);
  launch_planner(hardware).launch({&kernel}, problem, {}, hardware, recorder);
  EXPECT_EQ(recorder.workgroups, 300'000'000);
}

class Proposals : public testing::TestWithParam<std::string> {};

TEST_P(Proposals, OfLargeTilesHaveNoBankConflicts) {
  const Hardware& hardware = hardware_for(GetParam());
  const amdgpu::Target target = amdgpu::target_for(hardware);
  for (const GemmTypes& types : make_backend(hardware)->supported_types()) {
    for (const bool transposed : {false, true}) {
      for (const amdgpu::KernelPlan& plan : propose_plans(target, {types, transposed, !transposed}, Breadth::library)) {
        if (std::min(plan.tile.m, plan.tile.n) < 64 || plan.streams()) continue;
        for (const amdgpu::Side side : amdgpu::kSides) {
          const auto [writes, reads] = plan_lds_patterns(plan, side);
          EXPECT_EQ(conflict_cycles(writes, target.wave_size) + conflict_cycles(reads, target.wave_size), 0)
              << describe(plan).name << " side " << side;
        }
      }
    }
  }
}

TEST_P(Proposals, ComeBackFromTheirParameters) {
  const auto backend = make_backend(hardware_for(GetParam()));
  for (const Kernel& kernel : backend->propose(problem_type(GetParam(), "bf16", "TN"), Breadth::search)) {
    const auto& traits = std::get<amdgpu::Traits>(kernel.traits);
    KernelRequest request{kernel.type, kernel.tile, kernel.waves, traits.lds_buffers};
    request.aligned = traits.direct_to_lds || traits.lds_buffers == 0;
    request.prefetch = traits.prefetch;
    request.k_waves = traits.k_waves;
    const auto again = backend->plan(request);
    EXPECT_TRUE(again && *again == kernel) << kernel.name;
  }
}

INSTANTIATE_TEST_SUITE_P(Family, Proposals, testing::ValuesIn(kFamilies), arch_name());

}  // namespace
}  // namespace gemmsmith::test
