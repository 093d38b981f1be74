#include "bench/whole_kernels/suite.hpp"

#include <fmt/core.h>

#include <sstream>

#include "generator/config/csv.hpp"
#include "generator/files.hpp"

namespace gemmsmith::bench {

std::string folder_name(const Problem& problem) {
  return fmt::format("{}-{}x{}x{}x{}", transposes(problem.type), problem.m, problem.n, problem.k, problem.batch);
}

std::vector<SuiteRow> read_suite() {
  std::istringstream suite(read_file(GEMMSMITH_SUITE));
  config::TextReader reader(suite, GEMMSMITH_SUITE);
  std::vector<SuiteRow> rows;
  config::csv::for_each_row(reader, [&](const config::csv::Row& row) {
    const auto size = [&](std::string_view title) { return std::stol(std::string(row.text(title))); };
    const ProblemType type{
        {DataType::f16, DataType::f16, DataType::f16}, row.text("trans_a") == "T", row.text("trans_b") == "T"};
    rows.push_back(
        {std::string(row.text("set")), packed_problem(type, size("m"), size("n"), size("k"), size("batch"))});
  });
  return rows;
}

}  // namespace gemmsmith::bench
