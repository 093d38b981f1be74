#include "tuner/verify/matrix.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "logic/base/arithmetic.hpp"
#include "tuner/verify/parallel.hpp"

namespace gemmsmith::verification {
namespace {

/// Padding this close to a column is poisoned and checked. It covers the height of the largest tile.
constexpr std::int64_t kGuardBytes = 4096;
constexpr std::int64_t kPieceBytes = std::int64_t{2} << 20;

int base_alignment(const MatrixShape& shape) {
  return shape.layout.alignment > 0 ? shape.layout.alignment : std::max(size_of(shape.type), 1);
}

MatrixShape placed(MatrixShape shape) {
  if (shape.batching != Batching::pointer_array) return shape;
  const std::int64_t step = std::min(2 * base_alignment(shape), kBestAlignment);
  shape.layout.stride = -round_up(shape.extent() + 1, ceil_div<std::int64_t>(step, size_of(shape.type)));
  return shape;
}

}  // namespace

std::int64_t MatrixShape::bytes() const {
  return empty() ? 0 : byte_count(type, (batch - 1) * std::abs(layout.stride) + extent());
}

bool MatrixShape::may_overlap() const {
  if (distinct_matrices() <= 1) return false;
  const std::int64_t distance = std::abs(layout.stride);
  const bool interleaved = distance >= rows && (batch - 1) * distance + rows <= layout.ld;
  return distance < extent() && !interleaved;
}

ProblemShapes shapes_of(const Problem& problem) {
  const auto shape = [&](Role role) {
    const MatrixOperand matrix = matrix_operand(problem, role);
    return placed({role, matrix.type, matrix.rows, matrix.columns, matrix.matrices, matrix.layout, problem.batching});
  };
  return {shape(Role::a), shape(Role::b), shape(Role::c), shape(Role::d),
          problem.has_aux() ? shape(Role::aux) : MatrixShape{Role::aux}};
}

std::byte poison_byte(DataType type) {
  if (type == DataType::e4m3_fnuz || type == DataType::e5m2_fnuz) return std::byte{0x80};
  return is_integer(type) ? std::byte{0x7b} : std::byte{0xff};
}

std::int64_t origin_offset(const MatrixShape& shape) {
  const std::int64_t below_origin = std::max<std::int64_t>(-shape.layout.stride, 0) * (shape.batch - 1);
  return round_up(byte_count(shape.type, below_origin), kBestAlignment) + base_alignment(shape) % kBestAlignment;
}

DeviceBuffer upload_pointers(Device& device, const MatrixShape& shape, DeviceAddress origin) {
  std::vector<DeviceAddress> pointers(shape.batch);
  for (std::int64_t matrix = 0; matrix < shape.batch && !shape.empty(); ++matrix) {
    pointers[matrix] = origin + matrix * shape.layout.stride * size_of(shape.type);
  }
  DeviceBuffer buffer(device, std::span(pointers).size_bytes());
  if (!pointers.empty()) device.upload(buffer.address(), pointers.data(), buffer.bytes());
  return buffer;
}

DeviceMatrix::DeviceMatrix(Device& device, const MatrixShape& shape) : device_(device), shape_(shape) {
  if (!shape.empty()) {
    // The emulator faults on the first byte past an allocation. On a GPU, only a changed guard shows a stray store.
    const std::int64_t guard = device.info().emulated ? 0 : kGuardBytes;
    const std::int64_t from_origin = shape.layout.stride < 0 ? byte_count(shape.type, shape.extent()) : shape.bytes();
    origin_ = guard + origin_offset(shape);
    buffer_ = DeviceBuffer(device, static_cast<std::size_t>(origin_ + from_origin + guard));
    sort_columns();
    cut_into_pieces();
  }
  if (shape.batching == Batching::pointer_array)
    pointers_ = upload_pointers(device, shape, buffer_.address() + origin_);
}

Column DeviceMatrix::column_at(std::int64_t place) const {
  const std::int64_t number = order_.empty() ? place : order_[place];
  const std::int64_t matrix = number / shape_.columns;
  const std::int64_t index = number % shape_.columns;
  return {matrix, index, matrix * shape_.layout.stride + index * shape_.layout.ld};
}

void DeviceMatrix::sort_columns() {
  if (shape_.distinct_matrices() == 1 || shape_.layout.stride >= shape_.extent()) return;
  std::vector<std::int64_t> order(column_count());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::int64_t number) { return column_at(number).offset; });
  order_ = std::move(order);
}

