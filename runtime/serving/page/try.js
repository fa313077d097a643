"use strict";

// Names and answers come from users' data, so they reach the page only as textContent.

const byId = (id) => document.getElementById(id);
let models = [];
const chosen = () => models[byId("model").selectedIndex];

function show(text, failed) {
  byId("answer").textContent = text;
  byId("answer").className = failed ? "failed" : "";
}

function field(column) {
  const label = document.createElement("label");
  const input = document.createElement("input");
  input.placeholder = column.kind;
  label.textContent = column.name;
  label.append(input);
  return label;
}

function columnsOf(model) {
  return model.route === "neighbours" ? [{ name: "word", kind: "" }] : model.columns;
}

function choose() {
  const model = chosen();
  byId("send").disabled = !model.ready;
  byId("about").textContent = model.ready ? `version ${model.model_version}` : model.error;
  byId("fields").replaceChildren(...(model.ready ? columnsOf(model).map(field) : []));
}

function cellOf(text) {
  try {
    return text.startsWith("[") ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}

function rowOf(model) {
  const texts = [...byId("fields").querySelectorAll("input")].map((input) => input.value);
  if (model.route === "neighbours" || model.takes_lines) return texts[0];
  const cells = model.columns.map((column, i) => [column.name, cellOf(texts[i])]);
  return Object.fromEntries(cells.filter(([, cell]) => cell !== ""));
}

async function send() {
  const model = chosen();
  const url = new URL(`v1/models/${encodeURIComponent(model.name)}:${model.route}`, location.href);
  const body = JSON.stringify({ instances: [rowOf(model)] });
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  byId("curl").textContent = `curl -d ${quoted(body)} ${quoted(url.href)}`;
  const answer = await (await fetch(url, { method: "POST", body })).json();
  show(answer.error ?? JSON.stringify(answer, null, 2), "error" in answer);
}

async function list() {
  const get = async (path) => (await fetch(path)).json();
  const answer = await get("v1/models");
  if (answer.error) throw new Error(answer.error);
  models = await Promise.all(answer.models.map((name) => get(`v1/models/${encodeURIComponent(name)}`)));
  const index = Math.max(byId("model").selectedIndex, 0);
  byId("model").replaceChildren(...models.map((model) => new Option(model.name)));
  byId("model").selectedIndex = index;
  if (byId("send").disabled) choose();
  if (models.some((model) => !model.ready)) setTimeout(() => list().catch(fail), 2000);
}

const fail = (error) => show(`The request failed: ${error.message}`, true);
byId("model").addEventListener("change", choose);
byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  send().catch(fail);
});
list().catch(fail);
