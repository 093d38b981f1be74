#include "generator/amdgpu/emit/hand_over.hpp"

#include <algorithm>

#include "generator/amdgpu/emit/numbers.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// With four waves, that is more than a unit can have in flight.
constexpr int kMostRegistersInFlight = 64;
constexpr int kMostRangesInFlight = 8;

/// A VGPR offset, which reaches any constant distance beyond itself through the fewest others.
class Cursor {
 public:
  Cursor(Builder& b, Reg descriptor, Reg start) : b_(b), descriptor_(descriptor), start_(start), offset_(start) {}

  void move(Op op, Reg data, int distance) {
    if (distance < reached_ || distance - reached_ > b_.target().max_buffer_offset) {
      reached_ = distance;
      offset_ = b_(Op::v_add_u32, {distance, start_});
    }
    b_.memory(op, {data, offset_, descriptor_}, 4 * data.count, distance - reached_).device_scope = true;
  }

 private:
  Builder& b_;
  Reg descriptor_, start_, offset_;
  int reached_ = 0;
};

/// A slot holds the registers as they are: wave after wave, piece after piece, and lane after lane.
class HandOver {
 public:
  HandOver(Builder& b, const KernelPlan& plan, const LoadedArguments& arguments, const WorkItem& item,
           const Accumulators& accumulators)
      : b_(b),
        plan_(plan),
        ranges_(arguments[&Arguments::splits]),
        range_(item.range),
        key_(load_argument(b, &Arguments::arrival_key)),
        slot_bytes_(kSlotHeaderBytes + plan.hand_over_bytes()),
        piece_registers_(std::min(lowest_bit(accumulators.columns().front().count), 4)),
        piece_bytes_(4 * piece_registers_ * b.target().wave_size) {
    for (const Reg column : accumulators.columns()) {
      for (int first = 0; first < column.count; first += piece_registers_)
        pieces_.push_back(column.slice(first, piece_registers_));
    }
    const Reg first_slot = b.scalar_product(b(Op::s_sub_u32, {item.slot, item.range}), slot_bytes_);
    b.scalar_add(first_slot, first_slot, arguments[&Arguments::workspace]);
    slots_ = b.named("tile's slots", b.buffer_descriptor(first_slot));
    b.emit(Op::s_mul_i32, {slots_[2], ranges_, slot_bytes_});
    const int lane_bits = log2_of(b.target().wave_size);
    const Digit wave{lane_bits, log2_of(plan.wave_count()), plan.hand_over_bytes() / plan.wave_count()};
    lane_offset_ = b(Op::v_add_u32, {kSlotHeaderBytes, b.evaluate({{{0, lane_bits, 4 * piece_registers_}, wave}})});
    zero_ = b.copy(File::vgpr, 0);
  }

  void emit(int done) {
    Builder& b = b_;
    const Reg seen = b.named("counter", b.vgpr(2));
    b.memory(Op::buffer_load, {seen, zero_, slots_}, 8).device_scope = true;
    store_slot();
    const Reg earlier = arrive(seen);
    b.test(differs(b(Op::s_add_u32, {earlier, 1}), ranges_));
    b.branch(Op::s_cbranch_scc1, done);
    add_slots();
    b.comment("Leave no trace of the key");
    in_first_lane([&] {
      const Reg nothing = b.vgpr(2);
      b.move(nothing, 0);
      b.memory(Op::buffer_store, {nothing, zero_, slots_}, 8).device_scope = true;
    });
  }

 private:
  void in_first_lane(const Builder::Body& body) { b_.masked(b_(Op::v_cmp_eq_u32, {0, b_.thread()}), body); }

  void store_slot() {
    Builder& b = b_;
    Cursor cursor(b, slots_, b(Op::v_add_u32, {b(Op::s_mul_i32, {range_, slot_bytes_}), lane_offset_}));
    for (int index = 0; index < std::ssize(pieces_); ++index)
      cursor.move(Op::buffer_store, pieces_[index], index * piece_bytes_);
    b.emit(Op::await_stores);
    b.emit(Op::s_barrier);
  }

