// The page of `faultline matrix`.
"use strict";

const formatMillis = (value) => `${Number(value.toPrecision(3))} ms`;
const formatPair = ({ write, read }) => `Write ${write}, read ${read}`;
const isSamePair = (a, b) => a.write === b?.write && a.read === b?.read;
const removeAliases = (levels) =>
  levels.filter((statistics) => statistics.level === statistics.same_as);

function getGuaranteeSeverity(isGuaranteed, observed) {
  if (observed.count > 0) return isGuaranteed ? "bad" : "warn";
  return isGuaranteed ? "good" : "plain";
}

function getCellSeverity(cell) {
  if (cell.anomalies.some((anomaly) => !anomaly.allowed)) return "bad";
  return cell.unmet.length > 0 ? "plain" : "good";
}

function formatStaleReads({ guaranteed, seen, text }) {
  if (seen.count > 0) return `${text} stale`;
  return guaranteed ? "never stale" : "none seen";
}

function renderChoice(severity, label, choice) {
  return createHtml(
    `div.card.${severity}`,
    createHtml(
      "h3",
      createBadge(severity, label),
      ` ${formatPair(choice)}: ${formatMillis(choice.latency_ms)}`,
    ),
    createHtml("p", choice.text),
    choice.command && createCommandLine(choice.command),
  );
}

function renderRecommendation(data) {
  const { recommended: recommendation, near_miss: closestPair } = data;
  const renderParagraphs = (lines) => lines.map((line) => createHtml("p", line));
  const renderProblem = (title, lines) =>
    createHtml(
      "div.card.bad",
      createHtml("h3", createBadge("bad", title)),
      renderParagraphs(lines),
    );
  const renderAlternative = (choice) =>
    createHtml(
      "tr",
      [formatPair(choice), formatMillis(choice.latency_ms), choice.text].map((text) =>
        createHtml("td", text),
      ),
    );
  return [
    data.cleanup_error && renderProblem("The cluster has not recovered", [data.cleanup_error]),
    data.contradictions.length > 0 &&
      renderProblem("Measurements contradict the model", data.contradictions),
    recommendation
      ? renderChoice("good", "Recommended", recommendation)
      : renderProblem("No pair of levels meets these requirements", data.help),
    data.runners_up.length > 0 &&
      createHtml(
        "div.card",
        createTable(
          ["Alternative", "Latency", "In an outage"],
          data.runners_up.map(renderAlternative),
        ),
      ),
    closestPair &&
      renderChoice("warn", recommendation ? "Cheaper, but insufficient" : "Closest", closestPair),
  ];
}

function renderCellDetails(cell) {
  const renderRow = (name, value) =>
    createHtml("tr", createHtml("th", { scope: "row" }, name), createHtml("td", value));
  const renderGuarantee = ([name, { guaranteed, seen, text }]) =>
    renderRow(name, [
      createBadge(getGuaranteeSeverity(guaranteed, seen), text),
      seen.count > 0 && ` ${seen.count} of ${seen.of} reads`,
    ]);
  const renderWitness = ({ name, cause, witness }) =>
    createHtml(
      "details",
      createHtml("summary", `${name} (${cause ?? "no cause"})`),
      createHtml("p", witness),
    );
  const rows = [
    renderRow("Flags", createHtml("code", cell.flags)),
    renderRow(
      cell.overlap_across_dcs === null ? "Replica overlap" : "Overlap within a datacenter",
      cell.overlap_within_dc,
    ),
    cell.overlap_across_dcs !== null &&
      renderRow("Overlap across datacenters", cell.overlap_across_dcs),
    renderRow("Maximum probability of a stale read", formatPercent(cell.worst_stale_chance)),
    renderRow("Node failures tolerated", cell.failures_survived),
    Object.entries(cell.promises).map(renderGuarantee),
    cell.stale_reads_by && renderRow("Cause of stale reads", cell.stale_reads_by),
    "failed" in cell && renderRow("Failed operations", formatPercent(cell.failed)),
    renderRow(
      "Requirements",
      cell.unmet.length ? `It ${cell.unmet.join(", and ")}.` : "All are met.",
    ),
  ];
  return [
    createHtml(
      "div",
      createHtml("h3", formatPair(cell)),
      createHtml("table", createHtml("tbody", rows)),
    ),
    createHtml(
      "div",
      cell.staleness.length > 0 && [
        createHtml("h3", "Stale reads without faults"),
        renderStalenessChart(cell.staleness),
      ],
      createHtml(
        "h3",
        cell.anomalies.length > 0 ? "Observed anomalies" : "No anomaly was observed",
      ),
      cell.anomalies.map(renderWitness),
    ),
  ];
}

