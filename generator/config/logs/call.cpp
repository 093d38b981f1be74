#include "generator/config/logs/call.hpp"

#include <algorithm>

#include "generator/config/grouping.hpp"
#include "generator/config/logs/epilogue_arguments.hpp"

namespace gemmsmith::config {
namespace {

using Library = Call::Library;

struct Routine {
  std::string_view precision;
  bool pointer_arrays = false;
};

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
GemmTypes types_of(const Call& call, const Arguments& arguments, std::string_view precision, Fp8Encoding plain_fp8) {
  const std::string_view common = arguments.find("types").value_or(precision);
  const std::string_view a = arguments.find("a_type").value_or(common);
  if (a.empty()) throw Error(ErrorKind::bad_input, "the type is missing");
  const std::string_view unsaid = precision.empty() || !arguments.find("a_type") ? std::string_view() : common;
  const std::string_view b = arguments.find("b_type").value_or(unsaid);
  // In BLAS, D is C. But our own `types` covers D, and leaves `c_type` to mean C alone.
  const bool covers_d = common.find(':') != std::string_view::npos ||
                        (call.is_command && call.library == Library::gemmsmith && arguments.find("types"));
  const std::string_view d =
      arguments.find("d_type").value_or(covers_d ? unsaid : arguments.find("c_type").value_or(unsaid));
  std::string text(spelled_out(a));
  if (!b.empty()) text += fmt::format(",{}", spelled_out(b));
  if (!d.empty()) text += fmt::format(":{}", spelled_out(d));
  GemmTypes types = parse_types(text, plain_fp8);

  if (precision.empty() && a != common && !common.empty() && parse_types(spelled_out(common), plain_fp8).a != types.a) {
    throw Error(ErrorKind::bad_input, "types is {} and a_type is {}, which disagree", quote(common), quote(a));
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

std::vector<std::string> notes_on(const Call& call, const Arguments& arguments, const GemmTypes& types,
                                  Fp8Encoding plain_fp8, bool is_grouped) {
  constexpr std::string_view kOff[] = {"0", "false", "none", "no"};
  std::vector<std::string> notes;
  const auto leave_out = [&](std::string_view what, std::string_view meaning) {
    notes.push_back(fmt::format("{} ({}) is left out: the GEMM is tuned without it", what, meaning));
  };
  for (const auto& [name, meaning] : left_out_arguments()) {
    if (is_grouped && name == "grouped_gemm") continue;
    if (const std::optional<std::string_view> value = arguments.find(name); value && !find_word(*value, kOff))
      leave_out(fmt::format("{}{}", call.is_command ? "--" : "", name), meaning);
  }
  for (const auto& [name, stored] : {std::pair{"compute_input_typeA", types.a}, {"compute_input_typeB", types.b}}) {
    if (arguments.type(name, plain_fp8).value_or(stored) != stored)
      leave_out(name, "converting an input as it is read");
  }
  const std::string compute = folded(arguments.find("compute_type").value_or(""));
  const bool narrows =
      compute.find("fast16") != std::string::npos || compute.ends_with("f32bf16r") || compute.ends_with("f32f16r");
  if (narrows && size_of(types.a) > 2) leave_out("compute_type", "multiplying in 16 bits");
  const bool sums_in_half = compute.empty()
                                ? call.library == Library::rocblas && types.d == DataType::f16
                                : compute == "compute16f" || arguments.type("compute_type", plain_fp8) == DataType::f16;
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
  const GemmTypes types = types_of(call, arguments, precision, target.plain_fp8());
  const Transposes trans = transposes_of(arguments);

  // A grouped GEMM repeats the arguments that differ between its members.
  const auto members = std::max<std::ptrdiff_t>(std::ranges::count(arguments.all(), "m", &Call::Argument::name), 1);
  constexpr std::ptrdiff_t kMostMembers = 1024;
  if (members > kMostMembers) throw Error(ErrorKind::unsupported, "a group has more than {} GEMMs", kMostMembers);
  if (members > 1 && !arguments.find("grouped_gemm")) throw Error(ErrorKind::bad_input, "m is given {} times", members);
  const auto groups = std::ranges::find(call.arguments, "--groups", &Call::Argument::name);
  Gemms gemms;
  for (std::ptrdiff_t member = 0; member < members; ++member) {
    ProblemFields fields;
    std::array<std::ptrdiff_t, kFieldCount> seen{};
    for (const auto& [name, value] : arguments.all()) {
      const auto index = static_cast<std::size_t>(std::ranges::find(field_names(), name) - field_names().begin());
      if (index == seen.size() || (members > 1 && seen[index]++ > member)) continue;
      const auto field = static_cast<Field>(index);
      if (field != field_of(Setting::c_type)) fields.set(field, our_word(field, value));
    }
    if (routine->pointer_arrays || arguments.is_on("batch_mode"))
      fields.assign(Setting::batching, Batching::pointer_array);
    if (has_beta(arguments)) fields.assign(Setting::reads_c, true);
    read_combined_terms(arguments, types, target.plain_fp8(), fields);
    if (groups != call.arguments.end()) fields.set_groups(parse_group_sizes(groups->value));
    gemms.problems.push_back(fields.problem(types, trans));
  }
  const std::optional<WeightedProblem> grouped = members > 1 ? as_one_grouped_problem(gemms.problems) : std::nullopt;
  if (grouped) gemms.problems = {*grouped};
  gemms.notes = notes_on(call, arguments, types, target.plain_fp8(), grouped.has_value());
  return gemms;
}

}  // namespace gemmsmith::config
