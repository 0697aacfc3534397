// Puts the report together from the sections that its data has.
"use strict";

const sections = [
  result.scenarios && renderScenariosSection(),
  result.steps && renderStepsSection(),
  result.anomalies.length > 0 && renderAnomaliesSection(),
  data.series && chartPanel.render(),
  operations.length > 0 && historyBrowser.render(),
  data.setup && renderSetupSection(),
  result.server_product && renderServerSection(),
].filter(Boolean);

const navigationLinks = sections.map(({ id, ariaLabel }) =>
  createHtml("a", { href: `#${id}` }, ariaLabel),
);

document
  .querySelector("main")
  .replaceChildren(
    createHtml("nav", createHtml("b", "faultline"), navigationLinks),
    renderSummary(),
    ...sections,
  );
