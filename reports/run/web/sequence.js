// Sequence diagrams: a lane for each node, and a row for each message, from top to bottom.
"use strict";

// The latency of a message is shown if it exceeds this.
const slowMessageMicros = 5000;

function getLaneNodes(trace, ops) {
  const nodes = [
    ...(trace.replicas ?? []),
    ...ops.map((op) => op.node),
    ...trace.messages.flatMap(({ from, to }) => [from, to]),
  ];
  return [...new Set(nodes)].sort(compareNodeNames);
}

// A row of the diagram's grid, whose columns are half a lane wide.
function createGridRow(element, firstColumn, lastColumn) {
  element.style.gridColumn = `${firstColumn + 1} / ${lastColumn + 2}`;
  return createHtml("div.row", element);
}

function renderMessageLabel(message) {
  const ops = (message.carries ?? []).map((index) => operationsByIndex.get(index));
  const values = ops.filter(Boolean).map((op) => truncateText(op.argument) || op.f);
  const delay = message.arrives === null ? 0 : (message.arrives - message.sent) / 1000;
  return [
    message.verb,
    values.length > 0 && `: ${values.join(", ")}`,
    message.arrives === null && createHtml("b", " lost"),
    delay > slowMessageMicros && createHtml("span.muted", ` took ${formatDuration(delay)}`),
  ];
}

function renderMessageRow(message, lanes) {
  const from = lanes.indexOf(message.from);
  const to = lanes.indexOf(message.to);
  const kinds = [
    to > from ? "right" : "left",
    message.reply && "reply",
    message.arrives === null && "lost",
  ];
  const arrow = createHtml(
    ["div.message", ...kinds.filter(Boolean)].join("."),
    createHtml("span.visually-hidden", `${message.from} to ${message.to}: `),
    createHtml("span.verb", renderMessageLabel(message)),
  );
  return createGridRow(arrow, 2 * Math.min(from, to) + 1, 2 * Math.max(from, to));
}

// The timeline shows the full value.
function truncateText(value) {
  return value.length > 24 ? `${value.slice(0, 20)}…` : value;
}

// Renders the invocation and completion of `op` on its coordinator's lane.
function renderClientRows(op, lanes, witness) {
  const lane = lanes.indexOf(op.node);
  const makeEvent = (time, kind, text) => {
    const box = createHtml(
      `div.client.${kind}`,
      createHtml("span.visually-hidden", `${op.node}: `),
      renderOperationLink(op.index, witness),
      " ",
      text,
    );
    return {
      time,
      rank: kind === "begins" ? 0 : 2,
      row: createGridRow(box, 2 * lane, 2 * lane + 1),
    };
  };
  let outcomeText = op.error || outcomeStyles[op.outcome].label;
  if (op.outcome === "ok") outcomeText = op.returned ? `→\u00a0${truncateText(op.returned)}` : "ok";
  const begins = makeEvent(op.begin, "begins", `${op.f} ${truncateText(op.argument)}`);
  return op.end === null ? [begins] : [begins, makeEvent(op.end, "ends", outcomeText)];
}

// A message is ordered by its arrival time, when it takes effect.
function renderSequenceDiagram(trace, ops = [], witness = null) {
  const lanes = getLaneNodes(trace, ops);
  const events = [
    ...ops.flatMap((op) => renderClientRows(op, lanes, witness)),
    ...trace.messages.map((message) => ({
      time: Math.floor((message.arrives ?? message.sent) / 1000),
      rank: 1,
      row: renderMessageRow(message, lanes),
    })),
  ].sort((a, b) => a.time - b.time || a.rank - b.rank);

  const rows = events.map(({ time, row }, index) => {
    const pause = index ? time - events[index - 1].time : 0;
    return [
      pause > 4 * slowMessageMicros &&
        createHtml("div.pause", createHtml("span", `${formatDuration(pause)} later`)),
      row,
    ];
  });
  const headers = lanes.map((node) => {
    const roles = [
      getDatacenter(node),
      trace.replicas && (trace.replicas.includes(node) ? "replica" : "not a replica"),
    ];
    return createHtml(
      "div",
      createHtml("b", node),
      createHtml("small", roles.filter(Boolean).join(" ")),
    );
  });
  return createHtml(
    "div.scroll",
    { tabindex: 0 },
    createHtml(
      "div.sequence",
      { style: `--lanes:${lanes.length}` },
      createHtml("div.headers", headers),
      createHtml("div.rows", rows),
    ),
    trace.left_out &&
      createHtml("p.muted", `${formatCount(trace.left_out, "later message")} not shown.`),
  );
}

function renderWitnessDiagram(trace, ops, witness) {
  const concurrentOperations = (trace.rivals ?? []).slice(0, 5).map(formatIndexName);
  return createHtml(
    "figure",
    createHtml(
      "figcaption",
      "Internode messages; a coordinator accesses its local replica without one",
    ),
    renderSequenceDiagram(trace, ops, witness),
    concurrentOperations.length > 0 &&
      createHtml(
        "p.muted",
        linkOperationReferences(
          `Some messages may belong to ${concurrentOperations.join(", ")}, which ran concurrently on the same key and coordinator.`,
          witness,
        ),
      ),
  );
}
