#include "generator/config/logs/arguments.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "generator/config/problem_fields.hpp"

namespace gemmsmith::config {
namespace {

/// Our name and its other spellings. The names of Field and of kLeftOut count too.
constexpr std::string_view kArgumentSpellings[] = {
    "function f rocblas_function",
    "m sizem",
    "n sizen",
    "k sizek",
    "types type data_type precision r",
    "a_type type_a input_type in_type input_dtype in_dtype",
    "b_type type_b",
    "c_type type_c",
    "d_type type_d out_type output_type out_dtype output_dtype",
    "compute_type",
    "math_mode",
    "trans transpose transposes",
    "trans_a transpose_a a_t a_transpose op_a",
    "trans_b transpose_b b_t b_transpose op_b",
    "batch batch_count batch_size batches b",
    "calls call_count count weight",
    "beta",
    "betai",
    "activation activation_type",
    "bias_vector",
    "bias_type",
    "batch_mode",
    "gradient",
    "use_e",
    "bias_source",
    "aux_type",
    "amax amaxD",
    "ldaux lde",
    "stride_aux stride_e",
    "scale_alpha_vector",
    "compute_input_typeA",
    "compute_input_typeB",
};

constexpr LeftOut kLeftOut[] = {
    {"swizzleA", "A is stored in a shuffled order"},
    {"swizzleB", "B is stored in a shuffled order"},
    {"scaleC", "a scale on C"},
    {"amaxScaleA", "a scale that is computed from A"},
    {"amaxScaleB", "a scale that is computed from B"},
    {"bias_stride", "a bias for each matrix of the batch"},
    {"grouped_gemm", "one launch for GEMMs that differ in more than n or k"},
    {"flags", "rocBLAS's switches, such as multiplying f16 as bf16"},
};

/// The options of rocblas-bench, hipblaslt-bench, our log and `run` that only steer the measurement, choose the
/// library's solution, or follow from the others.
constexpr std::string_view kHarmlessOptions =
    "alpha alphai api api_method algo algo_method solution_index requested_solution solution splitk wgm arch library "
    "initialization verify v norm_check unit_check allclose_check ulp iters i cold_iters j rotating flush adaptive "
    "flush_batch_count flush_memory_size use_gpu_timer skip_slow_solution_ratio print_kernel_info log_function_name "
    "log_datatype function_filter device HMM any_stride c_equal_d outofplace use_user_args workspace scale_type "
    "groups activation_arg1 activation_arg2 atomics_allowed atomics_not_allowed "
    "c_noalias_d fortran dump_matrix data seed json explain";

const std::set<std::string>& known_options() {
  static const std::set<std::string> kOptions = [] {
    std::set<std::string> options;
    for (const std::string_view name : split(kHarmlessOptions, ' ')) options.insert(folded(name));
    for (const std::string_view name : argument_spellings()) options.insert(folded(name));
    for (const LeftOut& argument : kLeftOut) options.insert(folded(argument.name));
    return options;
  }();
  return kOptions;
}

}  // namespace

std::span<const LeftOut> left_out_arguments() { return kLeftOut; }

std::optional<std::string_view> argument_name(std::string_view name) {
  static const std::unordered_map<std::string, std::string_view> kNames = [] {
    std::unordered_map<std::string, std::string_view> names;
    for (const std::string_view field : field_names()) names[folded(field)] = field;
    for (const LeftOut& argument : kLeftOut) names[folded(argument.name)] = argument.name;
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

bool is_known_option(std::string_view name) { return known_options().contains(folded(name)); }

bool starts_an_option(std::string_view name) {
  const std::string word = folded(name);
  const auto next = known_options().upper_bound(word);
  return next != known_options().end() && next->starts_with(word);
}

std::string_view blas_precision(std::string_view letter) {
  constexpr std::string_view kLetters[] = {"h", "s", "d", "c", "z"}, kTypes[] = {"f16", "f32", "f64", "c32", "c64"};
  const std::optional<std::size_t> index = find_word(letter, kLetters);
  return index ? kTypes[*index] : std::string_view{};
}

std::string_view spelled_out(std::string_view type) {
  return blas_precision(type).empty() ? type : blas_precision(type);
}

Arguments::Arguments(const Call& call) {
  all_.reserve(call.arguments.size());
  for (const auto& [name, value] : call.arguments) {
    if (const std::optional<std::string_view> ours = argument_name(name)) {
      all_.push_back({*ours, value});
    } else {
      others_.push_back(name);
    }
  }
}

std::optional<std::string_view> Arguments::find(std::string_view name) const {
  const auto found = std::ranges::find(all_.rbegin(), all_.rend(), name, &Call::Argument::name);
  return found == all_.rend() ? std::nullopt : std::optional(found->value);
}

std::optional<DataType> Arguments::type(std::string_view name, Fp8Encoding plain_fp8) const {
  const std::optional<std::string_view> text = find(name);
  return text ? parse_data_type(without_module(spelled_out(*text)), plain_fp8) : std::nullopt;
}

bool Arguments::is_on(std::string_view name) const {
  const std::optional<std::string_view> value = find(name);
  return value && (value->empty() || parse_bool(name, *value));
}

}  // namespace gemmsmith::config
