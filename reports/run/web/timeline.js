// A witness's operations as bars. Microseconds and days may both matter, so the axis keeps only
// the order of events, and says how long passed between them.
"use strict";

const maxLabeledGapCount = 7;

// Describes the offset of a write's timestamp from true time, if it is at least 5 ms.
function formatClockSkew(op) {
  if (op.f === "read" || op.timestamp === null) return "";
  const skew = op.timestamp - data.setup.epoch - op.begin;
  if (Math.abs(skew) < 5000) return "";
  return `, timestamp ${formatDuration(Math.abs(skew))} ${skew > 0 ? "ahead of" : "behind"} true time`;
}

function renderTimelineLabel(op, witness) {
  const location = op.node
    ? `${op.level}, coordinator ${op.node}`
    : `process ${op.process}${op.key && `, key ${op.key}`}`;
  return createHtml(
    "div",
    renderOperationLink(op.index, witness),
    " ",
    createHtml("b", formatOperation(op)),
    " ",
    op.outcome !== "ok" && [
      createBadge(outcomeStyles[op.outcome].severity, op.error || outcomeStyles[op.outcome].label),
      " ",
    ],
    createHtml("span.muted", location + formatClockSkew(op)),
  );
}

function renderTimeline(ops, witness) {
  const times = ops.flatMap((op) => (op.end === null ? [op.begin] : [op.begin, op.end]));
  const points = [...new Set(times)].sort((a, b) => a - b);
  const gaps = Math.max(points.length - 1, 1);
  const getOffsetPercent = (time) => (100 * points.indexOf(time)) / gaps;
  const rows = ops.map((op) => {
    // An operation of unknown outcome may take effect at any later time.
    const end = op.outcome === "info" || op.end === null ? 100 : getOffsetPercent(op.end);
    const left = Math.min(getOffsetPercent(op.begin), 99);
    const bar = createHtml(`div.bar.${op.outcome}`, {
      style: `margin-left:${left}%;width:${end - left}%`,
    });
    return [renderTimelineLabel(op, witness), createHtml("div.track", bar)];
  });
  const hasAxis = data.operations.timed && points.length - 1 <= maxLabeledGapCount;
  const labels = points
    .slice(1)
    .map((time, index) => createHtml("span", formatDuration(time - points[index])));
  const from = data.operations.timed ? ` from ${formatElapsedTime(points[0])}` : "";
  return createHtml(
    "figure.timeline",
    createHtml("figcaption", `Timeline${from}, in order but not to scale`),
    rows,
    hasAxis && createHtml("div.axis", labels),
  );
}
