#include "generator/config/problem_fields.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "generator/config/words.hpp"
#include "logic/base/arithmetic.hpp"
#include "logic/gemm/groups.hpp"
#include "logic/gemm/roles.hpp"

namespace gemmsmith::config {
namespace {

// clang-format off
constexpr std::string_view kFieldNames[] = {
    "m", "n", "k", "batch",
    "expected_group_size",
    "lda", "ldb", "ldc", "ldd", "ldaux",
    "stride_a", "stride_b", "stride_c", "stride_d", "stride_aux",
    "alignment_a", "alignment_b", "alignment_c", "alignment_d", "alignment_aux",
    "calls",
};
// clang-format on
static_assert(std::size(kFieldNames) == static_cast<std::size_t>(Field::first_setting));

constexpr std::size_t kMatrixC = 2, kMatrixD = 3;
constexpr std::int64_t kLongestStride = std::numeric_limits<std::int64_t>::max();

std::string_view name_of(Field field) { return field_names()[static_cast<std::size_t>(field)]; }

std::int64_t parse_field(Field field, std::string_view text) {
  const std::string_view what = name_of(field);
  for (const SettingInfo& setting : kSettings) {
    if (field != field_of(setting.setting)) continue;
    if (setting.is_switch()) return parse_bool(what, text) ? 1 : 0;
    return static_cast<std::int64_t>(choose(what, text, setting.words));
  }
  if (field < Field::stride_a) return parse_integer(what, text, 0, kMaxExtent);
  if (field < Field::alignment_a) return parse_integer(what, text, -kLongestStride, kLongestStride);
  const std::int64_t bytes = parse_integer(what, text, 1, kMaxExtent);
  if (!std::has_single_bit(static_cast<std::uint64_t>(bytes))) {
    throw Error(ErrorKind::bad_input, "{} is {}, but must be a power of two", what, bytes);
  }
  return std::min<std::int64_t>(bytes, kBestAlignment);
}

/// The stride of matrices that follow one another. Groups that cut up one matrix have none.
std::int64_t packed_stride(const MatrixOperand& matrix) {
  return matrix.is_cut_into_groups ? 0 : matrix.layout.ld * matrix.columns;
}

}  // namespace

std::span<const std::string_view> field_names() {
  static const auto kNames = [] {
    std::array<std::string_view, kFieldCount> names;
    std::ranges::transform(kSettings, std::ranges::copy(kFieldNames, names.begin()).out, &SettingInfo::key);
    return names;
  }();
  return kNames;
}

std::optional<Field> find_field(std::string_view name) {
  const std::optional<std::size_t> index = find_word(name, field_names());
  return index ? std::optional(static_cast<Field>(*index)) : std::nullopt;
}

Transpose parse_transpose(std::string_view what, std::string_view text) {
  const std::string word = folded(text);
  if (word == "n" || word == "false" || word == "no" || word == "0") return Transpose::plain;
  if (word == "t" || word == "true" || word == "yes" || word == "1") return Transpose::transposed;
  if (word == "c") return Transpose::conjugate_transposed;
  throw Error(ErrorKind::bad_input, "{} is {}, but must be N, T or C", what, quote(text));
}

Transposes parse_transposes(std::string_view text) {
  const std::string word = folded(text);
  if (word.size() != 2 || word.find_first_not_of("ntc") != std::string::npos) {
    throw Error(ErrorKind::bad_input, "trans is {}, but must be NN, NT, TN or TT (or have C to conjugate)",
                quote(text));
  }
  return {parse_transpose("trans", word.substr(0, 1)), parse_transpose("trans", word.substr(1))};
}

std::string without_module(std::string_view text) {
  std::string plain(text);
  for (const std::string_view module : {"torch.", "jax.numpy.", "numpy.", "jnp.", "np.", "tf.", "tl.", "dtypes."}) {
    for (std::size_t at = 0; (at = plain.find(module, at)) != std::string::npos;) plain.erase(at, module.size());
  }
  return plain;
}

GemmTypes parse_types(std::string_view text, Fp8Encoding plain_fp8) {
  const std::string shown = quote(text);
  if (shown.size() != text.size() + 2) throw Error(ErrorKind::bad_input, "unknown type {}", shown);
  return parse_gemm_types(without_module(text), plain_fp8);
}

std::vector<std::int64_t> parse_group_sizes(std::string_view text) {
  std::vector<std::int64_t> sizes;
  for (const std::string_view word : split(text, ','))
    sizes.push_back(parse_integer("a group's size", word, 0, kMaxExtent));
  return sizes;
}

void ProblemFields::set_groups(std::span<const std::int64_t> sizes) {
  const auto batching = static_cast<Batching>(get(field_of(Setting::batching)).value_or(0));
  if (batching == Batching::pointer_array) throw Error(ErrorKind::bad_input, "groups take no pointer arrays");
  if (sizes.empty()) throw Error(ErrorKind::bad_input, "groups lists no size");
  if (batching == Batching::strided) assign(Setting::batching, Batching::column_groups);
  const std::int64_t count = std::ssize(sizes), total = std::reduce(sizes.begin(), sizes.end());
  if (get(Field::batch).value_or(count) != count) {
    throw Error(ErrorKind::bad_input, "batch is {}, but groups lists {} sizes", *get(Field::batch), count);
  }
  assign(Field::batch, count);
  const bool is_counted = batching == Batching::counted_groups;
  const std::int64_t needed = is_counted ? std::ranges::max(sizes) : total;
  const Field cut = batching == Batching::depth_groups ? Field::k : Field::n;
  const std::int64_t extent = get(cut).value_or(needed);
  if (extent < needed)
    throw Error(ErrorKind::bad_input, "{} is {}, but the groups need {}", name_of(cut), extent, needed);
  assign(cut, extent);
  if (!get(Field::expected_group_size))
    assign(Field::expected_group_size, std::max<std::int64_t>(ceil_div(total, count), 1));
}

void ProblemFields::set(Field field, std::string_view text) {
  if (field == Field::calls) {
    calls_ = parse_amount(name_of(field), text);
  } else {
    assign(field, parse_field(field, text));
  }
}

WeightedProblem ProblemFields::problem(const GemmTypes& types, Transposes trans) const {
  for (const Field field : {Field::m, Field::n, Field::k}) {
    if (!get(field)) throw Error(ErrorKind::bad_input, "{} is missing", name_of(field));
  }
  const ProblemType type{types, trans.a != Transpose::plain, trans.b != Transpose::plain};
  Problem problem{type, *get(Field::m), *get(Field::n), *get(Field::k), get(Field::batch).value_or(1)};
  problem.expected_group_size = get(Field::expected_group_size).value_or(0);
  for (const SettingInfo& setting : kSettings) {
    setting.set(problem, static_cast<std::size_t>(get(field_of(setting.setting)).value_or(0)));
  }
  problem.conjugate_a = is_complex(types.a) && (problem.conjugate_a || trans.a == Transpose::conjugate_transposed);
  problem.conjugate_b = is_complex(types.b) && (problem.conjugate_b || trans.b == Transpose::conjugate_transposed);

  problem = with_packed_layouts(problem);
  for (std::size_t matrix = 0; matrix < matrices_of(problem).size(); ++matrix) {
    const Role role = kMatrixRoles.at(matrix);
    // In BLAS, D is C: what is said of C alone holds for both.
    const auto given = [&](Field first) {
      const std::optional<std::int64_t> value = get(of_matrix(first, matrix));
      return value || matrix != kMatrixD ? value : get(of_matrix(first, kMatrixC));
    };
    MatrixLayout& layout = problem.*info(role).layout;
    const std::int64_t packed_ld = layout.ld;
    layout.ld = given(Field::lda).value_or(packed_ld);
    // A single column never uses its leading dimension, and PyTorch logs it as 1.
    if (matrix_operand(problem, role).columns == 1) layout.ld = std::max(layout.ld, packed_ld);
    if (layout.ld > kMaxExtent || layout.ld < 0) break;  // for `check` to report
    layout.stride = given(Field::stride_a).value_or(packed_stride(matrix_operand(problem, role)));
    layout.alignment = static_cast<int>(given(Field::alignment_a).value_or(kBestAlignment));
  }
  check(problem);
  return {normalised(problem), calls_};
}

std::string transposes_text(const Problem& problem) {
  const auto letter = [](bool transposed, bool conjugated) { return !transposed ? 'N' : conjugated ? 'C' : 'T'; };
  return {letter(problem.type.trans_a, problem.conjugate_a), letter(problem.type.trans_b, problem.conjugate_b)};
}

std::string fields_text(const WeightedProblem& weighted) {
  const Problem& problem = weighted.problem;
  std::string text = fmt::format("m: {}, n: {}, k: {}", problem.m, problem.n, problem.k);
  const auto number = [&](Field field, std::int64_t value, std::int64_t assumed) {
    if (value != assumed) text += fmt::format(", {}: {}", name_of(field), value);
  };
  number(Field::batch, problem.batch, 1);
  number(Field::expected_group_size, problem.expected_group_size, 0);
  const Problem packed = with_packed_layouts(problem);
  bool wrote_stride_c = false;
  for (std::size_t matrix = 0; matrix < matrices_of(problem).size(); ++matrix) {
    const MatrixOperand operand = matrix_operand(problem, kMatrixRoles.at(matrix));
    const MatrixLayout& layout = operand.layout;
    MatrixLayout assumed = matrix == kMatrixD ? problem.c : packed.*info(operand.role).layout;
    if (!wrote_stride_c) assumed.stride = packed_stride(operand);
    number(of_matrix(Field::lda, matrix), layout.ld, assumed.ld);
    number(of_matrix(Field::stride_a, matrix), layout.stride, assumed.stride);
    number(of_matrix(Field::alignment_a, matrix), layout.alignment, assumed.alignment);
    wrote_stride_c = matrix == kMatrixC && layout.stride != assumed.stride;
  }
  // `transposes_text` says where a transposed matrix is conjugated.
  Problem unsaid = problem;
  unsaid.conjugate_a &= !problem.type.trans_a;
  unsaid.conjugate_b &= !problem.type.trans_b;
  for (const SettingInfo& setting : kSettings) {
    if (setting.mode(unsaid) != 0) text += fmt::format(", {}: {}", setting.key, setting.word(unsaid));
  }
  if (weighted.calls != 1) text += fmt::format(", calls: {}", weighted.calls);
  return text;
}

}  // namespace gemmsmith::config
