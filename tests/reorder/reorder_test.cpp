#include "logic/reorder/reorder.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>
#include <random>

#include "generator/library_builder.hpp"
#include "logic/base/error.hpp"
#include "logic/types/numeric.hpp"
#include "runtime/library/library.hpp"

namespace gemmsmith {
namespace {

/// The 4-bit types come last, and only quantising and unpacking take them.
constexpr int kWholeByteTypes = static_cast<int>(DataType::i4);

using Bytes = std::vector<std::uint8_t>;

/// A tensor in a buffer that ends where it does.
struct Tensor {
  Bytes bytes;
  std::size_t origin = 0;  // of the element at index 0
};

struct Case {
  Reorder reorder;
  ReorderScalars scalars;
  Tensor source, destination;
};

std::string describe(const Case& test) {
  const auto& [scale, beta] = test.scalars;
  std::string text =
      fmt::format("{} to {}, scale {} {}i, beta {} {}i, axes", name(test.reorder.source_type),
                  name(test.reorder.destination_type), scale.real, scale.imaginary, beta.real, beta.imaginary);
  for (const auto& [size, from, to] : test.reorder.axes) text += fmt::format(" {}:{}:{}", size, from, to);
  return text;
}

class CaseMaker {
 public:
  explicit CaseMaker(std::uint64_t seed) : random_(seed) {}

  Case make(bool copies, std::int64_t max_elements) {
    Case test;
    Reorder& reorder = test.reorder;
    do {
      reorder.source_type = any_type();
      reorder.destination_type = copies ? reorder.source_type : any_type();
    } while (is_complex(reorder.source_type) && !is_complex(reorder.destination_type));
    if (!copies) {
      test.scalars.scale = any_scalar(1, reorder.destination_type);
      test.scalars.beta = any_scalar(0, reorder.destination_type);
    }
    for (int rank = below(6); rank > 0; --rank) {
      const int most = std::max<int>(1, rank == 1 || below(2) == 0 ? max_elements : std::sqrt(max_elements));
      const int size = below(3) == 0 ? std::min(most, 1 << below(8)) : 1 + below(most / rank + 1);
      reorder.axes.push_back({size});
      max_elements /= size;
    }
    test.source = lay_out(reorder, &ReorderAxis::source_stride, reorder.source_type);
    test.destination = lay_out(reorder, &ReorderAxis::destination_stride, reorder.destination_type);
    if (!reorder.axes.empty() && below(10) == 0) reorder.axes[0].source_stride = 0;
    return test;
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }
  DataType any_type() { return static_cast<DataType>(below(kWholeByteTypes)); }

  Scalar any_scalar(double usual, DataType type) {
    if (below(2) == 0) return {usual};
    return {(below(200) - 100) / 12.0, is_complex(type) && below(2) == 0 ? below(30) / 7.0 : 0};
  }

  /// Axes come in any order, and some are padded or run backwards.
  Tensor lay_out(Reorder& reorder, std::int64_t ReorderAxis::* stride, DataType type) {
    if (below(3) != 0) std::ranges::shuffle(reorder.axes, random_);
    std::int64_t next = below(8) == 0 ? 2 : 1, before = 0, after = 1;
    for (ReorderAxis& axis : reorder.axes) {
      axis.*stride = below(10) == 0 ? -next : next;
      (axis.*stride < 0 ? before : after) += (axis.size - 1) * next;
      next = next * axis.size + (below(4) == 0 ? below(4) : 0);
    }
    const DataType part = real_type(type);
    const std::size_t origin = before * size_of(type) + (below(3) == 0 ? size_of(part) : 0);
    Bytes bytes(origin + after * size_of(type));
    // Random bits cover the special values, and moderate numbers the rounding into narrower types.
    for (std::size_t at = 0; at < bytes.size(); at += size_of(part)) {
      const std::uint64_t bits = random_();
      std::memcpy(&bytes[at], &bits, size_of(part));
      if (below(2) == 0) store_number(part, std::ldexp(below(8192) - 4096, below(40) - 30), &bytes[at]);
    }
    return {bytes, origin};
  }

