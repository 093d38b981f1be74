#include "runtime/plans/host_scales.hpp"

#include <algorithm>
#include <limits>

#include "logic/base/error.hpp"
#include "logic/types/host_scalar.hpp"

namespace gemmsmith {
namespace {

/// Where a scale lies in a block that has a place for every role. The place of A holds the number 1.
DeviceAddress scale_place(DeviceAddress block, Role role) {
  return block + sizeof(float) * static_cast<unsigned>(role);
}

Scalar scaled(std::string_view what, const Scalar& scalar, double factor) {
  const double product = scalar.real * factor;
  return read_host_scalar(what, DataType::f64, &product, DataType::f32);
}

void take_clamp_bounds(Operands& operands, const Operation& operation, const Addresses& bound) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  operands.clamp_min =
      static_cast<float>(read_scalar(operation, Role::clamp_min, bound, DataType::f32, -kInfinity).real);
  operands.clamp_max =
      static_cast<float>(read_scalar(operation, Role::clamp_max, bound, DataType::f32, kInfinity).real);
  if (operands.clamp_min <= operands.clamp_max) return;
  throw Error(ErrorKind::bad_input, "no number lies between clamp_min, {}, and clamp_max, {}", operands.clamp_min,
              operands.clamp_max);
}

}  // namespace

HostScales::HostScales(const Operation& operation, DataType compute, Device& device)
    : operation_(operation), compute_(compute) {
  ByRole<float> values;
  values[Role::a] = 1;
  for (const Role role : kRoles) {
    routes_[role] = route_of(role);
    if (routes_[role] != Route::constant) continue;
    const Argument& argument = *operation.arguments[role];
    values[role] = static_cast<float>(
        read_host_scalar(name(role), argument.tensor.type(), argument.constant->data(), compute).real);
  }
  if (has(Route::written)) workspace_bytes_ = kBestAlignment;
  if (!has(Route::written) && !has(Route::constant)) return;
  constants_ = DeviceBuffer(device, sizeof values);
  device.upload(constants_.address(), &values, sizeof values);
}

HostScales::Route HostScales::route_of(Role scale) const {
  if (!info(scale).is_scale() || !operation_.has(scale)) return Route::absent;
  if (operation_.is_in(scale, Memory::device)) return Route::bound;
  const bool is_linear = !operation_.has(Role::bias) && operation_.activation == Activation::none &&
                         !operation_.has(Role::aux) && !operation_.has(Role::amax);
  const bool folds = !operation_.is_in(Role::alpha, Memory::device) &&
                     (scale != Role::scale_d || (is_linear && !operation_.is_in(Role::beta, Memory::device)));
  if (folds) return Route::folded;
  return operation_.arguments[scale]->constant ? Route::constant : Route::written;
}

bool HostScales::has(Route route) const { return std::ranges::count(routes_.items, route) != 0; }

Operands HostScales::scalars(const Addresses& bound) const {
  Operands operands;
  operands.alpha = read_scalar(operation_, Role::alpha, bound, compute_, 1);
  operands.beta = read_scalar(operation_, Role::beta, bound, compute_, 0);
  if (operation_.activation == Activation::clamp) take_clamp_bounds(operands, operation_, bound);
  if (!has(Route::folded)) return operands;

  const auto factor = [&](Role scale) {
    return routes_[scale] == Route::folded ? read_scalar(operation_, scale, bound, compute_, 1).real : 1;
  };
  const double output = factor(Role::scale_d);
  operands.alpha =
      scaled("alpha times its scales", operands.alpha, factor(Role::scale_a) * factor(Role::scale_b) * output);
  if (routes_[Role::scale_d] == Route::folded) operands.beta = scaled("beta times scale_d", operands.beta, output);
  return operands;
}

void HostScales::place(Addresses& addresses, DeviceAddress workspace, const Library& library, Stream stream) const {
  static const Reorder kOneFloat;
  for (const Role role : kRoles) {
    if (routes_[role] == Route::folded) addresses[role] = 0;
    if (routes_[role] == Route::constant) addresses[role] = scale_place(constants_.address(), role);
    if (routes_[role] != Route::written) continue;
    const Scalar value = read_scalar(operation_, role, addresses, compute_, 1);
    addresses[role] = scale_place(workspace, role);
    library.reorder(kOneFloat, scale_place(constants_.address(), Role::a), addresses[role], {value}, stream);
  }
}

}  // namespace gemmsmith
