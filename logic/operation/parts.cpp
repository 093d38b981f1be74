#include "logic/operation/parts.hpp"

#include <algorithm>
#include <cstdlib>

#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

/// Under this, parts with copies are so small that their launches cost more than a batch of single rows or columns.
/// It is an estimate: 64 KiB hold a 128 x 128 x 128 product of 16-bit inputs.
constexpr std::size_t kLeastWorthCopyingThrough = 64 << 10;
/// More launches than this would keep the host busy for seconds.
constexpr std::int64_t kMostBlocks = 1 << 20;

std::optional<Folding> within(const Foldings& foldings, std::size_t limit) {
  if (foldings.best.staging_bytes <= limit) return foldings.best;
  return limit < kLeastWorthCopyingThrough ? foldings.without_copies : std::nullopt;
}

/// A range of each of the product's loops.
struct Box {
  std::vector<Axis> axes;
  ByRole<std::int64_t> offsets;
  bool continues_sum = false;

  Box head(std::size_t axis, std::int64_t size) const {
    Box box = *this;
    box.axes[axis].size = size;
    return box;
  }

  Box tail(std::size_t axis, std::int64_t skipped) const {
    Box box = head(axis, axes[axis].size - skipped);
    for (const Role role : kRoles) box.offsets[role] += skipped * axes[axis].strides[role];
    if (!axes[axis].summed) return box;
    box.continues_sum = true;
    box.offsets[Role::c] = box.offsets[Role::d];
    for (Axis& each : box.axes) {
      each.strides[Role::c] = each.strides[Role::d];
      each.strides[Role::bias] = 0;
    }
    return box;
  }
};

/// Which of a GEMM's m, n, k and batch an axis adds to.
int kind_of(const Axis& axis) {
  if (axis.summed) return 0;
  return axis.strides[Role::b] == 0 ? 1 : axis.strides[Role::a] == 0 ? 2 : 3;
}
constexpr int kAxisKinds = 4;

class Division {
 public:
  Division(const Operation& operation, const GemmTypes& types, std::size_t limit)
      : operation_(operation),
        continuation_(operation),
        limit_(limit),
        may_cut_sum_(types.d == types.compute() && operation.activation == Activation::none &&
                     !operation.has(Role::scale_d) && !operation.has(Role::aux) && operation.type_of_c() == types.d) {
    continuation_.arguments[Role::bias].reset();
  }

  std::vector<Part> parts() && {
    Box whole{contraction_axes(operation_)};
    std::ranges::stable_sort(whole.axes, {},
                             [](const Axis& axis) { return std::abs(axis.strides[axis.summed ? Role::a : Role::d]); });
    cut(whole, largest_block(whole));
    return std::move(parts_);
  }

 private:
  std::optional<Foldings> foldings_of(const Box& box, const Shape& block) const {
    std::vector<Axis> axes;
    for (std::size_t axis = 0; axis < block.size(); ++axis) {
      if (block[axis] != 1) axes.push_back({block[axis], box.axes[axis].summed, box.axes[axis].strides});
    }
    return fold(box.continues_sum ? continuation_ : operation_, std::move(axes));
  }

  std::optional<Folding> fitting(const Box& box, const Shape& block) const {
    const std::optional<Foldings> foldings = foldings_of(box, block);
    return foldings ? within(*foldings, limit_) : std::nullopt;
  }

  Shape smallest_block(const Box& box) const {
    Shape block;
    for (const Axis& axis : box.axes) block.push_back(axis.size == 0 || (axis.summed && !may_cut_sum_) ? axis.size : 1);
    if (fitting(box, block)) return block;
    throw Error(ErrorKind::bad_input,
                "the operation needs at least {} bytes of workspace for copies of its operands, but has {}",
                foldings_of(box, block).value().best.staging_bytes, limit_);
  }

  /// Doubles the fastest axis of each kind in turn. So blocks stay about square, and their axes still join.
  Shape largest_block(const Box& box) const {
    Shape block = smallest_block(box);
    const auto grow = [&](int kind) {
      for (std::size_t axis = 0; axis < block.size(); ++axis) {
        if (kind_of(box.axes[axis]) != kind || block[axis] == box.axes[axis].size) continue;
        Shape larger = block;
        larger[axis] = std::min(2 * block[axis], box.axes[axis].size);
        if (!fitting(box, larger)) continue;
        block = std::move(larger);
        return true;
      }
      return false;
    };
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      for (int kind = 0; kind < kAxisKinds; ++kind) has_grown |= grow(kind);
    }
    return block;
  }

  /// Takes off what a loop over equal blocks cannot cover: a ragged end, and the block that begins a sum.
  void cut(const Box& box, Shape block) {
    for (std::size_t axis = 0; axis < block.size(); ++axis) {
      const std::int64_t size = box.axes[axis].size;
      block[axis] = std::min(block[axis], size);
      if (block[axis] == size) continue;
      const std::int64_t head = box.axes[axis].summed && !box.continues_sum ? block[axis] : size - size % block[axis];
      if (head == size) continue;
      cut(box.head(axis, head), block);
      return cut(box.tail(axis, head), block);
    }
    // A smaller block may need more copies, if the axes of the larger one joined by chance.
    std::optional<Folding> folding = fitting(box, block);
    if (!folding) return cut(box, largest_block(box));

    Part& part = parts_.emplace_back(Part{*std::move(folding), box.offsets, {}, box.continues_sum});
    for (std::size_t axis = 0; axis < block.size(); ++axis) {
      if (block[axis] == box.axes[axis].size) continue;
      Axis& loop = part.loops.emplace_back(box.axes[axis]);
      loop.size /= block[axis];
      for (std::int64_t& stride : loop.strides.items) stride *= block[axis];
    }
  }

  const Operation& operation_;
  Operation continuation_;
  std::size_t limit_;
  bool may_cut_sum_;
  std::vector<Part> parts_;
};

}  // namespace

std::int64_t Part::blocks() const {
  Shape counts;
  for (const Axis& loop : loops) counts.push_back(loop.size);
  return element_count(counts);
}

ByRole<std::int64_t> Part::offsets_of(std::int64_t block) const {
  ByRole<std::int64_t> moved = offsets;
  for (const Axis& loop : loops) {
    for (const Role role : kRoles) moved[role] += block % loop.size * loop.strides[role];
    block /= loop.size;
  }
  return moved;
}

std::vector<Part> divide(const Operation& operation, const Foldings& whole, std::size_t staging_limit) {
  if (std::optional<Folding> folding = within(whole, staging_limit)) return {{*std::move(folding)}};
  if (operation.has(Role::amax)) {
    throw Error(ErrorKind::bad_input,
                "an operation with amax cannot work in parts: it needs {} bytes of workspace for copies of its "
                "operands, but has {}",
                whole.best.staging_bytes, staging_limit);
  }
  std::vector<Part> parts = Division(operation, whole.best.problem.type.types, staging_limit).parts();
  std::int64_t blocks = 0;
  for (const Part& part : parts) blocks += std::min(part.blocks(), kMostBlocks + 1);
  if (blocks <= kMostBlocks) return parts;
  throw Error(ErrorKind::bad_input,
              "with {} bytes of workspace for copies of its operands, the operation would take over {} launches; "
              "with {} it takes one",
              staging_limit, kMostBlocks, whole.best.staging_bytes);
}

}  // namespace gemmsmith
