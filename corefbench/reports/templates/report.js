"use strict";

// Text from a corpus or a user only ever enters the page as a text node.
const byId = (id) => document.getElementById(id);
const dialogues = JSON.parse(byId("data").textContent);
const columnNames = ["Gold", ...[...byId("system").options].slice(1).map((option) => option.text)];
const HUES = [210, 40, 140, 290, 180, 75, 330, 250, 15, 105];

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);

function readControls() {
  const [error, kind, system] = ["error", "kind", "system"].map((id) => byId(id).value);
  return {
    sort: byId("sort").value,
    search: byId("search").value.trim().toLowerCase(),
    onlyErrors: byId("only-errors").checked,
    filtered: Boolean(error || kind),
    systems: system ? [Number(system)] : [...columnNames.keys()].slice(1),
    counts: (mark) =>
      Boolean(mark.error) && (!error || mark.error === error) && (!kind || mark.kind === Number(kind)),
  };
}

// Mentions

function mentionNode(mark) {
  const node = element("span", "mention");
  node.classList.toggle("absent", !mark.label);
  node.classList.toggle("unscored", Boolean(mark.leftOut) && !mark.error);
  if (mark.label) {
    // Entities that match no gold one take their hues from the other end.
    const number = (parseInt(mark.label.replace("x", ""), 10) - 1) % HUES.length;
    node.style.setProperty("--hue", HUES.at(mark.label[0] === "x" ? -1 - number : number));
  }
  node.tabIndex = 0;
  node.role = "button";
  node.mark = mark;
  return node;
}

function annotate(node, view) {
  const { label, error, leftOut } = node.mark;
  if (label) node.append(element("sub", "", label));
  if (error) node.append(element("span", `tag error${view.counts(node.mark) ? "" : " filtered"}`, error));
  if (leftOut) node.append(element("span", "tag", leftOut));
}

// Spans may cross, and elements cannot: a span is closed and opened again where another ends in it.
function markedText(pieces, marks, view) {
  const cell = element("div", "cell");
  const outerFirst = [...marks].sort((a, b) => a.start - b.start || b.end - a.end);
  const open = [];
  pieces.forEach((piece, index) => {
    const covering = outerFirst.filter((mark) => 2 * mark.start < index && index < 2 * mark.end);
    const stale = open.findIndex((node, depth) => node.mark !== covering[depth]);
    if (stale >= 0) open.length = stale;
    for (const mark of covering.slice(open.length)) {
      const node = mentionNode(mark);
      (open.at(-1) ?? cell).append(node);
      open.push(node);
    }
    (open.at(-1) ?? cell).append(piece);
    for (const node of open) if (2 * node.mark.end - 1 === index) annotate(node, view);
  });
  return cell;
}

function explanation(dialogue, column, mark) {
  const words = ({ turn, start, end }) => `“${dialogue.pieces[turn].slice(2 * start + 1, 2 * end).join("")}”`;
  const link = (own, marks) => {
    const earlier = marks[own.antecedent];
    return earlier ? `is linked to ${words(earlier)} in turn ${earlier.turn}` : "starts an entity";
  };
  const gold = dialogue.columns[0].find(
    ({ turn, start, end }) => turn === mark.turn && start === mark.start && end === mark.end,
  );
  const sentences = [];
  if (column > 0) {
    const claim = mark.label ? link(mark, dialogue.columns[column]) : "is no mention";
    sentences.push(`${columnNames[column]}: ${words(mark)} ${claim}.`);
  }
  if (gold) {
    const names = gold.label.split("+").map((label) => dialogue.names[label]).join(" and ");
    const truth = gold.leftOut ? `is a ${gold.leftOut}` : link(gold, dialogue.columns[0]);
    sentences.push(`Gold: ${words(gold)} (${names}) ${truth}.`);
  } else {
    sentences.push(`Gold: ${words(mark)} is no mention.`);
  }
  return element("p", "explanation", sentences.join(" "));
}

