#include "emulator/machine/lds.hpp"

namespace gemmsmith::emu {
namespace {

/// Reads from here on give zero, and kernels use that to clear registers. Just past an allocation they may not, as it
/// is rounded up.
constexpr u32 kPastEveryLds = 256 * 1024;
constexpr std::array<std::byte, 16> kZeros{};

/// Where a cell's masks have the bytes written.
constexpr int kWritten = 16;

u32 first_bytes(u32 count) { return (1U << count) - 1; }

}  // namespace

void Lds::start_workgroup(u32 bytes, const Enforcement& enforcement) {
  enforcement_ = &enforcement;
  size_ = bytes;
  if (turn_ > 1U << 31) {
    cells_.clear();
    turn_ = 0;
  }
  if (cells_.size() * kCellBytes < bytes) {
    cells_.resize(bytes / kCellBytes + 1);
    bytes_.resize(cells_.size() * kCellBytes);
  }
  first_turn_of_workgroup_ = turn_ + 1;
}

template <Lds::Use kUse>
bool Lds::claim(const LdsOperation& operation, u64 lanes, const WaitCounters& counters) {
  constexpr bool kIsWrite = kUse != Use::read;
  // Locals, since the compiler must assume that writing a cell may change any member.
  Cell* const cells = cells_.data();
  const u32* const addresses = operation.access.addresses.data();
  const u32 turn = turn_;
  const u32 phase = first_turn_of_phase_;
  const u32 workgroup = first_turn_of_workgroup_;
  const u32 lane_bytes = first_bytes(operation.access.bytes);
  const u32 user = operation.instruction->address;
  const u32 incoming = kIsWrite && operation.ticket.queue == Queue::vector ? operation.ticket.number : 0;

  u32 undefined = 0;
  while (lanes != 0) {
    // Neighbouring lanes often share a cell.
    const u32 index = addresses[std::countr_zero(lanes)] / kCellBytes;
    u32 bytes = 0;
    do {
      bytes |= lane_bytes << (addresses[std::countr_zero(lanes)] % kCellBytes) & first_bytes(kCellBytes);
      lanes &= lanes - 1;
    } while (lanes != 0 && addresses[std::countr_zero(lanes)] / kCellBytes == index);

    Cell& cell = cells[index];
    if (cell.turn != turn) {
      cell.others = cell.turn >= phase ? cell.others | cell.mine : 0;
      cell.defined = cell.turn >= workgroup ? cell.defined : 0;
      cell.mine = cell.incoming = 0;
      cell.turn = turn;
    }
    if ((cell.others & (bytes << kWritten | (kIsWrite ? bytes : 0))) != 0)
      report_race(cell, index * kCellBytes, bytes, operation);
    if (incoming != 0) {
      cell.incoming = incoming;
    } else if (!counters.is_complete({Queue::vector, cell.incoming}) && (cell.mine & bytes << kWritten) != 0) {
      enforcement_->breach(Rule::lds_race,
                           "missing wait: LDS byte {} is touched while the load into it at {:#x} is in flight",
                           index * kCellBytes + std::countr_zero(bytes), cell.last_user[1]);
    }
    cell.mine |= kIsWrite ? bytes << kWritten : bytes;
    cell.last_user[kIsWrite ? 1 : 0] = user;
    if (kUse == Use::write) cell.defined |= bytes;
    undefined |= bytes & ~cell.defined;
  }
  return undefined == 0;
}

void Lds::report_race(const Cell& cell, u32 address, u32 bytes, const LdsOperation& operation) const {
  const u32 written = cell.others >> kWritten & bytes;
  enforcement_->breach(
      Rule::lds_race,
      "LDS race: `{}` at {:#x} {} byte {}, and another wave {} it near {:#x}, with no wait and barrier between",
      operation.instruction->text, operation.instruction->address, operation.access.is_write ? "writes" : "reads",
      address + std::countr_zero(written != 0 ? written : cell.others & bytes), written != 0 ? "writes" : "reads",
      cell.last_user[written != 0 ? 1 : 0]);
}

u64 Lds::lanes_within_allocation(const LdsAccess& access) const {
  const u32 alignment = std::bit_ceil(access.bytes);
  const u32* const addresses = access.addresses.data();
  const u64 misaligned =
      access.lanes & lanes_where(kMaxLanes, [=](auto lane) { return (addresses[lane] & (alignment - 1)) != 0; });
  if (misaligned != 0) {
    const int lane = std::countr_zero(misaligned);
    enforcement_->breach(Rule::lds_address,
                         "misaligned LDS access: lane {} has address {}, which is not a multiple of {}", lane,
                         addresses[lane], alignment);
  }
  if (size_ < access.bytes) return 0;
  return access.lanes &
         lanes_where(kMaxLanes, [=, last = size_ - access.bytes](auto lane) { return addresses[lane] <= last; });
}

void Lds::carry_over(const LdsOperation& operation, const WaitCounters& counters) {
  const u64 lanes = lanes_within_allocation(operation.access);
  if (operation.access.is_write) {
    claim<Use::unfinished_write>(operation, lanes, counters);
  } else {
    claim<Use::read>(operation, lanes, counters);
  }
}

void Lds::read(const LdsOperation& operation, const WaitCounters& counters, Payload& payload, u32 first) {
  const LdsAccess& access = operation.access;
  const u64 inside = lanes_within_allocation(access);
  // Misaligned accesses, which only get this far where rules do not stop a kernel, are not followed into the next cell.
  const bool is_defined = claim<Use::read>(operation, inside, counters) || !enforcement_->stops();
  u32* const rows = payload.data[static_cast<int>(first / 4)];
  with_access_size(access.bytes, [&, memory = bytes_.data()](auto size) {
    for_each_bit(inside, [&](int lane) { load_lane<size>(memory + access.addresses[lane], rows + lane); });
    for_each_bit(access.lanes & ~inside, [&](int lane) { load_lane<size>(kZeros.data(), rows + lane); });
  });
  for_each_bit(is_defined ? access.lanes & ~inside : access.lanes, [&](int lane) {
    const u32 address = access.addresses[lane];
    const u32 defined = (inside >> lane & 1) != 0 ? cells_[address / kCellBytes].defined >> (address % kCellBytes) : 0;
    const u32 garbage = first_bytes(access.bytes) & ~defined;
    if (garbage != 0 && address < kPastEveryLds) payload.spoil(lane, garbage << first);
  });
}

void Lds::write(const LdsOperation& operation, const WaitCounters& counters, const Payload& payload, u32 first) {
  const LdsAccess& access = operation.access;
  const u64 inside = lanes_within_allocation(access);
  if (const u64 outside = access.lanes & ~inside; outside != 0) {
    const int lane = std::countr_zero(outside);
    enforcement_->breach<Fault::Kind::bad_address>(Rule::lds_address,
                                                   "lane {} writes LDS at {}, outside the workgroup's {} bytes", lane,
                                                   access.addresses[lane], size_);
  }
  claim<Use::write>(operation, inside, counters);
  const u32* const rows = payload.data[static_cast<int>(first / 4)];
  with_access_size(access.bytes, [&, memory = bytes_.data()](auto size) {
    for_each_bit(inside, [&](int lane) { store_lane<size>(rows + lane, memory + access.addresses[lane]); });
  });
  for_each_bit(payload.has_undefined ? inside : 0, [&](int lane) {
    const u32 address = access.addresses[lane];
    const u32 garbage = payload.undefined_bytes(lane, first + access.bytes) >> first;
    cells_[address / kCellBytes].defined &= ~(garbage << (address % kCellBytes));
  });
}

}  // namespace gemmsmith::emu
