#include "emulator/timing/trace.hpp"

#include <algorithm>
#include <bit>

#include "emulator/timing/lds_banks.hpp"

namespace gemmsmith::emu::timing {
namespace {

constexpr int kAddressesPerCycle = 16;
constexpr uint64_t kStoreSectorBytes = 64;

using Blocks = SmallList<uint64_t, 128>;

/// The aligned blocks of a size that an access touches, each once.
Blocks touched_blocks(const GlobalAccess& access, uint64_t block_bytes) {
  Blocks blocks;
  for (uint64_t lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
    const uint64_t address = access.addresses.at(static_cast<size_t>(std::countr_zero(lanes)));
    for (uint64_t block = address / block_bytes; block * block_bytes < address + access.bytes; ++block) {
      if (std::ranges::find(blocks, block) == blocks.end()) blocks.push_back(block);
    }
  }
  return blocks;
}

}  // namespace

TraceRecorder::TraceRecorder(const Program& program, int resident)
    : design_(design_of(program.family())),
      wave_size_(program.kernel().descriptor.wave_size),
      l1_lines_(static_cast<uint64_t>(design_.memory.address_units * design_.memory.l1_bytes /
                                      design_.memory.line_bytes / resident)) {}

void TraceRecorder::executed(const Step& step) {
  Event event{&step.instruction};
  for (const LdsAccess& access : step.lds) {
    const BankCycles cycles = bank_cycles(design_.lds, access);
    event.bank_cycles += static_cast<uint16_t>(cycles.total);
    event.conflict_cycles += static_cast<uint16_t>(cycles.conflicts);
    event.lds_bytes += static_cast<uint16_t>(wave_size_ * static_cast<int>(std::max(access.bytes, 4U)));
  }
  if (step.global && step.instruction.unit == Unit::vector_memory) price(*step.global, event);

  const auto wave = static_cast<size_t>(step.wave);
  if (wave >= trace_.size()) trace_.resize(wave + 1);
  trace_[wave].push_back(event);
}

void TraceRecorder::price(const GlobalAccess& access, Event& event) {
  const MemoryDesign& memory = design_.memory;
  const Blocks lines = touched_blocks(access, static_cast<uint64_t>(memory.line_bytes));
  const int data_cycles = wave_size_ * static_cast<int>(access.bytes) / memory.l1_bytes_per_cycle;
  event.address_cycles =
      static_cast<uint16_t>(std::max({wave_size_ / kAddressesPerCycle, data_cycles, static_cast<int>(lines.size())}));
  if (access.is_write) {
    event.l2_bytes = static_cast<uint16_t>(touched_blocks(access, kStoreSectorBytes).size() * kStoreSectorBytes);
  } else {
    const auto misses = std::ranges::count_if(lines, [&](uint64_t line) { return !hits_l1(line); });
    event.l2_bytes = static_cast<uint16_t>(misses * memory.line_bytes);
  }
}

bool TraceRecorder::hits_l1(uint64_t line) {
  const auto [entry, is_new] = fill_of_line_.try_emplace(line);
  if (!is_new && fills_ - entry->second < l1_lines_) return true;
  entry->second = ++fills_;
  return false;
}

}  // namespace gemmsmith::emu::timing
