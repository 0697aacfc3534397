// What each chart shows, as options and columns for uPlot. Their x axis is in seconds.
"use strict";

// A canvas does not follow the style sheet, so colors are looked up at each drawing.
function getCssColor(name, opacity = "") {
  return () =>
    getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim() + opacity;
}

const dashPatterns = [[], [8, 4], [2, 3], [10, 3, 2, 3]];

function makeAxis(options) {
  const line = { stroke: getCssColor("line", "80"), width: 1 };
  return { stroke: getCssColor("muted"), grid: line, ticks: { ...line, size: 4 }, ...options };
}

// A step line that is constant within each time bucket. `index` selects the dash pattern.
function makeStepSeries(label, name, index, value, overrides = {}) {
  return {
    label,
    stroke: getCssColor(name),
    width: 1.5,
    dash: dashPatterns[index % dashPatterns.length],
    paths: uPlot.paths.stepped({ align: 1, alignGaps: 1 }),
    points: { show: false },
    value: (plot, number) => (number === null ? "" : value(number)),
    ...overrides,
  };
}

// Prepends the time column to `columns`, and appends a point for the end of the last bucket.
function addTimeColumn(columns) {
  const { start, step, ok } = data.series;
  const times = [...ok, 0].map((_, bucket) => (start + bucket * step) / 1e6);
  return [times, ...columns.map((column) => [...column, column.at(-1)])];
}

const durationScale = {
  scale: {
    distr: 3,
    range: (plot, min, max) => (min === null ? [1e3, 1e6] : uPlot.rangeLog(min, max, 10, true)),
  },
  axis: {
    splits: (plot, _, min, max) =>
      [...Array(14).keys()]
        .map((power) => 10 ** power)
        .filter((tick) => tick >= min && tick <= max),
    filter: (plot, ticks) => ticks,
    values: (plot, ticks) =>
      ticks.map((tick) => (tick < 1e6 ? formatDuration(tick) : `${tick / 1e6} s`)),
  },
};

// An axis that names horizontal lanes, the first at the top.
function makeLaneOptions(names) {
  return {
    height: 34 + 24 * names.length,
    scale: { range: [0, names.length] },
    axis: {
      splits: () => names.map((_, index) => index + 0.45),
      values: () => names.toReversed(),
      grid: { show: false },
      ticks: { show: false },
    },
  };
}

function makeThroughputPlot() {
  const toRates = (counts) => counts.map((count) => (count * 1e6) / data.series.step);
  const formatRate = (number) => `${formatThousands(Math.round(number))}/s`;
  return {
    title: "Operations per second",
    columns: addTimeColumn(Object.keys(outcomeStyles).map((name) => toRates(data.series[name]))),
    series: Object.values(outcomeStyles).map(({ label, severity }, index) =>
      makeStepSeries(label, severity, index, formatRate),
    ),
    scale: { range: (plot, min, max) => [0, 1.05 * (max || 1)] },
  };
}

function makeLatencyPlot() {
  const labels = { median: "median", p99: "99th percentile", longest: "max" };
  const clampToPositive = (values) =>
    values.map((value) => (value === null ? null : Math.max(value, 1)));
  return {
    title: "Latency of successful operations",
    columns: addTimeColumn(Object.keys(labels).map((name) => clampToPositive(data.series[name]))),
    series: Object.values(labels).map((label, index) =>
      makeStepSeries(label, `series-${index}`, index, formatDuration),
    ),
    ...durationScale,
  };
}

