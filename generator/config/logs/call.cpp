#include "generator/config/logs/call.hpp"

#include <algorithm>
#include <unordered_map>

#include "generator/config/problem_fields.hpp"

namespace gemmsmith::config {
namespace {

using Library = Call::Library;

/// Our name and its other spellings. The names of Field count too.
constexpr std::string_view kArgumentSpellings[] = {
    "function f rocblas_function",
    "m sizem",
    "n sizen",
    "k sizek",
    "types type data_type precision r",
    "a_type type_a",
    "b_type type_b",
    "c_type type_c",
    "d_type type_d out_type output_type out_dtype",
    "compute_type",
    "math_mode",
    "trans transpose transposes",
    "trans_a transpose_a a_t a_transpose op_a",
    "trans_b transpose_b b_t b_transpose op_b",
    "batch batch_count batch_size batches b",
    "calls call_count count weight",
    "activation activation_type",
    "bias_vector",
    "bias_type",
    "batch_mode",
    "gradient",
    "use_e",
    "scale_alpha_vector",
};

/// A call's arguments under our names.
class Arguments {
 public:
  explicit Arguments(const Call& call) {
    all_.reserve(call.arguments.size());
    for (const auto& [name, value] : call.arguments) {
      if (const std::optional<std::string_view> ours = argument_name(name)) all_.push_back({*ours, value});
    }
  }

  const std::vector<Call::Argument>& all() const { return all_; }
  std::optional<std::string_view> find(std::string_view name) const {
    const auto found = std::ranges::find(all_.rbegin(), all_.rend(), name, &Call::Argument::name);
    return found == all_.rend() ? std::nullopt : std::optional(found->value);
  }
  /// A flag without a value is on.
  bool is_on(std::string_view name) const {
    const std::optional<std::string_view> value = find(name);
    return value && (value->empty() || parse_bool(name, *value));
  }

