#include "emulator/timing/trace.hpp"

#include <algorithm>
#include <bit>

namespace gemmsmith::emu::timing {
namespace {

constexpr int kAddressesPerCycle = 16;
constexpr int kStoreSectorBytes = 64;
constexpr int kFillTableBits = 15;

using Blocks = SmallList<uint64_t, 128>;

/// Its high bits depend on all of the value's.
uint64_t scrambled(uint64_t value) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  value *= kGoldenRatio;
  return (value ^ value >> 29) * kGoldenRatio;
}

/// The aligned blocks of a size that an access touches, each once.
Blocks touched_blocks(const GlobalAccess& access, int block_bytes) {
  const int shift = std::countr_zero(static_cast<unsigned>(block_bytes));
  Blocks blocks;
  uint64_t previous = 0;
  uint64_t highest = 0;
  const auto touch = [&](uint64_t block) {
    if (block == previous) return;
    if (block > highest || std::ranges::find(blocks, block) == blocks.end()) blocks.push_back(block);
    previous = block;
    highest = std::max(highest, block);
  };
  for (uint64_t lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
    const uint64_t address = access.addresses[static_cast<size_t>(std::countr_zero(lanes))];
    touch(address >> shift);
    touch((address + access.bytes - 1) >> shift);
  }
  return blocks;
}

}  // namespace

TraceRecorder::TraceRecorder(const Program& program, int resident, AddressSpace addresses)
    : design_(design_of(program.family())),
      addresses_(addresses),
      wave_size_(program.kernel().descriptor.wave_size),
      l1_lines_(static_cast<uint64_t>(design_.memory.address_units * design_.memory.l1_bytes /
                                      design_.memory.line_bytes / resident)),
      last_fills_(size_t{1} << kFillTableBits) {}

void TraceRecorder::start(bool keeps_trace) {
  keeps_trace_ = keeps_trace;
  record_ = {};
  fills_ += l1_lines_;
}

void TraceRecorder::executed(const Step& step) {
  ++record_.instructions;
  Event event{&step.instruction};
  if (step.global && step.instruction.unit == Unit::vector_memory)
    price(*step.global, step.instruction.as<Transfer>(), event);
  if (!keeps_trace_) return;
  for (const LdsAccess& access : step.lds) {
    const BankCycles cycles = remembered_bank_cycles(access);
    event.bank_cycles = static_cast<uint8_t>(std::min(event.bank_cycles + cycles.total, UINT8_MAX));
    event.conflict_cycles += static_cast<uint8_t>(cycles.conflicts);
    event.lds_bytes += static_cast<uint16_t>(wave_size_ * static_cast<int>(std::max(access.bytes, 4U)));
  }
  events_of(step.wave).push_back(event);
}

BankCycles TraceRecorder::remembered_bank_cycles(const LdsAccess& access) {
  // Moving all lanes by whole words changes no conflict.
  const uint32_t origin = access.addresses[0] & ~3U;
  uint64_t key = scrambled(access.lanes + access.bytes) + (access.is_write ? 1 : 0);
  for (size_t lane = 0; lane < static_cast<size_t>(wave_size_); lane += 2) {
    key = std::rotl(key, 23) * 5 +
          scrambled((access.addresses[lane] - origin) | uint64_t{access.addresses[lane + 1] - origin} << 32);
  }
  const auto [entry, is_new] = known_accesses_.try_emplace(key);
  if (is_new) entry->second = bank_cycles(design_.lds, access);
  return entry->second;
}

void TraceRecorder::price(const GlobalAccess& access, const Transfer& transfer, Event& event) {
  const MemoryDesign& memory = design_.memory;
  const Blocks lines = touched_blocks(access, memory.line_bytes);
  const int data_cycles = wave_size_ * static_cast<int>(access.bytes) / memory.l1_bytes_per_cycle;
  event.address_cycles =
      static_cast<uint8_t>(std::max({wave_size_ / kAddressesPerCycle, data_cycles, static_cast<int>(lines.size())}));
  if (access.is_write) {
    event.l2_bytes = static_cast<uint16_t>(touched_blocks(access, kStoreSectorBytes).size() * kStoreSectorBytes);
    record_.stored_bytes += std::popcount(access.lanes) * access.bytes;
    return;
  }
  if (lines.empty()) return;
  const auto line_bytes = static_cast<uint64_t>(memory.line_bytes);
  const uint64_t first = access.addresses.at(static_cast<size_t>(std::countr_zero(access.lanes)));
  const uint64_t line_shift = (first + addresses_.shift_of(first)) / line_bytes - first / line_bytes;
  for (const uint64_t host_line : lines) {
    const uint64_t line = host_line + line_shift;
    if (hits_l1(line, transfer)) continue;
    event.l2_bytes += static_cast<uint16_t>(memory.line_bytes);
    if ((scrambled(line) >> 32) % kLineSampling == 0) record_.sampled_lines.push_back({line, record_.instructions});
  }
  record_.loaded_bytes += event.l2_bytes;
}

bool TraceRecorder::hits_l1(uint64_t line, const Transfer& transfer) {
  // CDNA's guide gives both kinds of load the policy "miss evict".
  if (transfer.device_scope || transfer.streams) return false;
  CachedLine& last = last_fills_[scrambled(line) >> (64 - kFillTableBits)];
  if (last.line == line && fills_ - last.fill < l1_lines_) return true;
  last = {line, ++fills_};
  return false;
}

}  // namespace gemmsmith::emu::timing
