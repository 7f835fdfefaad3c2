// The list of dialogues, its filters, and their copy in the page's address.

const CONTROLS = ["sort", "error", "kind", "distance", "system", "search", "only-errors"].map(byId);
const SYSTEMS = [...columnNames.keys()].slice(1);
let view = null;
let listing = [];

function readControls() {
  const [error, system, ...rest] = ["error", "system", "kind", "distance"].map((id) => byId(id).value);
  const groups = rest.filter(Boolean);
  const systems = system ? [Number(system)] : SYSTEMS;
  return {
    sort: byId("sort").value,
    pattern: searchPattern(byId("search").value),
    onlyErrors: byId("only-errors").checked,
    filtered: Boolean(error || groups.length),
    systems,
    columns: labelled ? [GOLD, ...systems] : systems,
    counts: (mark) =>
      Boolean(mark.error) && (!error || mark.error === error) && groups.every((group) => mark.groups.includes(group)),
  };
}

function writeAddress() {
  const state = new URLSearchParams();
  for (const control of CONTROLS) {
    if (control.type === "checkbox" ? control.checked : (control.selectedIndex ?? control.value)) {
      state.set(control.id, control.value);
    }
  }
  byId("reset").ariaDisabled = String(!state.size);
  const dialogue = chosen?.dialogue ?? cursor?.closest(".dialogue[open]")?.dialogue;
  if (dialogue) state.set("dialogue", dialogue.id);
  if (chosen) state.set("mention", `${chosen.column}.${chosen.place}`);
  if (currentMatch) state.set("match", allMatches().indexOf(currentMatch) + 1);
  // Safari throws after a hundred calls in a few seconds, as when a key is held down.
  try {
    history.replaceState(null, "", state.size ? `#${state}` : location.href.split("#")[0]);
  } catch {}
}

function applyAddress(hash) {
  const state = new URLSearchParams(hash.slice(1));
  for (const control of CONTROLS) {
    if (control.type === "checkbox") control.checked = state.has(control.id);
    else control.value = state.get(control.id) ?? "";
    if (control.selectedIndex < 0) control.selectedIndex = 0;
  }
  choose(null);
  update();
  const [column, place] = (state.get("mention") ?? "").split(".").map(Number);
  const dialogue = listing.find(({ id }) => id === state.get("dialogue"));
  const mark = view.columns.includes(column) && dialogue?.places[column].get(place);
  showMatch((state.get("match") ?? 1) - 1);
  if (mark) reveal(mark);
  else if (dialogue && dialogue !== currentMatch?.dialogue) {
    show(dialogue);
    dialogue.node.firstChild.focus();
    dialogue.node.scrollIntoView();
  } else if (listing.length && !currentMatch) show(listing[0]);
}

// The browser would restore a number of pixels, but the heights of dialogues out of sight are guesses.
const landmarks = () => [...document.querySelectorAll("h1, h2, .dialogue:not([open]), [open] .turn:not(.heading), footer")];
const allDetails = () => [...document.querySelectorAll("details")];

function saveScreen() {
  const [nodes, line] = [landmarks(), screenTop()];
  const at = nodes.findIndex((node) => node.getBoundingClientRect().bottom > line);
  const screen = { open: allDetails().map((node) => node.open), at, top: nodes[at]?.getBoundingClientRect().top };
  sessionStorage.setItem(location.href, JSON.stringify(screen));
}

function restoreScreen({ open, at, top }) {
  allDetails().forEach((node, index) => {
    node.open = open[index];
    if (node.open && node.dialogue) show(node.dialogue);
  });
  scrollBy(0, landmarks()[at].getBoundingClientRect().top - top);
}

// A transcript is drawn only while it is open, which keeps a whole test set quick.
function draw(dialogue) {
  drawTranscript(dialogue, view);
  hideTurns(dialogue, view, chosen);
  makeTabStop(mentionsShown(dialogue)[0]);
}

function show(dialogue) {
  dialogue.node.open = true;
  if (!dialogue.rows) draw(dialogue);
}

function erase(dialogue) {
  if (chosen?.dialogue === dialogue) choose(null);
  for (const mark of dialogue.columns.flat()) mark.nodes = [];
  dialogue.rows = null;
  dialogue.body.replaceChildren();
}

