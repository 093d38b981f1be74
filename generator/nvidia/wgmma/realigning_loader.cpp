#include "generator/nvidia/wgmma/realigning_loader.hpp"

#include "generator/nvidia/epilogue.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::GemmArguments;
using hopper::kChunkBytes;
using hopper::kSlabBytes;
using hopper::kWarpgroupThreads;

constexpr int kChunksPerRow = kSlabBytes / kChunkBytes;
/// The rows that the warpgroup copies at once. Columns that lie this far apart are misaligned alike.
constexpr int kRowsPerPass = kWarpgroupThreads / kChunksPerRow;

/// Where an operand lies in the argument block, and how many rows of a stage precede it.
struct OperandPlace {
  std::size_t matrix, extent;
  int first_row;
};

/// Copies and realigns A or B for one work item.
class OperandCopies {
 public:
  OperandCopies(const WgmmaBlock& block, const hopper::OperandGeometry& geometry, const OperandPlace& place,
                const WorkItem& item, const Value& start)
      : w_(block.w),
        geometry_(geometry),
        first_row_(place.first_row),
        thread_(block.thread % kWarpgroupThreads),
        ld_(w_.argument(Type::u64, place.matrix + offsetof(hopper::MatrixArgument, ld))) {
    const Value first_k = item.first_step * geometry.depth;
    const Value along_k = (block.argument(offsetof(GemmArguments, k)) - first_k).to(Type::s32);
    const Value along_extent = (block.argument(place.extent) - start).to(Type::s32);
    corner_ = matrix_address(w_, place.matrix, item.matrix) + ld_ * (geometry.k_contiguous ? start : first_k) +
              wide_product(geometry.k_contiguous ? first_k : start, geometry.element_bytes);
    elements_left_ = geometry.k_contiguous ? along_k : along_extent;
    columns_left_ = geometry.k_contiguous ? along_extent : along_k;
  }

  /// Starts the next step's copies. What lies outside the matrix arrives as zeros, unread.
  void copy(const Value& stage, const Value& overhangs) const {
    const Value bytes_left = min(elements_left_, geometry_.boxes() * kSlabBytes) * geometry_.element_bytes;
    const Value chunk = thread_ % kChunksPerRow;
    const Value column = thread_ / kChunksPerRow;
    const Value first = corner_ + ld_ * column;
    const Value target = stage + (column + first_row_) * kSlabBytes + (chunk ^ column % 8) * kChunkBytes;
    const Value reach = bytes_left + misalignment(first).to(Type::s32) - chunk * kChunkBytes;
    const Value columns = columns_left_ - column;
    const auto copy_rows = [&](bool are_whole) {
      Value source = aligned_down(first) + chunk * kChunkBytes;
      for (int row = 0; row < geometry_.box_rows(); row += kRowsPerPass) {
        for (int box = 0; box < geometry_.boxes(); ++box) {
          const Value to = at(target, box * geometry_.box_bytes() + row * kSlabBytes);
          if (are_whole) {
            w_.op("cp.async.cg.shared.global.L2::128B",
                  {to, at(source, box * kSlabBytes), kChunkBytes, columns <= row});
          } else {
            copy_chunk(to, at(source, box * kSlabBytes), reach - box * kSlabBytes, columns > row);
          }
        }
        source = source + ld_ * kRowsPerPass;
      }
    };
    // A chunk that may be partial takes three times the instructions.
    w_.when(bytes_left >= geometry_.boxes() * kSlabBytes, [&] { copy_rows(true); }, [&] { copy_rows(false); });
    for_own_rows([&](const Value& row, const Value& box, const Value& own_column) {
      const Value start = corner_ + ld_ * own_column + box * kSlabBytes;
      const Value shift = misalignment(start);
      const Value overhang = min(bytes_left - (box + 1) * kSlabBytes, 0) + shift;
      copy_chunk(at(fma(row, kChunkBytes, overhangs)), at(aligned_down(start), kSlabBytes), overhang,
                 columns_left_ > own_column);
    });
    corner_.set(corner_ +
                (geometry_.k_contiguous ? Value(geometry_.depth * geometry_.element_bytes) : ld_ * geometry_.depth));
    const Value& along_k = geometry_.k_contiguous ? elements_left_ : columns_left_;
    along_k.set(along_k - geometry_.depth);
  }

  /// Takes any step of the item, since a step moves every row by a multiple of 16 bytes.
  void realign(const Value& stage, const Value& overhangs) const {
    for_own_rows([&](const Value& row, const Value& /*box*/, const Value& column) {
      const Value shift = fma(ld_.to(Type::u32), column, corner_.to(Type::u32)) % kChunkBytes;
      w_.when(shift != 0, [&] { realign_row(fma(row, kSlabBytes, stage), fma(row, kChunkBytes, overhangs), shift); });
    });
  }

 private:
  static Value misalignment(const Value& address) { return address.to(Type::u32) % kChunkBytes; }
  static Value aligned_down(const Value& address) { return address & ~std::uint64_t{kChunkBytes - 1}; }

