#pragma once

#include <string_view>

namespace troupe {

/// The style sheet that every report contains.
inline constexpr std::string_view kReportStyle = R"css(
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --ink: #1b2230; --faint: #636c7d; --rule: #e1e4ea;
  --main: #2563c9; --second: #b45309; --good: #15803d;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #12151c; --card: #1b2029; --ink: #e5e8ee; --faint: #96a0b2; --rule: #2d3441;
    --main: #6ea3f5; --second: #f0a84c; --good: #4cc77c;
  }
}
body {
  max-width: 54rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere;
  background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums;
}
h1 { margin: 0; font-size: 1.4rem; }
h2 { margin: 0 0 .4rem; font-size: 1.1rem; }
p, li { white-space: pre-wrap; }
section {
  margin: .75rem 0; padding: .7rem .8rem; background: var(--card);
  border: 1px solid var(--rule); border-radius: .5rem;
}
section p { margin: .5rem 0; color: var(--faint); }
#warnings { border-color: var(--second); border-left-width: .3rem; }
#warnings ul { margin: 0; padding-left: 1.1rem; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: .25rem .5rem .25rem 0; text-align: left; vertical-align: top; }
th { color: var(--faint); font-weight: normal; overflow-wrap: normal; }
tr + tr { border-top: 1px solid var(--rule); }
#columns th:first-child, #job th { width: 25%; }
#scores td { overflow-wrap: normal; }
@media (max-width: 30rem) { table { font-size: 12px; } }
.pair { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fit, minmax(16rem, 1fr)); }
figure { margin: 0; max-width: 30rem; }
figcaption { font-weight: 600; }
svg { display: block; width: 100%; }
svg text { fill: var(--faint); font-size: 11px; }
path { fill: none; stroke: var(--look); stroke-width: 2; stroke-linejoin: round; stroke-linecap: round; }
path.rule { stroke: var(--rule); stroke-width: 1; }
path.dots { stroke-width: 6; }
path.guide, path.mark { stroke-width: 1.5; stroke-dasharray: 4 4; }
.line { --look: var(--main); }
.dots { --look: var(--second); }
.guide { --look: var(--faint); }
.mark { --look: var(--good); }
.legend { display: flex; flex-wrap: wrap; gap: 0 1rem; margin: 0; padding: 0; list-style: none; }
.legend li::before {
  content: ""; display: inline-block; width: 1rem; margin-right: .35rem; vertical-align: middle;
  border-top: 2px dashed var(--look);
}
.legend .line::before { border-top-style: solid; }
.legend .dots::before { width: 0; border: 4px solid var(--look); border-radius: 50%; }
)css";

}  // namespace troupe
