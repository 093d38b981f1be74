#include "bench/cublaslt/workload.hpp"

#include <algorithm>
#include <cctype>
#include <fstream>

#include "bench/cublaslt/terms.hpp"
#include "generator/config/csv.hpp"
#include "generator/config/problem_fields.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith::bench {
namespace {

WorkloadRow parse_row(const config::csv::Row& cells, const GemmTypes& types) {
  const auto size = [&](std::string_view column, std::optional<std::string_view> otherwise = std::nullopt) {
    return config::parse_integer(column, cells.text(column, otherwise), 1, kMaxExtent);
  };
  const auto is_transposed = [&](std::string_view column) {
    return config::parse_transpose(column, cells.text(column, "N")) != config::Transpose::plain;
  };
  const ProblemType type{types, is_transposed("trans_a"), is_transposed("trans_b")};
  WorkloadRow row{std::string(cells.text("set", "all")),
                  with_terms(packed_problem(type, size("m"), size("n"), size("k"), size("batch", "1")),
                             cells.text("terms", "plain"))};
  check(row.problem);
  std::ranges::replace_if(row.set, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return row;
}

}  // namespace

std::vector<WorkloadRow> read_workload(const std::filesystem::path& file, const GemmTypes& types) {
  std::ifstream input(file);
  if (!input) throw Error(ErrorKind::bad_input, "cannot read {}", file.string());
  config::TextReader reader(input, file.string());
  std::vector<WorkloadRow> rows;
  config::csv::for_each_row(reader, [&](const config::csv::Row& cells) { rows.push_back(parse_row(cells, types)); });
  if (rows.empty()) throw Error(ErrorKind::bad_input, "{} has no rows", file.string());
  return rows;
}

bool is_aligned(const Problem& problem) {
  const GemmTypes& types = problem.type.types;
  return std::min({column_alignment(problem.a, types.a, problem.batch),
                   column_alignment(problem.b, types.b, problem.batch),
                   column_alignment(problem.d, types.d, problem.batch)}) >= 16;
}

std::string shape_text(const Problem& problem) {
  return fmt::format("{}x{}x{}{} {}", problem.m, problem.n, problem.k,
                     problem.batch > 1 ? fmt::format("x{}", problem.batch) : "", transposes(problem.type));
}

}  // namespace gemmsmith::bench
