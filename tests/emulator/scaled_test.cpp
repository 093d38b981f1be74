// gfx950's scaled matrix instructions, in kernels that others made.

#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <random>
#include <regex>

#include "tests/emulator/harness.hpp"
#include "tests/emulator/small_numbers.hpp"
#include "tests/support/files.hpp"

namespace gemmsmith::emu::testing {
namespace {

using Bytes = std::vector<uint8_t>;

/// Lines of small whole numbers with scales from 1/2 to 2, whose products f32 holds exactly.
struct Lines {
  Lines(int count, int depth, const std::string& format, std::mt19937& random) : k(depth) {
    const SmallNumbers& numbers = small_numbers(format == "e4m3" ? "ocp" : format == "e5m2" ? "ocp_bf8" : format);
    packed.resize(count * k * numbers.bits / 8);
    for (int index = 0; index < count * k; ++index) {
      if (index % 32 == 0) scales.push_back(static_cast<uint8_t>(126 + random() % 3));
      const int number = static_cast<int>(random() % 9) - 4;
      values.push_back(std::ldexp(number, scales.back() - 127));
      for (int bit = 0, at = index * numbers.bits; bit < numbers.bits; ++bit, ++at)
        packed[at / 8] |= static_cast<uint8_t>((numbers.encode(number) >> bit & 1) << at % 8);
    }
  }

  float dot(int line, const Lines& other, int other_line) const {
    const auto first = values.begin() + ptrdiff_t{line} * k;
    return static_cast<float>(
        std::inner_product(first, first + k, other.values.begin() + ptrdiff_t{other_line} * k, 0.0));
  }

