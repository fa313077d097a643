#include "runtime/master/job/report/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/master/job/report/html.hpp"

namespace troupe {
namespace {

constexpr double kPlotLeft = 64;
constexpr double kPlotRight = 332;
constexpr double kPlotTop = 10;
constexpr double kPlotBottom = 160;

/// Maps the values of a chart to places in its picture.
struct Axes {
  double end = 0;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  double x(double value) const {
    return kPlotLeft + (kPlotRight - kPlotLeft) * (end > 0 ? value / end : 0);
  }
  double y(double value) const {
    return kPlotBottom -
           (kPlotBottom - kPlotTop) * (high > low ? (value - low) / (high - low) : 0.5);
  }
};

Axes axes_of(const Chart& chart) {
  Axes axes;
  for (const Chart::Curve& curve : chart.curves) {
    for (const Chart::Point& point : curve.points)
      axes = {std::max(axes.end, point.x), std::min(axes.low, point.y),
              std::max(axes.high, point.y)};
  }
  return axes;
}

std::string tick_text(double value) {
  for (const auto& [unit, letter] : {std::pair{1e9, 'B'}, {1e6, 'M'}, {1e3, 'K'}}) {
    if (value >= unit && value < 1000 * unit)
      return fmt::format("{:.4g}{}", std::round(value / unit * 10) / 10, letter);
  }
  return fmt::format("{:.3g}", value);
}

std::string draw_axes(const Axes& axes, const std::string& x_name) {
  const auto label = [](double x, double y, const char* anchor, const std::string& text) {
    return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                       as_html(text));
  };
  std::string svg;
  for (const double value : {axes.low, (axes.low + axes.high) / 2, axes.high}) {
    svg += fmt::format(R"(<path class="rule" d="M{} {:.1f}H{}"/>)", kPlotLeft, axes.y(value),
                       kPlotRight) +
           label(kPlotLeft - 5, axes.y(value) + 4, "end", tick_text(value));
  }
  constexpr double kBelow = kPlotBottom + 18;
  return svg + label(kPlotLeft, kBelow, "start", "0") +
         label((kPlotLeft + kPlotRight) / 2, kBelow, "middle", x_name) +
         label(kPlotRight, kBelow, "end", tick_text(axes.end));
}

const char* class_of(const Chart::Curve& curve) {
  constexpr std::array kClasses{"line", "dots", "guide"};
  return kClasses.at(static_cast<size_t>(curve.look));
}

std::string draw_curve(const Chart::Curve& curve, const Axes& axes) {
  // A dot is a line of no length with round ends. That also makes a line of one point visible.
  const bool is_dots = curve.look == Chart::Curve::Look::kDots;
  std::string path;
  for (const Chart::Point& point : curve.points) {
    path += fmt::format("{}{:.1f} {:.1f}h0", is_dots || path.empty() ? 'M' : 'L', axes.x(point.x),
                        axes.y(point.y));
  }
  return fmt::format(R"(<path class="{}" d="{}"/>)", class_of(curve), path);
}

}  // namespace

std::string draw_chart(Chart chart) {
  for (Chart::Curve& curve : chart.curves)
    std::erase_if(curve.points, [](Chart::Point at) { return !std::isfinite(at.x + at.y); });
  std::erase_if(chart.curves, [](const Chart::Curve& curve) { return curve.points.empty(); });
  if (chart.curves.empty()) return "";
  const Axes axes = axes_of(chart);
  std::string svg = draw_axes(axes, chart.x_name);
  std::string legend;
  const auto explain_look = [&](const char* look, const std::string& name) {
    legend += fmt::format(R"(<li class="{}">{}</li>)", look, as_html(name));
  };
  for (const Chart::Curve& curve : chart.curves) {
    svg += draw_curve(curve, axes);
    explain_look(class_of(curve), curve.name);
  }
  if (chart.mark) {
    svg += fmt::format(R"(<path class="mark" d="M{:.1f} {}V{}"/>)", axes.x(*chart.mark), kPlotTop,
                       kPlotBottom);
    explain_look("mark", chart.mark_name);
  }
  return fmt::format(
      "<figure><figcaption>{0}</figcaption>\n"
      "<svg viewBox=\"0 0 344 184\" role=\"img\" aria-label=\"{0}\">{1}</svg>\n"
      "<ul class=\"legend\">{2}</ul></figure>\n",
      as_html(chart.title), svg, legend);
}

}  // namespace troupe
