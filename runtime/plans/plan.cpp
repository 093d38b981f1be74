#include "runtime/plans/plan.hpp"

#include <algorithm>

#include "logic/base/error.hpp"
#include "logic/types/host_scalar.hpp"
#include "logic/types/numeric.hpp"
#include "runtime/plans/product_plan.hpp"
#include "runtime/plans/quantised_reorders.hpp"
#include "runtime/plans/reorder_plan.hpp"

namespace gemmsmith {
namespace {

std::uintptr_t first_element(Role role, const Argument& argument, const void* pointer) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  if (address == 0) return 0;
  const DataType type = argument.tensor.type();
  const int needed = argument.memory == Memory::pointer_array ? sizeof(DeviceAddress) : size_of(real_type(type));
  if (argument.memory != Memory::host && alignment_of(address) < needed) {
    throw Error(ErrorKind::bad_input, "uid {} ({}) is bound to {}, which is not a multiple of {} bytes", argument.uid,
                name(role), fmt::format("{:#x}", address), needed);
  }
  return address + static_cast<std::uintptr_t>(byte_count(type, argument.tensor.offset()));
}

}  // namespace

std::size_t with_room_to_align(std::size_t bytes, std::uint64_t limit) {
  return bytes == 0 ? 0 : std::min<std::uint64_t>(bytes + kBestAlignment - 1, limit);
}

Plan::Plan(std::shared_ptr<const Catalog> catalog, Operation operation)
    : catalog_(std::move(catalog)), operation_(std::move(operation)) {
  for (const Role role : kRoles) {
    if (operation_.has(role)) footprints_[role] = Footprint(operation_.tensor(role));
  }
}

Addresses Plan::resolve(std::span<const gemmsmith_binding> bindings) const {
  Addresses addresses;
  ByRole<bool> bound;
  for (const gemmsmith_binding& binding : bindings) {
    const auto* role = std::ranges::find_if(kRoles, [&](Role candidate) {
      const std::optional<Argument>& argument = operation_.arguments[candidate];
      return argument && !argument->constant && argument->uid == binding.uid;
    });
    // A graph of operations may pass each of its plans the same list.
    if (role == kRoles.end()) continue;
    if (std::exchange(bound[*role], true)) {
      throw Error(ErrorKind::bad_input, "uid {} ({}) is bound more than once", binding.uid, name(*role));
    }
    addresses[*role] = first_element(*role, *operation_.arguments[*role], binding.pointer);
  }
  for (const Role role : kRoles) {
    const std::optional<Argument>& argument = operation_.arguments[role];
    if (!argument || bound[role]) continue;
    if (!argument->constant) throw Error(ErrorKind::bad_input, "uid {} ({}) is not bound", argument->uid, name(role));
    addresses[role] = reinterpret_cast<std::uintptr_t>(argument->constant->data());
  }
  return addresses;
}

Solution Plan::execute(std::span<const gemmsmith_binding> bindings, Workspace workspace, Stream stream) const {
  Workspace usable = workspace.aligned();
  usable.bytes = std::min<std::size_t>(usable.bytes, operation_.workspace_limit);
  return run(resolve(bindings), usable, stream);
}

void require_bound(const Operation& operation, Role role, const Addresses& addresses) {
  if (!operation.has(role) || addresses[role] != 0) return;
  throw Error(ErrorKind::bad_input, "uid {} ({}) is bound to null", operation.arguments[role]->uid, name(role));
}

Scalar read_scalar(const Operation& operation, Role role, const Addresses& addresses, DataType compute,
                   double if_absent) {
  if (!operation.has(role)) return {if_absent};
  require_bound(operation, role, addresses);
  if (operation.is_in(role, Memory::device)) return {.address = addresses[role]};
  return read_host_scalar(name(role), operation.tensor(role).type(), reinterpret_cast<const void*>(addresses[role]),
                          compute);
}

void Plan::refuse_overlap(Role other, Role output, const Addresses& addresses, bool may_be_the_output) const {
  const Argument& written = *operation_.arguments[output];
  if (addresses[other] == 0 || !operation_.is_in(other, written.memory)) return;
  const bool same_address = addresses[other] == addresses[output];
  if (same_address && may_be_the_output) return;
  // The host cannot see the pointers in an array.
  if (written.memory == Memory::pointer_array
          ? !same_address
          : !visibly_overlap(footprints_[other], addresses[other], footprints_[output], addresses[output])) {
    return;
  }
  throw Error(ErrorKind::bad_input, "uid {} ({}) shares memory with uid {} ({}), which is written while {} is {}",
              operation_.arguments[other]->uid, name(other), written.uid, name(output), name(other),
              operation_.writes(other) ? "too" : "read");
}

void Plan::check_constants(DataType compute) const {
  for (const Role role : kRoles) {
    const std::optional<Argument>& argument = operation_.arguments[role];
    if (!argument || !argument->constant) continue;
    read_host_scalar(name(role), argument->tensor.type(), argument->constant->data(), compute);
  }
}

std::unique_ptr<Plan> make_plan(std::shared_ptr<const Catalog> catalog, Operation operation,
                                std::string_view saved_solution) {
  check(operation);
  if (is_block(operation.blocks_d)) return make_quantising_plan(std::move(catalog), std::move(operation));
  if (operation.packing != Packing::none) return make_unpacking_plan(std::move(catalog), std::move(operation));
  if (operation.kind == OperationKind::reorder) return make_reorder_plan(std::move(catalog), std::move(operation));
  return make_product_plan(std::move(catalog), std::move(operation), saved_solution);
}

}  // namespace gemmsmith