 private:
  std::vector<Call::Argument> all_;
};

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

GemmTypes types_of(const Arguments& arguments, std::string_view otherwise, Fp8Encoding plain_fp8) {
  const auto spelled = [](std::string_view text) { return blas_precision(text).empty() ? text : blas_precision(text); };
  const std::string_view common = spelled(arguments.find("types").value_or(otherwise));
  const std::string_view a = spelled(arguments.find("a_type").value_or(common));
  const std::optional<std::string_view> b = arguments.find("b_type"), c = arguments.find("c_type");
  const std::optional<std::string_view> d = arguments.find("d_type") ? arguments.find("d_type") : c;
  if (a.empty()) throw Error(ErrorKind::bad_input, "the type is missing");
  std::string text(a);
  if (b) text += fmt::format(",{}", spelled(*b));
  if (d) text += fmt::format(":{}", spelled(*d));
  GemmTypes types = parse_types(text, plain_fp8);

  if (c && parse_data_type(spelled(*c), plain_fp8) != types.d) {
    throw Error(ErrorKind::unsupported, "C and D have different types");
  }
  const std::string compute = folded(arguments.find("compute_type").value_or(""));
  if (types.a == DataType::f32 && (compute.find("xf32") != std::string::npos || arguments.find("math_mode") == "1")) {
    types.a = types.b = DataType::xf32;
  }
  return types;
}

Transposes transposes_of(const Arguments& arguments) {
  Transposes trans = parse_transposes(arguments.find("trans").value_or("NN"));
  if (const auto text = arguments.find("trans_a")) trans.a = parse_transpose("trans_a", *text);
  if (const auto text = arguments.find("trans_b")) trans.b = parse_transpose("trans_b", *text);
  return trans;
}

/// Older releases write a letter, later ones a number.
std::string_view hipblaslt_scale(std::string_view text) {
  constexpr std::string_view kNone[] = {"0", "false", "none"}, kTensor[] = {"", "s", "1", "true", "scalar"};
  constexpr std::string_view kVector[] = {"v", "2", "vector"};
  if (find_word(text, kNone)) return "none";
  if (find_word(text, kTensor)) return "tensor";
  if (find_word(text, kVector)) return "vector";
  throw Error(ErrorKind::unsupported, "the scale mode {} is not supported", quote(text));
}

/// The value as our YAML would have it.
std::string_view hipblaslt_value(Field field, std::string_view text) {
  if (field == field_of(Setting::scale_a) || field == field_of(Setting::scale_b)) return hipblaslt_scale(text);
  if (field == field_of(Setting::scale_d) && text.empty()) return "true";
  if (field == field_of(Setting::activation) && same_word(text, "swish")) return "silu";
  return text;
}

void read_hipblaslt_flags(const Arguments& arguments, const GemmTypes& types, Fp8Encoding plain_fp8,
                          ProblemFields& fields) {
  for (const std::string_view missing : {"gradient", "use_e"}) {
    if (arguments.is_on(missing)) throw Error(ErrorKind::unsupported, "--{} is not supported", missing);
  }
  if (arguments.is_on("batch_mode")) fields.assign(Setting::batching, Batching::pointer_array);
  if (arguments.is_on("scale_alpha_vector")) fields.assign(Setting::scale_a, ScaleMode::vector);
  if (arguments.is_on("bias_vector")) {
    const DataType type = parse_data_type(arguments.find("bias_type").value_or(""), plain_fp8).value_or(types.d);
    fields.assign(Setting::bias, type == types.d && size_of(type) == 2 ? BiasMode::output_type : BiasMode::f32);
  }
}

}  // namespace

std::optional<std::string_view> argument_name(std::string_view name) {
  static const std::unordered_map<std::string, std::string_view> kNames = [] {
    std::unordered_map<std::string, std::string_view> names;
    for (const std::string_view field : field_names()) names[folded(field)] = field;
    for (const std::string_view row : kArgumentSpellings) {
      const std::vector<std::string_view> spellings = split(row, ' ');
      for (const std::string_view spelling : spellings) names[folded(spelling)] = spellings.front();
    }
    return names;
  }();
  const std::string word = folded(name);
  // The one place where `_` matters: d_type is D's alone.
  if (word == "dtype" && name.size() == word.size()) return "types";
  const auto found = kNames.find(word);
  return found == kNames.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string_view> argument_spellings() {
  std::vector<std::string_view> all(field_names().begin(), field_names().end());
  for (const std::string_view row : kArgumentSpellings) std::ranges::copy(split(row, ' '), std::back_inserter(all));
  return all;
}

Gemms interpret(const Call& call, const Target& target) {
  const Arguments arguments(call);
  const std::optional<Routine> routine = gemm_routine(arguments.find("function").value_or("gemm"));
  if (!routine) return {};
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
  Gemms gemms;
  for (std::ptrdiff_t member = 0; member < members; ++member) {
    ProblemFields fields;
    std::array<std::ptrdiff_t, kFieldCount> seen{};
    for (const auto& [name, value] : arguments.all()) {
      const auto index = static_cast<std::size_t>(std::ranges::find(field_names(), name) - field_names().begin());
      if (index == seen.size() || (members > 1 && seen[index]++ > member)) continue;
      const auto field = static_cast<Field>(index);
      fields.set(field, call.library == Library::hipblaslt ? hipblaslt_value(field, value) : value);
    }
    if (routine->pointer_arrays) fields.assign(Setting::batching, Batching::pointer_array);
    if (call.library == Library::hipblaslt) read_hipblaslt_flags(arguments, types, target.plain_fp8(), fields);
    gemms.problems.push_back(fields.problem(types, trans));
    gemms.problems.back().calls *= call.repeats;
  }
  const std::string_view compute = arguments.find("compute_type").value_or(name(types.a));
  gemms.asks_for_half_sums =
      call.library == Library::rocblas && parse_data_type(compute, target.plain_fp8()) == DataType::f16;
  return gemms;
}

}  // namespace gemmsmith::config
