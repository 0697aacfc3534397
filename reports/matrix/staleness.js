// Plots the fraction of stale reads against the time since the write.
"use strict";

function renderStalenessChart(points) {
  const [left, right, top, bottom] = [48, 440, 34, 200];
  const getX = (index) => left + 12 + ((right - left - 24) * index) / (points.length - 1);
  const series = [
    ["same_dc", "in the writer's datacenter"],
    ["other_dc", "in another"],
  ].filter(([name]) => points.some((point) => point[name].of > 0));
  const getFraction = ({ count, of }) => (of ? count / of : 0);
  const max = Math.max(
    ...series.flatMap(([name]) => points.map((point) => getFraction(point[name]))),
  );
  const axisMax = [0.02, 0.1, 0.2, 0.5, 1].find((limit) => limit >= max);
  const getY = (value) => bottom - ((bottom - top) * value) / axisMax;

  const renderGridLine = (value) => [
    createSvg("line", { x1: left, x2: right, y1: getY(value), y2: getY(value) }),
    createSvg("text", { x: left - 6, y: getY(value) + 4, "text-anchor": "end" }, `${100 * value}%`),
  ];
  const renderTick = (point, index) =>
    createSvg(
      "text",
      { x: getX(index), y: bottom + 18, "text-anchor": "middle" },
      `${point.after_ms}`,
    );
  const renderCurve = ([name, label], number) => {
    const dots = points
      .map((point, index) => ({
        ...point[name],
        cx: getX(index),
        cy: getY(getFraction(point[name])),
      }))
      .filter((dot) => dot.of > 0);
    return createSvg(
      `g.${name}`,
      createSvg("polyline", { points: dots.map(({ cx, cy }) => `${cx},${cy}`).join(" ") }),
      dots.map(({ cx, cy, count, of }) =>
        createSvg("circle", { cx, cy, r: 3.5 }, createSvg("title", `${count} of ${of} reads`)),
      ),
      createSvg("text", { x: left + 200 * number, y: 14 }, `● ${label}`),
    );
  };
  return createSvg(
    "svg.staleness",
    { viewBox: "0 0 450 244", role: "img", "aria-label": "Stale reads by time since the write" },
    [0, axisMax / 2, axisMax].map(renderGridLine),
    points.map(renderTick),
    createSvg(
      "text",
      { x: 244, y: 238, "text-anchor": "middle" },
      "ms since the write was acknowledged",
    ),
    series.map(renderCurve),
  );
}
