"use strict";
// Draws a dialogue. Text from a corpus or a user only ever enters the page as a text node.

const byId = (id) => document.getElementById(id);
const { dialogues, columnNames, labelled } = JSON.parse(byId("data").textContent);
const GOLD = 0;
const ZERO = "∅";

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);

// `text` stands at `offset` in the string that `matches` were found in.
function highlighted(text, matches, offset = 0) {
  const nodes = [];
  let done = 0;
  for (const match of matches) {
    const [from, to] = [Math.max(match.from - offset, 0), Math.min(match.to - offset, text.length)];
    if (from >= to) continue;
    const node = element("mark", "", text.slice(from, to));
    node.match = match;
    nodes.push(text.slice(done, from), node);
    done = to;
  }
  return [...nodes, text.slice(done)];
}

// Steps of the golden angle keep near numbers, as of nested mentions, far apart in colour.
function hueOf(labels) {
  const steps = labels.reduce((sum, label) => (7 * sum + Number(label.replace("x", "5"))) % 9973, 0);
  return (72 + 137.5 * steps) % 360;
}

function mentionNode(mark) {
  const node = element("span", "mention");
  node.classList.toggle("absent", !mark.entities.length);
  node.classList.toggle("unscored", Boolean(mark.leftOut) && !mark.error);
  if (mark.entities.length) node.style.setProperty("--hue", hueOf(mark.entities));
  node.tabIndex = -1;
  node.role = "button";
  node.ariaPressed = "false";
  node.mark = mark;
  mark.nodes.push(node);
  return node;
}

function annotate(node, view) {
  const { entities, error, leftOut, rightEntity } = node.mark;
  if (entities.length) node.append(element("sub", "", entities.join("+")));
  if (error) node.append(element("span", `tag error${view.counts(node.mark) ? "" : " filtered"}`, error));
  if (leftOut) node.append(element("span", "tag", leftOut));
  if (rightEntity) node.append(element("span", "tag", "right entity"));
}

// Spans may cross, and elements cannot: a span is closed and opened again where another ends in it.
function markedText(pieces, spans, matches, view) {
  const cell = element("div", "cell");
  const outerFirst = [...spans].sort((a, b) => a.start - b.start || b.end - a.end);
  const open = [];
  let offset = 0;
  pieces.forEach((piece, index) => {
    const covering = outerFirst.filter(({ start, end }) => 2 * start < index && index < 2 * end);
    const stale = open.findIndex(({ span }, depth) => span !== covering[depth]);
    if (stale >= 0) open.length = stale;
    const innermost = () => open.at(-1)?.node ?? cell;
    for (const span of covering.slice(open.length)) {
      const node = mentionNode(span.mark);
      innermost().append(node);
      open.push({ span, node });
    }
    innermost().append(...highlighted(piece, matches, offset));
    offset += piece.length;
    for (const { span, node } of open) if (2 * span.end - 1 === index) annotate(node, view);
    for (const { mark } of spans.filter(({ start, end }) => start === end && 2 * start === index)) {
      const node = mentionNode(mark);
      node.append(ZERO);
      annotate(node, view);
      innermost().append(node, " ");
    }
  });
  return cell;
}

function drawTranscript(dialogue, view) {
  const spansOfTurn = dialogue.pieces.map(() => view.columns.map(() => []));
  view.columns.forEach((column, place) => {
    for (const mark of dialogue.columns[column]) {
      for (const [turn, start, end] of mark.parts) spansOfTurn[turn][place].push({ mark, start, end });
    }
  });
  dialogue.rows = spansOfTurn.map((spans, turn) => {
    const found = (field) => dialogue.matches.filter((match) => match.turn === turn && match.field === field);
    const name = highlighted(dialogue.speakers[turn], found("speaker"));
    const cells = view.columns.map((column, place) => {
      const cell = markedText(dialogue.pieces[turn], spans[place], found("text"), view);
      cell.dataset.column = columnNames[column];
      return cell;
    });
    const speaker = element("div", "speaker", element("span", "note", turn), ...name);
    return element("div", spans.flat().length && cells.length > 1 ? "turn" : "turn plain", speaker, ...cells);
  });
  const titles = [dialogue.id, ...view.columns.map((column) => columnNames[column])];
  const remark = dialogue.unscored
    ? [element("p", "remark", "The gold has nothing to score here, so whatever a system links is spurious.")]
    : [];
  const heading = element("div", "turn heading", ...titles.map((title) => element("div", "", title)));
  dialogue.body.replaceChildren(heading, ...remark, ...dialogue.rows);
}

// The same mention in a column, if that has it.
const counterpart = (mark, column) => mark.dialogue.places[column].get(mark.place);
const antecedentOf = (mark) => mark && mark.dialogue.columns[mark.column][mark.antecedent];
const rightAntecedent = (mark) => antecedentOf(counterpart(mark, GOLD));

// An error makes no sense without the turns that it points to, so those stay.
function hideTurns(dialogue, view, chosen) {
  const errors = view.systems.flatMap((column) => dialogue.columns[column].filter(view.counts));
  const withErrors = new Set(errors.map((mark) => mark.turn));
  const marks = chosen?.dialogue === dialogue ? [...errors, chosen] : errors;
  const context = marks.flatMap((mark) => [mark, antecedentOf(mark), rightAntecedent(mark)]);
  const needed = new Set([...context, ...dialogue.matches].map((found) => found?.turn));
  dialogue.rows.forEach((row, turn) => {
    row.hidden = view.onlyErrors && !needed.has(turn);
    row.classList.toggle("context", view.onlyErrors && !withErrors.has(turn));
  });
}
