// This script draws the status page from status.json. Everything from that file goes into the page
// as text, and never as markup.
"use strict";

const MAX_QUIET_TREES = 11;
const SVG_TAGS = ["svg", "line", "polyline", "circle", "text"];

function make(tag, attributes, ...children) {
  const element = SVG_TAGS.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const byId = (id) => document.getElementById(id);
const fill = (id, children) => byId(id).replaceChildren(...children);
const whole = (number) => Math.round(number).toLocaleString("en");
const brief = (number) =>
  number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const size = (bytes) =>
  bytes < 2 ** 30 ? `${(bytes / 2 ** 20).toFixed(1)} MiB` : `${(bytes / 2 ** 30).toFixed(1)} GiB`;

function clock(seconds) {
  const all = Math.round(seconds);
  const two = (part) => String(Math.floor(part) % 60).padStart(2, "0");
  return all < 3600
    ? `${Math.floor(all / 60)}:${two(all)}`
    : `${Math.floor(all / 3600)}:${two(all / 60)}:${two(all)}`;
}

function figures(status) {
  const running = status.state === "running";
  const last = status.checkpoint;
  return [
    ["Progress", running && `${Math.floor(100 * status.fraction_done)}%`,
      status.pass && `pass ${status.pass} of ${status.passes}`],
    ["Time left", running && "seconds_left" in status && clock(status.seconds_left)],
    ["Records trained", whole(status.records_trained),
      status.queued_jobs && `jobs waiting: ${status.queued_jobs}`],
    ["Records a second", running && whole(status.records_per_second)],
    ["Bottleneck", running && status.bottleneck],
    ["Threads", running && status.threads > 0 && `${status.threads_in_use} of ${status.threads}`,
      running && status.threads > 0 && `staleness: ${status.staleness.toFixed(1)}` +
        (status.threads_in_use < status.threads ? "; the others are held back to protect the model" : "")],
    ["Last checkpoint", last && `${clock(last.seconds_ago)} ago`,
      last && `${brief(last.records)} records, ${size(last.bytes)}` +
        (status.recoveries ? `; recoveries: ${status.recoveries}` : "")],
  ].map(([name, value, note]) =>
    make("div", {}, make("dt", {}, name), make("dd", {}, value || "–"), make("small", {}, note || "")));
}

// Draws one chart. `line` and `dots` are lists of [seconds, value], and the dots are the validation
// scores.
function chart(title, format, line, dots = [], fromZero = false) {
  const [left, right, top, bottom] = [44, 336, 8, 128];
  const values = [...line, ...dots].map(([, value]) => value);
  const [low, high] = [fromZero ? 0 : Math.min(...values), Math.max(...values)];
  const end = line.at(-1)[0] || 1;
  const x = (seconds) => left + (right - left) * seconds / end;
  const y = (value) => bottom - (bottom - top) * (high > low ? (value - low) / (high - low) : 0.5);
  const label = (text, at, height, anchor) =>
    make("text", { x: at, y: height, "text-anchor": anchor }, text);
  const note = format(line.at(-1)[1]) + (dots.length ? `, validation ${format(dots.at(-1)[1])}` : "");
  return make("figure", {},
    make("figcaption", {}, `${title} `, make("small", {}, note)),
    make("svg", { viewBox: "0 0 344 148", role: "img", "aria-label": `${title} over time` },
      ...[low, (low + high) / 2, high].flatMap((value) => [
        make("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
        label(format(value), left - 5, y(value) + 4, "end")]),
      label("0:00", left, 144, "start"), label(clock(end), right, 144, "end"),
      make("polyline", { points: line.map(([at, value]) => `${x(at)},${y(value)}`).join(" ") }),
      ...dots.map(([at, value]) => make("circle", { cx: x(at), cy: y(value), r: 3 }))));
}

function charts(history) {
  const curve = (key) =>
    history.filter((point) => Number.isFinite(point[key])).map((point) => [point.seconds, point[key]]);
  const span = Math.ceil(history.length / 32);
  const speeds = history.slice(span)
    .map((point, i) =>
      [point.seconds, (point.records - history[i].records) / (point.seconds - history[i].seconds)])
    .filter(([, speed]) => Number.isFinite(speed));
  const score = (value) => value.toFixed(3);
  return [
    ["Loss", score, curve("loss"), curve("valid_loss")],
    ["AUC", score, curve("auc"), curve("valid_auc")],
    ["Records a second", brief, speeds, [], true],
  ].filter(([, , line]) => line.length > 1).map((parts) => chart(...parts));
}

const rolesOf = (node) =>
  node.roles.map((role) => (role === "shard" ? `shard ${node.rank}` : role)).join(", ");

function nodeRows(nodes) {
  const most = (key, least) => Math.max(least, ...nodes.map((node) => node[key] ?? 0));
  const [load, memory] = [most("load", 1), most("resident_bytes", 1)];
  const bar = (value, max, text) => (value === undefined ? [] : [make("progress", { value, max }), text]);
  return nodes.map((node) => make("tr", {}, ...[
    [rolesOf(node)], [node.address], [`${node.pid} on ${node.host}`], [node.state],
    bar(node.load, load, node.load?.toFixed(2)),
    bar(node.resident_bytes, node.budget_bytes ?? memory,
      size(node.resident_bytes) + (node.budget_bytes ? ` of ${size(node.budget_bytes)}` : "")),
  ].map((cell) => make("td", {}, ...cell))));
}

// Draws the children of `supervisor` as a nested list. Each child is drawn once, even if it has the
// same name as a supervisor above it.
function branch(children, supervisor) {
  const others = children.filter((child) => child.supervisor !== supervisor);
  return make("ul", {}, ...children.filter((child) => child.supervisor === supervisor).map((child) =>
    make("li", {}, child.name,
      child.restarts
        ? make("div", { class: "failed" }, `restarts: ${child.restarts}; ${child.last_failure}`)
        : "",
      branch(others, child.name))));
}

function trees(status) {
  const all = [
    ["launch", status.processes, "launch"],
    ...status.nodes.map((node) => [`${rolesOf(node)} (${node.pid})`, node.tree ?? [], "node"]),
  ];
  return all
    .filter(([, tree], i) =>
      tree.length > 0 && (i <= MAX_QUIET_TREES || tree.some((child) => child.restarts)))
    .map(([title, tree, root]) => make("div", {}, make("b", {}, title), branch(tree, root)));
}

function show(status) {
  fill("state", [status.state]);
  byId("state").className = `pill ${status.state}`;
  fill("doing", [status.doing]);
  byId("progress").value = status.fraction_done ?? 0;
  fill("figures", figures(status));
  fill("charts", charts(status.history));
  fill("nodes", nodeRows(status.nodes));
  fill("trees", trees(status));
  fill("departures", status.departures.map((gone) =>
    make("li", {}, `${clock(gone.seconds_ago)} ago, ${gone.node} left: ${gone.reason}`)));
  fill("input", status.slots ? [`Model ${status.model}, on ${status.slots.join(", ")}`] : []);
}

async function refresh() {
  try {
    const response = await fetch("status.json", { signal: AbortSignal.timeout(10000) });
    if (!response.ok) throw new Error(await response.text());
    show(await response.json());
    byId("trouble").hidden = true;
  } catch (error) {
    fill("trouble", [`The status cannot be updated, so this is the last one received. The job may have ended. (${error.message})`]);
    byId("trouble").hidden = false;
  }
  setTimeout(refresh, 1000);
}

refresh();
