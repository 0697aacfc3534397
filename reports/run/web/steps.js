// A scenario's steps, and a suite's scenarios.
"use strict";

const stepStyles = {
  passed: { severity: "good", label: "passed" },
  failed: { severity: "bad", label: "failed" },
  "not-reached": { severity: "plain", label: "not run" },
};

// Returns the innermost failed step: a group fails with its step and precedes it.
function findFailedStep(test) {
  return test.steps?.findLast(({ state }) => state === "failed");
}

function renderStepOutcome({ state, expected, outcome }) {
  const isAsExpected = state === "passed";
  return createDefinitionList([
    ["Expected", !(isAsExpected && outcome) && expected && createHtml("code", expected)],
    [isAsExpected ? "Result" : "Actual", outcome && createHtml("code", outcome)],
  ]);
}

function renderStepMessages(trace, isOpen) {
  const lost = trace.messages.filter(({ arrives }) => arrives === null).length;
  const count = formatCount(trace.messages.length + (trace.left_out ?? 0), "message");
  return createLazyDetails("details", isOpen, lost ? `${count}, ${lost} lost` : count, () =>
    renderSequenceDiagram(trace),
  );
}

function renderStepList(test, traces) {
  const tracesByStep = new Map(traces.map((trace) => [trace.step, trace]));
  const items = test.steps.map((step, index) => {
    const { severity, label } = stepStyles[step.state];
    const details = [step.how, step.times > 1 && `${step.times} times, of which this is the last`];
    return createHtml(
      `li.${step.state}`,
      createHtml(
        "div",
        createBadge(severity, label),
        step.line > 0 && createHtml("small.muted", ` line ${step.line}`),
      ),
      createHtml(
        "div",
        { style: `padding-left:${1.5 * step.depth}em` },
        createHtml("code.statement", step.text),
        createHtml("span.muted", ` ${details.filter(Boolean).join("; ")}`),
        step.note && createHtml("p.note", step.note),
        renderStepOutcome(step),
        tracesByStep.has(index) &&
          renderStepMessages(tracesByStep.get(index), step.state === "failed"),
      ),
    );
  });
  return createHtml("ol.steps", items);
}

function renderStepsSection() {
  return createSection(
    "steps",
    "Steps",
    createHtml("div.card", renderStepList(result, data.traces)),
  );
}

function renderScenario(test) {
  const isSkipped = test.reason === "skipped";
  const severity = isSkipped ? "plain" : verdictSeverities[test.verdict];
  const title = [
    createHtml("h3", test.name),
    createBadge(severity, isSkipped ? "skipped" : test.verdict),
    createHtml("span.muted", test.summary),
  ];
  return createLazyDetails(
    `details.card.scenario.${severity}`,
    test.verdict === "invalid",
    title,
    () => [
      (test.notes ?? []).map((note) => createHtml("p", note)),
      test.anomalies.map(({ name, count, allowed, witnesses }) =>
        createHtml(
          "p",
          createBadge(allowed ? "warn" : "bad", `${name} ×${formatThousands(count)}`),
          " ",
          witnesses[0]?.text,
          " ",
          witnesses[0]?.why,
        ),
      ),
      test.steps && renderStepList(test, test.traces ?? []),
      test.command && createCommandLine(test.command),
      test.link && createHtml("p.links", createHtml("a", { href: test.link }, "Scenario report")),
    ],
  );
}

function renderScenariosSection() {
  const getRank = ({ verdict }) => ["invalid", "unknown", "valid"].indexOf(verdict);
  return createSection(
    "scenarios",
    "Scenarios",
    result.scenarios.toSorted((a, b) => getRank(a) - getRank(b)).map(renderScenario),
  );
}
