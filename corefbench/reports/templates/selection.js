// The chosen mention, and the ways to get from one mention to another.

let chosen = null;
let cursor = null; // The node last chosen, found or focused. Steps go on from it while it is in sight.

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
    cursor = mark.nodes[0];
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

// Above this line, the toolbar and the columns' heading cover the text.
const screenTop = () => parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);

function isInSight(node) {
  const box = node?.getBoundingClientRect();
  return box?.bottom > screenTop() && box.top < innerHeight;
}

// The first of these errors or matches after the cursor or the top of the screen, or the last before.
function nearest(items, step) {
  const line = isInSight(cursor) ? cursor.getBoundingClientRect().top : screenTop();
  const nodeOf = ({ dialogue: { rows, node }, nodes, turn }) => nodes?.[0] ?? rows?.[turn] ?? node;
  const at = items.findIndex((item) => nodeOf(item).getBoundingClientRect().bottom > line + 1);
  return items.at(Math.max(at, 0) + Math.min(step, 0));
}

function stepError(step, { focus }) {
  // A look at an antecedent does not lose one's place.
  const isNearChosen = chosen && Object.values(stops()).some((stop) => isInSight(stop?.nodes?.[0]));
  const from = isInSight(cursor) ? cursor.mark : isNearChosen && chosen;
  const marks = listing.flatMap(({ columns }) =>
    columns
      .flat()
      .filter((mark) => mark === from || (view.systems.includes(mark.column) && view.counts(mark)))
      .sort((a, b) => a.place - b.place),
  );
  const next = from ? marks.at((marks.indexOf(from) + step) % marks.length) : nearest(marks, step);
  if (!next || !view.counts(next)) return;
  reveal(next);
  if (focus) focusMark(next);
}

function reveal(mark) {
  show(mark.dialogue);
  choose(mark);
  mark.nodes[0].scrollIntoView({ block: "center" });
}

function visitNextStop() {
  const targets = Object.values(stops()).filter(Boolean);
  focusMark(targets[(targets.indexOf(document.activeElement.mark) + 1) % targets.length]);
  cursor = chosen.nodes[0];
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
  cursor = target;
  if (target.mark) makeTabStop(target);
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.id === "search") {
    if (key === "Enter") stepMatch(event.shiftKey ? -1 : 1);
    else if (key === "Escape") target.blur();
    else return;
  } else if (key === "n" || key === "p") stepError(key === "n" ? 1 : -1, { focus: true });
  else if (key === "a" && chosen) visitNextStop();
  else if (key === "Escape") dismiss();
  else if (key === "/") byId("search").focus({ preventScroll: byId("toolbar").getBoundingClientRect().bottom < innerHeight });
  else if (target.mark && (key === "Enter" || key === " ")) pressed(target.mark);
  else if (target.mark && key.startsWith("Arrow")) focusMark(neighbour(target.mark, key) ?? target.mark);
  else return;
  event.preventDefault();
});

for (const id of ["to-right", "to-link", "to-mention"]) {
  byId(id).addEventListener("click", () => stops()[id].nodes[0].scrollIntoView({ block: "center" }));
}
byId("dismiss").addEventListener("click", dismiss);
