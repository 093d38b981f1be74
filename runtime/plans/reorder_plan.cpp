#include "runtime/plans/reorder_plan.hpp"

#include <algorithm>
#include <cstdlib>

#include "logic/base/error.hpp"
#include "logic/operation/contraction.hpp"

namespace gemmsmith {
namespace {

/// A host tensor crosses the bus densely packed, in its own type, so that the device does all of the arithmetic.
struct Crossing {
  Reorder on_device;  // with the host's side made dense
  Reorder pack;       // from the host tensor to its dense form
  Reorder unpack;
  std::size_t bytes = 0;
  bool is_dense_already = true;
};

Crossing plan_crossing(const Reorder& reorder, bool from_host) {
  const auto host_stride = from_host ? &ReorderAxis::source_stride : &ReorderAxis::destination_stride;
  const DataType type = from_host ? reorder.source_type : reorder.destination_type;
  Crossing crossing{reorder, {type, type}, {type, type}};
  std::ranges::sort(crossing.on_device.axes, {}, [&](const ReorderAxis& axis) { return std::abs(axis.*host_stride); });
  std::int64_t elements = 1;
  for (ReorderAxis& axis : crossing.on_device.axes) {
    if (axis.*host_stride == 0) continue;  // a broadcast crosses once
    crossing.pack.axes.push_back({axis.size, axis.*host_stride, elements});
    crossing.unpack.axes.push_back({axis.size, elements, axis.*host_stride});
    crossing.is_dense_already &= axis.*host_stride == elements;
    axis.*host_stride = elements;
    elements *= axis.size;
  }
  check(crossing.pack);
  crossing.bytes = static_cast<std::size_t>(elements * size_of(type));
  return crossing;
}

class ReorderPlan final : public Plan {
 public:
  ReorderPlan(std::shared_ptr<const Catalog> kernels, Operation described)
      : Plan(std::move(kernels), std::move(described)),
        reorder_(lined_up_reorder(operation())),
        compute_(is_complex(reorder_.destination_type) ? DataType::c64 : DataType::f64),
        from_host_(operation().is_in(Role::a, Memory::host)),
        to_host_(operation().is_in(Role::d, Memory::host)),
        is_empty_(operation().tensor(Role::d).logical_elements() == 0) {
    check_constants(compute_);
    if (from_host_ != to_host_) crossing_ = plan_crossing(reorder_, from_host_);
    if (!from_host_ || !to_host_) catalog().preferred().load_utilities();
  }

  std::size_t workspace_bytes() const override {
    return crossing_.bytes <= operation().workspace_limit
               ? with_room_to_align(crossing_.bytes, operation().workspace_limit)
               : 0;
  }

  std::string explain() const override {
    const auto side = [](bool host) { return host ? "host" : "device"; };
    return fmt::format("reorder {} on the {} to {} on the {}\n", to_string(operation().tensor(Role::a)),
                       side(from_host_), to_string(operation().tensor(Role::d)), side(to_host_));
  }

 private:
  Solution run(const Addresses& addresses, Workspace workspace, Stream stream) const override {
    if (is_empty_) return {};
    require_bound(operation(), Role::a, addresses);
    require_bound(operation(), Role::d, addresses);
    refuse_overlap(Role::a, Role::d, addresses, keeps_places());
    const ReorderScalars scalars{read_scalar(operation(), Role::alpha, addresses, compute_, 1),
                                 read_scalar(operation(), Role::beta, addresses, compute_, 0)};
    const std::uintptr_t source = addresses[Role::a];
    const std::uintptr_t destination = addresses[Role::d];
    if (from_host_ && to_host_) {
      reorder_on_host(reorder_, reinterpret_cast<const void*>(source), reinterpret_cast<void*>(destination), scalars);
    } else if (from_host_ || to_host_) {
      cross(source, destination, scalars, workspace, stream);
    } else {
      catalog().preferred().reorder(reorder_, source, destination, scalars, stream);
    }
    return {};
  }

  /// Whether each element would be written just where it was read.
  bool keeps_places() const {
    const auto stays = [](const ReorderAxis& axis) {
      return axis.size == 1 || axis.source_stride == axis.destination_stride;
    };
    return size_of(reorder_.source_type) == size_of(reorder_.destination_type) &&
           std::ranges::all_of(reorder_.axes, stays);
  }

  /// Copies wait for the device anyway, so this may as well allocate what the caller did not give.
  void cross(std::uintptr_t source, std::uintptr_t destination, const ReorderScalars& scalars, Workspace workspace,
             Stream stream) const {
    Device& device = catalog().device();
    const DeviceBuffer own(device, workspace.bytes < crossing_.bytes ? crossing_.bytes : 0);
    const DeviceAddress dense_on_device = own.bytes() != 0 ? own.address() : workspace.address;
    void* const host = reinterpret_cast<void*>(from_host_ ? source : destination);
    std::vector<std::byte> packed(crossing_.is_dense_already ? 0 : crossing_.bytes);
    void* const dense_on_host = crossing_.is_dense_already ? host : packed.data();

    if (from_host_ || !scalars.beta.is_known_zero()) {
      if (!crossing_.is_dense_already) reorder_on_host(crossing_.pack, host, dense_on_host);
      device.upload(dense_on_device, dense_on_host, crossing_.bytes, stream);
    }
    catalog().preferred().reorder(crossing_.on_device, from_host_ ? dense_on_device : source,
                                  to_host_ ? dense_on_device : destination, scalars, stream);
    if (to_host_) {
      device.download(dense_on_host, dense_on_device, crossing_.bytes, stream);
      if (!crossing_.is_dense_already) reorder_on_host(crossing_.unpack, dense_on_host, host);
    } else if (own.bytes() != 0) {
      device.synchronize(stream);
    }
  }

  Reorder reorder_;
  DataType compute_;
  bool from_host_, to_host_, is_empty_;
  Crossing crossing_;
};

}  // namespace

std::unique_ptr<Plan> make_reorder_plan(std::shared_ptr<const Catalog> catalog, Operation operation) {
  return std::make_unique<ReorderPlan>(std::move(catalog), std::move(operation));
}

}  // namespace gemmsmith
