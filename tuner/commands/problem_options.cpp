#include "tuner/commands/problem_options.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "generator/config/problem_fields.hpp"
#include "generator/config/words.hpp"
#include "logic/base/error.hpp"
#include "logic/gemm/groups.hpp"
#include "logic/library/selection.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith {
namespace {

/// Takes a number, which may have either sign, off the front of the text.
std::optional<double> take_number(std::string_view& text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return status == std::errc{} ? std::optional(value) : std::nullopt;
}

std::optional<Scalar> read_complex(std::string_view text) {
  const std::optional<double> first = take_number(text);
  if (!first) return std::nullopt;
  if (text.empty()) return Scalar{*first};
  if (text == "i" || text == "j") return Scalar{0, *first};
  const bool is_pair = text.starts_with(',');
  if (is_pair) text.remove_prefix(1);
  const std::optional<double> second = take_number(text);
  if (!second || (is_pair ? !text.empty() : text != "i" && text != "j")) return std::nullopt;
  return Scalar{*first, *second};
}

void set_layout(MatrixLayout& layout, const ProblemOptions::Matrix& given, const MatrixOperand& matrix) {
  layout.ld = given.ld.value_or(layout.ld);
  // An impossible ld is for `check` to report, and must not overflow first.
  const std::int64_t packed = std::clamp<std::int64_t>(layout.ld, 0, kMaxExtent) * matrix.columns;
  layout.stride = given.stride.value_or(matrix.is_cut_into_groups ? 0 : packed);
  if (!given.alignment) return;
  if (*given.alignment < 1 || !std::has_single_bit(static_cast<std::uint64_t>(*given.alignment))) {
    throw Error(ErrorKind::bad_input, "an alignment is {}, but must be a power of two", *given.alignment);
  }
  layout.alignment = static_cast<int>(std::min<std::int64_t>(*given.alignment, kBestAlignment));
}

/// `--groups` stands for the sizes that it stands for in a config.
void take_groups(Problem& problem, const ProblemOptions& options) {
  using config::Field;
  config::ProblemFields fields;
  fields.assign(Setting::batching, problem.batching);
  for (const auto& [field, given] : {std::pair{Field::n, options.n},
                                     {Field::k, options.k},
                                     {Field::batch, options.batch},
                                     {Field::expected_group_size, options.expected_group_size}}) {
    if (given) fields.assign(field, *given);
  }
  fields.set_groups(config::parse_group_sizes(options.groups));
  problem.batching = static_cast<Batching>(*fields.get(config::field_of(Setting::batching)));
  problem.n = fields.get(Field::n).value_or(0);
  problem.k = fields.get(Field::k).value_or(0);
  problem.batch = *fields.get(Field::batch);
  problem.expected_group_size = *fields.get(Field::expected_group_size);
}

std::string flag_of(const SettingInfo& setting) {
  std::string flag = fmt::format("--{}", setting.key);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

}  // namespace

std::vector<Option> ProblemOptions::options(const std::vector<Option>& more) {
  Matrix &a = matrices[Role::a], &b = matrices[Role::b], &c = matrices[Role::c], &d = matrices[Role::d];
  std::vector<Option> all{
      {"--types T", &types, "The input type, or input:output, such as bf16, f16:f32 or f8:bf16", Presence::required},
      {"--trans XY", &trans, "N, T or C (conjugate transpose) for each of A and B (default: NN)"},
      {"-m M", &m, "Rows of op(A) and D, all column-major", Presence::required},
      {"-n N", &n, "Columns of op(B) and D"},
      {"-k K", &k, "The length of the sums"},
      {"--batch N", &batch, "Matrices in a strided batch (default: 1)"},
      {"--groups N,N,...", &groups,
       "In place of -n: each group's columns. With --batching depth_groups, in place of -k"},
      {"--expected-group-size N", &expected_group_size, "The hint that selection gets (default: the groups' mean)"},
      {"--lda N", &a.ld, "A's leading dimension (default: its rows)"},
      {"--ldb N", &b.ld, "B's"},
      {"--ldc N", &c.ld, "C's"},
      {"--ldd N", &d.ld, "D's (default: C's)"},
      {"--ldaux N", &matrices[Role::aux].ld, "That of aux"},
      {"--stride-a N", &a.stride, "Elements between A's matrices (default: packed)"},
      {"--stride-b N", &b.stride, "Between B's"},
      {"--stride-c N", &c.stride, "Between C's"},
      {"--stride-d N", &d.stride, "Between D's"},
      {"--alpha X", &alpha, "Such as 1.5, or 1.5-2i for a complex type (default: 1)"},
      {"--beta X", &beta, "Likewise (default: 0)"},
      {"--alignment-a BYTES", &a.alignment, "A power of two that A's address is a multiple of (default: 256)"},
      {"--alignment-b BYTES", &b.alignment, "B's"},
      {"--alignment-c BYTES", &c.alignment, "C's"},
      {"--alignment-d BYTES", &d.alignment, "D's (default: C's)"},
      {"--workspace BYTES", &workspace, "The most workspace that the kernel may use (default: no limit)"},
  };
  for (const SettingInfo& setting : kSettings) {
    const auto index = static_cast<std::size_t>(setting.setting);
    if (setting.is_switch()) {
      all.push_back({flag_of(setting), &switches[index], fmt::format("As '{}: true' in a config", setting.key)});
    } else {
      all.push_back({flag_of(setting) + " WORD", &words[index], "One of " + config::joined(setting.words)});
    }
  }
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

Problem ProblemOptions::problem(const Hardware& hardware) const {
  if (trans.size() != 2 || trans.find_first_not_of("NTCntc") != std::string::npos) {
    throw Error(ErrorKind::bad_input, "--trans is '{}', but must be two of N, T and C, such as TN", trans);
  }
  const auto is = [&](std::size_t operand, char letter) { return std::toupper(trans[operand]) == letter; };
  const ProblemType type{parse_gemm_types(types, hardware.fp8_encoding()), !is(0, 'N'), !is(1, 'N')};
  Problem problem{type, m, n.value_or(0), k.value_or(0), batch.value_or(1)};
  for (const SettingInfo& setting : kSettings) {
    const auto index = static_cast<std::size_t>(setting.setting);
    const bool has_word = !words[index].empty();
    setting.set(problem, has_word          ? config::choose(flag_of(setting), words[index], setting.words)
                         : switches[index] ? 1
                                           : 0);
  }
  problem.conjugate_a = (problem.conjugate_a || is(0, 'C')) && is_complex(type.types.a);
  problem.conjugate_b = (problem.conjugate_b || is(1, 'C')) && is_complex(type.types.b);
  problem.reads_c |= !parse_scalar("--beta", beta, type.types.compute()).is_known_zero();
  problem.expected_group_size = expected_group_size.value_or(0);
  if (!groups.empty()) take_groups(problem, *this);
  const char cut = groups.empty() ? ' ' : problem.batching == Batching::depth_groups ? 'k' : 'n';
  if (!n && cut != 'n') throw Error(ErrorKind::bad_input, "-n is required");
  if (!k && cut != 'k') throw Error(ErrorKind::bad_input, "-k is required");

  problem = with_packed_layouts(problem);
  for (const Role role : matrices_of(problem)) {
    if (role == Role::d) problem.d = problem.c;
    set_layout(problem.*info(role).layout, matrices[role], matrix_operand(problem, role));
  }
  check(problem);
  return problem;
}

std::vector<std::int32_t> ProblemOptions::group_values(const Problem& problem) const {
  if (groups.empty()) return {};
  return encode_groups(problem.batching, config::parse_group_sizes(groups));
}

std::size_t ProblemOptions::workspace_limit() const {
  if (workspace.value_or(0) < 0)
    throw Error(ErrorKind::bad_input, "--workspace is {}, but must not be negative", *workspace);
  return workspace ? static_cast<std::size_t>(*workspace) : kAnyWorkspace;
}

Scalar parse_scalar(std::string_view option, std::string_view text, DataType compute) {
  const std::optional<Scalar> scalar = read_complex(text);
  if (!scalar || (!is_complex(compute) && text.find_first_of("ij,") != std::string_view::npos)) {
    throw Error(ErrorKind::bad_input, "{} is '{}', but must be a finite {} number", option, text,
                is_complex(compute) ? "complex" : "real");
  }
  const auto [lowest, highest] = finite_range(compute);
  for (const double part : {scalar->real, scalar->imaginary}) {
    if (part >= lowest && part <= highest && (!is_integer(compute) || part == std::round(part))) continue;
    throw Error(ErrorKind::bad_input, "{} is '{}', which the compute type, {}, cannot hold", option, text,
                name(compute));
  }
  return *scalar;
}

}  // namespace gemmsmith
