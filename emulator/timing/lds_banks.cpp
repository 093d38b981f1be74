#include "emulator/timing/lds_banks.hpp"

#include <algorithm>
#include <bit>

namespace gemmsmith::emu::timing {
namespace {

constexpr uint32_t kWordBytes = 4;
constexpr uint32_t kUsualBanks = 32;
constexpr uint32_t kMostBanks = 64;

/// The groups of a wide read, among 32 lanes: 0-3 go with 20-23, and so on. With 64 banks, two of them merge.
constexpr uint32_t kInterleavedGroups[] = {0x00f0000f, 0x000f00f0, 0xf0000f00, 0x0f00f000};
constexpr uint32_t kMergedGroups[] = {0x0ff0f00f, 0xf00f0ff0};

/// The cycles that the fullest bank needs for the lanes.
int fullest_bank(const LdsAccess& access, uint64_t lanes, uint32_t banks) {
  SmallList<uint32_t, 2 * kMostBanks> seen;
  std::array<int, kMostBanks> words_in_bank{};
  for (; lanes != 0; lanes &= lanes - 1) {
    const uint32_t first = access.addresses.at(static_cast<size_t>(std::countr_zero(lanes))) / kWordBytes;
    for (uint32_t offset = 0; offset * kWordBytes < access.bytes; ++offset) {
      const uint32_t word = first + offset;
      int& words = words_in_bank.at(word % banks);
      if (words != 0 && std::ranges::find(seen, word) != seen.end()) continue;
      seen.push_back(word);
      ++words;
    }
  }
  return std::ranges::max(words_in_bank);
}

}  // namespace

BankCycles bank_cycles(const LdsDesign& design, const LdsAccess& access) {
  const bool is_read = !access.is_write;
  const uint32_t banks = is_read && access.bytes % 8 == 0 ? static_cast<uint32_t>(design.read_banks) : kUsualBanks;
  BankCycles cycles;
  const auto serve = [&](uint64_t group) {
    if ((group & access.lanes) == 0) return;
    const int fullest = fullest_bank(access, group & access.lanes, banks);
    cycles.total += fullest;
    cycles.conflicts += fullest - 1;
  };

  if (is_read && access.bytes > 8 && design.interleaves_wide_reads) {
    using Groups = std::span<const uint32_t>;
    for (const uint64_t group : banks == kUsualBanks ? Groups(kInterleavedGroups) : Groups(kMergedGroups)) {
      serve(group);
      serve(group << 32);
    }
  } else {
    const uint32_t lanes = banks * kWordBytes / std::bit_ceil(std::max(access.bytes, kWordBytes));
    for (uint32_t first = 0; first < 64; first += lanes) serve(((uint64_t{1} << lanes) - 1) << first);
  }
  return cycles;
}

}  // namespace gemmsmith::emu::timing
