#pragma once

#include <cstdint>
#include <vector>

#include "logic/gemm/launch.hpp"
#include "logic/gemm/problem.hpp"
#include "logic/targets/hardware.hpp"

namespace gemmsmith {

/// Strides count elements, and may be negative. A source stride of 0 broadcasts.
struct ReorderAxis {
  std::int64_t size = 1;
  std::int64_t source_stride = 0;
  std::int64_t destination_stride = 0;

  bool operator==(const ReorderAxis&) const = default;
};

/// destination = scale * source + beta * destination, element by element, between two strided layouts.
///
/// It is computed in f64 and stored as logic/types/numeric.hpp says, so devices and the host agree in every bit but a
/// NaN's. With beta = 0 the destination is not read. With scale = 1 too, and equal types, bits are copied unchanged.
struct Reorder {
  DataType source_type = DataType::f32;
  DataType destination_type = DataType::f32;
  /// Any number, in any order. None means one element.
  std::vector<ReorderAxis> axes;

  bool operator==(const Reorder&) const = default;
};

/// Host values, not device addresses. Imaginary parts need a complex destination.
struct ReorderScalars {
  Scalar scale{1};
  Scalar beta{0};
};

/// Throws for negative sizes, offsets that overflow, a broadcast destination, or a complex source with a real
/// destination. The functions below take checked reorders.
void check(const Reorder& reorder);

/// The pointers address the elements at index 0. The tensors must not overlap, unless they are the same.
void reorder_on_host(const Reorder& reorder, const void* source, void* destination, const ReorderScalars& scalars = {});

/// The same on a device, by entry points among Backend::utilities. Each address must be a multiple of the size of its
/// type's parts. It allocates nothing, and sends nothing for an empty tensor.
void launch_reorder(const Reorder& reorder, DeviceAddress source, DeviceAddress destination,
                    const ReorderScalars& scalars, const Hardware& hardware, LaunchSink& sink);

}  // namespace gemmsmith
