// Tensile's own configs, from the file to a verified kernel.
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "logic/base/error.hpp"
#include "runtime/library/library.hpp"
#include "tests/support/files.hpp"
#include "tuner/library/recipe.hpp"
#include "tuner/search/proof.hpp"
#include "tuner/verify/verify.hpp"

namespace gemmsmith {
namespace {

std::set<std::filesystem::path> tensile_configs() {
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(*test::corpus_dir() / "tensile/configs")) {
    if (entry.path().extension() == ".yaml") files.insert(entry.path());
  }
  return files;
}

/// Verifies a kernel as `tune` would on the emulator.
std::string failure_of(const Backend& backend, const Kernel& kernel, const Problem& problem) {
  const Library library(open_device("emu:gfx942"),
                        build_library(backend, {&kernel, 1}, {.with_utilities = false}).table);
  const Solution solution = library.selector().select(problem).solution;
  const TestCase test = proof_for(solution, problem, library.device().info());
  const std::size_t workspace =
      library.selector().planner().workspace_bytes(solution, test.problem, backend.hardware());
  const auto launch = [&](const Operands& operands) { library.run(solution, test.problem, operands); };
  return verify(library.device(), test, workspace, launch).failure;
}

TEST(TensileCorpus, ConfigsArePlannedAndTheirKernelsVerifyAcrossTheTypes) {
  if (!test::corpus_dir()) GTEST_SKIP();
  constexpr int kConfigsPerType = 5;
  const std::unique_ptr<Backend> backend = make_backend(hardware_for("gfx942"));
  int planned = 0, verified = 0;
  std::map<GemmTypes, int> configs_by_types;
  for (const std::filesystem::path& file : tensile_configs()) {
    Config config;
    try {
      config = read_config(file, backend->hardware());
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::unsupported) << error.what();
      continue;
    }
    EXPECT_FALSE(plan_library(*backend, config).table.kernels.empty()) << file;
    ++planned;
    const ProblemGroup& group = config.groups.front();
    if (group.problems.empty() || group.requests.empty()) continue;
    const Kernel kernel = nearest_kernel(*backend, group.requests.front());
    const Problem& problem = group.problems.back().problem;
    if (!accepts(kernel, problem) || ++configs_by_types[group.type.types] > kConfigsPerType) continue;
    EXPECT_EQ(failure_of(*backend, kernel, problem), "") << file;
    ++verified;
  }
  EXPECT_GE(planned, 248);
  EXPECT_GE(verified, 30);
  EXPECT_GE(configs_by_types.size(), 8);
}

}  // namespace
}  // namespace gemmsmith
