#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/roles.hpp"
#include "tuner/verify/matrix.hpp"
#include "tuner/verify/random.hpp"
#include "tuner/verify/test_case.hpp"

namespace gemmsmith::verification {

/// A seeded value that the type, or its real part, holds exactly.
double random_value(DataType type, DataKind data, std::uint64_t bits);

/// What turns the stored elements of one block into the numbers that are multiplied.
struct BlockTerms {
  double scale = 1, offset = 0;
};

/// How A or B is quantised.
struct Quantisation {
  BlockScales block;
  bool has_offsets = false;
  /// What weights are rounded to.
  std::optional<DataType> widened;
};

/// The contents of A or B, as lines along k: the rows of op(A), or the columns of op(B).
///
/// A large operand draws its lines at random from a few hundred patterns. The product of the patterns then gives every
/// element of D, so that a problem of any size is checked whole for the price of a small one.
class Lines {
 public:
  /// `columns_are_lines` holds for a transposed A, and for a B that is not.
  Lines(const MatrixShape& shape, bool columns_are_lines, DataKind data, std::uint64_t seed, std::int64_t most_patterns,
        const Quantisation& quantisation = {});

  DataType type() const { return shape_.type; }
  std::int64_t depth() const { return columns_are_lines_ ? shape_.rows : shape_.columns; }
  std::int64_t pattern_count() const { return pattern_count_; }

  std::int64_t pattern_of(std::int64_t matrix, std::int64_t line) const {
    if (periodic_) return phase(matrix * shape_.layout.stride + line * (columns_are_lines_ ? shape_.layout.ld : 1));
    const std::int64_t number = (shape_.is_broadcast() ? 0 : matrix) * lines_per_matrix() + line;
    const std::int64_t pattern = number < pattern_count_ ? number : below(random_bits(seed_, number), pattern_count_);
    if (quantisation_.block.lines <= 1) return pattern;
    // The lines of a block take patterns that have the same scales.
    const std::int64_t kind = below(random_bits(~seed_, number - line % quantisation_.block.lines), scale_kinds_);
    return pattern - pattern % scale_kinds_ + kind;
  }
  /// Of a pattern's `block`th block along k.
  BlockTerms terms_of(std::int64_t pattern, std::int64_t block) const;
  /// One part (1 is the imaginary one) of `count` elements of each pattern, starting at `first`: pattern after pattern.
  /// They are scaled.
  std::vector<double> panel(std::int64_t first, std::int64_t count, int part) const;
  void fill(const Column& column, std::span<std::byte> bytes) const;

 private:
  std::int64_t lines_per_matrix() const { return columns_are_lines_ ? shape_.columns : shape_.rows; }
  std::int64_t phase(std::int64_t offset) const { return (offset % pattern_count_ + pattern_count_) % pattern_count_; }
  /// Patterns are stored in the operand's own orientation, which makes filling a column a copy or a short gather.
  const std::byte* element(std::int64_t pattern, std::int64_t step) const;
  void draw_patterns(DataKind data);
  void scale(std::span<double> panel, std::int64_t first, std::int64_t count) const;
  /// Patterns give an element of 4 bits a byte to itself.
  DataType pattern_type() const { return bits_of(type()) < 8 ? DataType::e4m3 : type(); }

  MatrixShape shape_;
  bool columns_are_lines_;
  /// Matrices that overlap cannot be filled line by line. Their values repeat with the address instead.
  bool periodic_;
  std::uint64_t seed_;
  std::int64_t pattern_count_;
  DataKind data_;
  Quantisation quantisation_;
  /// Patterns that differ by a multiple of this have the same scales.
  std::int64_t scale_kinds_;
  std::vector<std::byte> patterns_;
};

/// The contents of C, or of an aux that is read: each element is drawn from a pool of values by its offset.
class Addend {
 public:
  Addend(DataType type, DataKind data, std::uint64_t seed);

  double value(std::int64_t offset, int part) const { return values_[slot(offset) * parts_ + part]; }
  void fill(std::int64_t first_offset, std::span<std::byte> bytes) const;

 private:
  static constexpr std::int64_t kPoolSize = 256;
  std::int64_t slot(std::int64_t offset) const { return below(random_bits(seed_, offset), kPoolSize); }

  DataType type_;
  int parts_;
  std::uint64_t seed_;
  std::vector<double> values_;
  std::vector<std::byte> stored_;
};

/// A bias or a scale, for every group.
struct Vectors {
  std::vector<double> values;
  std::int64_t length = 0, group_stride = 0;

  double at(std::int64_t group, std::int64_t index, double if_absent) const {
    return values.empty() ? if_absent : values[group * group_stride + (length == 1 ? 0 : index)];
  }
};

/// Everything that a test case reads, but for the sizes of its groups.
struct Inputs {
  explicit Inputs(const TestCase& test);

  Scalar alpha, beta;  // as the compute type holds them
  ProblemShapes shapes;
  Lines a, b;
  Addend c, aux;
  /// For each of `epilogue_operands` that is read. Empty for the other roles.
  ByRole<Vectors> epilogue;
};

}  // namespace gemmsmith::verification
