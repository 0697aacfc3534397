// The page of `faultline ring`.
"use strict";

function renderFindings({ findings }) {
  if (!findings.length) return createHtml("div.card.good", createBadge("good", "No findings"));
  return findings.map(({ name, text, remedy }) =>
    createHtml(
      "div.card.bad",
      createHtml("p", createBadge("bad", name), " ", text),
      createHtml("p.muted", remedy),
    ),
  );
}

function renderNodeTable(data, colors, drawing) {
  const highlightNode = (index) => {
    for (const path of drawing?.querySelectorAll("path") ?? []) {
      path.classList.toggle("highlighted", path.dataset.node === String(index));
    }
  };
  const rows = data.nodes.map((node, index) => {
    const swatch = createHtml("span.swatch");
    swatch.style.background = colors[index];
    const owns = createHtml("td.ownership", formatPercent(node.owns));
    owns.style.setProperty("--fraction", `${100 * node.owns}%`);
    const state = [!node.up && "down", node.state !== "normal" && node.state].filter(Boolean);
    const onEnter = () => highlightNode(index);
    const onLeave = () => highlightNode(null);
    return createHtml(
      "tr",
      {
        tabindex: 0,
        onmouseenter: onEnter,
        onfocus: onEnter,
        onmouseleave: onLeave,
        onblur: onLeave,
      },
      createHtml(
        "td",
        swatch,
        node.address,
        " ",
        state.length > 0 && createBadge("warn", state.join(", ")),
      ),
      createHtml("td", `${node.dc}/${node.rack}`),
      owns,
      data.move &&
        [node.gains, node.loses].map((fraction) => createHtml("td", formatPercent(fraction))),
    );
  });
  return createTable(["Node", "Location", "Owns", ...(data.move ? ["Gains", "Loses"] : [])], rows);
}

function renderOverview(data) {
  const colors = assignNodeColors(data.nodes);
  if (data.estimated) return createHtml("div.card.overview", renderNodeTable(data, colors, null));
  const drawing = renderRing(data, colors);
  const caption = createHtml(
    "p.muted",
    "Tokens increase clockwise from the top. Each lane is one replica of the data, and each hue a rack. ",
    data.sampled && `The ring is sampled at ${data.arcs.length} points.`,
  );
  return createHtml(
    "div.card.overview",
    createHtml("div", drawing, caption),
    renderNodeTable(data, colors, drawing),
  );
}

function renderPlannedChange({ move, nodes }) {
  const renderTokens = ({ address, initial_token }) => [
    createHtml("p", `Tokens of ${address}:`),
    createCommandLine(`initial_token: ${initial_token.join(",")}`),
  ];
  const added = nodes.filter((node) => node.initial_token);
  return [
    createHtml("h2", "The planned change"),
    createHtml("div.card", createHtml("p", move), added.map(renderTokens)),
  ];
}

function renderKeyTable({ keys }) {
  const renderRow = ({ key, token, replicas }) =>
    createHtml(
      "tr",
      createHtml("td", key),
      createHtml("td", createHtml("code", token)),
      createHtml("td", replicas.join(", ")),
    );
  return [
    createHtml("h2", "Keys"),
    createHtml("div.card", createTable(["Key", "Token", "Replicas"], keys.map(renderRow))),
  ];
}

function renderOutageTable({ outages, estimated }) {
  const renderCell = (fraction) =>
    fraction > 0 ? createHtml("td.lost", formatPercent(fraction)) : createHtml("td.muted", "–");
  const renderRow = ({ name, lost }) =>
    createHtml("tr", createHtml("td", name), Object.values(lost).map(renderCell));
  return [
    createHtml(
      "h2",
      "Fraction of the data unavailable at each consistency level",
      estimated && " (estimated)",
    ),
    createHtml(
      "div.card",
      createTable(["Outage", ...Object.keys(outages[0].lost)], outages.map(renderRow)),
      createHtml("p.muted", "Clients of a failed datacenter are assumed to fail over to another."),
    ),
  ];
}

function renderRingPage(data) {
  return createHtml(
    "div",
    createHtml("h1", data.headline),
    createHtml("p.muted", data.source, ", with ", createHtml("code", data.replication)),
    renderFindings(data),
    data.notes.map((note) => createHtml("p.muted", note)),
    createHtml("h2", "Replica placement"),
    renderOverview(data),
    data.move && renderPlannedChange(data),
    data.keys.length > 0 && renderKeyTable(data),
    renderOutageTable(data),
  );
}

document.querySelector("main").append(renderRingPage(getPageData()));
