// The steps of a trace, beside a lane for each goroutine with the messages between them.
const ARROW_GAP = 7;

function stepRow(trace, frame, number) {
  const exchange = (verb, preposition, when) => trace.messages.filter((message) => message[when] === number).map((message) =>
    h("span.exchange", `${verb} `, h("span.message", message.name), ` ${preposition} ${message.queue}`));
  const repeats = trace.loop !== null && number > trace.loop;
  return h("li", h(repeats ? "button.step.repeats" : "button.step", { type: "button", "data-step": number },
    h("span.said", h("b", `${number}${repeats ? " ↻" : ""} `), frame.lanes.length > 0 && h("span.who", `${frame.lanes[0]}: `), frame.title),
    frame.notes.map((note) => h("span.note", note)),
    exchange("takes", "from", "taken"), exchange(number ? "sends" : "has", number ? "to" : "in", "sent"),
    frame.go && h("code.quiet", frame.go)));
}

function lanesPane(trace) {
  const heads = h("div.heads", trace.lanes.map((lane) => h("span", lane)));
  const rows = h("ol", trace.frames.map((frame, number) => stepRow(trace, frame, number)));
  const drawing = h("svg", { "aria-hidden": "true" });
  const pane = h("div", { id: "steps", role: "group", "aria-label": "Steps" }, h("div.sheet", heads, h("div.rows", rows, drawing)));
  pane.style.setProperty("--lanes", trace.lanes.length);
  let current = 0;

  function draw() {
    const left = heads.getBoundingClientRect().left;
    const xs = [...heads.children].map((head) => head.getBoundingClientRect()).map((box) => box.left - left + box.width / 2);
    const ys = [...rows.children].map((row) => row.offsetTop + 17);
    const at = (step, side = 0) => [xs[trace.lanes.indexOf(trace.frames[step].lanes[side])], ys[step]];
    const arrow = (d, classes) => h(`path.arrow.${classes}`, { d, "marker-end": "url(#head)" });
    const messages = trace.messages.filter(({ sent }) => sent > 0).map(({ sent, taken }) => {
      const [x, y] = at(sent), classes = sent <= current && (taken ?? current) >= current ? "live" : "";
      if (taken === null) return arrow(`M${x} ${y} l10 24`, `${classes}.waiting`);
      const [toX, toY] = at(taken), side = toX < x ? -1 : 1;
      if (toX === x) return arrow(`M${x} ${y} C${x + 16} ${y + 12} ${x + 16} ${toY - 20} ${x + 4} ${toY - ARROW_GAP}`, classes);
      return arrow(`M${x} ${y} C${(x + toX) / 2} ${y + 6} ${toX - 14 * side} ${toY - 30} ${toX - 3 * side} ${toY - ARROW_GAP}`, classes);
    });
    const steps = trace.frames.flatMap((frame, step) => frame.lanes.map((_, side) => {
      const [x, y] = at(step, side), [from] = at(step);
      return [side > 0 && arrow(`M${from} ${y} H${x - ARROW_GAP * Math.sign(x - from)}`, step === current ? "live" : ""),
        h(step === current ? "circle.live" : "circle", { cx: x, cy: y, r: 5 })];
    }));
    fill(drawing,
      h("marker", { id: "head", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 9, markerHeight: 9, markerUnits: "userSpaceOnUse", orient: "auto" }, h("path", { d: "M0 0 L8 4 L0 8 z" })),
      xs.map((x) => h("line", { x1: x, x2: x, y1: 0, y2: rows.offsetHeight })), messages, steps);
  }

  // The rows stay as they are, so that focus is never lost.
  function mark(step) {
    const buttons = [...rows.querySelectorAll("button")], hadFocus = rows.contains(document.activeElement);
    current = step;
    buttons.forEach((button, number) => {
      button.tabIndex = number === step ? 0 : -1;
      if (number === step) button.setAttribute("aria-current", "step");
      else button.removeAttribute("aria-current");
    });
    if (hadFocus) buttons[step].focus({ preventScroll: true });
    const row = rows.children[step], spare = Math.max(0, pane.clientHeight - heads.offsetHeight - row.offsetHeight);
    pane.scrollTop = Math.min(row.offsetTop - spare * 0.2, Math.max(pane.scrollTop, row.offsetTop - spare * 0.7));
    if (hadFocus) row.scrollIntoView({ block: "nearest" });
    draw();
  }

  new ResizeObserver(draw).observe(rows);
  return { pane, mark };
}

function waitCycle(cycle) {
  return h("figure", h("figcaption", "The wait cycle"), h("ol.cycle", cycle.map((wait, place) => h("li",
    h("div.waiter", h("b", wait.goroutine), wait.holds.length > 0 && ` holds ${wait.holds.join(", ")}`,
      h("div", "blocked in ", h("code", wait.operation), ", in ", h("code", wait.function))),
    h("div.edge", `waits for ${cycle[(place + 1) % cycle.length].goroutine} ${wait.needs}`)))));
}