  /// Returns an SGPR with the number of ranges that arrived before this one.
  ///
  /// The counter runs up from the launch's key, whose low word leaves room for that. Any other value is garbage, which
  /// gives way to the key. If that swap fails, another range has been there first.
  Reg arrive(Reg seen) {
    Builder& b = b_;
    b.comment("Count this K range among those that have arrived");
    in_first_lane([&] {
      const Reg swap = b.vgpr(4);
      Reg count = b(Op::v_sub_u32, {seen[0], key_[0]});
      count = b(Op::v_cndmask_b32, {0, count, b(Op::v_cmp_eq_u32, {key_[1], seen[1]})});
      count = b(Op::v_cndmask_b32, {0, count, b(Op::v_cmp_lt_u32, {count, ranges_})});
      b.emit(Op::v_add_u32, {swap[0], key_[0], count});
      b.move(swap[1], key_[1]);
      b.move(swap.slice(2, 2), seen);
      b.memory(Op::buffer_atomic_cmpswap_x2, {swap, zero_, slots_}, 16).device_scope = true;
      const Reg counter = b.named("counter", b.vgpr(2));
      b.move(counter[0], 1);
      b.move(counter[1], 0);
      b.memory(Op::buffer_atomic_add_x2, {counter, zero_, slots_}, 8).device_scope = true;
      b.memory(Op::ds_write, {zero_, counter[0]}, 4);
    });
    b.emit(Op::s_barrier);
    const Reg counter = b.named("counter", b.vgpr());
    b.memory(Op::ds_read, {counter, zero_}, 4);
    if (!plan_.output.from_registers) b.emit(Op::s_barrier);
    return b(Op::s_sub_u32, {b(Op::v_readfirstlane_b32, {counter}), key_[0]});
  }

  /// Several ranges at a time. Those beyond the last load as zeros.
  void add_slots() {
    Builder& b = b_;
    b.comment("Add the slots of all the ranges");
    const int room = std::clamp(plan_.spare_vgprs(), piece_registers_, kMostRegistersInFlight) / piece_registers_;
    const int count = static_cast<int>(pieces_.size());
    const int ranges = std::clamp(room / count, 1, kMostRangesInFlight);
    for (const Reg piece : pieces_) b.move(piece, 0);
    const Reg left = b.named("ranges left", b.copy(File::sgpr, ranges_));
    b.repeat([&] {
      Cursor cursor(b, slots_, lane_offset_);
      for (int first = 0; first < count; first += room)
        add_pieces(cursor, first, std::min(first + room, count), ranges);
      b.emit(Op::v_add_u32, {lane_offset_, ranges * slot_bytes_, lane_offset_});
      b.emit(Op::s_sub_u32, {left, left, ranges});
      return Condition{Op::s_cmp_gt_i32, left, 0};
    });
  }

  void add_pieces(Cursor& cursor, int first, int end, int ranges) {
    Builder& b = b_;
    std::vector<std::vector<Reg>> parts(end - first);
    for (int range = 0; range < ranges; ++range) {
      for (int index = first; index < end; ++index) {
        cursor.move(Op::buffer_load, parts[index - first].emplace_back(b.vgpr(piece_registers_)),
                    range * slot_bytes_ + index * piece_bytes_);
      }
    }
    for (int index = first; index < end; ++index) {
      const Reg piece = pieces_[index];
      const Reg total = piece.file == File::agpr ? b.copy(File::vgpr, piece) : piece;
      for (const Reg part : parts[index - first]) add_all(b, part_type(plan_.type.types.accumulator()), total, part);
      if (total != piece) b.move(piece, total);
    }
  }

  Builder& b_;
  const KernelPlan& plan_;
  Reg ranges_, range_, key_;
  int slot_bytes_, piece_registers_, piece_bytes_;
  std::vector<Reg> pieces_;  // of the accumulators
  Reg slots_, lane_offset_, zero_;
};

}  // namespace

void emit_hand_over(Builder& b, const KernelPlan& plan, const LoadedArguments& arguments, const WorkItem& item,
                    const Accumulators& accumulators, int done) {
  b.comment("Hand a K range's sums over");
  b.rarely(has_bit(item.flags, kHandsOver), [&] { HandOver(b, plan, arguments, item, accumulators).emit(done); });
}

}  // namespace gemmsmith::amdgpu
