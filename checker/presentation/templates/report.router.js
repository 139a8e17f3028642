// From the address to the page.
const REVISIONS = distinct(data.specs.flatMap((spec) => spec.revisions.map(({ name }) => name)));
const OPENS = (data.specs.find(({ opens }) => opens === "master") ?? data.specs[0]).opens;
const KEYS = ["revision", "with", "without", "spec", "property", "step", "finding", "of", "page"];
const main = document.querySelector("main");
let viewer = null;

class Missing extends Error {}

function need(found, what) {
  if (!found) throw new Missing(`This report has no ${what}.`);
  return found;
}

function readAddress() {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return { ...place, with: place.with?.split(",") ?? [], without: place.without?.split(",") ?? [] };
}

// Another build may have reached the same set of changes from another revision.
function findRun(spec, place, revision) {
  const on = distinct([...named(spec.revisions, revision).on, ...place.with]).filter((name) => !place.without.includes(name));
  const fitting = spec.runs.filter((run) => sameSet(run.on, on));
  const changes = [...place.with.map((name) => ` with ${name}`), ...place.without.map((name) => ` without ${name}`)].join(",");
  return need(fitting.find((run) => run.revision === revision) ?? fitting[0], `search of ${spec.name} on ${revision}${changes}`);
}

function viewOf(place, revision) {
  for (const key of Object.keys(place)) need(KEYS.includes(key), `page at "${key}"`);
  need(REVISIONS.includes(revision), `revision "${revision}"`);
  if (place.page) return [[title("Lifecycles"), need(place.page === "lifecycles" && byId("lifecycles"), `page "${place.page}"`).content.cloneNode(true)]];
  if (place.finding) {
    const finding = data.findings.find(({ id, spec }) => id === place.finding && spec === (place.of ?? spec));
    return [findingView(need(finding, `finding "${place.finding}"`), revision)];
  }
  if (!place.spec && !place.property) return [defectsView(revision)];
  const spec = need(named(data.specs, place.spec), `spec "${place.spec ?? ""}"`);
  need(runOf(spec, revision), `revision "${revision}" of ${spec.name}`);
  if (!place.property) return [specView(spec, revision)];
  const run = findRun(spec, place, revision);
  const result = need(results(spec, run).find(({ property }) => property.name === place.property), `property "${place.property}" in ${spec.name}`);
  const steps = hasTrace(result.outcome) ? length(result) : -1;
  need(!place.step || steps < 0 || (/^\d+$/.test(place.step) && place.step <= steps), `step ${place.step} in that trace, which has ${count(steps, "step")}`);
  return traceView(result, tracePlace(spec, run, place.property));
}

function drawHeader(place, revision) {
  const entry = (to, words, isCurrent) => h("a", { href: address(to), "aria-current": isCurrent && "true" }, words);
  const spec = named(data.specs, place.spec);
  fill(byId("pages"), entry({ revision }, "Defects", !place.spec && !place.page && !place.isMissing),
    data.specs.map((other) => entry({ revision: runOf(other, revision) ? revision : other.opens, spec: other.name }, other.name, other === spec)),
    byId("lifecycles") && entry({ revision, page: "lifecycles" }, "Lifecycles", Boolean(place.page)));
  fill(byId("revisions"), h("span.quiet", "Revision"), (spec?.revisions.map(({ name }) => name) ?? REVISIONS).map((name) => {
    const same = spec && place.property ? tracePlace(spec, runOf(spec, name), place.property) : { spec: place.spec, finding: place.finding, of: place.of, page: place.page };
    return entry({ revision: name, ...same }, name, name === revision);
  }));
}

function route(event) {
  const place = readAddress(), revision = place.revision ?? named(data.specs, place.spec)?.opens ?? OPENS;
  const wasSwitching = byId("revisions").contains(document.activeElement);
  let page;
  try {
    [page, viewer] = viewOf(place, revision);
    drawHeader(place, revision);
  } catch (error) {
    if (!(error instanceof Missing)) throw error;
    viewer = null;
    page = [title("Nothing at this address"), h("p.lead", error.message, " It may have been built with other specs or flags."), h("p", link({ revision: OPENS }, "See the defects"))];
    drawHeader({ isMissing: true }, REVISIONS.includes(revision) ? revision : OPENS);
  }
  fill(main, page);
  viewer?.show(Number(place.step ?? 0));
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent} · shimcheck report`;
  if (event) (wasSwitching ? byId("revisions").querySelector("[aria-current]") : heading).focus({ preventScroll: true });
  byId("pages").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  scrollTo(0, history.state?.scrolled ?? 0);
}

// The browser would restore the position before the page is drawn.
history.scrollRestoration = "manual";
const remember = () => history.replaceState({ scrolled: scrollY }, "");
document.addEventListener("click", (event) => event.target.closest("a") && remember());
document.addEventListener("keydown", (event) => viewer?.onKey(event));
addEventListener("beforeunload", remember);
addEventListener("hashchange", route);
route();
