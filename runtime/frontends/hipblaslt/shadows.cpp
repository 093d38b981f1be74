#include "runtime/frontends/hipblaslt/shadows.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "runtime/frontends/interposition.hpp"

namespace gemmsmith::hipblaslt {
namespace {

using lt::Attribute;
using lt::Descriptor;
using lt::Layout;

constexpr int kScaleA = 5, kScaleB = 6;
/// The activation's two floats from ROCm 7.1 on. In ROCm 6.3 and 6.4 they were pointers to vectors of scales.
constexpr int kFirstArgument = 102, kSecondArgument = 103;

constexpr Attribute kDescriptorAttributes[] = {
    GEMMSMITH_LT_ATTRIBUTE(0, Descriptor, operation_a),
    GEMMSMITH_LT_ATTRIBUTE(1, Descriptor, operation_b),
    GEMMSMITH_LT_ATTRIBUTE(2, Descriptor, epilogue),
    GEMMSMITH_LT_ATTRIBUTE(3, Descriptor, bias),
    GEMMSMITH_LT_ATTRIBUTE(4, Descriptor, bias_type),
    GEMMSMITH_LT_ATTRIBUTE(kScaleA, Descriptor, scale_a),
    GEMMSMITH_LT_ATTRIBUTE(kScaleB, Descriptor, scale_b),
    GEMMSMITH_LT_ATTRIBUTE(7, Descriptor, scale_c),
    GEMMSMITH_LT_ATTRIBUTE(8, Descriptor, scale_d),
    GEMMSMITH_LT_ATTRIBUTE(9, Descriptor, scale_aux),
    GEMMSMITH_LT_ATTRIBUTE(10, Descriptor, aux),
    GEMMSMITH_LT_ATTRIBUTE(11, Descriptor, aux_ld),
    GEMMSMITH_LT_ATTRIBUTE(12, Descriptor, aux_stride),
    GEMMSMITH_LT_ATTRIBUTE(13, Descriptor, pointer_mode),
    GEMMSMITH_LT_ATTRIBUTE(14, Descriptor, amax_d),
    GEMMSMITH_LT_ATTRIBUTE(22, Descriptor, aux_type),
    GEMMSMITH_LT_ATTRIBUTE(31, Descriptor, scale_mode_a),
    GEMMSMITH_LT_ATTRIBUTE(32, Descriptor, scale_mode_b),
    GEMMSMITH_LT_ATTRIBUTE(100, Descriptor, input_type_a),
    GEMMSMITH_LT_ATTRIBUTE(101, Descriptor, input_type_b),
    GEMMSMITH_LT_ATTRIBUTE(kFirstArgument, Descriptor, first_argument),
    GEMMSMITH_LT_ATTRIBUTE(kSecondArgument, Descriptor, second_argument),
};

constexpr Attribute kLayoutAttributes[] = {
    GEMMSMITH_LT_ATTRIBUTE(0, Layout, batch), GEMMSMITH_LT_ATTRIBUTE(1, Layout, stride),
    GEMMSMITH_LT_ATTRIBUTE(2, Layout, type),  GEMMSMITH_LT_ATTRIBUTE(3, Layout, order),
    GEMMSMITH_LT_ATTRIBUTE(4, Layout, rows),  GEMMSMITH_LT_ATTRIBUTE(5, Layout, columns),
    GEMMSMITH_LT_ATTRIBUTE(6, Layout, ld),
};

template <class Shadow>
void store(Shadow& shadow, std::span<const Attribute> known, int number, const void* value, std::size_t size) {
  const auto attribute = std::ranges::find(known, number, &Attribute::number);
  if (attribute == known.end() || size < attribute->size) {
    shadow.unknown = number;
  } else {
    std::memcpy(reinterpret_cast<std::byte*>(&shadow) + attribute->offset, value, attribute->size);
  }
}

/// The caller's size does not tell, as hipBLASLt accepts one that is too large. So we offer it a float.
bool takes_activation_arguments() {
  static auto* const create = blas::find_next_function<int(void**, int, int)>({"hipblasLtMatmulDescCreate"});
  static auto* const set =
      blas::find_next_function<int(void*, int, const void*, std::size_t)>({"hipblasLtMatmulDescSetAttribute"});
  static auto* const destroy = blas::find_next_function<int(void*)>({"hipblasLtMatmulDescDestroy"});
  constexpr int kCompute32F = 2, kF32 = 0;
  void* probe = nullptr;
  if (destroy == nullptr || create(&probe, kCompute32F, kF32) != 0) return false;
  const std::unique_ptr<void, int (*)(void*)> owner(probe, destroy);
  const float argument = 0;
  return set(probe, kFirstArgument, &argument, sizeof argument) == 0;
}

}  // namespace

// Never destroyed: programs destroy descriptors from their exit handlers.
blas::AddressMap<Descriptor>& descriptors() {
  static auto& all = *new blas::AddressMap<Descriptor>;
  return all;
}

blas::AddressMap<Layout>& layouts() {
  static auto& all = *new blas::AddressMap<Layout>;
  return all;
}

void set_attribute(Descriptor& descriptor, int number, const void* value, std::size_t size) {
  const bool is_old_vector =
      (number == kFirstArgument || number == kSecondArgument) && size >= sizeof(void*) && !takes_activation_arguments();
  const bool is_of_a = number == kFirstArgument || number == kScaleA;
  if (is_old_vector || number == kScaleA || number == kScaleB) {
    // In ROCm 6, whichever pointer was set last decides the mode. In ROCm 7, only the mode's own attribute does.
    std::int32_t& mode = is_of_a ? descriptor.scale_mode_a : descriptor.scale_mode_b;
    descriptor.modes_follow_pointers |= is_old_vector;
    if (descriptor.modes_follow_pointers) mode = is_old_vector ? lt::kVectorScale : lt::kTensorScale;
    number = is_of_a ? kScaleA : kScaleB;
  }
  store(descriptor, kDescriptorAttributes, number, value, size);
}

void set_attribute(Layout& layout, int number, const void* value, std::size_t size) {
  store(layout, kLayoutAttributes, number, value, size);
}

}  // namespace gemmsmith::hipblaslt
