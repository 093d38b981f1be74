// Axes that follow one another in every operand join into runs. A GEMM takes one run each as its m, n, k and batch.
// An operand that is staged in the workspace gets whatever layout the others need, so the search tries sets of
// operands to stage, and keeps the folding that copies least.

#include "logic/operation/folding.hpp"

#include <algorithm>
#include <bitset>
#include <cstdlib>
#include <tuple>

#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"
#include "logic/operation/direct_gemm.hpp"

namespace gemmsmith {
namespace {

/// Columns that start on this many bytes suit every kernel.
constexpr std::int64_t kColumnAlignment = 16;
/// From this many rows or columns on, a copy costs less than multiplying them one at a time.
constexpr std::int64_t kWorthCopying = 16;

using RoleSet = std::bitset<kRoles.size()>;
std::size_t bit(Role role) { return static_cast<std::size_t>(role); }

/// Axes that act as one, the fastest first.
struct Run {
  std::vector<const Axis*> axes;
  std::int64_t size = 1;

  std::int64_t stride(Role role) const { return axes.empty() ? 0 : axes.front()->strides[role]; }
  bool moves(Role role) const {
    return std::ranges::any_of(axes, [&](const Axis* axis) { return axis->strides[role] != 0; });
  }
};
using Runs = std::vector<Run>;

bool continues(const Run& fast, const Run& slow, RoleSet staged) {
  if (fast.size != 0 && slow.size > kMaxExtent / fast.size) return false;
  return std::ranges::all_of(
      kRoles, [&](Role role) { return staged[bit(role)] || slow.stride(role) == fast.stride(role) * fast.size; });
}

bool join_a_pair(Runs& runs, RoleSet staged) {
  for (Run& fast : runs) {
    const auto slow =
        std::ranges::find_if(runs, [&](const Run& other) { return &other != &fast && continues(fast, other, staged); });
    if (slow == runs.end()) continue;
    fast.axes.insert(fast.axes.end(), slow->axes.begin(), slow->axes.end());
    fast.size *= slow->size;
    runs.erase(slow);
    return true;
  }
  return false;
}

Runs joined(Runs runs, RoleSet staged) {
  while (join_a_pair(runs, staged)) {
  }
  return runs;
}

std::optional<Run> joined_into_one(const Runs& runs, RoleSet staged) {
  const Runs result = joined(runs, staged);
  if (result.size() > 1 || (!result.empty() && result.front().size > kMaxExtent)) return std::nullopt;
  return result.empty() ? Run{} : result.front();
}

std::int64_t aligned_ld(std::int64_t rows, DataType type) {
  return std::min(round_up(std::max<std::int64_t>(rows, 1), kColumnAlignment / size_of(type)), kMaxExtent);
}

/// The sizes of one GEMM, with its rows from the operation's A or, if swapped, from its B.
struct Arrangement {
  Run m, n, k, batch;
  bool swapped = false;
  RoleSet staged;
};

/// Lays out the operands of one arrangement.
class Placement {
 public:
  Placement(const Operation& operation, const Arrangement& sizes) : operation_(operation), sizes_(sizes) {}

  std::optional<Folding> folding() && {
    const auto& [m, n, k, batch, swapped, staged] = sizes_;
    const Role left = swapped ? Role::b : Role::a;
    const Role right = swapped ? Role::a : Role::b;
    Problem& problem = folding_.problem;
    problem = {{{type_of(left), type_of(right), type_of(Role::d)}}, m.size, n.size, k.size, batch.size};
    problem.conjugate_a = is_complex(type_of(left)) && (swapped ? operation_.conjugate_b : operation_.conjugate_a);
    problem.conjugate_b = is_complex(type_of(right)) && (swapped ? operation_.conjugate_a : operation_.conjugate_b);
    problem.epilogue = epilogue_of(operation_, swapped);
    problem.epilogue.bias_along_n = n.moves(Role::bias) && !operation_.keeps_bias_along_m;
    folding_.swapped = swapped;

    problem.type.trans_a = is_stored_along(left, k, m);
    problem.type.trans_b = !is_stored_along(right, k, n);
    const bool placed = (problem.type.trans_a ? place(left, k, m, problem.a) : place(left, m, k, problem.a)) &&
                        (problem.type.trans_b ? place(right, n, k, problem.b) : place(right, k, n, problem.b)) &&
                        place(Role::d, m, n, problem.d) && place(Role::c, m, n, problem.c) &&
                        (!problem.has_aux() || place(Role::aux, m, n, problem.aux));
    if (!placed) return std::nullopt;
    for (const RoleInfo& role : kRoleTable) {
      if (!is_vector(operation_, role.role)) continue;
      const bool along_n = runs_along_n(swapped ? role.when_swapped : role.role, problem.epilogue);
      if (!(along_n ? place_vector(role.role, n, m) : place_vector(role.role, m, n))) return std::nullopt;
    }
    return std::move(folding_);
  }