  std::mt19937_64 random_;
};

/// Compares bits, but takes any NaN for any other.
testing::AssertionResult same_numbers(DataType type, const Bytes& actual, const Bytes& expected) {
  const std::size_t size = size_of(real_type(type));
  for (std::size_t at = 0; at < expected.size(); at += size) {
    if (std::memcmp(&actual[at], &expected[at], size) == 0) continue;
    const double got = load_number(type, &actual[at]), wanted = load_number(type, &expected[at]);
    if (std::isnan(got) && std::isnan(wanted)) continue;
    return testing::AssertionFailure() << fmt::format("byte {} holds {}, not {}", at, got, wanted);
  }
  return testing::AssertionSuccess();
}

Bytes host_result(const Case& test) {
  Bytes result = test.destination.bytes;
  reorder_on_host(test.reorder, &test.source.bytes[test.source.origin], &result[test.destination.origin], test.scalars);
  return result;
}

TEST(HostReorder, MovesWhatAPlainLoopMoves) {
  CaseMaker maker(1);
  for (int round = 0; round < 200; ++round) {
    const Case test = maker.make(true, 300);
    const int size = size_of(test.reorder.source_type);
    Bytes expected = test.destination.bytes;
    for (std::int64_t element = 0;; ++element) {
      std::int64_t rest = element, from = test.source.origin, to = test.destination.origin;
      for (const ReorderAxis& axis : test.reorder.axes) {
        from += rest % axis.size * axis.source_stride * size;
        to += rest % axis.size * axis.destination_stride * size;
        rest /= axis.size;
      }
      if (rest != 0) break;
      std::memcpy(&expected[to], &test.source.bytes[from], size);
    }
    ASSERT_EQ(host_result(test), expected) << describe(test);
  }
}

struct LaunchCounter final : LaunchSink {
  void launch(const Launch& launch) override { workgroups.push_back(launch.workgroups); }
  std::vector<std::uint32_t> workgroups;
};

TEST(ReorderLaunch, KeepsGridsWithinHipsLimitAndRefusesMisalignment) {
  using enum DataType;
  const Hardware& hardware = hardware_for("gfx942");
  LaunchCounter sink;
  launch_reorder({f32, f32, {{0, 1, 1}}}, 0, 0, {}, hardware, sink);
  EXPECT_TRUE(sink.workgroups.empty());
  launch_reorder({u8, u8, {{(1 << 24) + 5, 400, 400}, {20, 1, 20}, {20, 20, 1}}}, 256, 512, {}, hardware, sink);
  EXPECT_EQ(sink.workgroups, (std::vector<std::uint32_t>{(1 << 24) - 1, 6}));
  EXPECT_THROW(launch_reorder({f32, f16, {}}, 258, 512, {}, hardware, sink), Error);
}

class DeviceReorder : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const std::vector<DeviceInfo> devices = list_devices();
    if (!is_emulated() && std::ranges::find(devices, GetParam(), &DeviceInfo::id) == devices.end()) GTEST_SKIP();
  }

  bool is_emulated() const { return GetParam().starts_with("emu:"); }

  const Library& library() const {
    static auto& libraries = *new std::map<std::string, std::unique_ptr<Library>>;  // outlives no driver
    std::unique_ptr<Library>& library = libraries[GetParam()];
    if (!library) {
      const std::shared_ptr<Device> device = open_device(GetParam());
      library = std::make_unique<Library>(device, build_library(*make_backend(device->info().hardware), {}, {}).table);
    }
    return *library;
  }

  void expect_host_result(const Case& test) const {
    check(test.reorder);
    Device& device = library().device();
    const DeviceBuffer source(device, test.source.bytes.size()), destination(device, test.destination.bytes.size());
    device.upload(source.address(), test.source.bytes.data(), source.bytes());
    device.upload(destination.address(), test.destination.bytes.data(), destination.bytes());
    StreamSink sink(library(), nullptr);
    launch_reorder(test.reorder, source.address() + test.source.origin, destination.address() + test.destination.origin,
                   test.scalars, device.info().hardware, sink);
    Bytes result(destination.bytes());
    device.download(result.data(), destination.address(), result.size());
    EXPECT_TRUE(same_numbers(test.reorder.destination_type, result, host_result(test))) << describe(test);
  }

  /// Converts consecutive elements.
  void expect_host_conversion(DataType from, const Bytes& source, DataType to) const {
    const std::int64_t count = source.size() / size_of(from);
    expect_host_result({{from, to, {{count, 1, 1}}}, {}, {source}, {Bytes(count * size_of(to))}});
  }
};

