// Kernels compiled by clang must give right results and no report.

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <sstream>

#include "tests/emulator/harness.hpp"
#include "tests/emulator/small_numbers.hpp"

namespace gemmsmith::emu::testing {
namespace {

#include "tests/emulator/kernels/arithmetic.c"  // NOLINT(bugprone-suspicious-include)

std::vector<std::string> kernel_names(const std::string& assembly) {
  std::vector<std::string> names;
  std::istringstream words(assembly);
  for (std::string word; words >> word;) {
    if (word == ".amdhsa_kernel" && words >> word) names.push_back(word);
  }
  return names;
}

std::vector<int> random_numbers(int count, std::mt19937& random) {
  std::vector<int> numbers(count);
  for (int& number : numbers) number = static_cast<int>(random() % 9) - 4;
  return numbers;
}

std::vector<char> encode_all(const std::vector<int>& numbers, const SmallNumbers& format) {
  std::vector<char> bytes;
  for (const int number : numbers) {
    for (int bit = 0; bit < format.bits; bit += 8) bytes.push_back(static_cast<char>(format.encode(number) >> bit));
  }
  return bytes;
}

/// The report of a launch of one of gemm.c's kernels, or else what is wrong with its result.
template <typename Out>
std::string check_gemm(const Module& module, const std::string& name, int lanes) {
  constexpr int m = 37, n = 67, k = 131, alpha = 3, beta = -2;
  std::mt19937 random(1);
  const std::vector<int> a = random_numbers(m * k, random), b = random_numbers(n * k, random),
                         c = random_numbers(m * n, random);
  const SmallNumbers& format = small_numbers(name.substr(0, name.find('_')));
  const DeviceArray<char> device_a(encode_all(a, format)), device_b(encode_all(b, format));
  const DeviceArray<Out> device_d(std::vector<Out>(c.begin(), c.end()));

  std::string report = module.launch(
      name, {2, 3}, 4 * lanes,
      {device_a.address(), device_b.address(), device_d.address(), m, n, k, alpha, static_cast<uint32_t>(beta)});
  const std::vector<Out> d = device_d.read();
  for (int at = 0; at < m * n && report.empty(); ++at) {
    const int* row = &a[at % m * k];
    const int expected = alpha * std::inner_product(row, row + k, &b[at / m * k], 0) + beta * c[at];
    if (d[at] != static_cast<Out>(expected)) report = "wrong result at element " + std::to_string(at);
  }
  return report;
}

std::string check_gemm(const Module& module, const std::string& name, const std::string& target) {
  if (name.starts_with("f64")) return check_gemm<double>(module, name, wave_size(target));
  if (name.starts_with("i8")) return check_gemm<int>(module, name, wave_size(target));
  return check_gemm<float>(module, name, wave_size(target));
}

class Compiled : public ::testing::TestWithParam<std::string> {};

TEST_P(Compiled, GemmsAreRightAndDrawNoReport) {
  const std::string assembly = compile(GetParam(), "gemm.c");
  const Module module(GetParam(), link(GetParam(), assembly));
  const std::vector<std::string> names = kernel_names(assembly);
  ASSERT_GE(names.size(), 4U);
  RecordProperty("kernels", static_cast<int>(names.size()));
  for (const std::string& name : names) EXPECT_EQ(check_gemm(module, name, GetParam()), "") << name;
}

TEST_P(Compiled, ArithmeticMatchesTheHostBitForBit) {
  constexpr int kCases = 250;
  const Words corners{0, 1, 0x7fffffff, 0x80000000, 0xffffffff};
  Words in;
  std::mt19937 random(2);
  while (in.size() < size_t{3} * kCases)
    in.push_back(random() % 4 == 0 ? corners[random() % corners.size()] : random());
  std::vector<uint64_t> expected(size_t{kResultsPerCase} * kCases);
  for (size_t index = 0; index < kCases; ++index) evaluate(&in[3 * index], &expected[kResultsPerCase * index]);

  const Module module(GetParam(), link(GetParam(), compile(GetParam(), "arithmetic.c", "-ffp-contract=off")));
  for (const bool by_lane : {true, false}) {
    const DeviceArray<uint32_t> input(in);
    const DeviceArray<uint64_t> output(std::vector<uint64_t>(expected.size()));

    ASSERT_EQ(module.launch(by_lane ? "by_lane" : "by_workgroup", by_lane ? 1 : kCases, by_lane ? kCases : 1,
                            {input.address(), output.address()}),
              "");
    const std::vector<uint64_t> results = output.read();
    for (size_t at = 0; at < results.size(); ++at) {
      ASSERT_EQ(results[at], expected[at])
          << "expression " << at % kResultsPerCase << ", case " << at / kResultsPerCase << (by_lane ? ", by lane" : "");
    }
  }
}

TEST_P(Compiled, FindsItsIdsWhereTheLaunchPutsThem) {
  const Words expected = counting(size_t{2} * 3 * 4 * 5 * 6 * 7);
  const DeviceArray<uint32_t> out(Words(expected.size(), ~0U));
  const Module module(GetParam(), link(GetParam(), compile(GetParam(), "ids.c")));
  EXPECT_EQ(module.launch("count_off", {2, 3, 4}, {5, 6, 7}, {out.address()}), "");
  EXPECT_EQ(out.read(), expected);
}

INSTANTIATE_TEST_SUITE_P(Families, Compiled, ::testing::ValuesIn(kFamilies),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace gemmsmith::emu::testing
