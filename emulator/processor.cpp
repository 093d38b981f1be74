#include "emulator/processor.hpp"

namespace gemmsmith::emu {
namespace {

constexpr Processor kProcessors[] = {
    {"gfx942", Family::cdna3, 0x4c, 304, 2100, 4096, 192, 512},
    {"gfx90a", Family::cdna2, 0x3f, 104, 1700, 8192, 64, 512},
    {"gfx950", Family::cdna4, 0x4f, 256, 2400, 4096, 288, 512, 160 * 1024},
    {"gfx1030", Family::rdna2, 0x36, 40, 2250, 4096, 32, 1024},
    {"gfx1031", Family::rdna2, 0x37, 20, 2580, 3072, 12, 1024},
    {"gfx1032", Family::rdna2, 0x38, 16, 2590, 2048, 8, 1024},
    {"gfx1033", Family::rdna2, 0x39, 4, 1600, 1024, 8, 1024},
    {"gfx1034", Family::rdna2, 0x3e, 8, 2815, 1024, 8, 1024},
    {"gfx1035", Family::rdna2, 0x3d, 6, 2200, 2048, 16, 1024},
    {"gfx1036", Family::rdna2, 0x45, 1, 2200, 256, 16, 1024},
    {"gfx1100", Family::rdna3, 0x41, 48, 2500, 6144, 48, 1536},
    {"gfx1101", Family::rdna3, 0x46, 30, 2430, 4096, 16, 1536},
    {"gfx1102", Family::rdna3, 0x47, 16, 2655, 2048, 16, 1024},
    {"gfx1103", Family::rdna3, 0x44, 6, 2700, 2048, 16, 1024},
    {"gfx1150", Family::rdna3_5, 0x43, 8, 2900, 2048, 32, 1024},
    {"gfx1151", Family::rdna3_5, 0x4a, 20, 2900, 2048, 96, 1536},
    {"gfx1200", Family::rdna4, 0x48, 16, 3130, 4096, 16, 1536},
    {"gfx1201", Family::rdna4, 0x4e, 32, 2920, 8192, 32, 1536},
    {"gfx906", Family::gcn5, 0x2f, 60, 1725, 4096, 32, 256},
    {"gfx908", Family::cdna1, 0x30, 120, 1502, 8192, 32, 512},
    {"gfx1010", Family::rdna1, 0x33, 20, 1905, 4096, 8, 1024},
    {"gfx1011", Family::rdna1, 0x34, 18, 1600, 4096, 8, 1024},
    {"gfx1012", Family::rdna1, 0x35, 11, 1845, 2048, 8, 1024},
    {"gfx1152", Family::rdna3_5, 0x55, 4, 3000, 1024, 16, 1024},
    {"gfx1153", Family::rdna3_5, 0x58, 2, 2900, 1024, 16, 1024},
};

}  // namespace

std::span<const Processor> processors() { return kProcessors; }

const Processor* find_processor(std::string_view name) {
  for (const Processor& processor : kProcessors) {
    if (processor.name == name.substr(0, name.find(':'))) return &processor;
  }
  return nullptr;
}

}  // namespace gemmsmith::emu
