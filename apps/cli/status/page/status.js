// This script draws the status page from status.json. Everything from that file goes into the page
// as text, and never as markup.
"use strict";

const MAX_QUIET_TREES = 11;
const MAX_NOTICES = 3;
// A failed job or a lost node gets a notice at the top for this long.
const NOTICE_SECONDS = 600;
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
const whole = (number) => Math.round(number).toLocaleString("en");
const brief = (number) =>
  number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const size = (bytes) =>
  bytes < 2 ** 30 ? `${(bytes / 2 ** 20).toFixed(1)} MiB` : `${(bytes / 2 ** 30).toFixed(1)} GiB`;
const plural = (count, word) => `${count} ${word}${count === 1 ? "" : "s"}`;

// Lists the edits that turn the node `old` into `fresh`, each with the node that it changes.
function edits(old, fresh) {
  if (old.isEqualNode(fresh)) return [];
  if (old.nodeName !== fresh.nodeName || old.childNodes.length !== fresh.childNodes.length ||
      old.nodeType === Node.TEXT_NODE) {
    return [{ node: old, apply: () => old.replaceWith(fresh) }];
  }
  const setAttributes = () => {
    // Whether a <details> is open is the reader's choice.
    for (const name of old.getAttributeNames()) {
      if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  };
  return [{ apply: setAttributes },
    ...[...old.childNodes].flatMap((child, i) => edits(child, fresh.childNodes[i]))];
}

// Makes an element's children equal to `children`, and leaves alone what is equal already. A child
// in which selected text would change stays as it is, so that the reader can copy that text.
function fill(id, children) {
  const selection = getSelection();
  const isSelected = ({ node }) =>
    node && !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(node);
  const old = [...byId(id).childNodes];
  const fresh = [...make("div", {}, ...children).childNodes];
  byId(id).append(...fresh.slice(old.length));
  old.forEach((node, i) => {
    const changes = fresh[i] ? edits(node, fresh[i]) : [{ node, apply: () => node.remove() }];
    if (changes.some(isSelected)) byId("held").hidden = false;
    else for (const change of changes) change.apply();
  });
}

function clock(seconds) {
  const all = Math.round(seconds);
  const two = (part) => String(Math.floor(part) % 60).padStart(2, "0");
  return all < 3600
    ? `${Math.floor(all / 60)}:${two(all)}`
    : `${Math.floor(all / 3600)}:${two(all / 60)}:${two(all)}`;
}

// The job that ended last, unless another one has started since.
const lastResult = (status) => ("job" in status ? undefined : status.recent_jobs[0]);
// An age is an element of its own, so that its ticking does not change the text around it.
const ago = (event) => make("span", { class: "age" }, ` ${clock(event.seconds_ago)} ago`);
const rounded = (value) =>
  Math.abs(value) < 100 ? value?.toFixed(4) : value?.toLocaleString("en", { maximumFractionDigits: 1 });

// Returns scores as a list of texts, starting with the one that says most about the model.
function scoreTexts(scores) {
  const names = { recall_at_10: "recall@10", ndcg_at_10: "NDCG@10", mrr: "MRR", auc: "AUC",
    group_auc: "group AUC", rmse: "RMSE", accuracy: "accuracy", loss: "loss" };
  return Object.entries(names)
    .filter(([key]) => Number.isFinite(scores[key]))
    .map(([key, name]) => `${name} ${rounded(scores[key])}`);
}

// A stream has no best pass, and its result has a `version` instead.
const hasKeptPass = (job) => job?.best_pass !== undefined;
const keptPass = (job) => (job.best_pass === 0 ? "the starting model" : `pass ${job.best_pass}`);

function checkpointFigure(status) {
  const last = status.checkpoint;
  return ["Last checkpoint", last ? `${clock(last.seconds_ago)} ago` : "none",
    last && `${brief(last.records)} records, ${size(last.bytes)}` +
      (status.recoveries ? `; recoveries: ${status.recoveries}` : "")];
}

function streamFigures(stream) {
  const duration = (seconds) => (seconds < 10 ? `${seconds.toFixed(1)} s` : clock(seconds));
  const counts = (names) => Object.entries(names).filter(([key]) => stream[key] > 0)
    .map(([key, name]) => `${name}: ${whole(stream[key])}`).join(", ");
  const [first, ...others] = scoreTexts(stream.recent ?? {});
  return [
    ["Recent scores", first,
      first && [...others, `last ${whole(stream.recent.records)} records`].join(", ")],
    ["Lag", duration(stream.lag_seconds),
      counts({ waiting_files: "files waiting", waiting_offsets: "offsets waiting" })],
    ["Model age", "model_age_seconds" in stream && duration(stream.model_age_seconds),
      counts({ published: "published", held_back: "held back" })],
    ["Bad rows", whole(stream.bad_rows), counts(
      { skipped_tasks: "skipped tasks", changed_files: "changed files", lost_offsets: "lost offsets" })],
  ];
}

function progressFigures(status) {
  const moving = status.condition === "running" && "stage" in status && !status.stream?.idle;
  const stalled = status.condition === "stalled";
  const reads = moving && "scores" in status;
  const hasTime = moving && "seconds_left" in status;
  const percent = (fraction) => `${Math.min(Math.floor(100 * fraction), 99)}%`;
  const stage = status.stream || status.stage === `pass ${status.pass}` ? "" : status.stage;
  const outlook = status.stream ? streamFigures(status.stream) : [
    ["Progress", "stage" in status && percent(status.fraction_done),
      [status.pass && `pass ${status.pass} of ${status.passes}`,
        stage && `${stage} ${percent(status.stage_fraction_done)}`].filter(Boolean).join(", ")],
    ["Time left", hasTime ? clock(Math.max(status.seconds_left, 1)) : "job" in status && "unknown",
      hasTime && status.may_stop_early && "or less, if it stops early"],
  ];
  return [
    ...outlook,
    ["Records trained", whole(status.records_trained),
      status.queued_jobs && `jobs waiting: ${status.queued_jobs}`],
    ["Records a second", stalled ? "0" : reads && whole(status.records_per_second),
      reads && stage && `in the ${stage}`],
    ["Bottleneck", moving && status.bottleneck],
    ["Threads", moving && status.threads > 0 && `${status.threads_in_use} of ${status.threads}`,
      moving && status.threads > 0 && `staleness: ${status.staleness.toFixed(1)}` +
        (status.threads_in_use < status.threads ? "; the others are held back to protect the model" : "")],
    checkpointFigure(status),
  ];
}

function resultFigures(status, job) {
  const scores = (name, of) => of && [name, scoreTexts(of)[0], scoreTexts(of).slice(1).join(", ")];
  return [
    hasKeptPass(job) && ["Kept", keptPass(job), `the best after ${job.passes} pass${job.passes === 1 ? "" : "es"}`],
    scores("Validation", job.valid),
    scores("Test", job.test),
    !job.valid && scores("version" in job ? "Training" : "Training, last pass", job.train),
    ["Duration", job.seconds < 10 ? `${job.seconds.toFixed(1)} s` : clock(job.seconds)],
    ["Records trained", whole(job.records)],
    job.failure && checkpointFigure(status),
  ].filter(Boolean);
}

function figures(status) {
  const job = lastResult(status);
  return (job ? resultFigures(status, job) : progressFigures(status)).map(([name, value, note]) =>
    make("div", {}, make("dt", {}, name), make("dd", {}, value || "–"), make("small", {}, note || "")));
}

// The master does not learn whether the upload to a URL has succeeded.
const isUrl = (output) => /^[\w+.-]+:\/\//.test(output);
const lines = (look, text) => make("p", { class: `lines ${look}` }, text);

function result(job) {
  if (job?.outcome !== "finished") return [];
  return [make("section", {},
    make("h2", {}, `The model of job ${job.number}`),
    job.output
      ? make("p", {}, isUrl(job.output) ? "The job's command uploads it to " : "It is saved in ",
        make("b", {}, job.output), `, with digest ${job.model_digest}.`)
      : make("p", {}, "It is not saved, because the job had no --output."),
    ...job.warnings.map((warning) => lines("warning", `Warning: ${warning}`)))];
}

function jobRow(job) {
  const [part, scores] = [["test", job.test], ["validation", job.valid], ["training", job.train]]
    .find(([, of]) => of) ?? [];
  const facts = [job.model, `ran for ${clock(job.seconds)}`, hasKeptPass(job) && `kept ${keptPass(job)}`,
    scores && `${part} ${scoreTexts(scores)[0]}`, job.output && `output ${job.output}`];
  return make("li", {},
    make("b", { class: job.outcome }, `Job ${job.number} ${job.outcome}`), ago(job),
    `: ${facts.filter(Boolean).join(", ")}`,
    job.outcome === "failed" ? lines("failed", job.failure) : "",
    job.warnings.length
      ? make("details", {}, make("summary", {}, plural(job.warnings.length, "warning")),
        ...job.warnings.map((warning) => lines("warning", warning)))
      : "");
}

function notices(status) {
  const notice = (look, ...parts) => make("div", { class: `notice lines ${look}` }, ...parts);
  const isNews = (event) => event.seconds_ago < NOTICE_SECONDS;
  const stall = () => notice("stalled",
    make("b", {}, `No progress for ${Math.floor(status.seconds_without_progress)} seconds`),
    `: ${status.doing}`,
    ...status.nodes.filter((node) => node.doing).slice(0, MAX_QUIET_TREES)
      .map((node) => `\n${status.nodes.length > 1 ? rolesOf(node) : "this process"}: ${node.doing}`));
  const failures = status.recent_jobs
    .filter((job, i) => job.outcome === "failed" && (i === 0 || isNews(job)));
  const last = lastResult(status);
  const stream = status.stream ?? {};
  const streamWarnings = [
    stream.source_failure && ["The source cannot be reached", stream.source_failure],
    stream.holding_back &&
      ["The latest model was held back", "its validation loss is worse than the published model's"],
    "pinned_version" in stream &&
      [`Version ${stream.pinned_version} is pinned`, "nothing is published until troupe rollback --release"],
  ].filter(Boolean);
  return [
    ...streamWarnings.map(([title, text]) => notice("warning", make("b", {}, title), `: ${text}`)),
    ...(status.condition === "stalled" ? [stall()] : []),
    ...(last?.outcome === "cancelled"
      ? [notice("cancelled", make("b", {}, `Job ${last.number} was cancelled`), ago(last))] : []),
    ...failures.slice(0, MAX_NOTICES).map((job) =>
      notice("failed", make("b", {}, `Job ${job.number} failed`), ago(job), `: ${job.failure}`)),
    ...status.departures.filter(isNews).slice(0, MAX_NOTICES).map((gone) =>
      notice("warning", make("b", {}, "A node left"), ago(gone), `: ${gone.node}: ${gone.reason}`)),
  ];
}

// Draws one chart. `line` and `dots` are lists of [seconds, value], and the dots are the validation
// scores. If a job has kept a pass, `kept` has its `name`, its end in `seconds` and its `score`.
function chart({ title, format, line, dots = [], fromZero = false, name = "training", kept }) {
  const [left, right, top, bottom] = [44, 336, 8, 128];
  const values = [...line, ...dots].map(([, value]) => value);
  const [low, high] = [fromZero ? 0 : Math.min(...values), Math.max(...values)];
  const end = line.at(-1)[0] || 1;
  const x = (seconds) => left + (right - left) * seconds / end;
  const y = (value) => bottom - (bottom - top) * (high > low ? (value - low) / (high - low) : 0.5);
  const label = (text, at, height, anchor) =>
    make("text", { x: at, y: height, "text-anchor": anchor }, text);
  const stroke = (points, look) => make("polyline",
    { class: look, points: points.map(([at, value]) => `${x(at)},${y(value)}`).join(" ") });
  const isKept = ([at]) => !kept || at <= kept.seconds;
  const own = line.filter(isKept);
  const discarded = own.length < line.length ? line.slice(Math.max(own.length - 1, 0)) : [];
  const validation = kept ? kept.score : dots.at(-1)?.[1];
  const note = [own.length && format(own.at(-1)[1]),
    Number.isFinite(validation) && `validation ${format(validation)}`].filter(Boolean).join(", ");
  const legend = [["training", name], dots.length && ["validation", "validation"],
    kept && ["kept", `kept: ${kept.name}`], discarded.length && ["discarded", "discarded"]];
  return make("figure", {},
    make("figcaption", {}, `${title} `, make("small", {}, note)),
    make("svg", { viewBox: "0 0 344 148", role: "img", "aria-label": `${title} over time` },
      ...[low, (low + high) / 2, high].flatMap((value) => [
        make("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
        label(Math.abs(value) < 100 ? format(value) : brief(value), left - 5, y(value) + 4, "end")]),
      label("0:00", left, 144, "start"), label(clock(end), right, 144, "end"),
      stroke(own, ""), discarded.length ? stroke(discarded, "discarded") : "",
      kept ? make("line", { class: "kept", x1: x(kept.seconds), x2: x(kept.seconds), y1: top, y2: bottom }) : "",
      ...dots.map((dot) =>
        make("circle", { class: isKept(dot) ? "" : "discarded", cx: x(dot[0]), cy: y(dot[1]), r: 3 }))),
    make("ul", { class: "legend" },
      ...legend.filter(Boolean).map(([look, text]) => make("li", { class: look }, text))));
}

function charts(history, job) {
  const curve = (key) =>
    history.filter((point) => Number.isFinite(point[key])).map((point) => [point.seconds, point[key]]);
  const span = Math.ceil(history.length / 32);
  const speeds = history.slice(span)
    .map((point, i) =>
      [point.seconds, (point.records - history[i].records) / (point.seconds - history[i].seconds)])
    .filter(([, speed]) => Number.isFinite(speed));
  const scoreChart = (title, key) => ({
    title, format: (value) => value.toFixed(3), line: curve(key), dots: curve(`valid_${key}`),
    kept: hasKeptPass(job) && {
      name: keptPass(job), score: job.valid[key],
      seconds: history.findLast((point) => point.pass <= job.best_pass)?.seconds ?? 0,
    },
  });
  return [
    scoreChart("Loss", "loss"),
    scoreChart("AUC", "auc"),
    { title: "Records a second", format: brief, line: speeds, fromZero: true, name: "records trained" },
  ].filter(({ line }) => line.length > 1).map(chart);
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

// The state is always replaced, even if it is selected.
function showState(text, look) {
  if (byId("state").textContent !== text) byId("state").textContent = text;
  byId("state").className = `pill ${look}`;
}

function show(status) {
  const job = lastResult(status);
  const ended = Object.entries(status.ended_jobs).filter(([, count]) => count > 0);
  document.body.className = "";
  byId("trouble").hidden = byId("held").hidden = true;
  showState(status.condition, status.condition);
  fill("doing", [status.doing]);
  fill("notices", notices(status));
  byId("progress").value = status.fraction_done ?? 0;
  byId("progress").hidden = !("job" in status) || "stream" in status;
  fill("figures", figures(status));
  fill("result", result(job));
  fill("charts", charts(status.history, job));
  byId("recent").hidden = ended.length === 0;
  fill("ended", [ended.map(([outcome, count]) => `${count} ${outcome}`).join(", ")]);
  fill("jobs", status.recent_jobs.map(jobRow));
  fill("nodes", nodeRows(status.nodes));
  fill("trees", trees(status));
  fill("departures", status.departures.map((gone) =>
    make("li", {}, ago(gone), `, ${gone.node} left: ${gone.reason}`)));
  fill("input", status.slots ? [`Model ${status.model}, on ${status.slots.join(", ")}`] : []);
}

// Says when contact was lost, and dims all that may have changed since. A job's result cannot
// change, so it stays as it is. `last` is the last status that was received, if there was one.
function showLoss(last, reason) {
  const job = last && lastResult(last);
  const time = new Date().toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });
  const outcome = job?.outcome === "cancelled" ? "been cancelled" : job?.outcome;
  document.body.className = job ? "stale has-result" : "stale";
  showState(job?.outcome ?? "contact lost", job?.outcome ?? "lost");
  byId("trouble").className = `notice ${job ? "ended" : "lost"}`;
  byId("trouble").textContent = `Contact lost at ${time}${reason ? ` (${reason})` : ""}. ` + (job
    ? `Job ${job.number} had ${outcome} by then, and its result is below.`
    : "The dimmed figures are from before then, and the job may have ended since.");
  byId("trouble").hidden = false;
}

// Returns { status }, or else { reason } with the server's own words if it had any. The parameter
// `page` asks a process that is ending to wait until this page has had the result.
async function fetchStatus() {
  try {
    const response = await fetch("status.json?page", { signal: AbortSignal.timeout(5000) });
    return response.ok ? { status: await response.json() } : { reason: (await response.text()).trim() };
  } catch {
    return {};
  }
}

async function refresh(last) {
  const { status, reason } = await fetchStatus();
  setTimeout(refresh, 1000, status ?? last);
  if (status) show(status);
  else if (byId("trouble").hidden) showLoss(last, reason);
}

refresh();