  /// Reads the chunk's first `bytes`, if that is positive and the column exists.
  void copy_chunk(const Value& target, const Value& source, const Value& bytes, const Value& has_column) const {
    w_.op("cp.async.cg.shared.global.L2::128B",
          {target, source, kChunkBytes, select(has_column, max(min(bytes, kChunkBytes), 0), 0)});
  }

  /// The rows that this thread realigns: each one's number in the stage, its box, and its column within the step.
  void for_own_rows(const std::function<void(const Value&, const Value&, const Value&)>& body) const {
    const int rows = geometry_.bytes() / kSlabBytes;
    for (int first = 0; first < rows; first += kWarpgroupThreads) {
      const Value row = thread_ + first;
      const Value box = geometry_.boxes() == 1 ? w_.variable(Type::u32, 0) : row / geometry_.box_rows();
      w_.when(row < rows, [&] { body(row + first_row_, box, row - box * geometry_.box_rows()); });
    }
  }

  /// The swizzle spreads the chunks that neighbouring threads take over all banks.
  void realign_row(const Value& row, const Value& overhang, const Value& shift) const {
    const auto place = [&](int chunk) { return at(row + (thread_ % 8 ^ chunk) * kChunkBytes); };
    std::vector<Value> words;
    for (int chunk = 0; chunk <= kChunksPerRow; ++chunk) {
      const std::vector<Value> four = w_.declare(Type::u32, 4);
      w_.op("ld.shared.v4.b32", {vector_of(four), chunk < kChunksPerRow ? place(chunk) : at(overhang)});
      words.insert(words.end(), four.begin(), four.end());
    }
    for (const std::size_t distance : {2U, 1U}) {
      const Value moves = (shift & (4 * distance)) != 0;
      for (std::size_t i = 0; i + distance < words.size(); ++i) words[i] = select(moves, words[i + distance], words[i]);
    }
    const Value bits = shift * 8;
    for (int chunk = 0; chunk < kChunksPerRow; ++chunk) {
      std::vector<Value> four;
      for (auto word = words.begin() + std::ptrdiff_t{4} * chunk; four.size() < 4; ++word) {
        four.push_back(w_.compute(Type::u32, "shf.r.wrap.b32", {word[0], word[1], bits}));
      }
      w_.op("st.shared.v4.b32", {place(chunk), vector_of(four)});
    }
  }

  Writer& w_;
  hopper::OperandGeometry geometry_;
  int first_row_;
  Value thread_, ld_;
  /// Where the next step's first row begins, and how far the matrix goes on from there. The counts are signed.
  Value corner_, elements_left_, columns_left_;
};

/// Copies run some steps ahead of the realignment. They do not run on into the next item.
void load_item(const WgmmaBlock& block, const WorkItem& item, const RingPosition& copying,
               const RingPosition& realigning) {
  Writer& w = block.w;
  const hopper::Geometry& geometry = block.geometry;
  const int ahead = geometry.steps_in_flight();
  const std::array operands{
      OperandCopies(block, geometry.a, {offsetof(GemmArguments, a), offsetof(GemmArguments, m), 0}, item, item.row),
      OperandCopies(block, geometry.b,
                    {offsetof(GemmArguments, b), offsetof(GemmArguments, n), geometry.a.bytes() / kSlabBytes}, item,
                    item.column)};
  const Value slot = w.variable(Type::u32, 0);
  w.for_range(0, item.steps + ahead, 1, [&](const Value& step) {
    // The step that is realigned frees these for the one that is copied.
    const Value overhangs = fma(slot, geometry.overhang_bytes(), block.shared + geometry.overhangs_offset());
    w.when(step >= ahead, [&] {
      w.op("cp.async.wait_group", {ahead - 1});
      w.op("bar.sync", {NamedBarrier::kLoader, kWarpgroupThreads});
      for (const OperandCopies& operand : operands) operand.realign(block.stage_address(realigning.stage), overhangs);
      w.op("fence.proxy.async.shared::cta");
      w.op("mbarrier.arrive.shared::cta.b64", {"_", at(block.full_barrier(realigning.stage))});
      block.advance(realigning);
    });
    w.when(step < item.steps, [&] {
      block.wait(block.empty_barrier(copying.stage), copying.parity ^ 1);
      for (const OperandCopies& operand : operands) operand.copy(block.stage_address(copying.stage), overhangs);
      block.advance(copying);
    });
    w.op("cp.async.commit_group");
    slot.set(select(slot == ahead - 1, 0, slot + 1));
  });
}

}  // namespace

void emit_realigning_loader(const WgmmaBlock& block) {
  Writer& w = block.w;
  w.when(block.warp % 4 == 0, [&] { block.initialise_loader_barriers(kWarpgroupThreads); });
  w.when(block.warp % 4 == 1, [&] { block.initialise_consumer_barriers(); });
  block.announce_start();
  block.await_start();
  const RingPosition copying = block.ring_start();
  const RingPosition realigning = block.ring_start();
  const Value index = w.variable(Type::u32, block.scheduler.first_item());
  block.follow_previous_launch();
  w.when(block.multiplies(), [&] {
    w.repeat([&] {
      load_item(block, block.scheduler.decode(index), copying, realigning);
      return block.scheduler.advance(index);
    });
  });
}

}  // namespace gemmsmith::ptx
