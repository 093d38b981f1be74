#include "tuner/verify/inputs.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "logic/base/arithmetic.hpp"
#include "logic/types/numeric.hpp"
#include "tuner/verify/parallel.hpp"

namespace gemmsmith::verification {
namespace {

/// The multiplications that the reference may spend, which decides how many patterns an operand gets.
constexpr double kReferenceProducts = 1 << 27;
constexpr double kFewestPatterns = 16;
constexpr double kMostPatterns = 512;
/// A prime, so that no likely stride or leading dimension is a multiple of it.
constexpr std::int64_t kPeriod = 509;

std::uint64_t seed_of(const TestCase& test, Role role) {
  return random_bits(test.seed, static_cast<std::uint64_t>(role));
}

template <std::size_t kBytes>
void gather_sized(std::span<std::byte> to, const std::byte* from, const auto& index_of) {
  for (std::size_t at = 0; at < to.size() / kBytes; ++at) {
    std::memcpy(&to[at * kBytes], from + index_of(static_cast<std::int64_t>(at)) * kBytes, kBytes);
  }
}

void gather(DataType type, std::span<std::byte> to, const std::byte* from, const auto& index_of) {
  switch (size_of(type)) {
    case 1: return gather_sized<1>(to, from, index_of);
    case 2: return gather_sized<2>(to, from, index_of);
    case 4: return gather_sized<4>(to, from, index_of);
    case 8: return gather_sized<8>(to, from, index_of);
    default: return gather_sized<16>(to, from, index_of);
  }
}

/// Each depth group has a table of products to itself, so many groups must make do with fewer patterns.
std::int64_t most_patterns(const Problem& problem) {
  constexpr double kMostProductsKept = 1 << 23;
  const double tables = problem.batching == Batching::depth_groups ? static_cast<double>(problem.batch) : 1;
  const double affordable = std::min(kReferenceProducts / static_cast<double>(std::max<std::int64_t>(problem.k, 1)),
                                     kMostProductsKept / std::max(tables, 1.0));
  return static_cast<std::int64_t>(std::clamp(std::sqrt(affordable), kFewestPatterns, kMostPatterns));
}

Quantisation quantisation_of(const Problem& problem, Role factor) {
  const GemmTypes& types = problem.type.types;
  if (factor == Role::b) return {block_scales(problem.epilogue.scale_b, types)};
  return {block_scales(problem.epilogue.scale_a, types), problem.epilogue.zero_a,
          types.widens_weights() ? std::optional(types.b) : std::nullopt};
}

Scalar in_compute_type(const Scalar& scalar, DataType compute) {
  return {round_to(compute, scalar.real), is_complex(compute) ? round_to(compute, scalar.imaginary) : 0};
}

/// Scales go from 0.5 to 2; in halves with integer data, so that results stay exact.
double draw_scale(const TestCase& test, const RoleInfo& role, std::int64_t count, std::uint64_t bits) {
  if (test.data == DataKind::random) {
    return round_to(DataType::f32, 1.25 + 0.75 * random_value(DataType::f32, DataKind::random, bits));
  }
  // A single scale must not be 1, or a kernel could ignore it. D's is a power of two, since nothing rounds after it.
  if (role.axes == Axes::none) return 0.5;
  return (count == 1 ? 3 : static_cast<double>(1 + below(bits, 4))) / 2;
}

}  // namespace

double random_value(DataType type, DataKind data, std::uint64_t bits) {
  if (bits_of(type) < 8) return load_number(type, &bits);
  if (data == DataKind::integers) return static_cast<double>(below(bits, 7) - 3);
  if (is_integer(type)) return static_cast<double>(below(bits, 256) - 128);
  const double value = static_cast<double>(static_cast<std::int64_t>(bits)) * 0x1p-63;
  // Some chips flush f16's denormals, and chips differ in how they shorten an xf32: neither is a kernel's fault.
  if (type == DataType::f16 || type == DataType::xf32) {
    return std::abs(value) < 0x1p-14 ? 0 : round_to(DataType::f16, value);
  }
  return round_to(type, value);
}

Lines::Lines(const MatrixShape& shape, bool columns_are_lines, DataKind data, std::uint64_t seed,
             std::int64_t most_patterns, const Quantisation& quantisation)
    : shape_(shape),
      columns_are_lines_(columns_are_lines),
      periodic_(shape.may_overlap()),
      seed_(seed),
      pattern_count_(periodic_ ? kPeriod : std::min(most_patterns, shape.distinct_matrices() * lines_per_matrix())),
      data_(data),
      quantisation_(quantisation),
      scale_kinds_(pattern_count_) {
  if (quantisation.block.lines > 1) {
    constexpr std::int64_t kKinds = 8;
    scale_kinds_ = periodic_ ? 1 : kKinds;
    pattern_count_ = round_up(pattern_count_, scale_kinds_);
  }
  draw_patterns(data);
}

/// Scales go from 0.5 to 2. With integer data they keep every weight a small multiple of a half.
BlockTerms Lines::terms_of(std::int64_t pattern, std::int64_t block) const {
  const DataType scale_type = quantisation_.block.type;
  const std::uint64_t bits = random_bits(random_bits(seed_ + 1, pattern % scale_kinds_), block);
  const bool is_exact = data_ == DataKind::integers;
  if (scale_type == DataType::e8m0)
    return {std::ldexp(1, static_cast<int>(is_exact ? below(bits, 2) : below(bits, 3) - 1))};
  const std::uint64_t more_bits = random_bits(bits, 0);
  // Offsets of few digits keep a weight exact in f32, so that it is rounded only once.
  const double offset = static_cast<double>(below(more_bits, is_exact ? 9 : 129)) / (is_exact ? 2 : 32) - 2;
  return {is_exact ? static_cast<double>(1 + below(bits, 4)) / 2
                   : round_to(scale_type, 1.25 + 0.75 * random_value(DataType::f32, data_, bits)),
          quantisation_.has_offsets ? offset : 0};
}

void Lines::scale(std::span<double> panel, std::int64_t first, std::int64_t count) const {
  const int block_depth = quantisation_.block.depth;
  for (std::int64_t pattern = 0; pattern < pattern_count_; ++pattern) {
    BlockTerms terms;
    for (std::int64_t k = first; k < first + count; ++k) {
      if (k == first || k % block_depth == 0) terms = terms_of(pattern, k / block_depth);
      double& value = panel[pattern * count + k - first];
      value = value * terms.scale + terms.offset;
      if (quantisation_.widened) value = round_to(*quantisation_.widened, value);
    }
  }
}

void Lines::draw_patterns(DataKind data) {
  constexpr std::int64_t kElementsPerTask = 1 << 17;
  const std::int64_t elements = pattern_count_ * depth();
  const int parts = parts_of(type());
  const std::uint64_t value_seed = random_bits(~seed_, 0);
  const auto place_of = [&](std::int64_t index) {
    if (!periodic_) return index;
    return columns_are_lines_ ? phase(index / depth() + index % depth())
                              : phase(index % kPeriod + index / kPeriod * shape_.layout.ld);
  };
  patterns_.resize(elements * size_of(pattern_type()));
  parallel_for(ceil_div(elements, kElementsPerTask), [&](std::int64_t task) {
    const std::int64_t first = task * kElementsPerTask;
    std::vector<double> values;
    for (std::int64_t index = first; index < std::min(first + kElementsPerTask, elements); ++index) {
      for (int part = 0; part < parts; ++part) {
        values.push_back(random_value(type(), data, random_bits(value_seed, place_of(index) * parts + part)));
      }
    }
    store_numbers(pattern_type(), values, &patterns_[first * size_of(pattern_type())]);
  });
}

const std::byte* Lines::element(std::int64_t pattern, std::int64_t step) const {
  const std::int64_t index = columns_are_lines_ ? pattern * depth() + step : step * pattern_count_ + pattern;
  return &patterns_[index * size_of(pattern_type())];
}

std::vector<double> Lines::panel(std::int64_t first, std::int64_t count, int part) const {
  const std::int64_t runs = columns_are_lines_ ? pattern_count_ : count;
  const std::int64_t run_length = columns_are_lines_ ? count : pattern_count_;
  const int parts = parts_of(type());
  std::vector<double> values(pattern_count_ * count);
  std::vector<double> loaded(run_length * parts);
  for (std::int64_t run = 0; run < runs; ++run) {
    load_numbers(pattern_type(), columns_are_lines_ ? element(run, first) : element(0, first + run), loaded);
    for (std::int64_t at = 0; at < run_length; ++at) {
      values[columns_are_lines_ ? run * count + at : at * count + run] = loaded[at * parts + part];
    }
  }
  if (quantisation_.block) scale(values, first, count);
  return values;
}

void Lines::fill(const Column& column, std::span<std::byte> bytes) const {
  if (bits_of(type()) < 8) {
    std::vector<double> values(std::min<std::int64_t>(2 * std::ssize(bytes), shape_.rows));
    if (columns_are_lines_) load_numbers(pattern_type(), element(pattern_of(column.matrix, column.index), 0), values);
    for (std::int64_t row = 0; row < std::ssize(values) && !columns_are_lines_; ++row)
      values[row] = load_number(pattern_type(), element(pattern_of(column.matrix, row), column.index));
    // What shares a byte with the last row is padding, unless the matrices overlap.
    if (values.size() % 2 != 0 && !periodic_) values.push_back(-6);
    store_numbers(type(), values, bytes.data());
  } else if (columns_are_lines_) {
    std::memcpy(bytes.data(), element(pattern_of(column.matrix, column.index), 0), bytes.size());
  } else {
    gather(type(), bytes, element(0, column.index), [&](std::int64_t row) { return pattern_of(column.matrix, row); });
  }
}

Addend::Addend(DataType type, DataKind data, std::uint64_t seed)
    : type_(type),
      parts_(parts_of(type)),
      seed_(seed),
      values_(kPoolSize * parts_),
      stored_(kPoolSize * size_of(type)) {
  for (std::size_t index = 0; index < values_.size(); ++index) {
    values_[index] = random_value(type, data, random_bits(~seed, index));
  }
  store_numbers(type, values_, stored_.data());
}

void Addend::fill(std::int64_t first_offset, std::span<std::byte> bytes) const {
  gather(type_, bytes, stored_.data(), [&](std::int64_t row) { return slot(first_offset + row); });
}

Inputs::Inputs(const TestCase& test)
    : alpha(in_compute_type(test.alpha, test.problem.type.types.compute())),
      beta(in_compute_type(test.beta, test.problem.type.types.compute())),
      shapes(shapes_of(test.problem)),
      a(shapes.a, test.problem.type.trans_a, test.data, seed_of(test, Role::a), most_patterns(test.problem),
        quantisation_of(test.problem, Role::a)),
      b(shapes.b, !test.problem.type.trans_b, test.data, seed_of(test, Role::b), most_patterns(test.problem),
        quantisation_of(test.problem, Role::b)),
      c(shapes.c.type, test.data, seed_of(test, Role::c)),
      aux(shapes.c.type, test.data, seed_of(test, Role::aux)) {
  const Problem& problem = test.problem;
  for (const EpilogueOperand& operand : epilogue_operands(problem)) {
    const RoleInfo& role = info(operand.role);
    if (role.direction == Direction::written) continue;
    // The columns of column groups are numbered through, so one vector along n serves them all.
    const bool follows_columns =
        problem.batching == Batching::column_groups && role.axes == Axes::n && operand.elements > 1;
    const bool is_per_group =
        problem.is_grouped() && role.group_stride != nullptr && !test.groups_share_vectors && !follows_columns;
    Vectors& vectors = epilogue[operand.role];
    vectors.length = operand.elements;
    vectors.group_stride = is_per_group ? operand.elements + static_cast<std::int64_t>(test.seed % 3) : 0;
    const std::int64_t count = operand.elements + vectors.group_stride * std::max<std::int64_t>(problem.batch - 1, 0);
    for (std::int64_t index = 0; index < count; ++index) {
      const std::uint64_t bits = random_bits(seed_of(test, operand.role), index);
      vectors.values.push_back(role.is_scale() ? draw_scale(test, role, count, bits)
                                               : random_value(operand.type, test.data, bits));
    }
  }
}

}  // namespace gemmsmith::verification
