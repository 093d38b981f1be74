#include "runtime/emulator/machine/lds.hpp"

#include "runtime/emulator/fault.hpp"

namespace gemmsmith::emu {
namespace {

/// Reads from here on give zero, and kernels use that to clear registers. Just past an allocation they may not, as it is
/// rounded up.
constexpr u32 kPastEveryLds = 256 * 1024;
constexpr std::array<std::byte, 16> kZeros{};

u16 bytes_in_cell(u32 address, u32 count) { return static_cast<u16>(((1U << count) - 1) << (address % 16)); }

}  // namespace

void Lds::start_workgroup(u32 bytes) {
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

[[gnu::always_inline]] inline Lds::Cell& Lds::visit(u32 address) {
  Cell& cell = cells_[address / kCellBytes];
  if (cell.turn != turn_) {
    const u16 same_phase = cell.turn >= first_turn_of_phase_ ? 0xffff : 0;
    cell.defined &= cell.turn >= first_turn_of_workgroup_ ? 0xffff : 0;
    cell.read_by_others = (cell.read_by_others | cell.read) & same_phase;
    cell.written_by_others = (cell.written_by_others | cell.written) & same_phase;
    cell.read = cell.written = 0;
    cell.incoming = 0;
    cell.turn = turn_;
  }
  return cell;
}

template <bool kIsWrite>
[[gnu::always_inline]] inline void Lds::claim(Cell& cell, u16 bytes, const LdsOperation& operation,
                                              const WaitCounters& counters, int lane) {
  const bool from_global = kIsWrite && operation.ticket.queue == Queue::vector;
  if (((cell.written_by_others | (kIsWrite ? cell.read_by_others : 0)) & bytes) != 0) {
    report_race(cell, bytes, operation, lane);
  }
  if (cell.incoming != 0 && !from_global && (cell.written & bytes) != 0 &&
      !counters.is_complete({Queue::vector, cell.incoming})) {
    fail("missing wait: lane {} touches LDS byte {} while the load into it at {:#x} is in flight", lane,
         operation.access.addresses[lane], cell.last_writer);
  }
  (kIsWrite ? cell.written : cell.read) |= bytes;
  (kIsWrite ? cell.last_writer : cell.last_reader) = operation.instruction->address;
  if (from_global) cell.incoming = operation.ticket.number;
}

void Lds::report_race(const Cell& cell, u16 bytes, const LdsOperation& operation, int lane) {
  const bool other_wrote = (cell.written_by_others & bytes) != 0;
  fail(
      "LDS race: `{}` at {:#x} {} byte {} in lane {}, and another wave {} it near {:#x}, with no wait and barrier "
      "between",
      operation.instruction->text, operation.instruction->address, operation.access.is_write ? "writes" : "reads",
      operation.access.addresses[lane], lane, other_wrote ? "writes" : "reads",
      other_wrote ? cell.last_writer : cell.last_reader);
}

void Lds::check_alignment(const LdsAccess& access) {
  const u32 alignment = std::bit_ceil(access.bytes);
  const u64 misaligned =
      access.lanes & lanes_where(kMaxLanes, [&](auto lane) { return (access.addresses[lane] & (alignment - 1)) != 0; });
  if (misaligned == 0) return;
  const int lane = std::countr_zero(misaligned);
  fail("misaligned LDS access: lane {} has address {}, which is not a multiple of {}", lane, access.addresses[lane],
       alignment);
}

void Lds::carry_over(const LdsOperation& operation, const WaitCounters& counters) {
  const LdsAccess& access = operation.access;
  for_each_bit(access.lanes, [&](int lane) {
    const u32 address = access.addresses[lane];
    if (address >= size_) return;
    const u16 bytes = bytes_in_cell(address, access.bytes);
    if (access.is_write) {
      claim<true>(visit(address), bytes, operation, counters, lane);
    } else {
      claim<false>(visit(address), bytes, operation, counters, lane);
    }
  });
}

void Lds::read(const LdsOperation& operation, const WaitCounters& counters, Payload& payload, u32 first) {
  const LdsAccess& access = operation.access;
  check_alignment(access);
  u32* const rows = payload.data[static_cast<int>(first / 4)];
  with_access_size(access.bytes, [&](auto size) {
    for_each_bit(access.lanes, [&](int lane) {
      const u32 address = access.addresses[lane];
      if (address >= size_) {
        load_lane<size>(kZeros.data(), rows + lane);
        if (address < kPastEveryLds) payload.spoil(lane, u32{bytes_in_cell(0, size)} << first);
        return;
      }
      Cell& cell = visit(address);
      const u16 bytes = bytes_in_cell(address, size);
      claim<false>(cell, bytes, operation, counters, lane);
      load_lane<size>(&bytes_[address], rows + lane);
      if (const u32 garbage = bytes & ~cell.defined; garbage != 0) {
        payload.spoil(lane, garbage >> (address % kCellBytes) << first);
      }
    });
  });
}

void Lds::write(const LdsOperation& operation, const WaitCounters& counters, const Payload& payload, u32 first) {
  const LdsAccess& access = operation.access;
  check_alignment(access);
  const u32* const rows = payload.data[static_cast<int>(first / 4)];
  with_access_size(access.bytes, [&](auto size) {
    for_each_bit(access.lanes, [&](int lane) {
      const u32 address = access.addresses[lane];
      if (u64{address} + size > size_) {
        fail<Fault::Kind::bad_address>("lane {} writes LDS at {}, outside the workgroup's {} bytes", lane, address,
                                       size_);
      }
      Cell& cell = visit(address);
      const u16 bytes = bytes_in_cell(address, size);
      claim<true>(cell, bytes, operation, counters, lane);
      store_lane<size>(rows + lane, &bytes_[address]);
      cell.defined |= bytes;
      if (payload.has_undefined) {
        cell.defined &=
            static_cast<u16>(~(payload.undefined_bytes(lane, first + size) >> first << (address % kCellBytes)));
      }
    });
  });
}

}  // namespace gemmsmith::emu