function makeAvailabilityPlot() {
  const fractions = data.series.availability;
  const names = fractions.map((_, node) => `n${node + 1}`);
  const getBaseline = (node) => names.length - 1 - node;
  const height = 0.75;
  return {
    title: "Availability by coordinator",
    note: "Each lane's height is the success rate of the requests that the node coordinated. A gap has no requests.",
    columns: addTimeColumn(
      fractions.map((lane, node) =>
        lane.map((fraction) =>
          fraction === null ? null : getBaseline(node) + (height * fraction) / 100,
        ),
      ),
    ),
    series: names.map((name, node) =>
      makeStepSeries(
        name,
        "good",
        0,
        (y) => `${Math.round((100 * (y - getBaseline(node))) / height)}%`,
        {
          fill: getCssColor("good", "55"),
          fillTo: getBaseline(node),
        },
      ),
    ),
    legend: false,
    ...makeLaneOptions(names),
  };
}

function makeClockPlot() {
  const skewed = data.series.clocks
    .map((offsets, node) => ({ offsets, node }))
    .filter(({ offsets }) => offsets.some(Boolean));
  if (!skewed.length) return null;
  return {
    title: data.setup.serverTimestamps
      ? "Offsets of the nodes' clocks"
      : "Clock offsets of each node's clients",
    columns: addTimeColumn(skewed.map(({ offsets }) => offsets)),
    series: skewed.map(({ node }, index) =>
      makeStepSeries(`n${node + 1}`, `series-${node % 8}`, index, formatDuration),
    ),
    axis: {
      values: (plot, ticks) =>
        ticks.map((tick) => (Math.abs(tick) < 1e6 ? formatDuration(tick) : `${tick / 1e6} s`)),
    },
  };
}

// Returns the sampled { time, duration, weight } of each anomaly that has durations.
function getDurationSamples() {
  const sampledAnomalies = result.anomalies.filter(({ sample }) => sample?.length);
  return [...Map.groupBy(sampledAnomalies, ({ name }) => name)].map(([name, groups]) => ({
    name,
    // Each point stands for as many occurrences as were left out around it.
    points: groups.flatMap(({ sample, count }) =>
      sample.map(([time, duration]) => ({
        time,
        duration: Math.max(duration, 1),
        weight: count / sample.length,
      })),
    ),
  }));
}

function makeStalenessPlot() {
  const kinds = getDurationSamples();
  if (!kinds.length) return null;
  const tables = kinds.map(({ points }) => {
    const sorted = points.toSorted((a, b) => a.time - b.time);
    return [sorted.map(({ time }) => time / 1e6), sorted.map(({ duration }) => duration)];
  });
  return {
    title: "Stale reads: the age of the write that each missed",
    columns: uPlot.join(tables),
    hasDots: true,
    series: kinds.map(({ name }, index) => ({
      label: `${index ? "○" : "●"} ${name}`,
      stroke: getCssColor(`series-${index}`),
      paths: () => null,
      points: {
        show: true,
        size: 4 + 2 * index,
        fill: index ? "transparent" : getCssColor("series-0"),
      },
      value: (plot, number) => (number == null ? "" : formatDuration(number)),
    })),
    ...durationScale,
  };
}

// Its x axis is the age in microseconds, and not the run's time.
function makeDistributionPlot() {
  const kinds = getDurationSamples();
  if (!kinds.length) return null;
  const tables = kinds.map(({ points }) => {
    const total = points.reduce((sum, { weight }) => sum + weight, 0);
    const fractions = new Map();
    let sum = 0;
    for (const { duration, weight } of points.toSorted((a, b) => a.duration - b.duration)) {
      sum += weight;
      fractions.set(duration, (100 * sum) / total);
    }
    return [[...fractions.keys()], [...fractions.values()]];
  });
  const formatRoundedPercent = (fraction) => `${Math.round(fraction ?? 0)}%`;
  return {
    title: "Stale reads: how the ages of the missed writes are distributed",
    columns: uPlot.join(tables),
    series: kinds.map(({ name }, index) =>
      makeStepSeries(name, `series-${index}`, index, formatRoundedPercent, {
        spanGaps: true,
        points: { show: tables[index][0].length < 20 },
      }),
    ),
    scale: { range: [0, 102] },
    axis: { values: (plot, ticks) => ticks.map(formatRoundedPercent) },
  };
}
