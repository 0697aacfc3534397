// The first screen: the verdict, what was tested, each guarantee, and how to repeat the run.
"use strict";

const guaranteeStyles = {
  broken: { severity: "bad", label: "broken" },
  "broken-as-allowed": { severity: "warn", label: "broken as allowed" },
  held: { severity: "good", label: "held" },
  "not-tested": { severity: "plain", label: "not tested" },
};

function formatHeadline() {
  if (result.scenarios) {
    const failed = result.scenarios.filter(({ verdict }) => verdict === "invalid").length;
    if (failed) return `${formatCount(failed, "scenario")} failed`;
    if (result.verdict === "valid") return "Every scenario that ran passed";
  }
  if (result.verdict === "unknown") return "This test was inconclusive";
  if (result.steps) {
    const step = findFailedStep(result);
    if (!step) return "Every step passed";
    return `${step.line ? `The step on line ${step.line}` : "A step"} failed`;
  }
  const forbidden = new Set(result.anomalies.filter((a) => !a.allowed).map((a) => a.name));
  if (result.verdict === "invalid") {
    return forbidden.size ? `Forbidden: ${[...forbidden].join(", ")}` : "The test failed";
  }
  if (forbidden.size) return "The anomalies that the test expects were observed";
  return result.anomalies.length
    ? "Only anomalies that this configuration allows"
    : "No anomaly was found";
}

function formatOperationCounts() {
  const { ok, fail, info } = result.ops;
  const total = ok + fail + info;
  const faults = Object.entries(result.faults).map(([kind, count]) => `${kind} ×${count}`);
  return [
    total > 0 &&
      `${formatCount(total, "operation")}: ${formatThousands(ok)} ok, ${formatThousands(fail)} failed, ` +
        `${formatThousands(info)} of unknown outcome. `,
    faults.length > 0 && `Faults: ${faults.join(", ")}.`,
  ];
}

function renderAnomalyLink(anomaly) {
  const id = getAnomalyId(anomaly);
  const onclick = () => (document.getElementById(id).open = true);
  return createHtml(
    "div",
    createHtml(
      "a",
      { href: `#${id}`, onclick },
      `${anomaly.name} ×${formatThousands(anomaly.count)}`,
    ),
    anomaly.cause && createHtml("span.muted", ` from ${anomaly.cause}`),
  );
}

function renderGuarantee(guarantee) {
  const { severity, label } = guaranteeStyles[guarantee.standing];
  const isListed = (name) => result.guarantees.some((other) => other.anomaly === name);
  // A model's single guarantee is broken by anomalies of many names.
  const isBroken = guarantee.standing.startsWith("broken");
  const violations = result.anomalies.filter(
    ({ name }) => name === guarantee.anomaly || (isBroken && !isListed(name)),
  );
  const note =
    guarantee.note ?? (isBroken ? "counted under a narrower guarantee in this list" : "");
  return createHtml(
    "li",
    createHtml("div", createBadge(severity, label)),
    createHtml(
      "div",
      guarantee.promise.replace(/^./, (first) => first.toUpperCase()),
    ),
    violations.length
      ? createHtml("div", violations.map(renderAnomalyLink))
      : createHtml("div.muted", note),
  );
}

function renderGuarantees() {
  const order = Object.keys(guaranteeStyles);
  const sorted = (result.guarantees ?? []).toSorted(
    (a, b) => order.indexOf(a.standing) - order.indexOf(b.standing),
  );
  return sorted.length > 0 && createHtml("ul.guarantees", sorted.map(renderGuarantee));
}

function renderSummary() {
  const severity = verdictSeverities[result.verdict];
  const step = findFailedStep(result);
  return createHtml(
    `header.card.${severity}`,
    createHtml("h1", createBadge(severity, result.verdict), " ", formatHeadline()),
    createHtml("p.test-summary", result.summary ?? result.name),
    createHtml("p.muted", formatOperationCounts()),
    result.source && createHtml("p.muted", `Source: ${result.source}`),
    (result.notes ?? []).map((note) => createHtml("p", note)),
    step && createHtml("div.failure", createHtml("code", step.text), renderStepOutcome(step)),
    renderGuarantees(),
    result.command && [createHtml("p.label", "Reproduce"), createCommandLine(result.command)],
  );
}

function renderSettings(settings) {
  return Object.entries(settings).map(([key, value]) =>
    createHtml("div", createHtml("code", `${key} = ${value}`)),
  );
}

function renderServerSection() {
  const settings = renderSettings(result.non_stock_settings ?? {});
  return createSection(
    "server",
    "Server",
    createHtml(
      "div.card",
      createDefinitionList([
        ["Product", result.server_product],
        ["Version", result.server_version ?? "unknown"],
        ["Non-default settings", settings.length ? settings : "none"],
      ]),
    ),
  );
}

function renderSetupSection() {
  const { nodes, replication, settings, tableOptions, clients, serverTimestamps } = data.setup;
  const nodesByRack = Map.groupBy(
    Object.keys(nodes).sort(compareNodeNames),
    (node) => `${nodes[node].dc}, ${nodes[node].rack}`,
  );
  return createSection(
    "setup",
    "Configuration",
    createHtml(
      "div.card",
      createDefinitionList([
        ["Target", result.target],
        [
          "Nodes",
          [...nodesByRack].map(([location, names]) =>
            createHtml("div", `${location}: ${names.join(", ")}`),
          ),
        ],
        ["Replication", createHtml("code", replication)],
        ["Node settings", renderSettings(settings)],
        ["Table options", renderSettings(tableOptions)],
        ["Clients", formatThousands(clients)],
        ["Timestamps", serverTimestamps ? "server-side" : "client-side"],
      ]),
    ),
  );
}
