// The chosen mention, and the ways to get from one mention to another.

let chosen = null;
let cursor = null; // The mention or the dialogue that the next error is counted from.

function marksChosen(on) {
  const { dialogue } = chosen;
  const toggle = (mark, name) => mark?.nodes.forEach((node) => node.classList.toggle(name, on));
  for (const column of view.columns) {
    // Each column has its own entities, so the same mention may be of another in each.
    const entities = counterpart(chosen, column)?.entities ?? [];
    for (const mark of dialogue.columns[column]) {
      if (mark.entities.some((label) => entities.includes(label))) toggle(mark, "together");
    }
    toggle(counterpart(chosen, column), "same");
    toggle(antecedentOf(counterpart(chosen, column)), column === GOLD ? "right-antecedent" : "antecedent");
  }
  for (const node of chosen.nodes) node.ariaPressed = String(on);
}

const stops = () => ({
  "to-right": rightAntecedent(chosen),
  "to-link": chosen.column !== GOLD && antecedentOf(chosen),
  "to-mention": chosen,
});

function choose(mark) {
  const before = chosen;
  if (before) marksChosen(false);
  chosen = mark;
  for (const dialogue of new Set([before?.dialogue, mark?.dialogue])) {
    if (dialogue?.rows) hideTurns(dialogue, view, chosen);
  }
  byId("dock").classList.toggle("open", Boolean(mark));
  byId("explanation").replaceChildren(...(mark ? explanation(mark) : []));
  if (mark) {
    marksChosen(true);
    for (const [id, target] of Object.entries(stops())) byId(id).hidden = !target;
    makeTabStop(mark.nodes[0]);
    cursor = mark;
  }
  document.documentElement.style.setProperty("--dock", `${byId("dock").offsetHeight}px`);
  writeAddress();
}

function dismiss() {
  const mark = chosen;
  if (!mark) return;
  choose(null);
  focusMark(mark);
}

// A transcript is one stop for Tab, and the arrows move within it.
function makeTabStop(node) {
  if (!node) return;
  for (const other of node.mark.dialogue.body.querySelectorAll("[tabindex='0']")) other.tabIndex = -1;
  node.tabIndex = 0;
}

const mentionsShown = (dialogue) => [...dialogue.body.querySelectorAll(".turn:not([hidden]) .mention")];

function focusMark({ nodes: [node] }) {
  node?.focus({ preventScroll: true });
  node?.scrollIntoView({ block: "nearest" });
}

function neighbour(mark, key) {
  const shown = [...new Set(mentionsShown(mark.dialogue).map((node) => node.mark))];
  const at = shown.indexOf(mark);
  const [before, after] = [shown.slice(0, at).reverse(), shown.slice(at + 1)];
  const inOtherTurn = (other) => other.column === mark.column && other.turn !== mark.turn;
  return {
    ArrowLeft: before[0],
    ArrowRight: after[0],
    ArrowUp: before.find(inOtherTurn),
    ArrowDown: after.find(inOtherTurn),
  }[key];
}

function stepError(step, { focus }) {
  const order = (mark) => [listing.indexOf(mark.dialogue), mark.place ?? -1, mark.column];
  const compare = (a, b) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2];
  const errors = listing
    .flatMap((dialogue) => view.systems.flatMap((column) => dialogue.columns[column].filter(view.counts)))
    .map((mark) => ({ mark, at: order(mark) }))
    .sort((a, b) => step * compare(a.at, b.at));
  const from = cursor && order(cursor);
  const next = errors.find(({ at }) => from && step * compare(at, from) > 0) ?? errors[0];
  if (!next) return;
  reveal(next.mark);
  if (focus) focusMark(next.mark);
}

function reveal(mark) {
  show(mark.dialogue);
  choose(mark);
  mark.nodes[0].scrollIntoView({ block: "center" });
}

function nextStop() {
  const targets = Object.values(stops()).filter(Boolean);
  return targets[(targets.indexOf(document.activeElement.mark) + 1) % targets.length];
}

function pressed(mark) {
  choose(mark === chosen ? null : mark);
  focusMark(mark);
}

byId("list").addEventListener("click", ({ target }) => {
  const node = target.closest(".mention");
  if (node) pressed(node.mark);
});

byId("list").addEventListener("focusin", ({ target }) => {
  cursor = target.mark ?? { dialogue: target.closest(".dialogue").dialogue };
  if (target.mark) makeTabStop(target);
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("select, [type=search]")) return;
  if (key === "n" || key === "p") stepError(key === "n" ? 1 : -1, { focus: true });
  else if (key === "a" && chosen) focusMark(nextStop());
  else if (key === "Escape") dismiss();
  else if (key === "/") byId("search").focus();
  else if (target.mark && (key === "Enter" || key === " ")) pressed(target.mark);
  else if (target.mark && key.startsWith("Arrow")) focusMark(neighbour(target.mark, key) ?? target.mark);
  else return;
  event.preventDefault();
});

for (const id of ["to-right", "to-link", "to-mention"]) {
  byId(id).addEventListener("click", () => stops()[id].nodes[0].scrollIntoView({ block: "center" }));
}
byId("dismiss").addEventListener("click", dismiss);
