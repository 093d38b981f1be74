// A product's workspace holds, in this order: host scales that a kernel must read, the operands' copies, and whatever
// the kernel itself asks for.

#include "runtime/plans/product_plan.hpp"

#include <algorithm>

#include "logic/base/error.hpp"
#include "logic/operation/folding.hpp"
#include "logic/types/host_scalar.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith {
namespace {

/// How a scale reaches the kernel, which reads scales from device memory only.
enum class ScaleRoute : std::uint8_t {
  absent,
  bound,     // the caller's device memory
  folded,    // multiplied into alpha and beta on the host
  constant,  // uploaded once, to the plan's own memory
  written,   // stored in the workspace by a small launch
};

ScaleRoute route_of(const Operation& operation, Role scale) {
  if (!info(scale).is_scale() || !operation.has(scale)) return ScaleRoute::absent;
  if (operation.is_in(scale, Memory::device)) return ScaleRoute::bound;
  const bool is_linear = !operation.has(Role::bias) && operation.activation == Activation::none;
  const bool folds = !operation.is_in(Role::alpha, Memory::device) &&
                     (scale != Role::scale_d || (is_linear && !operation.is_in(Role::beta, Memory::device)));
  if (folds) return ScaleRoute::folded;
  return operation.arguments[scale]->constant ? ScaleRoute::constant : ScaleRoute::written;
}

/// Where a scale lies in a block that has a place for every role. The place of A holds the number 1.
DeviceAddress scale_place(DeviceAddress block, Role role) {
  return block + sizeof(float) * static_cast<unsigned>(role);
}

void check_epilogue_types(const Operation& operation, const GemmTypes& types) {
  for (const Role role : kRoles) {
    if (!operation.has(role) || info(role).is_matrix()) continue;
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

Scalar scaled(Role role, const Scalar& scalar, double factor) {
  const double product = scalar.real * factor;
  return read_host_scalar(role == Role::alpha ? "alpha times its scales" : "beta times scale_d", DataType::f64,
                          &product, DataType::f32);
}

/// The operation's role that plays `role` in the GEMM.
Role source_of(Role role, const Folding& folding) { return folding.swapped ? info(role).when_swapped : role; }

class ProductPlan final : public Plan {
 public:
  ProductPlan(std::shared_ptr<const Catalog> kernels, Operation described, std::string_view saved_solution)
      : Plan(std::move(kernels), std::move(described)) {
    Foldings foldings = fold(operation());
    compute_ = foldings.best.problem.type.types.compute();
    check_epilogue_types(operation(), foldings.best.problem.type.types);
    check_constants(compute_);
    for (const Role scale : kRoles) {
      routes_[scale] = route_of(operation(), scale);
      if (routes_[scale] == ScaleRoute::written) scale_bytes_ = kBestAlignment;
    }
    if (foldings.without_copies && scale_bytes_ + foldings.best.staging_bytes > operation().workspace_limit) {
      foldings.best = *std::exchange(foldings.without_copies, std::nullopt);
    }
    const std::string_view forced = operation().forced_solution;
    best_ = prepare(std::move(foldings.best), forced.empty() ? saved_solution : forced);
    if (foldings.without_copies && forced.empty()) without_copies_ = prepare(std::move(*foldings.without_copies), {});
    if (!is_empty()) solution_ = solution_name(best_.choice.solution);
    upload_constants();
  }

  std::size_t workspace_bytes() const override { return best_.reserved_bytes + best_.choice.workspace_bytes; }

  std::vector<Candidate> candidates() const override {
    std::vector<Candidate> all;
    for (const Choice& choice : explanation().ranked) {
      all.push_back({solution_name(choice.solution), best_.reserved_bytes + choice.workspace_bytes, choice.seconds});
    }
    return all;
  }

  std::string explain() const override {
    const Folding& folding = best_.folding;
    std::string text = fmt::format("{}{}\n", to_string(folding.problem), folding.swapped ? ", as B times A" : "");
    for (const Role role : kRoles) {
      if (folding.staging[role]) text += fmt::format("  {} is copied through the workspace\n", name(role));
    }
    return is_empty() ? text : text + fmt::format("  runs    {}\n{}", solution(), to_string(explanation()));
  }

 private:
  /// One way to run the operation.
  struct Schedule {
    Folding folding;
    std::size_t reserved_bytes = 0;  // of the workspace, before the kernel's share
    const Library* library = nullptr;
    Choice choice;
  };

  bool is_empty() const { return best_.library == nullptr; }
  bool has_pointer_arrays() const { return operation().is_in(Role::d, Memory::pointer_array); }

  Explanation explanation() const {
    if (is_empty()) return {};
    return best_.library->selector().explain(best_.folding.problem, kernel_share(best_, operation().workspace_limit));
  }

  static std::size_t kernel_share(const Schedule& schedule, std::size_t workspace_bytes) {
    if (workspace_bytes >= schedule.reserved_bytes) return workspace_bytes - schedule.reserved_bytes;
    throw Error(ErrorKind::bad_input, "the operation needs {} bytes of workspace for {}, but has {}",
                schedule.reserved_bytes,
                schedule.folding.staging_bytes != 0 ? "copies of its operands" : "its host scales", workspace_bytes);
  }

  bool may_read_c() const {
    if (!operation().has(Role::beta)) return false;
    const Argument& beta = *operation().arguments[Role::beta];
    return !beta.constant ||
           !read_host_scalar("beta", beta.tensor.type(), beta.constant->data(), compute_).is_known_zero();
  }

  Epilogue epilogue_of(const Folding& folding) const {
    const auto mode = [&](Role role) {
      const Role scale = source_of(role, folding);
      if (routes_[scale] == ScaleRoute::absent || routes_[scale] == ScaleRoute::folded) return ScaleMode::none;
      return is_vector(operation(), scale) ? ScaleMode::vector : ScaleMode::tensor;
    };
    Epilogue epilogue{BiasMode::none, operation().activation, mode(Role::scale_a), mode(Role::scale_b),
                      mode(Role::scale_d) != ScaleMode::none};
    if (operation().has(Role::bias)) {
      epilogue.bias = operation().tensor(Role::bias).type() == DataType::f32 ? BiasMode::f32 : BiasMode::output_type;
    }
    return epilogue;
  }

  /// What the matrix's address is expected to be a multiple of.
  int expected_alignment(Role role, const Folding& folding) const {
    if (folding.staging[role]) return kBestAlignment;
    const TensorDescriptor& tensor = operation().tensor(operation().has(role) ? role : Role::d);
    const int element = size_of(real_type(tensor.type()));
    const int usual = has_pointer_arrays() ? element : kBestAlignment;
    const int promised = operation().pointer_alignment != 0 ? operation().pointer_alignment : usual;
    return alignment_of(
        static_cast<DeviceAddress>(std::max(promised, element) | tensor.offset() * size_of(tensor.type())));
  }

  Schedule prepare(Folding folding, std::string_view solution) const {
    Problem& problem = folding.problem;
    problem.epilogue = epilogue_of(folding);
    problem.reads_c = may_read_c();
    problem.a.alignment = expected_alignment(source_of(Role::a, folding), folding);
    problem.b.alignment = expected_alignment(source_of(Role::b, folding), folding);
    problem.c.alignment = expected_alignment(Role::c, folding);
    problem.d.alignment = expected_alignment(Role::d, folding);
    check(problem);
    Schedule schedule{folding, scale_bytes_ + folding.staging_bytes};
    if (problem.m == 0) return schedule;

    schedule.library = &catalog().library_for(problem);
    const std::size_t limit = kernel_share(schedule, operation().workspace_limit);
    schedule.choice = solution.empty() ? catalog().select(problem, limit)
                                       : schedule.library->selector().force(solution, problem, limit);
    // An execution may need another kernel, for want of alignment or workspace, and must not load one.
    schedule.library->load(problem.type);
    if (schedule.reserved_bytes != 0) schedule.library->load_utilities();
    return schedule;
  }

  void upload_constants() {
    ByRole<float> values;
    values[Role::a] = 1;
    for (const Role scale : kRoles) {
      if (routes_[scale] != ScaleRoute::constant) continue;
      const Argument& argument = *operation().arguments[scale];
      const Scalar value = read_host_scalar(name(scale), argument.tensor.type(), argument.constant->data(), compute_);
      values[scale] = static_cast<float>(value.real);
    }
    if (scale_bytes_ == 0 && std::ranges::count(routes_.items, ScaleRoute::constant) == 0) return;
    constants_ = DeviceBuffer(catalog().device(), sizeof values);
    catalog().device().upload(constants_.address(), &values, sizeof values);
  }

  /// Reads alpha, beta and the host scales.
  Operands scalar_operands(const Addresses& addresses) const {
    Operands operands;
    operands.alpha = scalar(Role::alpha, addresses, compute_, 1);
    operands.beta = scalar(Role::beta, addresses, compute_, 0);
    if (std::ranges::count(routes_.items, ScaleRoute::folded) == 0) return operands;
    const auto factor = [&](Role scale) {
      return routes_[scale] == ScaleRoute::folded ? scalar(scale, addresses, compute_, 1).real : 1;
    };
    const double scale_d = factor(Role::scale_d);
    operands.alpha = scaled(Role::alpha, operands.alpha, factor(Role::scale_a) * factor(Role::scale_b) * scale_d);
    if (routes_[Role::scale_d] == ScaleRoute::folded) operands.beta = scaled(Role::beta, operands.beta, scale_d);
    return operands;
  }

  /// The caller's operands that the kernel reads or writes, with 0 for the others.
  Addresses needed_addresses(Addresses addresses, const Operands& scalars, const Problem& problem) const {
    const bool multiplies = problem.k != 0 && !scalars.alpha.is_known_zero();
    if (!operation().has(Role::c)) addresses[Role::c] = addresses[Role::d];
    for (const Role role : kRoles) {
      const bool unread = role == Role::c ? scalars.beta.is_known_zero() : info(role).is_factor() && !multiplies;
      if (unread) {
        addresses[role] = 0;
      } else {
        require(role, addresses);
      }
    }
    return addresses;
  }

  /// Where the kernel finds each operand.
  Addresses kernel_addresses(Addresses addresses, const Folding& folding, DeviceAddress workspace) const {
    for (const Role role : kRoles) {
      if (folding.staging[role] && addresses[role] != 0) {
        addresses[role] = workspace + scale_bytes_ + folding.staging[role]->offset;
      }
      if (routes_[role] == ScaleRoute::folded) addresses[role] = 0;
      if (routes_[role] == ScaleRoute::constant) addresses[role] = scale_place(constants_.address(), role);
      if (routes_[role] == ScaleRoute::written) addresses[role] = scale_place(workspace, role);
    }
    return addresses;
  }

  Solution solution_for(const Schedule& schedule, const Problem& problem, std::size_t limit) const {
    const Selector& selector = schedule.library->selector();
    if (selector.fits(schedule.choice.solution, problem, limit)) return schedule.choice.solution;
    const std::string& forced = operation().forced_solution;
    return (forced.empty() ? catalog().select(problem, limit) : selector.force(forced, problem, limit)).solution;
  }

  void run(const Addresses& bound, Workspace workspace, Stream stream) const override {
    if (is_empty()) return;
    const Schedule& schedule = without_copies_ && workspace.bytes < best_.reserved_bytes ? *without_copies_ : best_;
    const Folding& folding = schedule.folding;
    const std::size_t limit = kernel_share(schedule, workspace.bytes);

    Operands operands = scalar_operands(bound);
    const Addresses given = needed_addresses(bound, operands, folding.problem);
    const Addresses used = kernel_addresses(given, folding, workspace.address);
    for (const RoleInfo& role : kRoleTable) {
      if (role.address != nullptr) operands.*role.address = used[source_of(role.role, folding)];
    }
    operands.workspace = workspace.address + schedule.reserved_bytes;

    Problem problem = folding.problem;
    if (!has_pointer_arrays()) take_alignments(problem, operands);
    const Solution solution = solution_for(schedule, problem, limit);

    if (schedule.reserved_bytes != 0) copy_in(schedule, given, used, stream);
    catalog().run(solution, problem, operands, stream);
    if (const std::optional<Staging>& output = folding.staging[Role::d]) {
      schedule.library->reorder(output->reorder, used[Role::d], given[Role::d], {}, stream);
    }
  }

  void copy_in(const Schedule& schedule, const Addresses& given, const Addresses& used, Stream stream) const {
    static const Reorder kOneFloat;
    for (const Role role : kRoles) {
      const std::optional<Staging>& staging = schedule.folding.staging[role];
      if (staging && role != Role::d && given[role] != 0) {
        schedule.library->reorder(staging->reorder, given[role], used[role], {}, stream);
      }
      if (routes_[role] == ScaleRoute::written) {
        schedule.library->reorder(kOneFloat, scale_place(constants_.address(), Role::a), used[role],
                                  {scalar(role, given, compute_, 1)}, stream);
      }
    }
  }

  DataType compute_ = DataType::f32;
  ByRole<ScaleRoute> routes_;
  std::size_t scale_bytes_ = 0;
  DeviceBuffer constants_;
  Schedule best_;
  std::optional<Schedule> without_copies_;
};

}  // namespace

std::unique_ptr<Plan> make_product_plan(std::shared_ptr<const Catalog> catalog, Operation operation,
                                        std::string_view saved_solution) {
  return std::make_unique<ProductPlan>(std::move(catalog), std::move(operation), saved_solution);
}

}  // namespace gemmsmith
