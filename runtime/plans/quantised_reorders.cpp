#include "runtime/plans/quantised_reorders.hpp"

#include "logic/base/error.hpp"
#include "logic/reorder/quantise.hpp"
#include "logic/reorder/unpack.hpp"

namespace gemmsmith {
namespace {

class QuantisingPlan final : public Plan {
 public:
  QuantisingPlan(std::shared_ptr<const Catalog> kernels, Operation described)
      : Plan(std::move(kernels), std::move(described)),
        arguments_(quantise_arguments(operation())),
        library_(catalog().library_with(quantise_entry_point())) {
    library_.function(quantise_entry_point());
  }

  std::size_t workspace_bytes() const override { return 0; }
  std::string explain() const override {
    return fmt::format("quantise {} to {}\n", to_string(operation().tensor(Role::a)),
                       to_string(operation().tensor(Role::d)));
  }

 private:
  Solution run(const Addresses& addresses, Workspace /*workspace*/, Stream stream) const override {
    if (operation().tensor(Role::d).logical_elements() == 0) return {};
    for (const Role role : {Role::a, Role::d, Role::scale_d}) require_bound(operation(), role, addresses);
    for (const Role role : {Role::a, Role::d}) {
      const std::int64_t needed =
          std::min<std::int64_t>(byte_count(operation().tensor(role).type(), kQuantiseChunk), 16);
      if (alignment_of(addresses[role]) < needed)
        throw Error(ErrorKind::unsupported, "for quantising, {} must begin on a multiple of {} bytes", name(role),
                    needed);
      refuse_overlap(role, Role::scale_d, addresses, false);
    }
    refuse_overlap(Role::a, Role::d, addresses, false);
    QuantiseArguments arguments = arguments_;
    arguments.source = addresses[Role::a];
    arguments.target = addresses[Role::d];
    arguments.scales = addresses[Role::scale_d];
    StreamSink sink(library_, stream);
    launch_quantise(arguments, sink);
    return {};
  }

  QuantiseArguments arguments_;
  const Library& library_;
};

class UnpackingPlan final : public Plan {
 public:
  UnpackingPlan(std::shared_ptr<const Catalog> kernels, Operation described)
      : Plan(std::move(kernels), std::move(described)) {
    check_unpacking(operation());
  }

  std::size_t workspace_bytes() const override { return 0; }
  std::string explain() const override {
    return fmt::format("unpack {} to {}, on the host\n", to_string(operation().tensor(Role::a)),
                       to_string(operation().tensor(Role::d)));
  }

 private:
  Solution run(const Addresses& addresses, Workspace /*workspace*/, Stream stream) const override {
    if (operation().tensor(Role::d).logical_elements() == 0) return {};
    ByRole<std::vector<std::byte>> copies;
    ByRole<std::byte*> data;
    for (const Role role : kRoles) {
      if (!operation().has(role)) continue;
      require_bound(operation(), role, addresses);
      if (role != Role::d) refuse_overlap(role, Role::d, addresses, false);
      data[role] = reinterpret_cast<std::byte*>(addresses[role]);
      if (operation().is_in(role, Memory::host)) continue;
      // D is fetched too, so that its padding goes back as it was.
      const TensorDescriptor& tensor = operation().tensor(role);
      copies[role].resize(static_cast<std::size_t>(byte_count(tensor.type(), tensor.allocated_elements())));
      catalog().device().download(copies[role].data(), addresses[role] - offset_bytes(role), copies[role].size(),
                                  stream);
      data[role] = copies[role].data() + offset_bytes(role);
    }
    unpack(operation(), data);
    if (const std::vector<std::byte>& result = copies[Role::d]; !result.empty())
      catalog().device().upload(addresses[Role::d] - offset_bytes(Role::d), result.data(), result.size(), stream);
    return {};
  }

  std::size_t offset_bytes(Role role) const {
    return static_cast<std::size_t>(byte_count(operation().tensor(role).type(), operation().tensor(role).offset()));
  }
};

}  // namespace

std::unique_ptr<Plan> make_quantising_plan(std::shared_ptr<const Catalog> catalog, Operation operation) {
  return std::make_unique<QuantisingPlan>(std::move(catalog), std::move(operation));
}

std::unique_ptr<Plan> make_unpacking_plan(std::shared_ptr<const Catalog> catalog, Operation operation) {
  return std::make_unique<UnpackingPlan>(std::move(catalog), std::move(operation));
}

}  // namespace gemmsmith
