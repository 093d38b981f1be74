#include "tests/groups/problems.hpp"

#include <algorithm>

#include "tests/amdgpu/bench.hpp"

namespace gemmsmith::test {

std::vector<std::string> grouped_architectures() {
  std::vector<std::string> all = kFamilies;
  all.emplace_back("sm_90a");
  return all;
}

std::vector<ProblemType> grouped_types(const Backend& backend) {
  constexpr std::pair<std::string_view, std::string_view> kSample[] = {
      {"bf16", "TN"},    {"f16", "NN"},     {"bf16", "NT"},      {"f16:f32", "NT"},
      {"f16:f32", "TT"}, {"f8:bf16", "TN"}, {"bf8,f8:f8", "TN"}, {"f8:f32", "NT"}};
  const std::vector<GemmTypes> supported = backend.supported_types();
  std::vector<ProblemType> types;
  for (const auto& [names, order] : kSample) {
    const ProblemType type = problem_type(std::string(backend.hardware().arch), names, order);
    if (std::ranges::count(supported, type.types) != 0) types.push_back(type);
  }
  return types;
}

Problem grouped_problem(const ProblemType& type, Batching form, const Tile& sizes, std::int64_t groups,
                        const Epilogue& epilogue) {
  return with_packed_layouts({.type = type,
                              .m = sizes.m,
                              .n = sizes.n,
                              .k = sizes.k,
                              .batch = groups,
                              .batching = form,
                              .epilogue = epilogue});
}

}  // namespace gemmsmith::test
