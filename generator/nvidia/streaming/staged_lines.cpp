#include "generator/nvidia/streaming/staged_lines.hpp"

#include "logic/nvidia/arguments.hpp"
#include "logic/nvidia/streaming.hpp"

namespace gemmsmith::ptx::streaming {
namespace {

using hopper::MatrixArgument;

constexpr int kChunkBytes = hopper::StreamingGeometry::kChunkBytes;

/// Where a stage has a chunk. Lanes read at the stride of a quarter, so each round of the banks has its eight chunks in
/// another order. Unlike padding, that leaves whole cache lines in one piece for the copies.
Value place_of(const Value& chunk, int chunks_per_quarter) {
  return (chunk ^ (chunk / 8 % chunks_per_quarter)) * kChunkBytes;
}

}  // namespace

StagedLines::StagedLines(const Lane& lane, std::size_t matrix, DataType type, const Value& batch_index,
                         const Value& first, const Value& end, int lines)
    : w_(*first.writer()),
      lane_(lane),
      type_(type),
      lines_(lines),
      line_bytes_(hopper::StreamingGeometry::line_bytes(type)) {
  const int chunks = line_bytes_ / kChunkBytes;
  const Value own_line = lane.index / chunks, own_byte = lane.index % chunks * kChunkBytes;
  const Value ld = w_.argument(Type::u32, matrix + offsetof(MatrixArgument, ld));
  const Value stride = w_.argument(Type::u64, matrix + offsetof(MatrixArgument, stride));
  first_line_ =
      wide_fma(first, ld, w_.argument(Type::u64, matrix + offsetof(MatrixArgument, address))) + stride * batch_index;

  own_k_ = own_byte * 8 / bits_of(type);
  lines_left_ = (end - first - own_line).to(Type::s32);
  place_ = place_of(lane.index, chunks / kQuarters);
  for (int line = 0; line < lines; line += kLanes / chunks) offsets_.push_back(fma(own_line + line, ld, own_byte));
}

void StagedLines::copy(const Value& stage, const Value& k, const Value& end_k) const {
  const Value first = first_line_ + (bits_of(type_) < 8 ? k / 2 : k * size_of(type_));
  const Value target = stage + place_, is_past_the_end = own_k_ >= end_k - k;
  for (int byte = 0; const Value& offset : offsets_) {
    // With a cache policy here, ptxas 13.0 writes an illegal instruction into some kernels.
    w_.op_if(lines_left_ > byte / line_bytes_, "cp.async.cg.shared.global.L2::128B",
             {at(target, byte), at(first + offset), kChunkBytes, is_past_the_end});
    byte += kLanes * kChunkBytes;
  }
}

void StagedLines::keep_addresses() {
  for (Value* value : {&own_k_, &lines_left_, &place_}) *value = lane_.kept(*value);
  for (Value& offset : offsets_) offset = lane_.kept(offset);
  const int chunks = line_bytes_ / kChunkBytes / kQuarters;
  for (int chunk = 0; chunk < chunks; ++chunk)
    own_chunks_.push_back(lane_.kept(place_of(fma(lane_.index, chunks, chunk), chunks)));
}

Quarters StagedLines::read(const Value& stage) const {
  Quarters quarters;
  for (int line = 0; line < lines_; line += kLinesAtOnce) {
    std::vector<Value>& words = quarters.emplace_back();
    for (const Value& chunk : own_chunks_) {
      const std::vector<Value> four = w_.declare(Type::u32, 4);
      w_.op("ld.shared.v4.b32", {vector_of(four), at(stage + chunk, std::int64_t{line} * line_bytes_)});
      words.insert(words.end(), four.begin(), four.end());
    }
  }
  return quarters;
}

}  // namespace gemmsmith::ptx::streaming