  int k;
  std::vector<double> values;
  Bytes packed, scales;
};

std::vector<float> run_compiled(const std::string& name, int size, const Lines& a, const Lines& b) {
  static const std::string kCode = link("gfx950", compile("gfx950", "scaled.c"));
  const Module module("gfx950", kCode);
  const DeviceArray<uint8_t> of_a(a.packed), of_b(b.packed), scales_a(a.scales), scales_b(b.scales);
  const DeviceArray<float> d(std::vector<float>(static_cast<size_t>(size) * size));
  EXPECT_EQ(module.launch(name, 1, 64,
                          {of_a.address(), of_b.address(), scales_a.address(), scales_b.address(), d.address(),
                           static_cast<uint64_t>(a.k)}),
            "");
  return d.read();
}

TEST(Scaled, CompiledKernelsAreRightInEveryFormat) {
  std::mt19937 random(1);
  for (const std::string name :
       {"e2m1_e2m1_16", "e4m3_e5m2_16", "e4m3_e2m1_16", "e2m3_e3m2_16", "e2m1_e2m1_32", "e2m3_e4m3_32"}) {
    const int size = std::stoi(name.substr(10));
    const Lines a(size, 384, name.substr(0, 4), random), b(size, 384, name.substr(5, 4), random);
    const std::vector<float> d = run_compiled(name, size, a, b);
    for (int at = 0; at < size * size; ++at) ASSERT_EQ(d[at], a.dot(at / size, b, at % size)) << name << " at " << at;
  }
}

TEST(Scaled, ExtremeScalesCancelAndTheHighestCodeIsNan) {
  std::mt19937 random(2);
  Lines a(16, 128, "e2m1", random), b(16, 128, "e2m1", random);
  for (uint8_t& scale : a.scales) scale += 126;
  for (uint8_t& scale : b.scales) scale -= 126;
  a.scales[5] = 0xff;  // of row 1
  const std::vector<float> d = run_compiled("e2m1_e2m1_16", 16, a, b);
  for (int at = 0; at < 256; ++at)
    EXPECT_TRUE(at / 16 == 1 ? std::isnan(d[at]) : d[at] == a.dot(at / 16, b, at % 16)) << at;
}

/// Tiles of 32 lines by 8 blocks, for a multiple of 256 lines.
Bytes shuffled_scales(const Lines& lines) {
  const size_t blocks = lines.k / 32;
  Bytes shuffled((lines.scales.size() / blocks + 255) / 256 * 256 * blocks);
  for (size_t at = 0; at < lines.scales.size(); ++at) {
    const size_t line = at / blocks, block = at % blocks;
    shuffled[line / 32 * 32 * blocks + block / 8 * 256 + block % 4 * 64 + line % 16 * 4 + block % 8 / 4 * 2 +
             line % 32 / 16] = lines.scales[at];
  }
  return shuffled;
}

/// Tiles of 16 lines by 16 bytes.
Bytes shuffled_weights(const Lines& lines) {
  const size_t bytes = lines.k / 2;
  Bytes shuffled(lines.packed.size());
  for (size_t at = 0; at < shuffled.size(); ++at) {
    const size_t line = at / bytes, byte = at % bytes;
    shuffled[line / 16 * 16 * bytes + byte / 16 * 256 + line % 16 * 16 + byte % 16] = lines.packed[at];
  }
  return shuffled;
}

/// Two tiles each way. Only the tokens end in a partial one, since some of these kernels store whole tiles of weights.
void check_aiter_kernel(const std::filesystem::path& file, int tile_tokens, int tile_weights) {
  const uint64_t m = tile_tokens + 5, n = uint64_t{2} * tile_weights, k = 1024;
  std::mt19937 random(3);
  const Lines tokens(static_cast<int>(m), k, "e2m1", random), weights(static_cast<int>(n), k, "e2m1", random);
  const Module module("gfx950", test::read_text(file));
  const DeviceArray<uint8_t> a(tokens.packed), b(shuffled_weights(weights));
  const DeviceArray<uint8_t> scales_a(shuffled_scales(tokens)), scales_b(shuffled_scales(weights));
  const DeviceArray<uint16_t> d(std::vector<uint16_t>((m + 31) / 32 * 32 * n));

  // Each argument has 16 bytes.
  std::vector<std::pair<uint64_t, uint64_t>> arguments;
  for (const uint64_t value : std::initializer_list<uint64_t>{
           d.address(), 0, a.address(), b.address(),        0x3f800000,         0,      n, 0,      n, 0, k, 0, k, 0,
           m,           n, k,           scales_a.address(), scales_b.address(), k / 32, 0, k / 32, 0, 0})
    arguments.emplace_back(value, 0);
  size_t bytes = 16 * arguments.size();
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, arguments.data(), HIP_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                   HIP_LAUNCH_PARAM_END};
  const std::string stem = file.stem().string();
  const hipFunction_t function = module.function("_ZN5aiter" + std::to_string(stem.size()) + stem + "E");
  ASSERT_EQ(hipModuleLaunchKernel(function, 2, 2, 1, 256, 1, 1, 0, nullptr, nullptr, extra), hipSuccess);
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);

  const std::vector<uint16_t> results = d.read();
  for (size_t at = 0; at < m * n; at += 7) {
    const auto bits = std::bit_cast<uint32_t>(tokens.dot(static_cast<int>(at / n), weights, static_cast<int>(at % n)));
    ASSERT_EQ(results[at], (bits + 0x7fff + (bits >> 16 & 1)) >> 16) << "token " << at / n << ", row " << at % n;
  }
}

TEST(Scaled, AitersMxfp4KernelsAreExact) {
  const char* checkout = std::getenv("GEMMSMITH_AITER");
  if (checkout == nullptr) GTEST_SKIP() << "GEMMSMITH_AITER names no checkout of ROCm/aiter";
  int checked = 0;
  for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(checkout) / "hsa/gfx950/f4gemm")) {
    const std::string name = entry.path().filename().string();
    std::smatch tile;
    if (!std::regex_search(name, tile, std::regex(R"(_BpreShuffle_(\d+)x(\d+)\.co)"))) continue;
    SCOPED_TRACE(name);
    check_aiter_kernel(entry.path(), std::stoi(tile[1]), std::stoi(tile[2]));
    ++checked;
  }
  EXPECT_GT(checked, 0);
}

}  // namespace
}  // namespace gemmsmith::emu::testing
