#include "generator/config/logs/aiter.hpp"

#include <algorithm>
#include <filesystem>

namespace gemmsmith::config::aiter {
namespace {

/// No other program has these.
constexpr std::string_view kTellingColumns[] = {"cu_num", "scaleAB", "bpreshuffle", "q_dtype_w", "libtype", "kernelId"};
constexpr std::string_view kResultColumns[] = {"gfx",        "solidx", "splitK", "us",
                                               "kernelName", "tflops", "bw",     "errRatio"};

std::string_view cell_of(const csv::Row& row, std::string_view title) {
  for (std::size_t column = 0; column < std::min(row.titles.size(), row.cells.size()); ++column) {
    if (same_word(row.titles[column], title)) return row.cells[column];
  }
  return {};
}

bool is_true(const csv::Row& row, std::string_view title) {
  return !cell_of(row, title).empty() && parse_bool(title, cell_of(row, title));
}

std::string name_of(std::string_view file) { return std::filesystem::path(file).filename().string(); }

}  // namespace

bool is_shape_file(std::string_view file, const csv::Cells& titles) {
  if (std::ranges::any_of(titles,
                          [](const std::string& title) { return find_word(title, kTellingColumns).has_value(); }))
    return true;
  // The others have nothing but sizes, or `outdtype` in AITER's spelling, and are known by their names.
  const std::string name = name_of(file);
  const bool has_only_sizes = std::ranges::all_of(titles, [](const std::string& title) { return title.size() <= 1; });
  const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  if (has_only_sizes) return has("untuned_gemm") || has("untuned_batched_gemm");
  return has("a8w8") && std::ranges::count(titles, "outdtype") > 0;
}

bool is_own_column(std::string_view title) {
  return find_word(title, kTellingColumns) || find_word(title, kResultColumns);
}

std::vector<std::string> add_arguments(std::string_view file, const csv::Row& row, bool has_types, Call& call) {
  const std::string names = name_of(file).append(cell_of(row, "kernelName"));
  const auto is = [&](std::string_view part) { return names.find(part) != std::string::npos; };
  const auto add = [&](std::string_view name, std::string_view value) { call.arguments.push_back({name, value}); };
  const auto add_scales = [&](std::string_view mode) {
    add("scale_a", mode);
    add("scale_b", mode);
  };
  std::vector<std::string> notes;
  if (is_true(row, "bpreshuffle") || is("bpreshuffle")) {
    notes.emplace_back("bpreshuffle (weights in a shuffled order) is left out: the GEMM is tuned without it");
  }
  if (is_true(row, "scaleAB")) add_scales("tensor");

  const std::string_view weights = cell_of(row, "q_dtype_w");
  if (has_types && weights.empty()) return notes;
  if (is("a4w4") || is("f4gemm")) {
    add("types", "e2m1");
    add_scales("mx");
  } else if (weights.ends_with("int8") || (weights.empty() && is("a8w8") && !is("blockscale") && !is("bpreshuffle"))) {
    const bool has_output = std::ranges::count(call.arguments, "d_type", &Call::Argument::name) > 0;
    add("types", has_output ? "i8" : "i8:bf16");
    add_scales("vector");
  } else if (!weights.empty() || is("a8w8") || is("fp8gemm")) {
    add("types", weights.empty() ? "f8" : weights);
    add("scale_a", is("blockscale") ? "128x128" : "vector");
    add("scale_b", is("blockscale") ? "1x128" : "vector");
  } else if (is("bf16")) {
    add("types", "bf16");
  }
  return notes;
}

}  // namespace gemmsmith::config::aiter
