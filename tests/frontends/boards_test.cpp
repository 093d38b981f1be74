#include <gtest/gtest.h>

#include "runtime/devices/hip/device.hpp"

namespace gemmsmith::test {
namespace {

TEST(Boards, HaveTheDiesOfTheirDataSheets) {
  const Hardware& gfx942 = hardware_for("gfx942");
  EXPECT_EQ(hip::likely_dies(gfx942, 304), 8);  // MI300X
  EXPECT_EQ(hip::likely_dies(gfx942, 228), 6);  // MI300A
  EXPECT_EQ(hip::likely_dies(gfx942, 80), 4);   // MI308X
  EXPECT_EQ(hip::likely_dies(gfx942, 38), 1);   // one partition of an MI300X
  EXPECT_EQ(hip::likely_dies(hardware_for("gfx90a"), 110), 1);
}

}  // namespace
}  // namespace gemmsmith::test
