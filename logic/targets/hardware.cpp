#include "logic/targets/hardware.hpp"

#include <cctype>
#include <string>

#include "logic/base/enum_table.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

constexpr std::int64_t kKiB = 1024;
constexpr std::int64_t kMiB = 1024 * kKiB;

constexpr auto kFamilies = std::to_array<FamilyInfo>({
    {Family::gcn5, Vendor::amd, Fp8Encoding::ocp, false, 0, 23},
    {Family::cdna1, Vendor::amd, Fp8Encoding::ocp, false, 0, 23},
    {Family::cdna2, Vendor::amd, Fp8Encoding::ocp, false, 0, 23},
    {Family::cdna3, Vendor::amd, Fp8Encoding::fnuz, true, 256 * kMiB, 23},
    {Family::cdna4, Vendor::amd, Fp8Encoding::ocp, false, 256 * kMiB, 23},
    {Family::rdna1, Vendor::amd, Fp8Encoding::ocp, false, 0, 23},
    {Family::rdna2, Vendor::amd, Fp8Encoding::ocp, false, 128 * kMiB, 23},
    {Family::rdna3, Vendor::amd, Fp8Encoding::ocp, false, 96 * kMiB, 23},
    {Family::rdna4, Vendor::amd, Fp8Encoding::ocp, false, 64 * kMiB, 23},
    {Family::hopper, Vendor::nvidia, Fp8Encoding::ocp, true, 0, 13},
});
static_assert(is_in_enum_order(kFamilies, &FamilyInfo::family));

constexpr Hardware kHardware[] = {
    {"gfx906", Family::gcn5, 60, 1, 1.725e9, 1024e9, 4 * kMiB},
    {"gfx908", Family::cdna1, 120, 1, 1.502e9, 1229e9, 8 * kMiB},
    {"gfx90a", Family::cdna2, 104, 1, 1.70e9, 1.6e12, 8 * kMiB},
    {"gfx942", Family::cdna3, 304, 8, 2.10e9, 5.3e12, 4 * kMiB},
    {"gfx950", Family::cdna4, 256, 8, 2.40e9, 8.0e12, 4 * kMiB},
    {"gfx1010", Family::rdna1, 20, 1, 1.905e9, 448e9, 4 * kMiB},
    {"gfx1011", Family::rdna1, 18, 1, 1.60e9, 512e9, 4 * kMiB},
    {"gfx1012", Family::rdna1, 11, 1, 1.845e9, 224e9, 2 * kMiB},
    {"gfx1030", Family::rdna2, 40, 1, 2.25e9, 512e9, 4 * kMiB},
    {"gfx1031", Family::rdna2, 20, 1, 2.58e9, 384e9, 3 * kMiB},
    {"gfx1032", Family::rdna2, 16, 1, 2.59e9, 256e9, 2 * kMiB},
    {"gfx1033", Family::rdna2, 4, 1, 1.60e9, 88e9, 1 * kMiB},
    {"gfx1034", Family::rdna2, 8, 1, 2.80e9, 144e9, 1 * kMiB},
    {"gfx1035", Family::rdna2, 6, 1, 2.20e9, 102e9, 2 * kMiB},
    {"gfx1036", Family::rdna2, 1, 1, 2.20e9, 83e9, 256 * kKiB},
    {"gfx1100", Family::rdna3, 48, 1, 2.50e9, 960e9, 6 * kMiB},
    {"gfx1101", Family::rdna3, 30, 1, 2.43e9, 624e9, 4 * kMiB},
    {"gfx1102", Family::rdna3, 16, 1, 2.65e9, 288e9, 2 * kMiB},
    {"gfx1103", Family::rdna3, 6, 1, 2.70e9, 90e9, 2 * kMiB},
    {"gfx1150", Family::rdna3, 8, 1, 2.90e9, 120e9, 2 * kMiB},
    {"gfx1151", Family::rdna3, 20, 1, 2.90e9, 256e9, 2 * kMiB},
    {"gfx1152", Family::rdna3, 4, 1, 3.00e9, 120e9, 1 * kMiB},
    {"gfx1153", Family::rdna3, 2, 1, 2.90e9, 120e9, 1 * kMiB},
    {"gfx1200", Family::rdna4, 16, 1, 3.13e9, 320e9, 4 * kMiB},
    {"gfx1201", Family::rdna4, 32, 1, 2.97e9, 640e9, 8 * kMiB},
    {"sm_90a", Family::hopper, 132, 1, 1.755e9, 3.35e12, 50 * kMiB},
};

}  // namespace

const FamilyInfo& info(Family family) { return kFamilies.at(static_cast<std::size_t>(family)); }

std::span<const Hardware> known_hardware() { return kHardware; }

const Hardware& hardware_for(std::string_view arch) {
  std::string processor(arch.substr(0, arch.find(':')));
  for (char& letter : processor) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  for (const Hardware& hardware : kHardware) {
    if (hardware.arch == processor) return hardware;
  }
  std::string known;
  for (const Hardware& hardware : kHardware) known += fmt::format(" {}", hardware.arch);
  throw Error(ErrorKind::bad_input, "unknown architecture '{}'; the known ones are{}", arch, known);
}

}  // namespace gemmsmith