function choose(dialogue, target) {
  const node = target.closest(".mention");
  if (!node) return;
  const again = node === dialogue.chosen;
  dialogue.chosen = again ? null : node;
  dialogue.body.querySelector(".explanation")?.remove();
  for (const other of dialogue.body.querySelectorAll(".mention")) {
    const together = other === node || (Boolean(node.mark.label) && other.mark.label === node.mark.label);
    other.classList.toggle("chosen", !again && together);
  }
  if (!again) node.closest(".turn").after(explanation(dialogue, node.closest(".cell").column, node.mark));
}

// Dialogues

function drawTranscript(dialogue, view) {
  const columns = [0, ...view.systems];
  const marksOfTurn = dialogue.pieces.map(() => columns.map(() => []));
  columns.forEach((column, place) => {
    for (const mark of dialogue.columns[column]) marksOfTurn[mark.turn][place].push(mark);
  });
  const titles = ["Speaker", ...columns.map((column) => columnNames[column])];
  dialogue.body.replaceChildren(element("div", "turn heading", ...titles.map((title) => element("div", "", title))));
  marksOfTurn.forEach((marks, turn) => {
    if (view.onlyErrors && !marks.flat().some(view.counts)) return;
    const speaker = element("div", "speaker", element("span", "note", turn), dialogue.speakers[turn]);
    const cells = columns.map((column, place) => {
      const cell = markedText(dialogue.pieces[turn], marks[place], view);
      cell.column = column;
      cell.dataset.column = columnNames[column];
      return cell;
    });
    dialogue.body.append(element("div", marks.flat().length ? "turn" : "turn plain", speaker, ...cells));
  });
}

function tally(dialogue, column, errors) {
  const score = dialogue.scores[column - 1];
  return element(
    "span",
    "",
    columnNames.length > 2 ? `${columnNames[column]}: ` : "",
    element("strong", "errors", counted(errors, "error")),
    score === null ? "" : `, F1 ${(100 * score).toFixed(1)}`,
  );
}

// A transcript is drawn only while it is open, which keeps a whole test set quick.
function prepare(dialogue) {
  dialogue.text = [dialogue.id, ...dialogue.speakers, ...dialogue.pieces.map((pieces) => pieces.join(""))]
    .join("\n")
    .toLowerCase();
  dialogue.tallies = element("span", "tallies");
  dialogue.body = element("div", "");
  const length = element("span", "note", counted(dialogue.pieces.length, "turn"));
  const summary = element("summary", "", element("strong", "id", dialogue.id), length, dialogue.tallies);
  dialogue.node = element("details", "dialogue", summary, dialogue.body);
  dialogue.node.addEventListener("toggle", () => {
    if (dialogue.node.open) drawTranscript(dialogue, readControls());
    else dialogue.body.replaceChildren();
  });
  dialogue.body.addEventListener("click", (event) => choose(dialogue, event.target));
  dialogue.body.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose(dialogue, event.target);
  });
}

const SORT_KEYS = {
  errors: ({ errors }) => -sum(errors),
  score: ({ scores }) => Math.min(...scores.map((score) => score ?? 2)),
  gap: ({ errors }) => -Math.abs(errors[0] - errors.at(-1)),
  corpus: () => 0,
};

function update() {
  const view = readControls();
  const key = SORT_KEYS[view.sort];
  const shown = dialogues
    .filter((dialogue) => dialogue.text.includes(view.search))
    .map((dialogue) => ({
      dialogue,
      errors: view.systems.map((column) => dialogue.columns[column].filter(view.counts).length),
      scores: view.systems.map((column) => dialogue.scores[column - 1]),
    }))
    .filter(({ errors }) => sum(errors) || !(view.filtered || view.onlyErrors))
    .sort((a, b) => key(a) - key(b));
  const list = document.createDocumentFragment();
  for (const { dialogue, errors } of shown) {
    dialogue.tallies.replaceChildren(...view.systems.map((column, i) => tally(dialogue, column, errors[i])));
    if (dialogue.node.open) drawTranscript(dialogue, view);
    list.append(dialogue.node);
  }
  byId("list").replaceChildren(list);
  const total = counted(sum(shown.flatMap(({ errors }) => errors)), "error");
  byId("shown").textContent = `${shown.length.toLocaleString("en")} of ${counted(dialogues.length, "dialogue")}, with ${total}.`;
}

dialogues.forEach(prepare);
byId("controls").addEventListener("input", update);
update();
byId("list").firstElementChild.open = true;
