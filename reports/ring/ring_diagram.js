// The ring: a band for each datacenter, with a lane for each of its replicas.
"use strict";

// A hue for each rack, and a shade of it for each of the rack's nodes.
function assignNodeColors(nodes) {
  const racks = new Map();
  return nodes.map(({ dc, rack }) => {
    const name = JSON.stringify([dc, rack]);
    if (!racks.has(name)) racks.set(name, { hue: racks.size % 8, nodeCount: 0 });
    const entry = racks.get(name);
    const strength = [100, 55, 78, 36][entry.nodeCount % 4];
    entry.nodeCount += 1;
    return `color-mix(in srgb, var(--series-${entry.hue}) ${strength}%, var(--card))`;
  });
}

function toCartesian(position, radius) {
  const angle = 2 * Math.PI * position;
  return [radius * Math.sin(angle), -radius * Math.cos(angle)];
}

// In two halves, because one SVG arc cannot be a full circle.
function makeArcPath(start, end, radius) {
  const makeArcTo = (position) => `A${radius},${radius} 0 0 1 ${toCartesian(position, radius)}`;
  return `M${toCartesian(start, radius)}${makeArcTo((start + end) / 2)}${makeArcTo(end)}`;
}

// Each lane is a list of { node, start, end }, with neighbors of one node joined.
function computeLanes(dc, { arcs, nodes }) {
  const lanes = [];
  let start = arcs.at(-1)[0] - 1;
  for (const [end, replicas] of arcs) {
    const local = replicas.filter((node) => nodes[node].dc === dc);
    local.sort((a, b) => nodes[a].rack.localeCompare(nodes[b].rack) || a - b);
    for (const [index, node] of local.entries()) {
      const lane = (lanes[index] ??= []);
      const last = lane.at(-1);
      if (last?.node === node && last.end === start) last.end = end;
      else lane.push({ node, start, end });
    }
    start = end;
  }
  return lanes;
}

function renderKeyMarker({ key, position }, inner, outer) {
  const [x1, y1] = toCartesian(position, inner);
  const [x2, y2] = toCartesian(position, outer + 8);
  const [x, y] = toCartesian(position, outer + 24);
  const label = key.length > 10 ? `${key.slice(0, 9)}…` : key;
  return [
    createSvg("line", { x1, y1, x2, y2 }),
    createSvg("text", { x, y }, label, createSvg("title", key)),
  ];
}

function renderRing(data, colors) {
  const [outer, depth, gap] = [240, 130, 8];
  const bands = [...new Set(data.nodes.map((node) => node.dc))]
    .map((dc) => ({ dc, lanes: computeLanes(dc, data) }))
    .filter((band) => band.lanes.length);
  const width = Math.min(30, depth / bands.flatMap((band) => band.lanes).length);
  const [paths, labels] = [[], []];
  let radius = outer;
  for (const { dc, lanes } of bands) {
    labels.push(createSvg("text", { y: (lanes.length * width) / 2 - radius }, dc));
    for (const lane of lanes) {
      for (const { node, start, end } of lane) {
        const { address, rack } = data.nodes[node];
        const d = makeArcPath(start, end, radius - width / 2);
        const path = createSvg("path", { d, "data-node": node, "stroke-width": width * 0.92 });
        path.style.stroke = colors[node];
        path.append(createSvg("title", `${address} (${dc}/${rack})`));
        paths.push(path);
      }
      radius -= width;
    }
    radius -= gap;
  }
  const marks = data.keys.slice(0, 12).map((key) => renderKeyMarker(key, radius, outer));
  const attributes = { viewBox: "-310 -280 620 560", role: "img", "aria-label": "The token ring" };
  return createSvg("svg.drawing", attributes, paths, marks, labels);
}
