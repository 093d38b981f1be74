#include "bench/cublaslt/workload.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <fstream>
#include <map>
#include <sstream>

#include "logic/base/error.hpp"

namespace gemmsmith::bench {
namespace {

using Fields = std::map<std::string, std::string>;

std::vector<std::string> split_fields(std::string line) {
  std::erase_if(line, [](unsigned char letter) { return std::isspace(letter) != 0; });
  std::istringstream stream(line);
  std::vector<std::string> fields;
  for (std::string field; std::getline(stream, field, ',');) fields.push_back(field);
  return fields;
}

std::int64_t size_field(Fields& fields, const std::string& column) {
  const std::string& text = fields[column];
  std::int64_t size = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), size).ptr != text.data() + text.size() || size < 1 ||
      size > kMaxExtent) {
    throw Error(ErrorKind::bad_input, "{} is '{}', but must be from 1 to {}", column, text, kMaxExtent);
  }
  return size;
}

bool transpose_field(Fields& fields, const std::string& column) {
  const std::string& text = fields[column];
  if (text != "N" && text != "T") throw Error(ErrorKind::bad_input, "{} is '{}', but must be N or T", column, text);
  return text == "T";
}

WorkloadRow parse_row(const std::vector<std::string>& header, const std::vector<std::string>& values,
                      const GemmTypes& types) {
  Fields fields{{"set", "all"}, {"batch", "1"}, {"trans_a", "N"}, {"trans_b", "N"}};
  for (std::size_t i = 0; i < header.size(); ++i) fields[header[i]] = i < values.size() ? values[i] : "";
  const ProblemType type{types, transpose_field(fields, "trans_a"), transpose_field(fields, "trans_b")};
  WorkloadRow row{fields["set"], packed_problem(type, size_field(fields, "m"), size_field(fields, "n"),
                                                size_field(fields, "k"), size_field(fields, "batch"))};
  check(row.problem);
  std::ranges::replace_if(row.set, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return row;
}

}  // namespace

std::vector<WorkloadRow> read_workload(const std::filesystem::path& file, const GemmTypes& types) {
  std::ifstream input(file);
  std::string line;
  if (!std::getline(input, line)) throw Error(ErrorKind::bad_input, "cannot read {}", file.string());
  const std::vector<std::string> header = split_fields(line);
  std::vector<WorkloadRow> rows;
  for (int number = 2; std::getline(input, line); ++number) {
    const std::vector<std::string> values = split_fields(line);
    try {
      if (!values.empty()) rows.push_back(parse_row(header, values, types));
    } catch (const Error& error) {
      throw Error(ErrorKind::bad_input, "{}:{}: {}", file.string(), number, error.what());
    }
  }
  if (rows.empty()) throw Error(ErrorKind::bad_input, "{} has no rows", file.string());
  return rows;
}

bool is_aligned(const Problem& problem) {
  const auto [a, b, d] = problem.type.types;
  return std::min({column_alignment(problem.a, a, problem.batch), column_alignment(problem.b, b, problem.batch),
                   column_alignment(problem.d, d, problem.batch)}) >= 16;
}

std::string shape_text(const Problem& problem) {
  return fmt::format("{}x{}x{}{} {}", problem.m, problem.n, problem.k,
                     problem.batch > 1 ? fmt::format("x{}", problem.batch) : "", transposes(problem.type));
}

}  // namespace gemmsmith::bench
