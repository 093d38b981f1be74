#include "generator/config/logs/result_table.hpp"

#include <algorithm>

#include "generator/config/logs/arguments.hpp"

namespace gemmsmith::config {
namespace {

/// The columns of an override file that has no header. Times and the solution follow them.
constexpr std::string_view kOverrideColumns =
    "transA,transB,grouped_gemm,batch_count,m,n,k,alpha,lda,stride_a,beta,ldb,stride_b,ldc,stride_c,ldd,stride_d,"
    "a_type,b_type,c_type,d_type,compute_type,scaleA,scaleB,scaleC,scaleD,amaxD,activation_type,bias_vector,bias_type";

bool is_transpose_letter(std::string_view cell) {
  constexpr std::string_view kLetters[] = {"N", "T", "C"};
  return find_word(cell, kLetters).has_value();
}

}  // namespace

bool ResultTable::read_header(std::string_view line) {
  constexpr std::string_view kTellingTitle = "grouped_gemm";
  const std::size_t at = line.find(kTellingTitle);
  if (at == std::string_view::npos) return false;
  const std::size_t next = line.find_first_of(",;\t", at);
  if (next == std::string_view::npos) return false;
  csv::Cells titles = csv::split_record(line, line[next]).value_or(csv::Cells{});
  if (std::ranges::count(titles, kTellingTitle) == 0) return false;
  // The first title comes after the solution's number, as `[0]:` or `[0]`, and perhaps after a rank or a time.
  std::string& first = titles.front();
  is_later_solution_ = first.find(']') != std::string::npos && first.find("[0]") == std::string::npos;
  first.erase(0, first.find_last_of("]: ") + 1);
  separator_ = line[next];
  titles_ = std::move(titles);
  return true;
}

std::optional<Call> ResultTable::read_row(std::string_view line) {
  constexpr std::ptrdiff_t kLeastSeparators = 4;
  if (std::ranges::count(line, separator_) < kLeastSeparators) return std::nullopt;
  static const csv::Cells kDefaultTitles = *csv::split_record(kOverrideColumns, ',');
  const csv::Cells& titles = titles_.empty() ? kDefaultTitles : titles_;
  cells_ = csv::split_record(line, separator_).value_or(csv::Cells{});
  if (!cells_.empty()) cells_.front().erase(0, cells_.front().find_last_of("]: ") + 1);

  Call call{Call::Library::hipblaslt};
  int transposes = 0;
  bool has_compute_type = false;
  for (std::size_t column = 0; column < std::min(titles.size(), cells_.size()); ++column) {
    const std::string_view name = argument_name(titles[column]).value_or("");
    transposes += name.starts_with("trans") && is_transpose_letter(cells_[column]) ? 1 : 0;
    has_compute_type |= name == "compute_type" && cells_[column].ends_with("_r");
    // The oldest tables give one type, under D's name.
    if (name == "d_type") call.arguments.push_back({"types", cells_[column]});
    if (!name.empty()) call.arguments.push_back({name, cells_[column]});
  }
  // Without a header, only the row's own shape shows that it is one.
  if (transposes < 2 || (titles_.empty() && !has_compute_type)) return std::nullopt;
  if (cells_.size() < titles.size()) call.damage = kCutShort;
  return call;
}

}  // namespace gemmsmith::config
