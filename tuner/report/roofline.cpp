#include "tuner/report/roofline.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace gemmsmith::report {
namespace {

constexpr double kTera = 1e12;
constexpr int kWidth = 960, kHeight = 380;
constexpr double kLeft = 64, kRight = kWidth - 16, kTop = 12, kBottom = kHeight - 44;
/// More would hide one another, and slow the browser.
constexpr std::size_t kMostPoints = 5000;

/// A logarithmic axis that grows to hold what it is given, with a margin.
class LogAxis {
 public:
  LogAxis(double from_pixel, double to_pixel) : from_pixel_(from_pixel), to_pixel_(to_pixel) {}

  void include(double value) {
    constexpr double kMargin = 0.25;
    low_ = std::min(low_, std::log10(value) - kMargin);
    high_ = std::max(high_, std::log10(value) + kMargin);
  }
  double lowest() const { return std::pow(10, low_); }
  double pixel(double value) const {
    return std::lerp(from_pixel_, to_pixel_, (std::log10(value) - low_) / (high_ - low_));
  }
  std::vector<double> ticks() const {
    std::vector<double> values;
    for (auto power = static_cast<int>(std::floor(low_)); power <= high_; ++power) {
      for (const double digit : {1, 3}) {
        const double exponent = power + std::log10(digit);
        if (exponent >= low_ && exponent <= high_ && (digit == 1 || high_ - low_ < 4))
          values.push_back(std::pow(10, exponent));
      }
    }
    return values;
  }

 private:
  double from_pixel_, to_pixel_;
  double low_ = HUGE_VAL, high_ = -HUGE_VAL;
};

struct Point {
  const Problem* problem;
  double intensity, tflops, untuned_tflops;
};

std::vector<Point> points_of(const Source& source) {
  std::vector<Point> points;
  for (const Row& row : source.rows) {
    const Problem& problem = row.entry->problem;
    const double tflops = problem.flops() / row.seconds / kTera,
                 untuned = problem.flops() / row.untuned_seconds / kTera;
    if (!std::isnormal(tflops) || points.size() == kMostPoints) continue;
    points.push_back({&problem, intensity(problem), tflops, std::isnormal(untuned) ? untuned : tflops});
  }
  return points;
}

Html grid(const LogAxis& x, const LogAxis& y, Origin origin) {
  Html svg;
  for (const double tick : x.ticks()) {
    svg +=
        html(R"(<path class="grid" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}" text-anchor="middle">{4:g}</text>)",
             x.pixel(tick), kTop, kBottom, kBottom + 16, tick);
  }
  for (const double tick : y.ticks()) {
    svg += html(
        R"(<path class="grid" d="M{1} {0:.1f}H{2}"/><text x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{4:g}</text>)",
        y.pixel(tick), kLeft, kRight, kLeft - 6, tick);
  }
  svg += html(R"(<text x="{}" y="{}" text-anchor="middle">FLOP per byte of A, B and D</text>)", (kLeft + kRight) / 2,
              kHeight - 6);
  svg += html(R"svg(<text transform="rotate(-90)" x="{}" y="14" text-anchor="middle">TFLOP/s, {}</text>)svg",
              -(kTop + kBottom) / 2, origin == Origin::measured ? "measured" : "modelled");
  return svg;
}

}  // namespace

Html roofline(const Source& source, const Hardware& hardware) {
  const std::vector<Point> points = points_of(source);
  if (points.empty()) return {};
  const double bandwidth = hardware.memory_bytes_per_second / kTera;
  LogAxis x(kLeft, kRight), y(kBottom, kTop);
  std::map<double, std::set<std::string_view>> roofs;  // the input types of each peak
  for (const Point& point : points) {
    x.include(point.intensity);
    y.include(point.tflops);
    y.include(point.untuned_tflops);
    const DataType input = point.problem->type.types.a;
    if (const double peak = peak_rate(hardware, input) / kTera; peak > 0) roofs[peak].insert(name(input));
  }
  for (const auto& [peak, types] : roofs) {
    x.include(peak / bandwidth / 2);
    x.include(peak / bandwidth * 3);
    y.include(peak);
  }
  y.include(x.lowest() * bandwidth);

  Html svg = grid(x, y, source.origin);
  for (const auto& [peak, types] : roofs) {
    std::string label;
    for (const std::string_view type : types) label += fmt::format("{}{}", label.empty() ? "" : ", ", type);
    svg += html(R"(<path class="roof" d="M{} {:.1f}L{:.1f} {:.1f}H{}"/>)", kLeft, y.pixel(x.lowest() * bandwidth),
                x.pixel(peak / bandwidth), y.pixel(peak), kRight);
    svg += html(R"(<text x="{}" y="{:.1f}" dy="-5" text-anchor="end">{}: {:.4g} TFLOP/s</text>)", kRight, y.pixel(peak),
                label, peak);
  }
  for (const Point& point : points) {
    svg += html(R"(<g><title>{0}: {1:.3g} TFLOP/s</title><path class="gain" d="M{2:.1f} {4:.1f}V{3:.1f}"/>)"
                R"(<circle class="untuned" cx="{2:.1f}" cy="{4:.1f}" r="3"/>)"
                R"(<circle class="tuned" cx="{2:.1f}" cy="{3:.1f}" r="4"/></g>)",
                to_string(*point.problem), point.tflops, x.pixel(point.intensity), y.pixel(point.tflops),
                y.pixel(point.untuned_tflops));
  }
  return html(R"(<figure><svg viewBox="0 0 {} {}" role="img" aria-label="Roofline">{}</svg>)"
              R"(<figcaption>Filled dots are tuned, and rings untuned. The roof is a typical {} board's: )"
              R"({:.3g} TB/s, and its dense peak for each input type.{}</figcaption></figure>)",
              kWidth, kHeight, svg, hardware.arch, bandwidth,
              points.size() == kMostPoints ? fmt::format(" Only the {} costliest sizes are drawn.", kMostPoints) : "");
}

}  // namespace gemmsmith::report
