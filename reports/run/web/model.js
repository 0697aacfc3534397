// The page's data, as reports/run/report.cpp writes it, and the wording of its numbers.
// Times are in microseconds.
"use strict";

const data = getPageData();
const result = data.result;

const operationFields = [
  "index",
  "line",
  "begin",
  "end",
  "process",
  "node",
  "f",
  "key",
  "argument",
  "returned",
  "level",
  "outcome",
  "error",
  "timestamp",
  "final",
];
const operations = (data.operations?.rows ?? []).map((row) =>
  Object.fromEntries(operationFields.map((field, column) => [field, row[column]])),
);
const operationsByIndex = new Map(operations.map((op) => [op.index, op]));

// An imported operation is named by its line, if lines are unique.
const hasUniqueLines =
  new Set(operations.map((op) => op.line).filter(Boolean)).size === operations.length;
const formatIndexName = (index) => `op ${index}`;
const formatLineName = (line) => `line ${line}`;
const operationsByName = new Map([
  ...operations.map((op) => [formatIndexName(op.index), op]),
  ...operations.filter((op) => op.line).map((op) => [formatLineName(op.line), op]),
]);

function formatOperationName(index) {
  const op = operationsByIndex.get(index);
  return hasUniqueLines && op ? formatLineName(op.line) : formatIndexName(index);
}

function getWitnessOperations(witness) {
  const ops = [...new Set(witness.ops)].map((index) => operationsByIndex.get(index));
  return ops.filter(Boolean).sort((a, b) => a.begin - b.begin);
}

const outcomeStyles = {
  ok: { severity: "good", label: "ok" },
  fail: { severity: "bad", label: "failed" },
  info: { severity: "warn", label: "unknown" },
};

const verdictSeverities = { valid: "good", unknown: "warn", invalid: "bad" };

function formatThousands(number) {
  return number.toLocaleString("en-US");
}

function formatCount(count, noun) {
  return `${formatThousands(count)} ${noun}${count === 1 ? "" : "s"}`;
}

// Three significant digits: "35.2 ms".
function formatDuration(micros) {
  const units = [
    [86400e6, "d"],
    [3600e6, "h"],
    [60e6, "min"],
    [1e6, "s"],
    [1e3, "ms"],
  ];
  const [size, unit] = units.find(([size]) => Math.abs(micros) >= size) ?? [1, "µs"];
  return micros === 0 ? "0" : `${Number((micros / size).toPrecision(3))} ${unit}`;
}

// A time since the run began: "12.345 s".
function formatElapsedTime(micros, digits = 3) {
  return `${(micros / 1e6).toFixed(digits)} s`;
}

// "write 15", "final read → 12".
function formatOperation(op) {
  const parts = [op.final ? "final" : "", op.f, op.argument, op.returned && `→ ${op.returned}`];
  return parts.filter(Boolean).join(" ");
}

function getDatacenter(node) {
  const nodes = data.setup?.nodes ?? {};
  const hasMultipleDcs = Object.values(nodes).some(({ dc }) => dc !== nodes.n1.dc);
  return hasMultipleDcs ? (nodes[node]?.dc ?? "") : "";
}

function compareNodeNames(a, b) {
  return a.slice(1) - b.slice(1);
}

// A <details> whose content is made when it is first opened.
function createLazyDetails(selector, isOpen, summary, makeContent) {
  const details = createHtml(selector, { open: isOpen && "" }, createHtml("summary", summary));
  const renderContent = () => {
    if (details.open && details.children.length === 1)
      details.append(createHtml("div", makeContent()));
  };
  details.ontoggle = renderContent;
  renderContent();
  return details;
}

// A list of terms, each with its description. Those without one are left out.
function createDefinitionList(entries) {
  const entriesWithContent = entries.filter(([, content]) => content && content.length !== 0);
  return createHtml(
    "dl.definitions",
    entriesWithContent.map(([term, content]) => [
      createHtml("dt", term),
      createHtml("dd", content),
    ]),
  );
}

function createSection(id, title, ...content) {
  return createHtml("section", { id, "aria-label": title }, createHtml("h2", title), content);
}
