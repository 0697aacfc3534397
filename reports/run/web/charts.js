// The charts of a run, on one time axis: zooming one zooms all.
"use strict";

const faultKinds = [...new Set((data.faults ?? []).map(({ kind }) => kind))].sort();

// Calls `paint` with the left edge and width of each fault, in the canvas's pixels.
function paintFaults(plot, paint) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  for (const fault of data.faults) {
    const [left, right] = [fault.from, fault.to].map((time) =>
      plot.valToPos(time / 1e6, "x", true),
    );
    paint(fault, left, Math.max(right - left, 1));
  }
  ctx.restore();
}

function shadeFaults(plot) {
  const shade = getCssColor("muted", "16")();
  paintFaults(plot, (fault, left, width) => {
    plot.ctx.fillStyle = shade;
    plot.ctx.fillRect(left, plot.bbox.top, width, plot.bbox.height);
  });
}

function drawFaultLanes(plot) {
  const { ctx, bbox } = plot;
  const height = bbox.height / faultKinds.length;
  const fills = faultKinds.map((_, lane) => getCssColor(`series-${lane % 8}`, "55")());
  const textColor = getCssColor("text")();
  paintFaults(plot, ({ kind, text }, left, width) => {
    const lane = faultKinds.indexOf(kind);
    const top = bbox.top + lane * height;
    ctx.fillStyle = fills[lane];
    ctx.fillRect(left, top + 0.15 * height, width, 0.8 * height);
    ctx.font = `${11 * devicePixelRatio}px system-ui, sans-serif`;
    const start = Math.max(left, bbox.left) + 4;
    if (start + ctx.measureText(text).width > Math.min(left + width, bbox.left + bbox.width))
      return;
    Object.assign(ctx, { fillStyle: textColor, textAlign: "left", textBaseline: "middle" });
    ctx.fillText(text, start, top + 0.55 * height);
  });
}

class ChartPanel {
  #plots = []; // those on the time axis
  #fullRange = null;
  #view = null;
  #status = createHtml("span.muted", { role: "status" });

