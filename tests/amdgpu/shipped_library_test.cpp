#include <set>

#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/predicates.hpp"
#include "tests/amdgpu/bench.hpp"
#include "tests/support/files.hpp"

namespace gemmsmith::test {
namespace {

std::vector<std::string> amd_architectures() {
  std::vector<std::string> names;
  for (const Hardware& hardware : known_hardware()) {
    if (hardware.vendor() == Vendor::amd) names.emplace_back(hardware.arch);
  }
  return names;
}

/// Edges in m and n, two whole K steps and a ragged one, and neither scalar trivial.
TestCase edge_case(const Kernel& kernel) {
  const Tile& tile = kernel.tile;
  const auto with_tail = [&](int tail) {
    const Problem problem = packed_problem(kernel.type, tile.m + 3, tile.n - 3, 2 * tile.k + tail);
    return with_usual_scales(problem, kernel.declares.features);
  };
  const int least_step = std::max(kernel.predicates.rows_multiple_a, 4);
  return {with_tail(accepts(kernel, with_tail(5)) ? 5 : least_step), {2}, {-3}, DataKind::integers};
}

class ShippedLibrary : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!library_) GTEST_SKIP() << "the build left " << GetParam() << " out";
  }

  std::unique_ptr<Library> library_ = open_shipped(GetParam());
};

TEST_P(ShippedLibrary, HasAKernelForAnyProblemOfEachType) {
  for (const GemmTypes& types : make_backend(hardware_for(GetParam()))->supported_types()) {
    for (int transposes = 0; transposes < 4; ++transposes) {
      Problem problem = packed_problem({types, transposes / 2 == 1, transposes % 2 == 1}, 1, 1, 1);
      problem.a = {kMaxExtent - (bits_of(types.a) < 8 ? 1 : 0), 0, std::max(size_of(types.a), 1)};
      EXPECT_NO_THROW(library_->selector().select(problem, 0)) << to_string(problem);
      if (!is_fp8(types.b)) continue;
      for (const Feature scales : {Feature::block_scales, Feature::mx_scales})
        EXPECT_NO_THROW(library_->selector().select(with_usual_scales(problem, {scales}), 0)) << to_string(problem);
    }
  }
}

TEST_P(ShippedLibrary, TakesAtMost25Megabytes) {
  const std::filesystem::path folder = build_dir() / "lib" / "gemmsmith";
  std::uintmax_t bytes = std::filesystem::file_size(folder / (GetParam() + ".table"));
  for (const CodeObject& object : library_->table().code_objects)
    bytes += std::filesystem::file_size(folder / object.file);
  EXPECT_LE(bytes, 25'000'000U);
}

// Processors of a family that get the same instructions share the work by default: each type and transpose of each
// processor runs, and their kernels are dealt out among them.
TEST_P(ShippedLibrary, KernelsVerify) {
  const Hardware& hardware = hardware_for(GetParam());
  const auto kind_of = [](const Hardware& one) { return std::pair(one.family, one.arch == "gfx1010"); };
  std::size_t members = 0;
  std::size_t place = 0;
  for (const Hardware& other : known_hardware()) {
    if (other.arch == hardware.arch) place = members;
    if (kind_of(other) == kind_of(hardware)) ++members;
  }
  std::set<ProblemType> seen;
  const std::vector<Kernel>& kernels = library_->table().kernels;
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    const Kernel& kernel = kernels[index];
    const bool is_last_chance =
        !seen.contains(kernel.type) && (index + 1 == kernels.size() || kernels[index + 1].type != kernel.type);
    if (index % members != place && !is_last_chance && !long_run()) continue;
    seen.insert(kernel.type);
    ASSERT_EQ(failure_of(*library_, {&kernel}, edge_case(kernel)), "");
  }
  EXPECT_EQ(seen.size(), 4 * make_backend(hardware)->supported_types().size());
}

INSTANTIATE_TEST_SUITE_P(Target, ShippedLibrary, testing::ValuesIn(amd_architectures()), arch_name());

}  // namespace
}  // namespace gemmsmith::test
