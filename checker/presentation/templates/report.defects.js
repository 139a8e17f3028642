// The first page, and the page of one finding.
const EVIDENCE = {
  reproduced: ["reproduced on real code", "A test of it fails on the real code."],
  reported: ["reported upstream", "Upstream knows of it. We have not run it."],
  model: ["model only", "The model shows it. It has not been seen on the real code."],
  refuted: ["refuted", "The real code does not have it."],
};

const resultsOn = (revision) => data.specs.filter((spec) => runOf(spec, revision)).flatMap((spec) => results(spec, runOf(spec, revision)));
const length = ({ outcome }) => (hasTrace(outcome) ? data.traces[outcome.trace].frames.length - 1 : 0);
const showing = (finding, revision) =>
  resultsOn(revision).filter(({ spec, outcome }) => outcome.finding === finding.id && lists(spec, finding)).sort((a, b) => length(a) - length(b));
const traceLink = (result) => resultLink(result, `${result.property.name} in ${result.spec.name}, ${count(length(result), "step")}`);
const badges = (finding) => h("p.badges",
  h(`span.badge.${finding.severity}`, finding.severity),
  h(`span.badge.${finding.evidence}`, EVIDENCE[finding.evidence][0]),
  h("span.quiet", joined([`finding ${finding.id}`, ...finding.tickets.filter((ticket) => ticket !== finding.id)], " · ")));

// The changes of a finding's repair that the revision lacks.
function toMerge(finding, revision) {
  const spec = data.specs.find((spec) => lists(spec, finding) && runOf(spec, revision));
  return finding.repair.filter((name) => !spec || !runOf(spec, revision).on.includes(name));
}

function findingCard(finding, revision) {
  const [shortest] = showing(finding, revision), changes = toMerge(finding, revision);
  return h(`article.card.${finding.severity}`,
    h("h3", findingLink(revision, finding, inline(finding.title))), badges(finding), prose(finding.effect),
    facts([
      ["Repair", changes.length ? joined(changes.map((name) => h("code", name))) : !finding.repair.length && "None is modelled."],
      ["Trace", shortest ? [traceLink(shortest)] : finding.steps.length && [findingLink(revision, finding, count(finding.steps.length, "step"))]],
      ["Command", !shortest && finding.command && [command(finding.command)]],
    ]));
}

// One card for the violations that share a trace.
function violationCards(violations) {
  const key = ({ spec, outcome, property }) => `${spec.name} ${outcome.trace ?? "of " + property.name}`;
  return distinct(violations.map(key)).map((wanted) => {
    const group = violations.filter((result) => key(result) === wanted), [first] = group;
    return h("article.card.critical",
      h("h3", resultLink(first, `${first.spec.name}: ${first.outcome.heading ?? first.property.name + " is violated"}`)),
      h("p.badges", first.spec.hasFindings && h("span.badge.critical", "new"), h("span.badge", EVIDENCE.model[0]), h("span.quiet", first.outcome.text)),
      facts([["Expected", first.property.summary && inline(first.property.summary)], ["Why", first.outcome.reason],
        ["Also breaks", joined(group.slice(1).map((result) => resultLink(result, result.property.name)))]]));
  });
}

function specRow(spec, revision) {
  const run = runOf(spec, revision);
  const tally = run && distinct(run.outcomes.map(({ verdict }) => verdict)).sort().reverse().map((verdict) =>
    h(`span.badge.${verdict}`, `${run.outcomes.filter((outcome) => outcome.verdict === verdict).length} ${verdict.replaceAll("-", " ")}`));
  return h("li", h("p.badges", link({ revision: run ? revision : spec.opens, spec: spec.name }, h("b", spec.name)),
    tally || h("span", `has no revision ${revision}: see `, link({ revision: spec.opens }, `its defects on ${spec.opens}`))), h("p.quiet", inline(spec.summary)));
}

function defectsView(revision) {
  const all = resultsOn(revision), specs = distinct(all.map(({ spec }) => spec)), { label, added, removed } = all[0].run;
  const unknown = violationCards(all.filter((result) => isViolated(result) && !result.outcome.finding));
  const known = data.findings.filter((finding) => showing(finding, revision).length ||
    (finding.affects.includes(revision) && finding.evidence !== "refuted" && specs.some((spec) => lists(spec, finding))));
  const reproduced = known.filter((finding) => finding.evidence === "reproduced").length;
  const hasFindings = specs.some((spec) => spec.hasFindings), violated = all.filter(isViolated).length;
  const tally = [
    known.length > 0 && `${count(known.length, "known defect")}, ${reproduced} of them reproduced on the real code.`,
    violated ? `Properties violated: ${violated} of ${all.length}.` : "No violation was found in what was searched.",
    violated > 0 && hasFindings && !unknown.length && "Each shortest trace shows a known defect.",
  ];
  return [
    title(`Defects of ${label}`),
    h("p.lead", "shimcheck tries the orders in which events can happen in small models of the code, and looks for one that breaks a rule. ",
      "This report lists the defects that it found, worst first, each with its evidence and the steps that lead to it."),
    h("p", { id: "tally" }, h("b", tally.filter(Boolean).join(" "))),
    added.length + removed.length > 0 && known.length > 0 && h("p.notice", `The known defects are those of plain ${revision}. The traces and verdicts are those of ${label}.`),
    unsettled(all),
    unknown.length > 0 && [h("h2", hasFindings ? "New: not a known defect" : "Violations"), unknown],
    distinct(known.map((finding) => finding.severity)).map((severity) => [
      h("h2", severity[0].toUpperCase() + severity.slice(1)),
      known.filter((finding) => finding.severity === severity).map((finding) => findingCard(finding, revision))]),
    h("h2", "What was checked"),
    h("p", "Each spec is one model with its rules, called properties. Its page has the verdicts, what to merge, and the fix matrix."),
    h("ul.specs", data.specs.map((spec) => specRow(spec, revision))),
  ];
}

function findingView(finding, revision) {
  const changes = data.specs.flatMap((spec) => spec.changes), missing = toMerge(finding, revision), shown = showing(finding, revision);
  const repair = finding.repair.map((name) =>
    [h("code", name), !missing.includes(name) && ` (already in ${revision})`, named(changes, name)?.summary && `: ${named(changes, name).summary}`]);
  const section = (heading, ...parts) => parts.flat().some(isPresent) && [h("h2", heading), parts];
  return [
    title(inline(finding.title)), badges(finding),
    !finding.affects.includes(revision) && !shown.length && h("p.notice", `It is not known to affect ${revision}.`),
    h("div.lead", prose(finding.effect)),
    facts([["Affects", finding.affects.join(", ")]]),
    section("Cause", prose(finding.cause)),
    section("Go code", list("ul", finding.go.map((place) => h("code", place)))),
    section("What it takes", prose(finding.conditions)),
    section("Evidence", prose(finding.tested || EVIDENCE[finding.evidence][1])),
    section("Repair", prose(finding.remedy), list("ul", repair)),
    section(`Traces on ${revision}`, list("ul", shown.map(traceLink))),
    section("See it yourself", finding.command && command(finding.command), list("ol", finding.steps.map((step) => {
      const [move, ...remark] = step.split("#");
      return [h("code", move.trim()), remark.length > 0 && h("span.quiet", " ", inline(remark.join("#").trim()))];
    }))),
  ];
}
