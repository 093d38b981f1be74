#include "runtime/plans/product_schedule.hpp"

#include <algorithm>

#include "logic/base/error.hpp"
#include "logic/types/host_scalar.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith {
namespace {

/// The operation's role that plays `role` in the GEMM.
Role source_of(Role role, const Folding& folding) { return folding.swapped ? info(role).when_swapped : role; }

}  // namespace

ProductSchedule::ProductSchedule(const Context& context, const Foldings& whole, std::size_t workspace_limit,
                                 std::string_view solution)
    : context_(context), limit_(workspace_limit) {
  const std::size_t scale_bytes = context.scales.workspace_bytes();
  if (workspace_limit < scale_bytes) {
    throw Error(ErrorKind::bad_input, "the operation needs {} bytes of workspace for its host scales, but has {}",
                scale_bytes, workspace_limit);
  }
  const std::string& forced = context.operation.forced_solution;
  for (Part& part : divide(context.operation, whole, workspace_limit - scale_bytes)) {
    const bool takes_solution = steps_.empty() && forced.empty();
    const Step& step = steps_.emplace_back(prepare(std::move(part), takes_solution ? solution : forced));
    least_bytes_ = std::max(least_bytes_, step.reserved_bytes);
    workspace_bytes_ = std::max(workspace_bytes_, step.reserved_bytes + step.choice.workspace_bytes);
  }
}

ProductSchedule::Step ProductSchedule::prepare(Part part, std::string_view solution) const {
  Problem& problem = part.folding.problem;
  problem.reads_c = part.continues_sum || may_read_c(problem.type.types.compute());
  drop_unused_terms(problem, part.folding);
  if (problem.has_aux()) problem.aux.alignment = expected_alignment(Role::aux, part);
  problem.a.alignment = expected_alignment(source_of(Role::a, part.folding), part);
  problem.b.alignment = expected_alignment(source_of(Role::b, part.folding), part);
  problem.c.alignment = expected_alignment(part.continues_sum ? Role::d : Role::c, part);
  problem.d.alignment = expected_alignment(Role::d, part);
  check(problem);

  const Library& library = context_.catalog.library_for(problem);
  const std::size_t reserved = context_.scales.workspace_bytes() + part.folding.staging_bytes;
  const Choice choice = solution.empty() ? context_.catalog.select(problem, limit_ - reserved)
                                         : library.selector().force(solution, problem, limit_ - reserved);
  // An execution may need another kernel, for want of alignment or workspace, and should not load one.
  library.load(problem.type);
  if (reserved != 0) library.load_utilities();
  const std::int64_t blocks = part.blocks();
  return {std::move(part), blocks, reserved, &library, choice};
}

/// Kernels need not see the scales that the host multiplies in, nor the type of a C that is never read.
void ProductSchedule::drop_unused_terms(Problem& problem, const Folding& folding) const {
  for (const RoleInfo& role : kRoleTable) {
    if (role.is_scale() && !context_.scales.reaches_the_kernel(source_of(role.role, folding)))
      info(*role.term).set(problem, 0);
  }
  if (problem.epilogue.c_type == CType::output_type) return;
  if (problem.reads_c && !context_.operation.has(Role::c)) {
    throw Error(ErrorKind::unsupported, "aux must have C's type, and C is D unless it is set or beta is a constant 0");
  }
  if (!problem.reads_c && !problem.has_aux()) problem.epilogue.c_type = CType::output_type;
}

bool ProductSchedule::may_read_c(DataType compute) const {
  const std::optional<Argument>& beta = context_.operation.arguments[Role::beta];
  if (!beta || !beta->constant) return beta.has_value();
  return !read_host_scalar("beta", beta->tensor.type(), beta->constant->data(), compute).is_known_zero();
}

std::int64_t ProductSchedule::element_bytes(Role role) const {
  return size_of(context_.operation.tensor(context_.operation.has(role) ? role : Role::d).type());
}

/// What the matrix's address is expected to be a multiple of, in every block.
int ProductSchedule::expected_alignment(Role role, const Part& part) const {
  if (part.folding.staging[role]) return kBestAlignment;
  const Operation& operation = context_.operation;
  const TensorDescriptor& tensor = operation.tensor(operation.has(role) ? role : Role::d);
  const int element = size_of(real_type(tensor.type()));
  const int usual = operation.is_in(Role::d, Memory::pointer_array) ? element : kBestAlignment;
  const int promised = operation.pointer_alignment != 0 ? operation.pointer_alignment : usual;
  std::int64_t distances = tensor.offset() | part.offsets[role];
  for (const Axis& loop : part.loops) distances |= loop.strides[role];
  return alignment_of(static_cast<DeviceAddress>(std::max(promised, element)) |
                      static_cast<DeviceAddress>(distances) * static_cast<DeviceAddress>(element_bytes(role)));
}

