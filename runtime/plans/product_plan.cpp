#include "runtime/plans/product_plan.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>

#include "logic/base/error.hpp"
#include "logic/operation/direct_gemm.hpp"
#include "runtime/plans/product_schedule.hpp"

namespace gemmsmith {
namespace {

void check_epilogue_types(const Operation& operation, const GemmTypes& types) {
  for (const Role role : kRoles) {
    if (!operation.has(role) || info(role).is_matrix() || operation.has_blocks(role)) continue;
    if (info(role).term && types.compute() != DataType::f32) {
      throw Error(ErrorKind::unsupported, "{} needs types that are summed in f32, not {}", name(role),
                  to_string(types));
    }
    const DataType given = operation.tensor(role).type();
    const auto [type, other] = types_of(role, types);
    if (!operation.is_in(role, Memory::device) || given == type || given == other) continue;
    throw Error(ErrorKind::unsupported, "{} in device memory must be {}{}, not {}", name(role), name(type),
                other == type ? "" : fmt::format(" or {}", name(other)), name(given));
  }
}

/// Whether C, at D's address, would be D itself.
bool is_laid_out_as_d(const Operation& operation, const Problem& folded) {
  if (operation.type_of_c() != operation.tensor(Role::d).type()) return false;
  if (must_be_direct(operation)) return folded.c == folded.d;
  return std::ranges::all_of(contraction_axes(operation),
                             [](const Axis& axis) { return axis.strides[Role::c] == axis.strides[Role::d]; });
}

class ProductPlan final : public Plan {
 public:
  ProductPlan(std::shared_ptr<const Catalog> kernels, Operation described, std::string_view saved_solution)
      : Plan(std::move(kernels), std::move(described)),
        foldings_(fold(operation())),
        c_may_be_d_(is_laid_out_as_d(operation(), foldings_.best.problem)) {
    const GemmTypes& types = foldings_.best.problem.type.types;
    check_epilogue_types(operation(), types);
    check_constants(types.compute());
    if (foldings_.best.problem.m == 0 || foldings_.best.problem.batch == 0) return;
    std::ranges::copy_if(kRoles, std::back_inserter(outputs_), [&](Role role) { return operation().writes(role); });
    scales_.emplace(operation(), types.compute(), catalog().device());

    const std::uint64_t limit = operation().workspace_limit;
    try {
      best_.emplace(context(), foldings_, limit - std::min<std::uint64_t>(limit, kBestAlignment - 1), saved_solution);
    } catch (const Error&) {
      // The limit may leave no room to align the workspace, and still serve one that is aligned.
      best_.emplace(context(), foldings_, limit, saved_solution);
    }
    solution_ = solution_name(best_->first_solution());
    if (foldings_.without_copies && operation().forced_solution.empty()) {
      without_copies_.emplace(context(), Foldings{*foldings_.without_copies}, limit, "");
    }
  }

  std::size_t workspace_bytes() const override {
    return best_ ? with_room_to_align(best_->workspace_bytes(), operation().workspace_limit) : 0;
  }
  std::vector<Candidate> candidates() const override { return best_ ? best_->candidates() : std::vector<Candidate>{}; }
  std::string explain() const override { return best_ ? best_->explain() : to_string(foldings_.best.problem) + '\n'; }

 private:
  ProductSchedule::Context context() const { return {operation(), catalog(), *scales_}; }

  const ProductSchedule& schedule_within(std::size_t bytes) const {
    if (bytes >= best_->least_workspace_bytes()) return *best_;
    if (without_copies_ && bytes >= without_copies_->least_workspace_bytes()) return *without_copies_;
    const std::size_t rounded = bytes - bytes % kBestAlignment;  // as the copies are
    const std::scoped_lock lock(smaller_mutex_);
    return smaller_.try_emplace(rounded, context(), foldings_, rounded, "").first->second;
  }

  /// The caller's operands that are read or written, with 0 for the others.
  Addresses needed_addresses(Addresses addresses, const Operands& scalars) const {
    const Problem& problem = foldings_.best.problem;
    const bool sums_a_factor = problem.epilogue.bias_gradient > BiasGradient::d;
    const bool multiplies = problem.k != 0 && (sums_a_factor || !scalars.alpha.is_known_zero());
    if (!operation().has(Role::c)) addresses[Role::c] = addresses[Role::d];
    for (const Role role : kRoles) {
      const bool unread = role == Role::c ? scalars.beta.is_known_zero() : info(role).is_factor() && !multiplies;
      if (unread) {
        addresses[role] = 0;
      } else {
        require_bound(operation(), role, addresses);
      }
    }
    return addresses;
  }

  Solution run(const Addresses& bound, Workspace workspace, Stream stream) const override {
    if (!best_) return {};
    const ProductSchedule& schedule = schedule_within(workspace.bytes);
    const Operands scalars = scales_->scalars(bound);
    const Addresses addresses = needed_addresses(bound, scalars);
    for (const Role output : outputs_) {
      for (const Role role : kRoles) {
        if (role == output || addresses[role] == 0) continue;
        const bool is_d = output == Role::d;
        if (is_d && !operation().writes(role) && schedule.reads_before_writing(role)) continue;
        refuse_overlap(role, output, addresses, is_d && role == Role::c && c_may_be_d_);
      }
    }
    return schedule.run(addresses, scalars, workspace, stream);
  }

  Foldings foldings_;
  bool c_may_be_d_;
  std::vector<Role> outputs_;
  /// Both are absent if D is empty.
  std::optional<HostScales> scales_;
  std::optional<ProductSchedule> best_;
  /// For executions that bring too little workspace for the copies.
  std::optional<ProductSchedule> without_copies_;
  mutable std::mutex smaller_mutex_;
  mutable std::map<std::size_t, ProductSchedule> smaller_;
};

}  // namespace

std::unique_ptr<Plan> make_product_plan(std::shared_ptr<const Catalog> catalog, Operation operation,
                                        std::string_view saved_solution) {
  const Kernel* named = catalog->find_kernel(saved_solution.empty() ? operation.forced_solution : saved_solution);
  operation.keeps_bias_along_m = named != nullptr && !named->declares.features.has(Feature::bias_along_n);
  return std::make_unique<ProductPlan>(std::move(catalog), std::move(operation), saved_solution);
}

}  // namespace gemmsmith
