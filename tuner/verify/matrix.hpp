#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "logic/gemm/roles.hpp"
#include "runtime/devices/device.hpp"

namespace gemmsmith::verification {

/// The stored matrices of one operand.
struct MatrixShape {
  Role role = Role::a;
  DataType type = DataType::f32;
  std::int64_t rows = 0, columns = 0, batch = 1;
  MatrixLayout layout;
  Batching batching = Batching::strided;

  bool empty() const { return rows == 0 || columns == 0 || batch == 0; }
  bool is_broadcast() const { return batch > 1 && layout.stride == 0; }
  std::int64_t distinct_matrices() const { return is_broadcast() ? 1 : batch; }
  /// Elements from the first of one matrix to just past its last.
  std::int64_t extent() const { return empty() ? 0 : (columns - 1) * layout.ld + rows; }
  /// Bytes from the lowest element of the batch to just past the highest.
  std::int64_t bytes() const;
  /// False if distinct matrices surely have no element in common.
  bool may_overlap() const;
};

struct ProblemShapes {
  MatrixShape a, b, c, d;
  MatrixShape aux;  // empty if the problem has none

  std::array<MatrixShape, kMatrixRoles.size()> all() const { return {a, b, c, d, aux}; }
};
/// Matrices of a pointer array are placed in falling order, which catches a kernel that assumes a stride.
ProblemShapes shapes_of(const Problem& problem);

/// Where matrix 0 goes in memory that is best aligned, so that it has exactly its layout's alignment and all else fits.
std::int64_t origin_offset(const MatrixShape& shape);
/// The pointer array of a batch whose matrix 0 is at `origin`.
DeviceBuffer upload_pointers(Device& device, const MatrixShape& shape, DeviceAddress origin);

struct Column {
  std::int64_t matrix = 0, index = 0;
  /// Of its first element, from the first element of matrix 0.
  std::int64_t offset = 0;
};

/// The byte that, repeated, makes a NaN of the type, or a large integer.
std::byte poison_byte(DataType type);

/// An operand on a device. Only its columns and the padding near them are touched, however far apart they lie.
/// Callbacks come from many threads.
class DeviceMatrix {
 public:
  using Filler = std::function<void(const Column&, std::span<std::byte>)>;
  /// Returns what is wrong with the column, if anything.
  using Checker = std::function<std::string(const Column&, std::span<const std::byte>)>;

  DeviceMatrix(Device& device, const MatrixShape& shape);

  const MatrixShape& shape() const { return shape_; }
  /// Of matrix 0, or of the pointer array.
  DeviceAddress address() const { return pointers_.bytes() > 0 ? pointers_.address() : buffer_.address() + origin_; }
  /// Whether two columns have an element in common.
  bool overlaps() const;

  /// Poisons the padding, and the columns too if there is no filler.
  void write(const Filler& fill = {});
  /// The complaint about the lowest address: the checker's, or that padding has changed.
  std::string check(const Checker& check_column) const;

 private:
  /// Columns that lie close together, with the padding around them: what one copy moves.
  struct Piece {
    std::int64_t first = 0, last = 0;  // places in the order of addresses
    std::int64_t begin = 0, end = 0;   // bytes of the allocation
  };

  std::int64_t column_count() const { return shape_.empty() ? 0 : shape_.distinct_matrices() * shape_.columns; }
  std::int64_t column_bytes() const { return byte_count(shape_.type, shape_.rows); }
  Column column_at(std::int64_t place) const;
  std::int64_t start_of(const Column& column) const { return origin_ + byte_count(shape_.type, column.offset); }
  void sort_columns();
  void cut_into_pieces();
  std::string check_piece(const Piece& piece, const Checker& check_column) const;
  void for_each_piece(const std::function<void(std::size_t)>& work) const;

  Device& device_;
  MatrixShape shape_;
  std::int64_t origin_ = 0;  // bytes from the allocation's start to matrix 0
  DeviceBuffer buffer_, pointers_;
  std::vector<std::int64_t> order_;  // columns by address; empty if that is their natural order
  std::vector<Piece> pieces_;
};

}  // namespace gemmsmith::verification