void DeviceMatrix::cut_into_pieces() {
  for (std::int64_t place = 0; place < column_count(); ++place) {
    const std::int64_t start = start_of(column_at(place));
    Piece* open = pieces_.empty() ? nullptr : &pieces_.back();
    if (open == nullptr || start - kGuardBytes > open->end) {
      pieces_.push_back({.first = place, .begin = std::max<std::int64_t>(start - kGuardBytes, 0)});
    } else if (start - open->begin >= kPieceBytes) {
      open->end = std::max(start, start_of(column_at(place - 1)) + column_bytes());
      pieces_.push_back({.first = place, .begin = start});
    }
    pieces_.back().last = place;
    pieces_.back().end = std::min(start + column_bytes() + kGuardBytes, static_cast<std::int64_t>(buffer_.bytes()));
  }
}

bool DeviceMatrix::overlaps() const {
  if (shape_.empty()) return false;
  if (shape_.is_broadcast()) return true;
  for (std::int64_t place = 1; place < std::ssize(order_); ++place) {
    if (column_at(place).offset < column_at(place - 1).offset + shape_.rows) return true;
  }
  return false;
}

void DeviceMatrix::for_each_piece(const std::function<void(std::size_t)>& work) const {
  // Sparse layouts have many small pieces, which are not worth a thread each.
  const std::int64_t tasks = std::min(std::ssize(pieces_), 1 + column_count() * column_bytes() / kPieceBytes);
  parallel_for(tasks, [&](std::int64_t task) {
    for (std::int64_t index = task; index < std::ssize(pieces_); index += tasks) work(static_cast<std::size_t>(index));
  });
}

void DeviceMatrix::write(const Filler& fill) {
  for_each_piece([&](std::size_t index) {
    const Piece& piece = pieces_[index];
    std::vector<std::byte> bytes(piece.end - piece.begin, poison_byte(shape_.type));
    for (std::int64_t place = piece.first; fill && place <= piece.last; ++place) {
      const Column column = column_at(place);
      fill(column, std::span(bytes).subspan(start_of(column) - piece.begin, column_bytes()));
    }
    device_.upload(buffer_.address() + piece.begin, bytes.data(), bytes.size());
  });
}

std::string DeviceMatrix::check_piece(const Piece& piece, const Checker& check_column) const {
  std::vector<std::byte> bytes(piece.end - piece.begin);
  device_.download(bytes.data(), buffer_.address() + piece.begin, bytes.size());
  const auto check_padding = [&](std::int64_t from, std::int64_t to, const Column& near) -> std::string {
    const std::byte poison = poison_byte(shape_.type);
    for (std::int64_t at = from; at < to; ++at) {
      if (bytes[at - piece.begin] == poison) continue;
      return fmt::format("{}'s padding was written, {} bytes from the start of column {} of matrix {}",
                         name(shape_.role), at - start_of(near), near.index, near.matrix);
    }
    return {};
  };
  std::string complaint = check_padding(piece.begin, start_of(column_at(piece.first)), column_at(piece.first));
  for (std::int64_t place = piece.first; place <= piece.last && complaint.empty(); ++place) {
    const Column column = column_at(place);
    const std::int64_t start = start_of(column);
    const std::int64_t next = place < piece.last ? start_of(column_at(place + 1)) : piece.end;
    complaint = check_column(column, std::span(bytes).subspan(start - piece.begin, column_bytes()));
    if (complaint.empty()) complaint = check_padding(start + column_bytes(), next, column);
  }
  return complaint;
}

std::string DeviceMatrix::check(const Checker& check_column) const {
  std::vector<std::string> complaints(pieces_.size());
  for_each_piece([&](std::size_t index) { complaints[index] = check_piece(pieces_[index], check_column); });
  const auto first = std::ranges::find_if_not(complaints, &std::string::empty);
  return first == complaints.end() ? std::string() : *first;
}

}  // namespace gemmsmith::verification
