// The page of one spec: what to merge, the verdicts and the fix matrix.
const changeName = (spec, name) => h("code", { title: named(spec.changes, name)?.summary }, name);
const changeNames = (spec, names) => joined(names.map((name) => changeName(spec, name)), " + ");
const columnHeads = (...names) => h("thead", h("tr", names.flat().map((name) => h("th", { scope: "col" }, name))));
const sameSet = (one, other) => one.length === other.length && one.every((name) => other.includes(name));

function mergeAdvice(result) {
  const { spec, run, outcome, property } = result;
  const sets = outcome.repairedWith.map((on) => {
    const more = on.filter((name) => !run.on.includes(name)), whole = spec.runs.find((other) => other.isRevision && sameSet(other.on, on));
    return h("div", whole && more.length > 3 ? `all that ${whole.revision} adds (${count(more.length, "change")}); no smaller set was shown to be enough` : changeNames(spec, more));
  });
  const causes = distinct([outcome.finding, ...outcome.causes]).filter(Boolean).map((id) => findingOf(spec, id)).map((finding) => {
    const changes = toMerge(finding, run.revision);
    return h("div", findingLink(run.revision, finding, `finding ${finding.id}`), changes.length > 0 && [", repaired by ", changeNames(spec, changes)]);
  });
  return h("article.card.advice", h("h3", resultLink(result, property.name)), facts([
    ["Merge", sets.length ? joined(sets, "or") : "No set of changes that was searched repairs it."],
    ["Causes", [...(spec.hasFindings && !outcome.finding ? [h("div", "a new defect")] : []), ...causes]],
  ]));
}

function verdictCell(result, isBrief) {
  const { outcome } = result, text = isBrief && outcome.verdict !== "proven" ? outcome.cell : outcome.text;
  if (!isViolated(result)) return h(`td.${outcome.verdict}`, { title: outcome.reason }, text);
  const anchor = resultLink(result, text);
  if (isBrief) anchor.setAttribute("aria-label", `${result.property.name} on ${result.run.label}: ${outcome.text}`);
  return h("td.violated", anchor, h("small", whichFinding(result)));
}

function verdictTable(spec) {
  const runs = spec.runs.filter((run) => run.isRevision);
  return scrolling("Verdicts", h("table.verdicts", columnHeads("Property", runs.map((run) => run.label), "Meaning"),
    h("tbody", spec.properties.map((property, place) => h("tr", h("th", { scope: "row" }, property.name),
      runs.map((run) => verdictCell(results(spec, run)[place], false)), h("td.meaning", inline(property.summary)))))));
}

// Each set of changes stands under the nearest revision that it adds to.
function matrixRows(spec) {
  const revisions = spec.runs.filter((run) => run.isRevision);
  const rows = spec.runs.map((run) => {
    const within = revisions.filter((other) => other.on.every((name) => run.on.includes(name)));
    const nearest = within.sort((a, b) => b.on.length - a.on.length || (b.revision === run.revision) - (a.revision === run.revision))[0];
    const base = run.isRevision ? run : nearest;
    return { run, base, more: base ? run.on.filter((name) => !base.on.includes(name)) : [] };
  });
  return rows.sort((a, b) => revisions.indexOf(a.base) - revisions.indexOf(b.base) || a.more.length - b.more.length);
}

function matrixTable(spec, revision) {
  return scrolling("Fix matrix", h("table.matrix", columnHeads("Changes", spec.properties.map(({ name }) => name)),
    h("tbody", matrixRows(spec).map(({ run, base, more }) => h(run.isRevision ? "tr.revision" : "tr",
      h("th", { scope: "row" }, (base ?? run).label, run === runOf(spec, revision) && h("small", "chosen"), more.map((name) => h("div", "+ ", changeName(spec, name)))),
      results(spec, run).map((result) => verdictCell(result, true)))))));
}

function specView(spec, revision) {
  const run = runOf(spec, revision), violations = results(spec, run).filter(isViolated);
  const holds = run.depth === null ? "holds at this size" : `holds to depth ${run.depth}`;
  const differing = spec.changes.filter(({ name }) => distinct(spec.runs.map(({ on }) => on.includes(name))).length > 1);
  const remarks = spec.runs.filter((other) => other.isRevision).flatMap((other) => other.remarks.map((text) => [other.label, text]));
  return [
    title(`${spec.name} on ${run.label}`),
    h("p.lead", inline(spec.summary)), spec.sizes && h("p.quiet", `Searched at ${spec.sizes}.`),
    h("h2", "What must I merge?"),
    violations.length ? [
      h("p", `For each property that ${run.label} violates: the smallest of the searched sets of changes with which it ${holds}. `,
        "A smaller set may be enough, and a change can break another property: the matrix has each search."),
      h("div.cards", violations.map(mergeAdvice)),
    ] : h("p", `No violation was found on ${run.label}.`),
    unsettled(results(spec, run)),
    h("h2", "Verdicts"),
    h("p", '"Holds" is at this size only, and "holds to depth" says nothing of longer traces. "Proven" is for every depth and size.'),
    verdictTable(spec),
    list("ul.remarks", distinct(remarks.map(([, text]) => text)).map((text) =>
      [h("b", `On ${remarks.filter(([, other]) => other === text).map(([label]) => label).join(", ")}. `), inline(text)])),
    differing.length > 0 && [
      h("h2", "Fix matrix"),
      h("p", `Each row is one search. The table scrolls both ways. A number is the length of the shortest violation, and opens it; ok ${holds}; ? is inconclusive or was not checked.`),
      matrixTable(spec, revision),
      spec.effects.length > 0 && [h("h3", `Varying ${spec.varied.join(", ")} on ${spec.effectsOn}`), list("ul.effects", spec.effects)],
      h("h3", "The changes"),
      list("ul.changes", differing.map(({ name, summary, isWhatIf }) => [h("code", name), isWhatIf && " (in no revision)", summary && `: ${summary}`])),
    ],
    spec.assumptions.length > 0 && [h("h2", "What the model assumes"), list("ul", spec.assumptions)],
  ];
}
