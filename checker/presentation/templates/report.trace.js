// The page of one property in one run, with its trace if it has one.
function loopText(trace) {
  if (trace.loop === null) return "";
  const last = trace.frames.length - 1;
  if (trace.loop === last) return "The system is at rest, and can stay so for ever.";
  return trace.loop + 1 === last ? `Step ${last}, marked ↻, repeats for ever.` : `Steps ${trace.loop + 1} to ${last}, marked ↻, repeat for ever.`;
}

function resultHead(result) {
  const { spec, run, outcome, property } = result, finding = outcome.finding && findingOf(spec, outcome.finding);
  return [
    title(outcome.heading ?? `${property.name}: ${outcome.text}`),
    h("p.quiet", { id: "configuration" }, link({ revision: run.revision, spec: spec.name }, spec.name), ` on ${run.label}`, spec.sizes && ` (${spec.sizes})`),
    facts([
      ["Expected", property.summary && inline(property.summary)], ["Why", outcome.reason],
      ["Defect", finding ? [whichFinding(result), ": ", inline(finding.title)] : whichFinding(result) && "New: it is none of the known findings."],
    ]),
  ];
}

// Returns the page, and the function that shows a step of it.
function traceView(result, place) {
  const { outcome } = result, again = [h("h2", "Run it yourself"), command(outcome.command)];
  if (!hasTrace(outcome)) return [[resultHead(result), again], null];
  const trace = data.traces[outcome.trace], last = trace.frames.length - 1, { pane, mark } = lanesPane(trace);
  const button = (id, words) => h("button", { id, type: "button" }, words);
  const [first, back, forward, end] = [button("first", "Start"), button("back", "← Back"), button("forward", "Next →"), button("end", "End")];
  const position = h("b", { id: "position" }), spoken = h("span.unseen"), state = h("div"), everything = h("div");
  let step = 0;

  function show(wanted) {
    step = Math.max(0, Math.min(wanted, last));
    const culprits = step === last ? outcome.culprits : [], changes = fieldsAt(trace, step, culprits, true);
    position.textContent = `Step ${step} of ${last}`;
    spoken.textContent = `. ${trace.frames[step].title}`;
    // A button that is `disabled` would drop the focus.
    for (const control of [first, back]) control.setAttribute("aria-disabled", step === 0);
    for (const control of [forward, end]) control.setAttribute("aria-disabled", step === last);
    fill(state, h("h2", step ? `After step ${step}` : "At the start"), step === last && h("div", { id: "broken" }, h("b", `${outcome.heading}.`), outcome.clause && h("div", "False: ", inline(outcome.clause))),
      queuesAt(trace, step), pictureAt(trace, step, culprits), changes && [h("h3", "What this step changed"), h("div", { id: "changes" }, changes)]);
    fill(everything, fieldsAt(trace, step, culprits, false));
    mark(step);
  }

  // Steps replace the address, so that the browser's Back leaves the trace at once.
  function go(wanted) {
    show(wanted);
    history.replaceState(history.state, "", address({ ...place, step }));
  }

  first.onclick = () => go(0);
  back.onclick = () => go(step - 1);
  forward.onclick = () => go(step + 1);
  end.onclick = () => go(last);
  for (const row of pane.querySelectorAll("button")) row.onclick = () => go(Number(row.dataset.step));
  const onKey = (event) => {
    const inSteps = pane.contains(event.target) ? { ArrowUp: step - 1, ArrowDown: step + 1 } : {};
    const wanted = { ArrowLeft: step - 1, ArrowRight: step + 1, Home: 0, End: last, ...inSteps }[event.key];
    if (wanted === undefined || event.altKey || event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    go(wanted);
  };
  const ending = [loopText(trace), ...outcome.ending].filter(Boolean);
  const page = [
    resultHead(result),
    ending.length > 0 && h("section", { id: "ending" }, h("h2", "How it ends"), outcome.cycle.length > 0 && waitCycle(outcome.cycle), ending.length > outcome.cycle.length && list("ul", ending)),
    h("div.controls", first, back, forward, end, h("span", { role: "status" }, position, spoken), h("span.quiet.keys", "Keys: ← →, Home, End")),
    h("div.panes", pane, h("section", { id: "state" }, state, h("details", h("summary", "The whole state"), everything))),
    again,
  ];
  return [page, { show, onKey }];
}
