// DOM helpers shared by all pages. String arguments are always text, never markup.
"use strict";

function getPageData() {
  return JSON.parse(document.getElementById("data").textContent);
}

// createHtml("a.button", { href: "#top", onclick }, "text", [more, children])
// The attributes are optional. Attributes and children that are null or false are skipped.
function createHtml(selector, ...content) {
  return createElement("http://www.w3.org/1999/xhtml", selector, content);
}

function createSvg(selector, ...content) {
  return createElement("http://www.w3.org/2000/svg", selector, content);
}

function createElement(namespace, selector, content) {
  const isPresent = (value) => value != null && value !== false;
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS(namespace, tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (isPresent(value)) element.setAttribute(name, value);
  }
  for (const child of content.flat(Infinity)) if (isPresent(child)) element.append(child);
  return element;
}

// A table that scrolls sideways on a narrow screen. `rows` are <tr> elements.
function createTable(headings, rows) {
  const head = headings.map((heading) => createHtml("th", { scope: "col" }, heading));
  return createHtml(
    "div.scroll",
    { tabindex: 0 },
    createHtml("table", createHtml("thead", createHtml("tr", head)), createHtml("tbody", rows)),
  );
}

// `severity` is good, warn, bad or plain. Each has an icon, so color is never the only cue.
function createBadge(severity, text) {
  return createHtml(`span.badge.${severity}`, text);
}

// A shell command, with a button that copies it.
function createCommandLine(command) {
  const code = createHtml("code", command);
  const copyCommand = ({ target }) => {
    getSelection().selectAllChildren(code);
    target.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  };
  return createHtml("div.command", code, createHtml("button", { onclick: copyCommand }, "Copy"));
}

// Formats 0.548 as "54.8%", like the terminal: only 0 and 1 give "0%" and "100%".
function formatPercent(fraction) {
  if (fraction < 1e-11) return "0%";
  if (fraction < 0.0005) return "<0.1%";
  if (Math.abs(fraction - 1) < 1e-11) return "100%";
  if (fraction >= 0.9995 && fraction < 1) return ">99.9%";
  return `${(100 * fraction).toFixed(1)}%`;
}
