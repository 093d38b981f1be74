#include "generator/config/logs/call.hpp"

#include <algorithm>

#include "generator/config/logs/arguments.hpp"
#include "generator/config/problem_fields.hpp"

namespace gemmsmith::config {
namespace {

using Library = Call::Library;

struct Routine {
  std::string_view precision;
  bool pointer_arrays = false;
};

std::string_view blas_precision(std::string_view letter) {
  constexpr std::string_view kLetters[] = {"h", "s", "d", "c", "z"}, kTypes[] = {"f16", "f32", "f64", "c32", "c64"};
  const std::optional<std::size_t> index = find_word(letter, kLetters);
  return index ? kTypes[*index] : std::string_view{};
}

/// Takes such as `gemm_ex` and `rocblas_sgemm_strided_batched_64`. Nothing for other routines.
std::optional<Routine> gemm_routine(std::string_view function) {
  const std::string word = folded(function);
  std::string_view rest = word;
  const auto take = [&](std::string_view part) {
    if (!rest.starts_with(part)) return false;
    rest.remove_prefix(part.size());
    return true;
  };
  take("rocblas");
  Routine routine{blas_precision(rest.substr(0, 1))};
  if (!routine.precision.empty()) rest.remove_prefix(1);
  if (!take("gemm") && !take("matmul")) return std::nullopt;
  routine.pointer_arrays = !take("stridedbatched") && take("batched");
  if (take("ex")) take("3");
  take("64");
  return rest.empty() ? std::optional(routine) : std::nullopt;
}

std::string_view spelled(std::string_view type) { return blas_precision(type).empty() ? type : blas_precision(type); }

std::optional<DataType> type_named(std::optional<std::string_view> text, Fp8Encoding plain_fp8) {
  return text ? parse_data_type(without_module(spelled(*text)), plain_fp8) : std::nullopt;
}

/// Takes such as `0.000000`, `(1,0)` and `device`. A beta that the logger could not read may be anything.
bool may_be_nonzero(std::string_view name, std::string_view text) {
  constexpr std::string_view kUnknown[] = {"device", "?", "nan", ".nan", "inf", ".inf"};
  if (find_word(text, kUnknown)) return true;
  if (text.find_first_of("0123456789") == std::string_view::npos ||
      text.find_first_not_of("0123456789+-.,eEij() ") != std::string_view::npos) {
    throw Error(ErrorKind::bad_input, "{} is {}, but must be a number", name, quote(text));
  }
  return text.find_first_of("123456789") != std::string_view::npos;
}

bool has_beta(const Arguments& arguments) {
  return std::ranges::any_of(std::array<std::string_view, 2>{"beta", "betai"}, [&](std::string_view name) {
    const std::optional<std::string_view> text = arguments.find(name);
    return text && text != "0" && may_be_nonzero(name, *text);
  });
}

/// `precision` is the benchmark programs' type for any matrix that has none of its own. It is empty for our own lines
/// and tables, where B and D follow from A.
GemmTypes types_of(const Arguments& arguments, std::string_view precision, Fp8Encoding plain_fp8) {
  const std::string_view common = arguments.find("types").value_or(precision);
  const std::string_view a = arguments.find("a_type").value_or(common);
  if (a.empty()) throw Error(ErrorKind::bad_input, "the type is missing");
  const std::string_view unsaid = precision.empty() || !arguments.find("a_type") ? std::string_view() : common;
  const std::string_view b = arguments.find("b_type").value_or(unsaid);
  const std::string_view d = arguments.find("d_type").value_or(arguments.find("c_type").value_or(unsaid));
  std::string text(spelled(a));
  if (!b.empty()) text += fmt::format(",{}", spelled(b));
  if (!d.empty()) text += fmt::format(":{}", spelled(d));
  GemmTypes types = parse_types(text, plain_fp8);

  if (precision.empty() && a != common && !common.empty() && parse_types(spelled(common), plain_fp8).a != types.a) {
    throw Error(ErrorKind::bad_input, "types is {} and a_type is {}, which disagree", quote(common), quote(a));
  }
  if (arguments.find("c_type") && type_named(arguments.find("c_type"), plain_fp8) != types.d && has_beta(arguments)) {
    throw Error(ErrorKind::unsupported, "C and D have different types");
  }
  const std::string compute = folded(arguments.find("compute_type").value_or(""));
  const bool asks_for_xf32 = compute == "x" || compute.find("xf32") != std::string::npos || compute.ends_with("tf32");
  if (types.a == DataType::f32 && (asks_for_xf32 || arguments.find("math_mode") == "1")) {
    types.a = types.b = DataType::xf32;
  }
  return types;
}

Transposes transposes_of(const Arguments& arguments) {
  const std::optional<std::string_view> both = arguments.find("trans");
  Transposes trans = parse_transposes(both.value_or("NN"));
  for (const auto& [name, one] : {std::pair{"trans_a", &trans.a}, {"trans_b", &trans.b}}) {
    const std::optional<std::string_view> text = arguments.find(name);
    if (!text) continue;
    const Transpose given = parse_transpose(name, *text);
    if (both && given != *one) {
      throw Error(ErrorKind::bad_input, "trans is {} and {} is {}, which disagree", quote(*both), name, quote(*text));
    }
    *one = given;
  }
  return trans;
}

/// hipBLASLt's older releases write a letter, its later ones a number, PyTorch the scale's type, and cuBLASLt a name.
std::string_view scale_word(std::string_view text) {
  constexpr std::string_view kNone[] = {"0", "false", "none"};
  constexpr std::string_view kTensor[] = {"", "s", "1", "true", "scalar", "tensor", "f32_r", "SCALAR_32F"};
  constexpr std::string_view kVector[] = {"v", "2", "vector", "OUTER_VEC_32F"};
  if (find_word(text, kNone)) return "none";
  if (find_word(text, kTensor)) return "tensor";
  if (find_word(text, kVector)) return "vector";
  return text;
}

/// The value as our YAML would have it.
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

void read_hipblaslt_flags(const Arguments& arguments, const GemmTypes& types, Fp8Encoding plain_fp8,
                          ProblemFields& fields) {
  for (const std::string_view missing : {"gradient", "use_e"}) {
    if (arguments.is_on(missing)) throw Error(ErrorKind::unsupported, "--{} is not supported", missing);
  }
  if (arguments.is_on("batch_mode")) fields.assign(Setting::batching, Batching::pointer_array);
  if (arguments.is_on("scale_alpha_vector")) fields.assign(Setting::scale_a, ScaleMode::vector);
  if (arguments.is_on("bias_vector")) {
    const DataType type = type_named(arguments.find("bias_type"), plain_fp8).value_or(types.d);
    fields.assign(Setting::bias, type == types.d && size_of(type) == 2 ? BiasMode::output_type : BiasMode::f32);
  }
}

std::vector<std::string> notes_on(const Call& call, const Arguments& arguments, const GemmTypes& types,
                                  Fp8Encoding plain_fp8) {
  constexpr std::string_view kOff[] = {"0", "false", "none", "no"};
  std::vector<std::string> notes;
  const auto leave_out = [&](std::string_view what, std::string_view meaning) {
    notes.push_back(fmt::format("{} ({}) is left out: the GEMM is tuned without it", what, meaning));
  };
  for (const auto& [name, meaning] : left_out_arguments()) {
    if (const std::optional<std::string_view> value = arguments.find(name); value && !find_word(*value, kOff))
      leave_out(fmt::format("{}{}", call.is_command ? "--" : "", name), meaning);
  }
  for (const auto& [name, stored] : {std::pair{"compute_input_typeA", types.a}, {"compute_input_typeB", types.b}}) {
    if (type_named(arguments.find(name), plain_fp8).value_or(stored) != stored)
      leave_out(name, "converting an input as it is read");
  }
  const std::string compute = folded(arguments.find("compute_type").value_or(""));
  const bool narrows =
      compute.find("fast16") != std::string::npos || compute.ends_with("f32bf16r") || compute.ends_with("f32f16r");
  if (narrows && size_of(types.a) > 2) leave_out("compute_type", "multiplying in 16 bits");
  const bool sums_in_half = compute.empty()
                                ? call.library == Library::rocblas && types.d == DataType::f16
                                : compute == "compute16f" || type_named(compute, plain_fp8) == DataType::f16;
  if (sums_in_half && types.a == DataType::f16) notes.emplace_back(kHalfSumsNote);
  for (const std::string_view name : arguments.others()) {
    if (!call.is_command || is_known_option(name)) continue;
    notes.push_back(fmt::format("the option {} is not known, and is ignored", quote(name)));
  }
  return notes;
}

}  // namespace

Gemms interpret(const Call& call, const Target& target) {
  const Arguments arguments(call);
  const std::optional<Routine> routine = gemm_routine(arguments.find("function").value_or("gemm"));
  if (!routine) return {};
  if (!call.damage.empty()) throw Error(ErrorKind::bad_input, "the line is damaged: {}", call.damage);
  // The two benchmark programs have a default precision each.
  std::string_view precision = routine->precision;
  if (precision.empty() && call.library != Library::gemmsmith)
    precision = call.library == Library::rocblas ? "f32" : "f16";
  const GemmTypes types = types_of(arguments, precision, target.plain_fp8());
  const Transposes trans = transposes_of(arguments);

  // A grouped GEMM repeats the arguments that differ between its members.
  const auto members = std::max<std::ptrdiff_t>(std::ranges::count(arguments.all(), "m", &Call::Argument::name), 1);
  constexpr std::ptrdiff_t kMostMembers = 1024;
  if (members > kMostMembers) throw Error(ErrorKind::unsupported, "a group has more than {} GEMMs", kMostMembers);
  if (members > 1 && !arguments.find("grouped_gemm")) throw Error(ErrorKind::bad_input, "m is given {} times", members);
  Gemms gemms{.notes = notes_on(call, arguments, types, target.plain_fp8())};
  for (std::ptrdiff_t member = 0; member < members; ++member) {
    ProblemFields fields;
    std::array<std::ptrdiff_t, kFieldCount> seen{};
    for (const auto& [name, value] : arguments.all()) {
      const auto index = static_cast<std::size_t>(std::ranges::find(field_names(), name) - field_names().begin());
      if (index == seen.size() || (members > 1 && seen[index]++ > member)) continue;
      const auto field = static_cast<Field>(index);
      fields.set(field, our_word(field, value));
    }
    if (routine->pointer_arrays) fields.assign(Setting::batching, Batching::pointer_array);
    if (has_beta(arguments)) fields.assign(Setting::reads_c, true);
    read_hipblaslt_flags(arguments, types, target.plain_fp8(), fields);
    gemms.problems.push_back(fields.problem(types, trans));
  }
  return gemms;
}

}  // namespace gemmsmith::config
