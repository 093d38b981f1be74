#include "bench/cublaslt/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace gemmsmith::bench {
namespace {

constexpr double kMicroseconds = 1e6;

std::string summary_line(std::string_view title, std::span<const Result> results, const auto& includes) {
  int count = 0;
  double first = 0, best = 0, lowest = HUGE_VAL;
  for (const Result& result : results) {
    if (!includes(result.row)) continue;
    ++count;
    first += std::log(result.ratio());
    best += std::log(result.ratio_to_best());
    lowest = std::min(lowest, result.ratio());
  }
  if (count == 0) return {};
  return fmt::format("| {} | {} | {:.3f} | {:.3f} | {:.3f} |\n", title, count, std::exp(first / count), lowest,
                     std::exp(best / count));
}

/// The horizontal axis of the plot: logarithmic, so that twice as fast and twice as slow are equally far from 1.
class RatioAxis {
 public:
  static constexpr double kLeft = 270;
  static constexpr double kRight = 720;

  explicit RatioAxis(std::span<const Result> results) {
    for (const Result& result : results) {
      lowest_ = std::min(lowest_, result.ratio_to_best() * 0.95);
      highest_ = std::max(highest_, result.ratio() * 1.05);
    }
  }

  bool shows(double ratio) const { return ratio >= lowest_ && ratio <= highest_; }
  double x(double ratio) const {
    return kLeft + (kRight - kLeft) * std::log(ratio / lowest_) / std::log(highest_ / lowest_);
  }

 private:
  double lowest_ = 0.79, highest_ = 1.26;
};

std::string svg_text(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor, text);
}

std::string svg_upright(double x, double top, double bottom, std::string_view colour) {
  return fmt::format("<path d='M{:.1f} {:.1f}V{:.1f}' stroke='{}'/>\n", x, top, bottom, colour);
}

}  // namespace

std::string summary_markdown(std::span<const Result> results) {
  std::string text =
      "| Rows | Count | Speed over the first pick | Lowest | Over the best of eight |\n|---|---:|---:|---:|---:|\n";
  text += summary_line("all", results, [](const WorkloadRow&) { return true; });
  text += summary_line("aligned", results, [](const WorkloadRow& row) { return is_aligned(row.problem); });
  text += summary_line("unaligned", results, [](const WorkloadRow& row) { return !is_aligned(row.problem); });
  for (std::set<std::string> seen{"all"}; const Result& result : results) {
    const std::string& set = result.row.set;
    if (seen.insert(set).second)
      text += summary_line(set, results, [&](const WorkloadRow& row) { return row.set == set; });
  }
  return text;
}

std::string rows_markdown(std::span<const Result> results) {
  std::string text =
      "| Set | m x n x k (x batch) | Ours, us | TFLOP/s | First pick, us | Ratio | Best of eight, us | Ratio |\n"
      "|---|---|---:|---:|---:|---:|---:|---:|\n";
  for (const Result& result : results) {
    text += fmt::format("| {} | {} | {:.1f} | {:.0f} | {:.1f} | {:.2f} | {:.1f} | {:.2f} |\n", result.row.set,
                        shape_text(result.row.problem), result.ours * kMicroseconds,
                        result.row.problem.flops() / result.ours / 1e12, result.first_pick * kMicroseconds,
                        result.ratio(), result.best_pick * kMicroseconds, result.ratio_to_best());
  }
  return text;
}

std::string results_csv(std::span<const Result> results) {
  std::string text =
      "set,m,n,k,batch,trans_a,trans_b,ours_us,first_pick_us,best_pick_us,ratio,ratio_to_best,our_best_us,solution,"
      "our_best_solution\n";
  for (const Result& result : results) {
    const Problem& problem = result.row.problem;
    const std::string_view trans = transposes(problem.type);
    text +=
        fmt::format("{},{},{},{},{},{},{},{:.2f},{:.2f},{:.2f},{:.3f},{:.3f},{:.2f},\"{}\",\"{}\"\n", result.row.set,
                    problem.m, problem.n, problem.k, problem.batch, trans[0], trans[1], result.ours * kMicroseconds,
                    result.first_pick * kMicroseconds, result.best_pick * kMicroseconds, result.ratio(),
                    result.ratio_to_best(), result.our_best * kMicroseconds, result.solution, result.best_solution);
  }
  return text;
}

std::string results_svg(std::span<const Result> results) {
  constexpr double kTop = 64;
  constexpr double kRowHeight = 16;
  constexpr double kWidth = 780;
  const RatioAxis axis(results);
  const double bottom = kTop + kRowHeight * static_cast<double>(results.size());
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' font-family='sans-serif' "
      "font-size='12' fill='#222'>\n<rect width='100%' height='100%' fill='white'/>\n",
      kWidth, bottom + 12);
  svg += "<text x='12' y='20' font-size='15' font-weight='bold'>Gemmsmith's speed over cuBLASLt's</text>\n";
  svg += svg_text(12, 38, "start", "Bars and figures: against its first pick. Black marks: against its best of eight.");
  for (const double tick : {0.125, 0.25, 0.5, 0.8, 1.0, 1.25, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 16.0}) {
    if (!axis.shows(tick)) continue;
    svg += svg_upright(axis.x(tick), kTop - 2, bottom, tick == 1 ? "#666" : "#ddd");
    svg += svg_text(axis.x(tick), kTop - 6, "middle", fmt::format("{}", tick));
  }
  std::string_view set;
  for (double y = kTop; const Result& result : results) {
    if (result.row.set != set) svg += svg_text(12, y + 12, "start", set = result.row.set);
    svg += svg_text(RatioAxis::kLeft - 8, y + 12, "end", shape_text(result.row.problem));
    const double from = axis.x(std::min(1.0, result.ratio()));
    svg += fmt::format("<rect x='{:.1f}' y='{:.1f}' width='{:.1f}' height='10' fill='{}'/>\n", from, y + 3,
                       axis.x(std::max(1.0, result.ratio())) - from, result.ratio() < 1 ? "#d55e00" : "#5aa9dd");
    svg += svg_upright(axis.x(result.ratio_to_best()), y + 1, y + kRowHeight - 1, "black");
    svg += svg_text(kWidth - 12, y + 12, "end", fmt::format("{:.2f}", result.ratio()));
    y += kRowHeight;
  }
  return svg + "</svg>\n";
}

}  // namespace gemmsmith::bench
