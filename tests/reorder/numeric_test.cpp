#include "logic/types/numeric.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>
#include <vector>

#include "logic/base/error.hpp"
#include "logic/reorder/reorder.hpp"

namespace gemmsmith {
namespace {

using enum DataType;
constexpr double kInfinity = HUGE_VAL;

/// From the formats' definitions, not from the table under test.
struct Definition {
  DataType type;
  int mantissa_bits, bias;
  double largest;
  int nans, infinities;
};
constexpr Definition kDefinitions[] = {
    {e4m3, 3, 7, 448, 2, 0},         {e5m2, 2, 15, 57344, 6, 2},    {e4m3_fnuz, 3, 8, 240, 1, 0},
    {e5m2_fnuz, 2, 16, 57344, 1, 0}, {f16, 10, 15, 65504, 2046, 2}, {bf16, 7, 127, 0x1.fep127, 254, 2},
};

TEST(Numeric, EveryCodeHasItsDefinedValueAndComesBack) {
  for (const Definition& definition : kDefinitions) {
    SCOPED_TRACE(name(definition.type));
    const std::uint32_t sign = 1U << (8 * size_of(definition.type) - 1);
    int nans = 0, infinities = 0;
    for (std::uint32_t code = 0; code < 2 * sign; ++code) {
      const double value = load_number(definition.type, &code);
      nans += std::isnan(value);
      infinities += std::isinf(value);
      if (!std::isfinite(value)) continue;
      const int field = (code % sign) >> definition.mantissa_bits;
      const double fraction = std::ldexp(code % (1U << definition.mantissa_bits), -definition.mantissa_bits);
      const double magnitude = std::ldexp(fraction + (field != 0), std::max(field, 1) - definition.bias);
      ASSERT_EQ(value, code >= sign ? -magnitude : magnitude) << code;
      std::uint32_t stored = 0;
      store_number(definition.type, value, &stored);
      ASSERT_EQ(stored, code);
    }
    EXPECT_EQ(nans, definition.nans);
    EXPECT_EQ(infinities, definition.infinities);
    EXPECT_EQ(finite_range(definition.type).highest, definition.largest);
    EXPECT_TRUE(std::isnan(round_to(definition.type, NAN)));
  }
}

// One double's step away from a tie is lost by any route through f32.
TEST(Numeric, EveryTieGoesToEvenAndItsNeighboursDoNot) {
  for (const Definition& definition : kDefinitions) {
    const FloatFormat& format = *float_format(definition.type);
    for (std::uint32_t code = 0; code < format.largest_code(); ++code) {
      const double tie = (format.decode(code) + format.decode(code + 1)) / 2;
      ASSERT_EQ(format.encode(tie), code + code % 2) << name(definition.type);
      ASSERT_EQ(format.encode(std::nextafter(tie, 0)), code);
      ASSERT_EQ(format.encode(-std::nextafter(tie, kInfinity)), format.sign_bit() + code + 1);
    }
  }
}

TEST(Numeric, TheTableAgreesWithTheProcessorOnF32) {
  std::mt19937_64 random(1);
  for (int sample = 0; sample < 20000; ++sample) {
    const double value = std::ldexp(static_cast<std::int64_t>(random()), static_cast<int>(random() % 320) - 230);
    ASSERT_EQ(float_format(f32)->encode(value), std::bit_cast<std::uint32_t>(static_cast<float>(value))) << value;
  }
}

TEST(Numeric, EightBitFloatsSaturateAndWiderOnesOverflow) {
  for (const Definition& definition : kDefinitions) {
    const double limit = size_of(definition.type) == 1 ? definition.largest : kInfinity;
    for (const double value : {definition.largest * 1.5, 1e300, kInfinity}) {
      EXPECT_EQ(round_to(definition.type, value), limit);
      EXPECT_EQ(round_to(definition.type, -value), -limit);
    }
  }
  EXPECT_EQ(round_to(f16, 65519.99), 65504);
  EXPECT_EQ(round_to(f16, 65520), kInfinity);
  EXPECT_EQ(float_format(e4m3_fnuz)->encode(-1e-9), 0U) << "the code of -0 is NaN";
}

TEST(Numeric, E8m0HoldsPowersOfTwo) {
  const FloatFormat& format = *float_format(e8m0);
  for (std::uint32_t code = 0; code < 255; ++code) {
    const double value = std::ldexp(1, static_cast<int>(code) - 127);
    ASSERT_EQ(format.decode(code), value);
    ASSERT_EQ(format.encode(value * 1.49), code);
    ASSERT_EQ(format.encode(value * 0.76), code);
  }
  EXPECT_TRUE(std::isnan(format.decode(255)));
  EXPECT_EQ(format.encode(NAN), 255U);
  EXPECT_EQ(format.encode(kInfinity), 254U);
  EXPECT_EQ(format.encode(0), 0U);
  EXPECT_EQ(format.encode(-4), 0U);
}

TEST(Numeric, IntegersRoundToEvenAndSaturate) {
  EXPECT_EQ(round_to(i8, 2.5), 2);
  EXPECT_EQ(round_to(i8, -3.5), -4);
  EXPECT_EQ(round_to(i8, 127.6), 127);
  EXPECT_EQ(round_to(i8, -kInfinity), -128);
  EXPECT_EQ(round_to(u8, -1), 0);
  EXPECT_EQ(round_to(u8, 300), 255);
  EXPECT_EQ(round_to(i32, 3e9), 2147483647);
  EXPECT_EQ(round_to(i32, NAN), 0);
  std::int64_t wide = 0;
  store_number(i64, 1e19, &wide);
  EXPECT_EQ(wide, INT64_MAX);
}

TEST(Numeric, BulkFormsKeepComplexPartsInOrder) {
  const std::vector<double> values{1, -2, 0.1, 4};
  std::vector<float> stored(4);
  store_numbers(c32, values, stored.data());
  EXPECT_EQ(stored, (std::vector<float>{1, -2, 0.1F, 4}));
  std::vector<double> loaded(4);
  load_numbers(c32, stored.data(), loaded);
  EXPECT_EQ(loaded, (std::vector<double>{1, -2, 0.1F, 4}));
}

TEST(HostReorder, TransposesScalesAndSaturates) {
  const std::vector<float> source{1, 2, 3, 4, 5, 100};
  std::vector<std::int8_t> destination{1, 1, 9, 1, 1, 9, 1, 1};
  reorder_on_host({f32, i8, {{3, 1, 3}, {2, 3, 1}}}, source.data(), destination.data(), {{1.5}, {-1}});
  EXPECT_EQ(destination, (std::vector<std::int8_t>{0, 5, 9, 2, 6, 9, 4, 127}));
}

TEST(HostReorder, MultipliesComplexNumbersAndIgnoresTheDestinationWithoutBeta) {
  const std::vector<double> source{1, 2};
  std::vector<float> destination{NAN, NAN};
  reorder_on_host({c64, c32, {}}, source.data(), destination.data(), {{3, 4}, {}});
  EXPECT_EQ(destination, (std::vector<float>{-5, 10}));
}

TEST(HostReorder, CopiesIntegersThatADoubleCannotHold) {
  const std::vector<std::int64_t> source{INT64_MAX - 1, 7};
  std::vector<std::int64_t> destination(2);
  reorder_on_host({i64, i64, {{2, -1, 1}}}, &source[1], destination.data());
  EXPECT_EQ(destination, (std::vector<std::int64_t>{7, INT64_MAX - 1}));
}

TEST(HostReorder, RefusesWhatItCannotDo) {
  EXPECT_THROW(check(Reorder{c32, f32, {}}), Error);
  EXPECT_THROW(check(Reorder{f32, f32, {{-1, 1, 1}}}), Error);
  EXPECT_THROW(check(Reorder{f32, f32, {{2, 1, 0}}}), Error);
  EXPECT_THROW(check(Reorder{f32, f32, {{1LL << 31, 1, 1LL << 31}}}), Error);
  float value = 0;
  EXPECT_THROW(reorder_on_host({f32, f32, {}}, &value, &value, {{1, 1}, {}}), Error);
}

}  // namespace
}  // namespace gemmsmith