bool ProductSchedule::reads_before_writing(Role input) const {
  const Step& first = steps_.front();
  return steps_.size() == 1 && first.blocks == 1 &&
         (first.part.folding.staging[input] || first.part.folding.staging[Role::d]);
}

Explanation ProductSchedule::explanation() const {
  const Step& first = steps_.front();
  return first.library->selector().explain(first.part.folding.problem, limit_ - first.reserved_bytes);
}

std::vector<Candidate> ProductSchedule::candidates() const {
  std::vector<Candidate> all;
  for (const Choice& choice : explanation().ranked) {
    const std::size_t bytes = std::max(least_bytes_, steps_.front().reserved_bytes + choice.workspace_bytes);
    all.push_back({solution_name(choice.solution), with_room_to_align(bytes, context_.operation.workspace_limit),
                   choice.seconds});
  }
  return all;
}

std::string ProductSchedule::explain() const {
  std::string text;
  for (const Step& step : steps_) {
    const Folding& folding = step.part.folding;
    text += fmt::format("{}{}{}{}\n", to_string(folding.problem), folding.swapped ? ", as B times A" : "",
                        step.blocks > 1 ? fmt::format(", {} times", step.blocks) : "",
                        step.part.continues_sum ? ", added to D" : "");
    for (const Role role : kRoles) {
      if (folding.staging[role]) text += fmt::format("  {} is copied through the workspace\n", name(role));
    }
    text += fmt::format("  runs    {}\n", solution_name(step.choice.solution));
    if (&step == &steps_.front()) text += to_string(explanation());
  }
  return text;
}

Solution ProductSchedule::run(Addresses addresses, const Operands& scalars, Workspace workspace, Stream stream) const {
  context_.scales.place(addresses, workspace.address, *steps_.front().library, stream);
  Solution first;
  for (const Step& step : steps_) {
    Operands operands = scalars;
    Addresses origin = addresses;
    if (step.part.continues_sum) {
      operands.beta = {1};
      origin[Role::c] = origin[Role::d];
      origin[Role::bias] = 0;
    }
    for (std::int64_t block = 0; block < step.blocks; ++block) {
      const ByRole<std::int64_t> offsets = step.part.offsets_of(block);
      Addresses given = origin;
      for (const Role role : kRoles) {
        if (given[role] != 0 && offsets[role] != 0)
          given[role] += static_cast<std::uintptr_t>(offsets[role] * element_bytes(role));
      }
      const Solution solution = run_block(step, given, operands, workspace, stream);
      if (first.kernel == nullptr) first = solution;
    }
  }
  return first;
}

Solution ProductSchedule::run_block(const Step& step, const Addresses& given, Operands operands, Workspace workspace,
                                    Stream stream) const {
  const Folding& folding = step.part.folding;
  Addresses used = given;
  for (const Role role : kRoles) {
    if (!folding.staging[role] || given[role] == 0) continue;
    used[role] = workspace.address + context_.scales.workspace_bytes() + folding.staging[role]->offset;
  }
  for (const RoleInfo& role : kRoleTable) {
    if (role.address != nullptr) operands.*role.address = used[source_of(role.role, folding)];
    if (role.group_stride != nullptr) operands.*role.group_stride = folding.group_strides[role.role];
  }
  operands.scale_a_strides = folding.scale_a_strides;
  operands.scale_b_strides = folding.scale_b_strides;
  operands.workspace = workspace.address + step.reserved_bytes;

  Problem problem = folding.problem;
  if (problem.batching != Batching::pointer_array) take_alignments(problem, operands);
  const std::size_t limit = workspace.bytes - step.reserved_bytes;
  const Selector& selector = step.library->selector();
  Solution solution = step.choice.solution;
  if (!selector.fits(solution, problem, limit)) {
    const std::string& forced = context_.operation.forced_solution;
    solution =
        (forced.empty() ? context_.catalog.select(problem, limit) : selector.force(forced, problem, limit)).solution;
  }

  const auto copy = [&](Direction direction, const Addresses& from, const Addresses& to) {
    for (const Role role : kRoles) {
      if (!folding.staging[role] || given[role] == 0 || direction_of(role, problem.epilogue.activation) != direction)
        continue;
      step.library->reorder(folding.staging[role]->reorder, from[role], to[role], {}, stream);
    }
  };
  if (folding.staging_bytes != 0) copy(Direction::read, given, used);
  context_.catalog.run(solution, problem, operands, stream);
  if (folding.staging_bytes != 0) copy(Direction::written, used, given);
  return solution;
}

}  // namespace gemmsmith
