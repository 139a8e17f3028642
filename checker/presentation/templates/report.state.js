// The state after one step: the queues, the spec's picture and every field.
// No green and no red: a colour tells one standing from another, and is not a verdict.
const COLOURS = ["#2457c5", "#8a5200", "#7a3fb0", "#0b6e7a", "#566072", "#303a4d", "#6b4a35"];
const standings = (picture) => picture.flatMap(([, boxes]) => boxes.flatMap(([, , items]) => items.map(([, standing]) => standing)));
const STANDINGS = distinct(data.traces.flatMap(({ frames }) => frames.flatMap(({ picture }) => standings(picture))));
const flags = (classes) => Object.keys(classes).filter((name) => classes[name]).join(".");

function queuesAt(trace, step) {
  return trace.queues.length > 0 && [h("h3", "Queues, next message first"), h("dl", { id: "queues" }, trace.queues.map((queue) => {
    const waiting = trace.messages.filter((message) => message.queue === queue && message.sent <= step && (message.taken ?? Infinity) > step);
    const drawn = waiting.map(({ name, sent }) => h(`span.message.${flags({ changed: step > 0 && sent === step })}`, name));
    return [h("dt", queue), h("dd", drawn.length ? drawn : h("span.quiet", "empty"))];
  }))];
}

function pictureAt(trace, step, culprits) {
  const previous = trace.frames[Math.max(step - 1, 0)].picture;
  return h("div", { id: "picture" }, trace.frames[step].picture.map(([heading, boxes], section) => [
    h("h3", heading),
    h("div.boxes", boxes.map(([name, present, items]) => {
      const [, wasPresent, were] = previous[section]?.[1].find(([other]) => other === name) ?? [name, present, []];
      const pills = items.map(([item, standing]) => {
        const changed = !were.some(([other, was]) => other === item && was === standing);
        const pill = h(`span.item.${flags({ changed, culprit: culprits.includes(item) })}`, `${item}: ${standing}`);
        pill.style.background = COLOURS[STANDINGS.indexOf(standing) % COLOURS.length];
        return pill;
      });
      return h(`div.box.${flags({ absent: !present, changed: present !== wasPresent })}`, h("b", present ? name : `${name} (absent)`), pills);
    })),
  ]));
}

function fieldsAt(trace, step, culprits, onlyChanged) {
  const before = new Map(trace.frames.slice(0, step).flatMap(({ changed }) => changed)), after = new Map(trace.frames[step].changed);
  const owners = new Map();
  trace.fields.forEach(([owner, name, first], place) => {
    const old = before.get(place) ?? first;
    const drawn = after.has(place) ? h("span.changed", `${name}: ${old} → ${after.get(place)}`) : !onlyChanged && h("span", `${name}=${old}`);
    if (drawn) owners.set(owner, [...(owners.get(owner) ?? []), drawn]);
  });
  return owners.size > 0 && h("dl.fields", [...owners].map(([owner, fields]) =>
    [h(`dt.${flags({ culprit: owner.split(".").some((part) => culprits.includes(part)) })}`, owner || "state"), h("dd", fields)]));
}
