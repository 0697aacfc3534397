// A cycle of dependencies, as a graph with its steps spelled out below.
"use strict";

const edgeLabels = {
  ww: "overwritten by",
  wr: "read by",
  rw: "did not see",
  process: "same client, before",
  realtime: "ended before",
};

const cycleBox = { width: 92, height: 30 };

// Clockwise from the top.
function layOutOnCircle(indexes, radius) {
  return new Map(
    indexes.map((index, vertexIndex) => {
      const angle = (2 * Math.PI * vertexIndex) / indexes.length;
      return [index, { x: 1.25 * radius * Math.sin(angle), y: -radius * Math.cos(angle) }];
    }),
  );
}

// Returns the point where the line from a box's `center` to `target` leaves the box.
function findBoxIntersection(center, target) {
  const [dx, dy] = [target.x - center.x, target.y - center.y];
  const fraction = Math.min(
    (cycleBox.width / 2 + 4) / Math.abs(dx),
    (cycleBox.height / 2 + 4) / Math.abs(dy),
  );
  return { x: center.x + dx * fraction, y: center.y + dy * fraction };
}

// Bent outwards, so that the two edges between a pair do not meet.
function renderCycleEdge(edge, number, positions) {
  const [from, to] = [positions.get(edge.from), positions.get(edge.to)];
  const getOffsetPoint = (fraction) => ({
    x: (from.x + to.x) / 2 + (to.y - from.y) * fraction,
    y: (from.y + to.y) / 2 - (to.x - from.x) * fraction,
  });
  const bend = positions.size === 2 ? 0.6 : 0.2;
  const [control, middle] = [getOffsetPoint(bend), getOffsetPoint(bend * 0.55)];
  // A label would hide a horizontal edge, so it is moved outward.
  if (Math.abs(to.y - from.y) < 1) middle.y += 14 * Math.sign(middle.y);
  const [start, end] = [findBoxIntersection(from, control), findBoxIntersection(to, control)];
  const heading = (Math.atan2(end.y - control.y, end.x - control.x) * 180) / Math.PI;
  return createSvg(
    "g.edge",
    createSvg("path", { d: `M${start.x},${start.y} Q${control.x},${control.y} ${end.x},${end.y}` }),
    createSvg("polygon", {
      points: "1,0 -10,-5 -10,5",
      transform: `translate(${end.x},${end.y}) rotate(${heading})`,
    }),
    createSvg("text", middle, `${number}. ${edgeLabels[edge.kind] ?? edge.kind}`),
  );
}

function renderCycleGraph(witness) {
  if (!witness.edges) return null;
  const indexes = [...new Set(witness.edges.flatMap(({ from, to }) => [from, to]))];
  const radius = Math.max(80, 24 * indexes.length);
  const positions = layOutOnCircle(indexes, radius);
  const { width, height } = cycleBox;
  const boxes = [...positions].map(([index, { x, y }]) =>
    createSvg(
      "a",
      { href: "#history", onclick: () => historyBrowser.showWitness(witness, index) },
      createSvg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 6 }),
      createSvg("text", { x, y }, formatOperationName(index)),
    ),
  );
  const [halfWidth, halfHeight] = [1.25 * radius + 75, radius + 25];
  const graph = createSvg(
    "svg.cycle",
    {
      viewBox: `${-halfWidth} ${-halfHeight} ${2 * halfWidth} ${2 * halfHeight}`,
      width: 2 * halfWidth,
      "aria-label": "The cycle",
    },
    witness.edges.map((edge, index) => renderCycleEdge(edge, index + 1, positions)),
    boxes,
  );
  const steps = witness.edges.map(({ kind, text }) =>
    createHtml(
      "li",
      linkOperationReferences(text ?? "", witness),
      createHtml("span.muted", ` (${kind})`),
    ),
  );
  return createHtml(
    "figure",
    createHtml("figcaption", "Each operation must come before the next, which no order allows"),
    graph,
    createHtml("ol", steps),
  );
}
