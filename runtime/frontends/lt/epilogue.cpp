#include "runtime/frontends/lt/epilogue.hpp"

namespace gemmsmith::lt {
namespace {

constexpr std::uint32_t kNoEpilogue = 1, kBiasBit = 4;

OrReason<void> add_activation(blas::Gemm& gemm, const Descriptor& descriptor, Activation activation) {
  const float first = descriptor.first_argument, second = descriptor.second_argument;
  // hipBLASLt's swish is SiLU as long as its argument is unset or one.
  if (activation == Activation::silu && first != 0 && first != 1) return Decline("the activation has an argument");
  if (activation == Activation::clamp && !(first <= second)) return Decline("the clamp's bounds are not in order");
  gemm.epilogue.activation = activation;
  gemm.clamp_min = first;
  gemm.clamp_max = second;
  return {};
}

OrReason<void> add_aux(blas::Gemm& gemm, const Descriptor& descriptor) {
  if (descriptor.scale_aux != 0 || descriptor.amax_aux != 0) return Decline("aux has a scale or a largest magnitude");
  const OrReason<DataType> type = is_default(descriptor.aux_type) ? gemm.d.type : data_type(descriptor.aux_type);
  if (!type) return Decline(type.error());
  if (size_of(*type) == 1) return Decline("aux has an 8-bit type");
  gemm.aux = {descriptor.aux, *type, descriptor.aux_ld, descriptor.aux_stride};
  gemm.epilogue.aux = gemm.epilogue.activation != Activation::dgelu;
  return {};
}

/// A bias and a bias gradient have the same pointer and the same type.
OrReason<void> add_bias(blas::Gemm& gemm, const Descriptor& descriptor, BiasGradient gradient) {
  if (descriptor.bias == 0) return Decline("the bias is null");
  if (gemm.batching != Batching::strided) return Decline("a batch of pointers has a bias");
  const bool is_unset = is_default(descriptor.bias_type);
  const OrReason<DataType> type = is_unset ? gemm.d.type : data_type(descriptor.bias_type);
  // For narrow inputs, the vendors' default type does not follow a D of another width than 16 bits.
  if ((type != DataType::f32 && type != gemm.d.type) ||
      (is_unset && bits_of(gemm.a.type) <= 8 && size_of(gemm.d.type) != 2)) {
    return Decline("the bias is neither f32 nor of D's type");
  }
  if (gradient == BiasGradient::none) {
    gemm.epilogue.bias = type == DataType::f32 ? BiasMode::f32 : BiasMode::output_type;
    gemm.bias = descriptor.bias;
    return {};
  }
  if (gradient != BiasGradient::d && (descriptor.scale_a != 0 || descriptor.scale_b != 0)) {
    return Decline("a bias gradient adds up an input that has a scale");
  }
  // We add up D as it is stored, and the vendors before it is rounded. Only a wider result shows the difference.
  if (gradient == BiasGradient::d && type != gemm.d.type) return Decline("the bias gradient of D is wider than D");
  gemm.epilogue.bias_gradient = gradient;
  gemm.epilogue.bias_gradient_type = type == DataType::f32 ? GradientType::f32 : GradientType::output_type;
  gemm.bias_gradient = descriptor.bias;
  return {};
}

}  // namespace

OrReason<void> add_epilogue(blas::Gemm& gemm, const Descriptor& descriptor, const Dialect& dialect) {
  if (descriptor.amax_d != 0 && !dialect.scales_any_type && !is_fp8(gemm.d.type)) {
    return Decline("the call asks for D's largest magnitude, but D is not an 8-bit float");
  }
  gemm.epilogue.amax = descriptor.amax_d != 0;
  gemm.amax = descriptor.amax_d;
  if (descriptor.epilogue == kNoEpilogue) return {};

  const bool has_bias = (descriptor.epilogue & kBiasBit) != 0;
  const EpilogueCode* code =
      descriptor.epilogue == 0 ? nullptr : find_epilogue(descriptor.epilogue & ~kBiasBit, dialect);
  const bool is_backward =
      code != nullptr && (code->activation == Activation::dgelu || code->bias_gradient != BiasGradient::none);
  if (code == nullptr || (has_bias && is_backward)) return decline_number("epilogue", descriptor.epilogue);

  OrReason<void> result = add_activation(gemm, descriptor, code->activation);
  if (result && code->has_aux) result = add_aux(gemm, descriptor);
  if (result && (has_bias || code->bias_gradient != BiasGradient::none))
    result = add_bias(gemm, descriptor, code->bias_gradient);
  return result;
}

}  // namespace gemmsmith::lt