 private:
  DataType type_of(Role role) const { return operation_.tensor(operation_.has(role) ? role : Role::d).type(); }
  bool is_staged(Role role) const { return sizes_.staged[bit(role)]; }

  static bool is_column_major(Role role, const Run& rows, const Run& columns) {
    const std::int64_t ld = columns.stride(role);
    return (rows.size <= 1 || rows.stride(role) == 1) &&
           (columns.size <= 1 || (ld >= std::max<std::int64_t>(rows.size, 1) && ld <= kMaxExtent));
  }

  /// Whether an input's columns run along k. A vector can be read both ways, and long columns load faster.
  bool is_stored_along(Role role, const Run& k, const Run& free) const {
    if (is_staged(role) || !is_column_major(role, free, k)) return true;
    return is_column_major(role, k, free) && k.size >= free.size;
  }

  bool place(Role role, const Run& rows, const Run& columns, MatrixLayout& layout) {
    layout = {aligned_ld(rows.size, type_of(role)), sizes_.batch.stride(role), kBestAlignment};
    if (!is_staged(role)) {
      if (columns.size > 1) layout.ld = columns.stride(role);
      return layout.stride >= 0 && is_column_major(role, rows, columns);
    }
    // An input that the batch shares is copied once. C is copied to where D will be written.
    const bool shares_d = role == Role::c && is_staged(Role::d) && type_of(role) == type_of(Role::d);
    const Run batch = sizes_.batch.moves(role) || shares_d ? sizes_.batch : Run{};
    layout.stride = batch.size > 1 ? layout.ld * columns.size : 0;
    Staging& staging = start_staging(role);
    add_axes(staging.reorder, role, rows, 1);
    add_axes(staging.reorder, role, columns, layout.ld);
    add_axes(staging.reorder, role, batch, layout.stride);
    if (shares_d) staging.offset = folding_.staging[Role::d]->offset;
    return shares_d || rows.size == 0 || reserve(role, layout.ld * columns.size, batch.size);
  }

  /// Kernels read a bias or a scale as one packed vector for the whole batch.
  bool place_vector(Role role, const Run& along, const Run& across) {
    if (across.moves(role) || sizes_.batch.moves(role)) return false;
    if (!is_staged(role)) return along.size == 1 || along.stride(role) == 1;
    add_axes(start_staging(role).reorder, role, along, 1);
    return reserve(role, along.size, 1);
  }

  Staging& start_staging(Role role) {
    return folding_.staging[role].emplace(Staging{{type_of(role), type_of(role)}, folding_.staging_bytes});
  }

  void add_axes(Reorder& reorder, Role role, const Run& run, std::int64_t staged_stride) const {
    for (const Axis* axis : run.axes) {
      ReorderAxis copy{axis->size, axis->strides[role], staged_stride};
      if (operation_.writes(role)) std::swap(copy.source_stride, copy.destination_stride);
      reorder.axes.push_back(copy);
      if (axis != run.axes.back()) staged_stride *= axis->size;
    }
  }

  bool reserve(Role role, std::int64_t elements, std::int64_t copies) {
    constexpr std::int64_t kMaxStagedElements = std::int64_t{1} << 48;
    if (elements > kMaxStagedElements / copies) return false;
    const std::int64_t bytes = elements * copies * size_of(type_of(role));
    folding_.staging_bytes += static_cast<std::size_t>(round_up(bytes, kBestAlignment));
    return true;
  }

  const Operation& operation_;
  const Arrangement& sizes_;
  Folding folding_;
};

class FoldingSearch {
 public:
  FoldingSearch(const Operation& operation, const std::vector<Axis>& axes) : operation_(operation) {
    const bool bias_follows_b =
        std::ranges::any_of(axes, [](const Axis& axis) { return axis.strides[Role::bias] != 0 && moves_b(axis); });
    for (const Axis& axis : axes) runs_for(axis, bias_follows_b).push_back({{&axis}, axis.size});
  }

  void try_staging(RoleSet staged) {
    const std::optional<Run> k = joined_into_one(summed_, staged);
    if (!k) return;
    const Runs rows = joined(rows_, staged);
    const Runs columns = joined(columns_, staged);
    // One past the end stands for giving them all to the batch.
    for (std::size_t row = 0; row <= rows.size(); ++row) {
      for (std::size_t column = 0; column <= columns.size(); ++column) {
        Runs rest = batch_;
        const Run m = take(rows, row, rest);
        const Run n = take(columns, column, rest);
        const std::optional<Run> batch = joined_into_one(rest, staged);
        if (!batch || std::max(m.size, n.size) > kMaxExtent) continue;
        const bool thin = (m.axes.empty() && is_worth_copying(rows)) || (n.axes.empty() && is_worth_copying(columns));
        consider({m, n, *k, *batch, false, staged}, thin);
        consider({n, m, *k, *batch, true, staged}, thin);
      }
    }
  }

  bool has_found_the_best() const { return best_ && best_->staging_bytes == 0 && !best_is_thin_; }