function prepare(dialogue) {
  dialogue.columns.forEach((marks, column) => {
    for (const mark of marks) Object.assign(mark, { dialogue, column, turn: mark.parts[0][0] });
  });
  dialogue.places = dialogue.columns.map((marks) => new Map(marks.map((mark) => [mark.place, mark])));
  dialogue.unscored = labelled && dialogue.scores[0] === null;
  dialogue.title = element("strong", "id");
  dialogue.tallies = element("span", "tallies");
  dialogue.body = element("div", "");
  const lack = dialogue.columns[GOLD].length ? "; no gold mention is scored" : "; no gold mentions";
  const note = element("span", "note", counted(dialogue.pieces.length, "turn"), dialogue.unscored ? lack : "");
  dialogue.node = element("details", "dialogue", element("summary", "", dialogue.title, note, dialogue.tallies), dialogue.body);
  dialogue.node.dialogue = dialogue;
  dialogue.node.addEventListener("toggle", () => {
    (dialogue.node.open ? show : erase)(dialogue);
    writeAddress();
  });
}

function tally(dialogue, column) {
  const score = dialogue.scores[column - 1];
  const count = labelled
    ? counted(dialogue.errors[column], "error")
    : counted(dialogue.columns[column].filter(antecedentOf).length, "link");
  return element(
    "span",
    "",
    SYSTEMS.length > 1 ? `${columnNames[column]}: ` : "",
    element("strong", "errors", count),
    score === null ? "" : `, F1 ${(100 * score).toFixed(1)}`,
  );
}

const errorsShown = ({ errors }) => sum(view.systems.map((column) => errors[column]));
const SORT_KEYS = {
  errors: (dialogue) => -errorsShown(dialogue),
  score: ({ scores }) => Math.min(...view.systems.map((column) => scores[column - 1])),
  gap: ({ errors }) => -Math.abs(errors[1] - errors[2]),
  "loses-1": ({ errors }) => errors[2] - errors[1],
  "loses-2": ({ errors }) => errors[1] - errors[2],
};

function update() {
  const before = chosen;
  cursor = currentMatch = null;
  choose(null);
  view = readControls();
  for (const dialogue of dialogues) {
    dialogue.errors = dialogue.columns.map((marks) => marks.filter(view.counts).length);
    dialogue.matches = findMatches(dialogue, view.pattern);
    erase(dialogue);
  }
  listing = dialogues
    .filter((dialogue) => dialogue.matches.length || !view.pattern)
    .filter((dialogue) => errorsShown(dialogue) || !(view.filtered || view.onlyErrors));
  // Where the gold is empty, the errors say little of a system.
  const key = SORT_KEYS[view.sort];
  if (key) listing.sort((a, b) => a.unscored - b.unscored || key(a) - key(b));

  const list = document.createDocumentFragment();
  for (const dialogue of listing) {
    dialogue.title.replaceChildren(...highlighted(dialogue.id, dialogue.matches.filter(({ field }) => field === "id")));
    dialogue.tallies.replaceChildren(...view.systems.map((column) => tally(dialogue, column)));
    if (dialogue.node.open) draw(dialogue);
    list.append(dialogue.node);
  }
  byId("list").replaceChildren(list);
  if (listing.includes(before?.dialogue) && view.columns.includes(before.column)) choose(before);

  const errors = labelled ? `, with ${counted(sum(listing.map(errorsShown)), "error")}` : "";
  byId("shown").textContent = `${listing.length.toLocaleString("en")} of ${counted(dialogues.length, "dialogue")}${errors}.`;
  byId("position").textContent = view.pattern && !listing.length ? "no match" : "";
  // Whoever looks a dialogue up by its id wants its errors next.
  view.byMatch = listing.some(({ matches }) => matches.some(({ field }) => field !== "id"));
  for (const noun of document.querySelectorAll("#toolbar .noun")) noun.textContent = view.byMatch ? "match" : "error";
  byId("previous").hidden = byId("next").hidden = !labelled && !view.byMatch;
}

dialogues.forEach(prepare);
byId("controls").addEventListener("input", update);
byId("search").addEventListener("input", () => {
  update();
  showMatch(0);
});
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => (view.byMatch ? stepMatch(step) : stepError(step, { focus: false })));
}
byId("reset").addEventListener("click", () => applyAddress(""));
// A count or a table's row sets the filters. The link that skips to the dialogues must keep them.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a") ?? event.target.closest("tr")?.querySelector("a");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (link.id !== "skip") applyAddress(link.hash);
  byId("dialogues").focus();
  byId("dialogues").scrollIntoView();
});
addEventListener("hashchange", () => applyAddress(location.hash));
const address = location.href;
applyAddress(location.hash);
history.scrollRestoration = "manual";
// Storage may be forbidden, or the report rewritten since. The address alone then gives the place.
try {
  const saved = sessionStorage.getItem(address);
  document.addEventListener("visibilitychange", saveScreen);
  if (saved) restoreScreen(JSON.parse(saved));
} catch {}
