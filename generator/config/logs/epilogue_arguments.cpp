#include "generator/config/logs/epilogue_arguments.hpp"

#include <algorithm>

#include "logic/gemm/c_type.hpp"

namespace gemmsmith::config {
namespace {

/// hipBLASLt's older releases write a letter, its later ones a number, PyTorch the scale's type, and cuBLASLt a name.
std::string_view scale_word(std::string_view text) {
  constexpr std::string_view kNone[] = {"0", "false", "none"};
  constexpr std::string_view kTensor[] = {"", "s", "1", "true", "scalar", "tensor", "f32_r", "SCALAR_32F"};
  constexpr std::string_view kVector[] = {"v", "2", "vector", "OUTER_VEC_32F"};
  constexpr std::string_view kMx[] = {"3", "VEC32_UE8M0"};
  if (find_word(text, kMx)) return "mx";
  if (same_word(text, "VEC128_32F")) return "1x128";
  if (same_word(text, "BLK128x128_32F")) return "128x128";
  if (find_word(text, kNone)) return "none";
  if (find_word(text, kTensor)) return "tensor";
  if (find_word(text, kVector)) return "vector";
  return text;
}

/// In hipBLASLt's backward pass, the activation stands for its derivative, and the bias is an output.
void read_gradients(const Arguments& arguments, bool bias_has_type_of_d, ProblemFields& fields) {
  const auto activation = static_cast<Activation>(fields.get(field_of(Setting::activation)).value_or(0));
  if (activation == Activation::gelu) {
    fields.assign(Setting::activation, Activation::dgelu);
  } else if (activation != Activation::none && activation != Activation::dgelu) {
    throw Error(ErrorKind::unsupported, "the gradient of {} is not supported", *arguments.find("activation"));
  }
  if (!arguments.is_on("bias_vector")) return;
  fields.set(field_of(Setting::bias_gradient), arguments.find("bias_source").value_or("d"));
  if (bias_has_type_of_d) fields.assign(Setting::bias_gradient_type, GradientType::output_type);
}

/// Logs give C and aux a type whether or not the call uses them.
void read_c_type(const Arguments& arguments, const GemmTypes& types, Fp8Encoding plain_fp8, ProblemFields& fields) {
  const bool reads_c = fields.get(field_of(Setting::reads_c)) == 1;
  const bool has_aux = fields.get(field_of(Setting::aux)) == 1 ||
                       fields.get(field_of(Setting::activation)) == static_cast<std::int64_t>(Activation::dgelu);
  const std::optional<std::string_view> c_text = arguments.find("c_type");
  if (reads_c && c_text && !same_word(*c_text, "output_type") && !arguments.type("c_type", plain_fp8)) {
    throw Error(ErrorKind::bad_input, "unknown type {}", quote(*c_text));
  }
  const DataType c = arguments.type("c_type", plain_fp8).value_or(types.d);
  const DataType aux = arguments.type("aux_type", plain_fp8).value_or(c);
  if (reads_c && has_aux && c != aux) throw Error(ErrorKind::unsupported, "C and aux have different types");
  const DataType used = has_aux ? aux : reads_c ? c : types.d;
  const std::optional<CType> c_type = c_type_for(used, types);
  if (!c_type)
    throw Error(ErrorKind::unsupported, "C and D have different types, {} and {}", name(used), name(types.d));
  fields.assign(Setting::c_type, *c_type);
}

}  // namespace

std::string_view our_word(Field field, std::string_view text) {
  constexpr std::string_view kYes[] = {"true", "yes", "1"}, kNo[] = {"false", "no", "0"};
  if (field == field_of(Setting::scale_a) || field == field_of(Setting::scale_b)) return scale_word(text);
  if (field == field_of(Setting::activation) && same_word(text, "swish")) return "silu";
  if (field == field_of(Setting::bias) && find_word(text, kYes)) return "output_type";
  if (field == field_of(Setting::bias) && find_word(text, kNo)) return "none";
  const auto is_this_switch = [&](const SettingInfo& setting) {
    return field == field_of(setting.setting) && setting.is_switch();
  };
  return text.empty() && std::ranges::any_of(kSettings, is_this_switch) ? "true" : text;
}

void read_combined_terms(const Arguments& arguments, const GemmTypes& types, Fp8Encoding plain_fp8,
                         ProblemFields& fields) {
  if (arguments.is_on("scale_alpha_vector")) fields.assign(Setting::scale_a, ScaleMode::vector);
  // The Lt libraries take block scales as checkpoints have them. Their logs are those that do not use our words.
  const std::string_view scale = arguments.find("scale_a").value_or("");
  const auto mode = static_cast<ScaleMode>(fields.get(field_of(Setting::scale_a)).value_or(0));
  if (is_block(mode) && scale_word(scale) != scale) fields.assign(Setting::strided_scales, true);
  const bool bias_has_type_of_d =
      arguments.type("bias_type", plain_fp8).value_or(types.d) == types.d && size_of(types.d) == 2;
  if (arguments.is_on("gradient")) {
    read_gradients(arguments, bias_has_type_of_d, fields);
  } else {
    if (arguments.is_on("use_e")) fields.assign(Setting::aux, true);
    if (arguments.is_on("bias_vector"))
      fields.assign(Setting::bias, bias_has_type_of_d ? BiasMode::output_type : BiasMode::f32);
  }
  read_c_type(arguments, types, plain_fp8, fields);
}

}  // namespace gemmsmith::config