function renderPairGrid(data) {
  const detail = createHtml("div.card.detail", { "aria-live": "polite" });
  const buttons = new Map();
  const selectCell = (cell) => {
    for (const [other, button] of buttons) button.setAttribute("aria-pressed", other === cell);
    detail.replaceChildren(...renderCellDetails(cell));
  };
  const renderCell = (write, read) => {
    const cell = data.cells.find((other) => isSamePair(other, { write, read }));
    if (!cell) return createHtml("td");
    const button = createHtml(
      `button.${getCellSeverity(cell)}`,
      { onclick: () => selectCell(cell), title: formatPair(cell) },
      createHtml("b", formatMillis(cell.latency_ms)),
      formatStaleReads(cell.promises["stale-read"]),
    );
    buttons.set(cell, button);
    return createHtml("td", button);
  };
  const reads = removeAliases(data.reads).map((statistics) => statistics.level);
  const rows = removeAliases(data.writes).map(({ level }) =>
    createHtml(
      "tr",
      createHtml("th", { scope: "row" }, level),
      reads.map((read) => renderCell(level, read)),
    ),
  );
  const initialPair = data.recommended ?? data.near_miss;
  selectCell(data.cells.find((cell) => isSamePair(cell, initialPair)) ?? data.cells[0]);
  const caption = createHtml(
    "p.muted",
    "A tick marks the pairs that meet the requirements. Rates are from tests that provoke " +
      "anomalies; only the model says “never”. Select a pair for its details.",
  );
  return [
    createHtml("div.card.grid", createTable(["write ↓ read →", ...reads], rows), caption),
    detail,
  ];
}

function renderLevelTable(data) {
  const hasSlowColumn = data.slow_chance !== null;
  const renderOutage = ({ survives, share_lost, success_rate }) => [
    createBadge(survives ? "good" : "bad", formatPercent(1 - share_lost)),
    success_rate !== null && createHtml("span.muted", ` ${formatPercent(success_rate)}`),
  ];
  const renderRow = (verb, levels) => (statistics) => {
    const names = levels
      .filter((other) => other.same_as === statistics.level)
      .map((other) => other.level);
    const cells = [
      `${statistics.replies}${statistics.crosses_wan ? ", WAN" : ""}`,
      statistics.availability,
      statistics.failures_survived,
      ...Object.values(statistics.outages).map(renderOutage),
      formatMillis(statistics.p50_ms),
      formatMillis(statistics.p99_ms),
    ];
    if (hasSlowColumn) cells.push(`${Number((100 * statistics.slow_chance).toPrecision(3))}%`);
    const name = createHtml("th", { scope: "row" }, `${verb} ${names.join(" = ")}`);
    return createHtml(
      "tr",
      name,
      cells.map((content) => createHtml("td", content)),
    );
  };
  const scopes = Object.keys(data.writes[0].outages).map((scope) => `A ${scope} down`);
  return createHtml(
    "div.card.levels",
    createTable(
      [
        "Level",
        "Replies",
        "Availability",
        "Tolerates",
        ...scopes,
        "p50",
        "p99",
        ...(hasSlowColumn ? ["Slow"] : []),
      ],
      [
        removeAliases(data.writes).map(renderRow("write", data.writes)),
        removeAliases(data.reads).map(renderRow("read", data.reads)),
      ],
    ),
    createHtml(
      "p.muted",
      `Availability is with each node down ${formatPercent(data.node_down_chance)} of the time. ` +
        "Tolerates is the number of nodes that may fail. An outage shows the data that is " +
        "available in the worst case and, if it was measured, the success rate. ",
      hasSlowColumn &&
        "Slow is the probability of waiting for a slow replica, " +
          `if ${formatPercent(data.slow_chance)} of replies are slow.`,
    ),
  );
}

function renderMatrixPage(data) {
  return createHtml(
    "div",
    createHtml("h1", `Consistency levels for ${data.cluster}`),
    createHtml(
      "p.muted",
      `Requirements: ${data.needs.join("; ") || "none specified"}. Measured on ${data.target} with seed ` +
        `${data.seed}; latency is for ${formatPercent(data.read_fraction)} reads.`,
    ),
    createHtml(
      "p.muted",
      `Server: ${data.server_product} ${data.server_version}. Non-default settings: ` +
        `${
          Object.entries(data.non_stock_settings)
            .map(([name, value]) => `${name}=${value}`)
            .join(", ") || "none"
        }.`,
    ),
    renderRecommendation(data),
    data.notes.map((note) => createHtml("p.muted", note)),
    createHtml("h2", "Each pair of levels"),
    renderPairGrid(data),
    createHtml("h2", "Each level"),
    renderLevelTable(data),
  );
}

document.querySelector("main").append(renderMatrixPage(getPageData()));