TEST_P(DeviceReorder, AgreesWithTheHostOnRandomLayoutsAndTypes) {
  CaseMaker maker(std::hash<std::string>{}(GetParam()));
  for (int round = 0; round < (is_emulated() ? 60 : 1500) && !HasFailure(); ++round) {
    const bool copies = round % 2 == 0;
    expect_host_result(maker.make(copies, copies ? 20000 : 5000));
  }
}

TEST_P(DeviceReorder, DecodesEveryCodeOfEachEightBitType) {
  Bytes codes(256);
  std::iota(codes.begin(), codes.end(), 0);
  for (int index = 0; index < kWholeByteTypes; ++index) {
    const auto type = static_cast<DataType>(index);
    if (size_of(type) == 1) expect_host_conversion(type, codes, DataType::c64);
  }
}

TEST_P(DeviceReorder, RoundsTiesAndSaturatesInEveryType) {
  for (int index = 0; index < kWholeByteTypes; ++index) {
    const auto type = static_cast<DataType>(index);
    std::vector<double> edges{0, 0.5, 1.5, 2.5, 0x1p32 + 0.5, 0x1p63, 1e300, HUGE_VAL, NAN, finite_range(type).highest};
    if (const FloatFormat* format = float_format(type)) {
      const std::uint32_t step = format->largest_code() / 256 | 1;
      for (std::uint32_t code = 0; code < format->largest_code(); code += step) {
        edges.push_back((format->decode(code) + format->decode(code + 1)) / 2);
      }
      edges.push_back(finite_range(type).highest +
                      std::ldexp(unit_roundoff(type), std::ilogb(finite_range(type).highest)));
    }
    std::vector<double> values;
    for (const double edge : edges) {
      values.insert(values.end(), {edge, -edge, std::nextafter(edge, 0), -std::nextafter(edge, HUGE_VAL)});
    }
    Bytes source(values.size() * sizeof(double));
    store_numbers(DataType::f64, values, source.data());
    expect_host_conversion(DataType::f64, source, type);
  }
}

TEST_P(DeviceReorder, ReachesPastFourGibibytesInBothTensors) {
  constexpr std::int64_t kFar = (std::int64_t{1} << 31) + 3;
  Device& device = library().device();
  const DeviceBuffer source(device, 2 * (kFar + 2)), destination(device, 2 * (kFar + 2));
  const std::uint16_t before[2][2] = {{0x3c00, 0x4000}, {0x4200, 0x4400}};
  for (const double scale : {1, -1}) {
    for (const int column : {0, 1}) device.upload(source.address() + column * 2 * kFar, before[column], 4);
    StreamSink sink(library(), nullptr);
    launch_reorder({DataType::f16, DataType::f16, {{2, 1, kFar}, {2, kFar, 1}}}, source.address(),
                   destination.address(), {{scale}}, device.info().hardware, sink);
    for (const int column : {0, 1}) {
      std::uint16_t after[2];
      device.download(after, destination.address() + column * 2 * kFar, 4);
      for (const int row : {0, 1}) EXPECT_EQ(after[row], before[row][column] | (scale < 0 ? 0x8000 : 0));
    }
  }
}

TEST_P(DeviceReorder, ReversesMoreAxesThanOneLaunchHolds) {
  constexpr int kRank = 13;
  Case test{{DataType::u8, DataType::u8}, {}, {Bytes(1 << kRank)}, {Bytes(1 << kRank)}};
  if (is_emulated() && GetParam() != "emu:gfx942") GTEST_SKIP() << "the launches are the same on every family";
  for (int axis = 0; axis < kRank; ++axis) test.reorder.axes.push_back({2, 1 << axis, 1 << (kRank - 1 - axis)});
  std::ranges::generate(test.source.bytes, std::minstd_rand());
  expect_host_result(test);
}

INSTANTIATE_TEST_SUITE_P(, DeviceReorder,
                         testing::Values("emu:gfx90a", "emu:gfx942", "emu:gfx950", "emu:gfx1030", "emu:gfx1100",
                                         "emu:gfx1201", "cuda:0", "hip:0"),
                         [](const auto& info) {
                           std::string name = info.param;
                           std::ranges::replace(name, ':', '_');
                           return name;
                         });

}  // namespace
}  // namespace gemmsmith