  render() {
    const { start, step, ok } = data.series;
    this.#fullRange = this.#view = { from: start, to: start + step * ok.length };
    const createNavigationButton = (label, shift, factor) => {
      const onclick = () => {
        const { from, to } = this.#view;
        const [middle, halfWidth] = [
          (from + to) / 2 + shift * (to - from),
          (factor * (to - from)) / 2,
        ];
        this.zoom(middle - halfWidth, middle + halfWidth);
      };
      return createHtml("button", { onclick }, label);
    };
    const timePlots = [
      makeThroughputPlot(),
      makeLatencyPlot(),
      makeAvailabilityPlot(),
      makeStalenessPlot(),
      makeClockPlot(),
    ];
    const distribution = makeDistributionPlot();

    this.#updateStatus();
    return createSection(
      "charts",
      "Charts",
      createHtml(
        "div.card",
        createHtml(
          "p.muted",
          "Drag across a chart to zoom all of them. Intervals with an active fault are shaded. Final reads are excluded.",
        ),
        createHtml(
          "div.buttons",
          createNavigationButton("Zoom in", 0, 0.5),
          createNavigationButton("Zoom out", 0, 2),
          createNavigationButton("Earlier", -0.5, 1),
          createNavigationButton("Later", 0.5, 1),
          createHtml("button", { onclick: () => this.#reset() }, "Reset zoom"),
          this.#status,
        ),
        faultKinds.length > 0 && this.#renderFaultChart(),
        timePlots.filter(Boolean).map((plot) => this.#renderTimeChart(plot)),
        faultKinds.length > 0 &&
          createLazyDetails("details", false, "All faults", () => this.#renderFaultTable()),
      ),
      distribution && createHtml("div.card", this.#renderDistributionChart(distribution)),
    );
  }

  zoom(from, to) {
    const fullRange = this.#fullRange;
    const length = Math.min(Math.max(to - from, 1000), fullRange.to - fullRange.from);
    const start = Math.max(fullRange.from, Math.min(from, fullRange.to - length));
    this.#view = { from: start, to: start + length };
    for (const plot of this.#plots)
      plot.setScale("x", { min: start / 1e6, max: (start + length) / 1e6 });
    this.#updateStatus();
    historyBrowser.setTimeRange(length < fullRange.to - fullRange.from ? this.#view : null);
  }

  zoomAround(from, to) {
    const margin = Math.max((to - from) / 2, 5 * data.series.step);
    this.zoom(from - margin, to + margin);
  }

  #reset() {
    this.zoom(this.#fullRange.from, this.#fullRange.to);
  }

  #updateStatus() {
    const { from, to } = this.#view;
    this.#status.textContent = `${formatElapsedTime(from)} to ${formatElapsedTime(to)}, in buckets of ${formatDuration(data.series.step)}`;
  }

  #renderFaultChart() {
    const plot = {
      title: "Faults",
      columns: addTimeColumn([data.series.ok]),
      series: [{ paths: () => null, points: { show: false } }],
    };
    const cursorLabel = createHtml(
      "p.cursor-label.muted",
      "Point at a chart to see the faults at that time.",
    );
    const setCursor = (chart) => {
      if (chart.cursor.left < 0) return;
      const time = 1e6 * chart.posToVal(chart.cursor.left, "x");
      const texts = data.faults
        .filter(({ from, to }) => from <= time && time <= to)
        .map(({ text }) => text);
      cursorLabel.textContent = `At ${formatElapsedTime(time, 1)}: ${texts.join("; ") || "no fault"}`;
    };
    const hooks = { drawClear: [drawFaultLanes], setCursor: [setCursor] };
    return [
      this.#renderTimeChart({ ...plot, ...makeLaneOptions(faultKinds), legend: false }, hooks),
      cursorLabel,
    ];
  }

  #renderFaultTable() {
    const rows = data.faults.map(({ kind, text, from, to, error }) => {
      const link = createHtml(
        "a",
        { href: "#charts", onclick: () => this.zoomAround(from, to) },
        formatElapsedTime(from, 1),
      );
      const cells = [
        link,
        formatDuration(to - from),
        kind,
        error ? `${text} (failed: ${error})` : text,
      ];
      return createHtml(
        "tr",
        cells.map((cell) => createHtml("td", cell)),
      );
    });
    return createTable(["Start", "Duration", "Kind", "Description"], rows);
  }

  #renderTimeChart(plot, hooks = { drawClear: [shadeFaults] }) {
    const setSelect = (chart) => {
      const { left, width } = chart.select;
      chart.setSelect({ left: 0, width: 0 }, false);
      if (width > 0) this.zoom(...[left, left + width].map((x) => 1e6 * chart.posToVal(x, "x")));
    };
    const { figure, chart } = this.#createChart(plot, {
      x: {
        label: " ",
        value: (_, seconds) => (seconds === null ? "" : formatElapsedTime(1e6 * seconds)),
      },
      scale: { min: this.#fullRange.from / 1e6, max: this.#fullRange.to / 1e6 },
      axis: {
        values: (_, ticks) => ticks.map((tick) => `${Number(tick.toFixed(6))} s`),
        space: 70,
      },
      cursor: {
        // Only the pointer is shared. A drag is handled once, by `zoom`.
        sync: {
          key: "time",
          filters: { pub: (type) => type !== "mousedown" && type !== "mouseup" },
        },
        drag: { setScale: false },
        bind: { dblclick: () => () => this.#reset() },
      },
      hooks: { ...hooks, setSelect: [setSelect] },
    });
    this.#plots.push(chart);
    return figure;
  }

  #renderDistributionChart(plot) {
    const x = { label: " ", value: (_, age) => (age === null ? "" : formatDuration(age)) };
    return this.#createChart(plot, {
      x,
      ...durationScale,
      cursor: { drag: { x: false } },
      hooks: {},
    }).figure;
  }

  // `plot` has the columns and the y axis, and `across` the x axis.
  #createChart(plot, xAxis) {
    const height = plot.height ?? 160;
    const container = createHtml("div", { role: "img", "aria-label": plot.title });
    const options = {
      width: 300,
      height,
      padding: [6, 20, 0, 0],
      series: [xAxis.x, ...plot.series],
      scales: { x: { time: false, ...xAxis.scale }, y: plot.scale ?? {} },
      axes: [
        makeAxis({ size: 28, ...xAxis.axis }),
        makeAxis({ size: 76, space: 24, ...plot.axis }),
      ],
      legend: {
        show: plot.legend ?? true,
        markers: {
          width: plot.hasDots ? 0 : 2,
          dash: (_, index) => ["solid", "dashed", "dotted", "double"][(index - 1) % 4],
        },
      },
      cursor: { y: false, points: { show: false }, ...xAxis.cursor },
      hooks: xAxis.hooks,
    };
    const chart = new uPlot(options, plot.columns, container);
    new ResizeObserver(() => chart.setSize({ width: container.clientWidth, height })).observe(
      container,
    );
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => chart.redraw());
    container.chart = chart;
    const caption = createHtml(
      "figcaption",
      createHtml("b", plot.title),
      plot.note && ` ${plot.note}`,
    );
    return { chart, figure: createHtml("figure.chart", caption, container) };
  }
}

const chartPanel = new ChartPanel();
