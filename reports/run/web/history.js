// The history browser: a page of operations at a time, under filters.
"use strict";

const rowsPerPage = 25;

const historyColumns = [
  { heading: "Op", field: "index", isAlwaysShown: true },
  { heading: "Line", field: "line" },
  {
    heading: "Invoked",
    field: "begin",
    needsTime: true,
    show: (op) => formatElapsedTime(op.begin, 6),
  },
  {
    heading: "Latency",
    field: "end",
    needsTime: true,
    show: (op) => op.end !== null && formatDuration(op.end - op.begin),
  },
  { heading: "Process", field: "process" },
  { heading: "Coordinator", field: "node" },
  { heading: "Key", field: "key" },
  { heading: "Operation", field: "f", isAlwaysShown: true, show: formatOperation },
  { heading: "Consistency", field: "level" },
  {
    heading: "Outcome",
    field: "outcome",
    show: (op) => [
      createBadge(outcomeStyles[op.outcome].severity, outcomeStyles[op.outcome].label),
      " ",
      op.error,
    ],
  },
  { heading: "Timestamp", field: "timestamp" },
].filter(
  ({ field, isAlwaysShown: always, needsTime }) =>
    (always || operations.some((op) => op[field])) && (!needsTime || data.operations.timed),
);

class HistoryBrowser {
  #filters = {
    key: createHtml("input", { type: "search", size: 9, oninput: () => this.#showPage(0) }),
    process: createHtml("input", { type: "search", size: 5, oninput: () => this.#showPage(0) }),
    node: this.#createSelect(
      [...new Set(operations.map((op) => op.node))]
        .sort(compareNodeNames)
        .map((node) => [node, node]),
    ),
    outcome: this.#createSelect(
      Object.entries(outcomeStyles).map(([name, { label }]) => [name, label]),
    ),
  };
  #witnessCheckbox = createHtml("input", { type: "checkbox", onchange: () => this.#showPage(0) });
  #witnessLabel = createHtml(
    "label",
    { hidden: "" },
    this.#witnessCheckbox,
    " Only the witness's ★",
  );
  #previousButton = createHtml(
    "button",
    { onclick: () => this.#showPage(this.#firstIndex - rowsPerPage) },
    "Earlier",
  );
  #nextButton = createHtml(
    "button",
    { onclick: () => this.#showPage(this.#firstIndex + rowsPerPage) },
    "Later",
  );
  #status = createHtml("span.muted", { role: "status" });
  #table = createTable(
    historyColumns.map(({ heading }) => heading),
    [],
  );
  #markedIndexes = new Set();
  #range = null;
  #firstIndex = 0;

  render() {
    const names = { key: "Key", process: "Process", node: "Coordinator", outcome: "Outcome" };
    const labels = Object.entries(this.#filters)
      .filter(([field]) => historyColumns.some((column) => column.field === field))
      .map(([field, input]) => {
        input.name = field;
        return createHtml("label", `${names[field]} `, input);
      });
    const clearFilters = () => {
      this.#clearFilters();
      this.#showPage(0);
    };
    const { total } = data.operations;
    this.#showPage(0);
    return createSection(
      "history",
      "History",
      createHtml(
        "div.card",
        total > operations.length &&
          createHtml(
            "p",
            `This report keeps ${formatThousands(operations.length)} of the ${formatThousands(total)} operations: ` +
              "the first, the last, and those around each witness. The history file has all of them.",
          ),
        createHtml(
          "div.buttons",
          labels,
          this.#witnessLabel,
          createHtml("button", { onclick: clearFilters }, "Clear"),
        ),
        this.#table,
        createHtml("div.buttons", this.#previousButton, this.#nextButton, this.#status),
      ),
    );
  }

  // Marks a witness's operations. With `index`, shows that one among the others on its key.
  showWitness(witness, index = null) {
    this.#clearFilters();
    this.#markedIndexes = new Set(witness.ops);
    this.#witnessLabel.hidden = false;
    this.#witnessCheckbox.checked = index === null;
    if (index !== null) this.#filters.key.value = operationsByIndex.get(index).key;
    const rowIndex = this.#findMatches().findIndex((op) => op.index === index);
    this.#showPage(rowIndex - 8);
    // After the link has been followed, which moves the focus.
    const row = this.#table.querySelector(`[data-op="${index}"]`);
    setTimeout(() => row?.focus());
  }

  // Restricts the table to the charts' zoom `range`; null removes the restriction.
  setTimeRange(range) {
    this.#range = range;
    this.#showPage(0);
  }

  #createSelect(options) {
    const items = [["", "any"], ...options].map(([value, text]) =>
      createHtml("option", { value }, text),
    );
    return createHtml("select", { onchange: () => this.#showPage(0) }, items);
  }

  #clearFilters() {
    for (const input of Object.values(this.#filters)) input.value = "";
    this.#witnessCheckbox.checked = false;
    this.#range = null;
  }

  #findMatches() {
    const filters = Object.entries(this.#filters)
      .map(([field, input]) => [field, input.value.trim()])
      .filter(([, text]) => text);
    const range = this.#range;
    return operations.filter(
      (op) =>
        filters.every(([field, text]) => op[field] === text || op[field] === `key-${text}`) &&
        (!this.#witnessCheckbox.checked || this.#markedIndexes.has(op.index)) &&
        (!range || (op.begin <= range.to && (op.end ?? op.begin) >= range.from)),
    );
  }

  #showPage(first) {
    const matches = this.#findMatches();
    this.#firstIndex = Math.max(0, first);
    const page = matches.slice(this.#firstIndex, this.#firstIndex + rowsPerPage);
    this.#table.querySelector("tbody").replaceChildren(...page.map((op) => this.#renderRow(op)));
    this.#previousButton.disabled = this.#firstIndex === 0;
    this.#nextButton.disabled = this.#firstIndex + rowsPerPage >= matches.length;
    const within = this.#range
      ? `, from ${formatElapsedTime(this.#range.from)} to ${formatElapsedTime(this.#range.to)} as in the charts`
      : "";
    this.#status.textContent = page.length
      ? `${formatThousands(this.#firstIndex + 1)} to ${formatThousands(this.#firstIndex + page.length)} of ${formatThousands(matches.length)}${within}`
      : `No operation matches${within}`;
  }

  #renderRow(op) {
    const cells = historyColumns.map(({ field, show }) =>
      createHtml(`td.${field}`, show ? show(op) : op[field]),
    );
    return createHtml(
      this.#markedIndexes.has(op.index) ? "tr.marked" : "tr",
      { "data-op": op.index, tabindex: -1 },
      cells,
    );
  }
}

const historyBrowser = new HistoryBrowser();
