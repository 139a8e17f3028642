// What every view uses. A spec's words only ever reach the page as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const named = (list, name) => list.find((item) => item.name === name);
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const distinct = (items) => [...new Set(items)];
const isPresent = (child) => child !== false && child !== null && child !== undefined && child !== "";

// `tag` may have classes, as in "p.quiet". Attributes are optional, and children that are false or empty are left out.
function h(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const isDrawn = ["svg", "path", "circle", "line", "marker"].includes(name);
  const made = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) if (isPresent(value)) made.setAttribute(key, value);
  made.classList.add(...classes.filter(Boolean));
  made.append(...children.flat(Infinity).filter(isPresent));
  return made;
}

const fill = (parent, ...children) => parent.replaceChildren(...children.flat(Infinity).filter(isPresent));
const joined = (items, separator = ", ") => items.map((item, place) => [place ? separator : "", item]);
const list = (tag, items) => items.length > 0 && h(tag, items.map((item) => h("li", item)));
const title = (...words) => h("h1", { tabindex: -1 }, words);
const command = (text) => h("pre", h("code", text));
const facts = (rows) => h("dl", rows.filter(([, value]) => value?.length).map(([term, value]) => [h("dt", term), h("dd", value)]));
// A region that scrolls must be reachable by keyboard.
const scrolling = (name, table) => h("div.wide", { tabindex: 0, role: "region", "aria-label": name }, table);
// Texts may have `code` in backticks, and blank lines between paragraphs.
const inline = (text) => text.split(/`([^`]+)`/).map((part, place) => (place % 2 ? h("code", part) : part));
const prose = (text) => text.split(/\n\s*\n/).filter((part) => part.trim()).map((part) => h("p", inline(part)));

// An address has only names, the same as in the command that finds the trace.
function address(place) {
  const parts = Object.entries(place).filter(([, value]) => isPresent(value) && value.length !== 0);
  return "#" + parts.map(([key, value]) => `${key}=${[value].flat().map(encodeURIComponent).join(",")}`).join("&");
}

const link = (place, ...words) => h("a", { href: address(place) }, words);
const tracePlace = (spec, run, property) => ({ revision: run.revision, with: run.added, without: run.removed, spec: spec.name, property });
const runOf = (spec, revision) => spec.runs.find((run) => run.isRevision && run.revision === revision);
const lists = (spec, finding) => finding.listedBy.includes(spec.name);
const findingOf = (spec, id) => data.findings.find((finding) => finding.id === id && lists(spec, finding));
const findingLink = (revision, finding, ...words) => link({ revision, finding: finding.id, of: finding.spec }, ...words);
const results = (spec, run) => run.outcomes.map((outcome, place) => ({ spec, run, outcome, property: spec.properties[place] }));
const isViolated = ({ outcome }) => outcome.verdict === "violated";
const hasTrace = (outcome) => outcome.trace !== undefined;
const resultLink = ({ spec, run, property }, ...words) => link(tracePlace(spec, run, property.name), ...words);

// Which finding a violation is. Without a list of findings, "new" would say nothing.
function whichFinding({ spec, run, outcome }) {
  if (outcome.verdict !== "violated" || !spec.hasFindings) return "";
  return outcome.finding ? findingLink(run.revision, findingOf(spec, outcome.finding), `finding ${outcome.finding}`) : h("b", "new");
}

function unsettled(all) {
  const links = all.filter(({ outcome }) => outcome.verdict === "inconclusive").map((result) => resultLink(result, `${result.property.name} in ${result.spec.name}`));
  return links.length > 0 && h("p.notice", "Not settled, so a defect may hide there: ", joined(links), ".");
}
