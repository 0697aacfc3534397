// A card for each anomaly: what was seen, why, and what to change.
"use strict";

function getAnomalyId(anomaly) {
  return `anomaly-${result.anomalies.indexOf(anomaly)}`;
}

function renderOperationLink(index, witness, text = formatOperationName(index)) {
  return createHtml(
    "a",
    { href: "#history", onclick: () => historyBrowser.showWitness(witness, index) },
    text,
  );
}

// Returns `text` with a link for each occurrence of a name in `operationsByName`.
function linkOperationReferences(text, witness) {
  return text.split(/\b([a-z]+ \d+)\b/i).map((part) => {
    const op = operationsByName.get(part.toLowerCase());
    return op ? renderOperationLink(op.index, witness, part) : part;
  });
}

function formatAllowedStatus({ allowed, cause }) {
  if (allowed)
    return `Yes. ${cause ? "The database does not guarantee otherwise in this configuration" : "The model permits it"}.`;
  if (cause) return "The database allows it, but --forbid lists it.";
  return data.setup
    ? "No. No consistency level, setting or fault of this run allows it."
    : "No. The history violates the model that it was checked against.";
}

function createBulletList(items) {
  return (
    items.length > 0 &&
    createHtml(
      "ul",
      items.map((item) => createHtml("li", item)),
    )
  );
}

function renderActiveFaults(faults, ops) {
  const renderFault = ({ kind, text, from, to }) => [
    createHtml("b", kind),
    `: ${text} `,
    createHtml(
      "span.muted.nowrap",
      `(${formatElapsedTime(from, 1)} to ${formatElapsedTime(to, 1)})`,
    ),
  ];
  const isDuring = ({ from, to }) =>
    ops.some((op) => from <= (op.end ?? op.begin) && to >= op.begin);
  const between = faults.filter((fault) => !isDuring(fault));
  return [
    createBulletList(faults.filter(isDuring).map(renderFault)) ||
      "None while these operations ran.",
    between.length > 0 &&
      createLazyDetails("details", false, "Other faults between these operations", () =>
        createBulletList(between.map(renderFault)),
      ),
  ];
}

function getRemedy(anomaly) {
  if (anomaly.remedy || anomaly.allowed || !data.setup) return anomaly.remedy;
  return (
    "No consistency level or setting explains it, so suspect a database bug. Keep this run's directory, " +
    "which has each node's log; the hunt command shrinks such a failure to a few steps."
  );
}

function renderWitnessLinks(witness, ops) {
  const showInHistory = () => historyBrowser.showWitness(witness);
  const showInCharts = () =>
    chartPanel.zoomAround(ops[0].begin, ops.at(-1).end ?? ops.at(-1).begin);
  return createHtml(
    "p.links",
    createHtml("a", { href: "#history", onclick: showInHistory }, "Show in the history"),
    data.series &&
      createHtml("a", { href: "#charts", onclick: showInCharts }, "Show in the charts"),
  );
}

function renderWitness(anomaly, witness) {
  const ops = getWitnessOperations(witness);
  const trace = data.traces.find((trace) => String(trace.ops) === String(witness.ops));
  const explanation = createDefinitionList([
    ["What happened", witness.text && linkOperationReferences(witness.text, witness)],
    ["Why", witness.why && linkOperationReferences(witness.why, witness)],
    [
      "On the replicas",
      trace?.explanation &&
        createBulletList(trace.explanation.map((text) => linkOperationReferences(text, witness))),
    ],
    ["Active faults", witness.faults && renderActiveFaults(witness.faults, ops)],
    ["Is it allowed?", formatAllowedStatus(anomaly)],
    ["What to change", getRemedy(anomaly)],
  ]);
  if (!ops.length) return explanation;
  const figures = [
    renderCycleGraph(witness),
    renderTimeline(ops, witness),
    trace && renderWitnessDiagram(trace, ops, witness),
  ];
  return createHtml(
    "div.witness",
    createHtml("div", explanation, renderWitnessLinks(witness, ops)),
    createHtml("div.figures", figures),
  );
}

function renderWitnessSelector(anomaly) {
  const view = createHtml("div");
  const buttons = anomaly.witnesses.map((witness, index) =>
    createHtml("button", { onclick: () => selectWitness(index) }, `Witness ${index + 1}`),
  );
  function selectWitness(selectedIndex) {
    buttons.forEach((button, index) =>
      button.setAttribute("aria-pressed", index === selectedIndex),
    );
    view.replaceChildren(renderWitness(anomaly, anomaly.witnesses[selectedIndex]));
  }
  if (buttons.length) selectWitness(0);
  return [buttons.length > 1 && createHtml("div.buttons", buttons), view];
}

function renderAnomaly(anomaly, index) {
  const severity = anomaly.allowed ? "warn" : "bad";
  const duration = anomaly.duration_seconds;
  const details = [
    `seen ${anomaly.count === 1 ? "once" : formatCount(anomaly.count, "time")}`,
    anomaly.cause && `cause: ${anomaly.cause}`,
    duration &&
      `duration: median ${formatDuration(duration.median * 1e6)}, max ${formatDuration(duration.max * 1e6)}`,
  ];
  const title = [
    createHtml("h3", anomaly.name),
    createBadge(severity, anomaly.allowed ? "allowed" : "forbidden"),
    createHtml("span.muted", details.filter(Boolean).join(" · ")),
  ];
  const card = createLazyDetails(
    `details.card.anomaly.${severity}`,
    index === 0 || !anomaly.allowed,
    title,
    () => renderWitnessSelector(anomaly),
  );
  card.id = getAnomalyId(anomaly);
  return card;
}

function renderAnomaliesSection() {
  return createSection("anomalies", "Anomalies", result.anomalies.map(renderAnomaly));
}