  std::optional<Foldings> result() && {
    if (best_ && best_->staging_bytes == 0) without_copies_.reset();
    if (best_) return Foldings{std::move(*best_), std::move(without_copies_)};
    return std::nullopt;
  }

 private:
  static bool moves_a(const Axis& axis) { return axis.strides[Role::a] != 0 || axis.strides[Role::scale_a] != 0; }
  static bool moves_b(const Axis& axis) { return axis.strides[Role::b] != 0 || axis.strides[Role::scale_b] != 0; }

  /// Strides decide, not letters: a batch index that one input ignores is as good as a free index of the other.
  Runs& runs_for(const Axis& axis, bool bias_follows_b) {
    if (axis.summed) return summed_;
    if (moves_a(axis)) return moves_b(axis) ? batch_ : rows_;
    return moves_b(axis) || bias_follows_b ? columns_ : rows_;
  }

  static Run take(const Runs& runs, std::size_t taken, Runs& rest) {
    for (std::size_t index = 0; index < runs.size(); ++index) {
      if (index != taken) rest.push_back(runs[index]);
    }
    return taken < runs.size() ? runs[taken] : Run{};
  }

  static bool is_worth_copying(const Runs& runs) {
    return std::ranges::any_of(runs, [](const Run& run) { return run.size >= kWorthCopying; });
  }

  void consider(const Arrangement& arrangement, bool thin) {
    std::optional<Folding> folding = Placement(operation_, arrangement).folding();
    if (!folding) return;
    const bool copies = folding->staging_bytes != 0;
    if (operation_.is_in(Role::d, Memory::pointer_array) && (copies || folding->problem.batch != 1)) return;
    const auto cost = [](const Folding& of, bool is_thin) {
      return std::tuple(is_thin, of.staging_bytes, of.problem.batch, of.problem.epilogue.bias_along_n, of.swapped);
    };
    if (thin && !copies && (!without_copies_ || cost(*folding, thin) < cost(*without_copies_, thin))) {
      without_copies_ = folding;
    }
    if (best_ && cost(*folding, thin) >= cost(*best_, best_is_thin_)) return;
    best_ = std::move(folding);
    best_is_thin_ = thin;
  }

  const Operation& operation_;
  Runs rows_, columns_, summed_, batch_;
  std::optional<Folding> best_, without_copies_;
  bool best_is_thin_ = false;
};

[[noreturn]] void refuse_to_fold(const Operation& operation) {
  if (operation.is_in(Role::d, Memory::pointer_array)) {
    throw Error(ErrorKind::unsupported, "pointer arrays need matrices and vectors that a GEMM can use in place");
  }
  throw Error(ErrorKind::unsupported,
              "this is no GEMM: m, n, k and the batch must each be at most {}, and a bias or scale may vary only "
              "along the free indices of one input (for a scale, its own)",
              kMaxExtent);
}

}  // namespace

std::optional<Foldings> fold(const Operation& operation, std::vector<Axis> axes) {
  // Where nothing else decides the order within a run, this one makes the copies stream.
  std::ranges::stable_sort(axes, {},
                           [](const Axis& axis) { return std::abs(axis.strides[axis.summed ? Role::a : Role::d]); });

  RoleSet present;
  for (const Role role : kRoles) {
    present[bit(role)] =
        role == Role::c || (operation.has(role) && info(role).is_matrix()) || is_vector(operation, role);
  }
  FoldingSearch search(operation, axes);
  for (unsigned long staged = 0; staged <= present.to_ulong() && !search.has_found_the_best(); ++staged) {
    if ((RoleSet(staged) & ~present).none()) search.try_staging(staged);
  }
  return std::move(search).result();
}

Foldings fold(const Operation& operation) {
  const Problem empty = packed_problem({gemm_types_of(operation)}, 0, 0, 0);
  const bool is_empty = operation.tensor(Role::d).logical_elements() == 0;
  if (is_empty && (operation.has(Role::amax) || operation.has(Role::bias_gradient))) {
    throw Error(ErrorKind::unsupported, "amax and bias gradients need a D that is not empty");
  }
  if (must_be_direct(operation)) {
    Folding folding = direct_gemm(operation);
    return {is_empty ? Folding{empty} : std::move(folding)};
  }
  std::vector<Axis> axes = contraction_axes(operation);
  if (operation.writes(Role::aux) &&
      operation.tensor(Role::aux).logical_elements() != operation.tensor(Role::d).logical_elements()) {
    throw Error(ErrorKind::bad_input, "aux is {}, but needs D's shape, {}", to_string(operation.tensor(Role::aux)),
                to_string(operation.tensor(Role::d).sizes()));
  }
  if (is_empty) return {{empty}};
  std::optional<Foldings> foldings = fold(operation, std::move(axes));
  if (!foldings) refuse_to_fold(operation);
  if (operation.is_in(Role::d, Memory::pointer_array)) {
    foldings->best.problem.batching = Batching::pointer_array;
    foldings->best.problem.batch = operation.tensor(Role::d).sizes()[2];
  }
  return *std::move(foldings);
}

}  // namespace gemmsmith
