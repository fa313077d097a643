#pragma once

#include <optional>
#include <string>
#include <vector>

namespace troupe {

/// One chart of a report. The style sheet of the report gives the colours.
struct Chart {
  struct Point {
    double x = 0;
    double y = 0;
  };
  struct Curve {
    enum class Look { kLine, kDots, kGuide };

    /// What the legend calls the curve.
    std::string name;
    Look look = Look::kLine;
    std::vector<Point> points = {};
  };

  std::string title;
  std::string x_name;
  std::vector<Curve> curves = {};
  /// Where a vertical line is drawn, if anywhere, and what the legend calls it.
  std::optional<double> mark = {};
  std::string mark_name = {};
};

/// Draws a chart as an HTML figure with a legend. The horizontal axis starts at 0. Points that are
/// not finite are left out, and the result is empty if none remain.
std::string draw_chart(Chart chart);

}  // namespace troupe
