// Finds whole words in the transcripts, the speakers' names and the dialogues' ids.

let currentMatch = null;
let openedByFind = null;

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const LETTER = "[\\p{L}\\p{M}\\p{N}]";

function searchPattern(query) {
  const characters = [...query.trim()];
  if (!characters.length) return null;
  const isWordEdge = (character) => new RegExp(LETTER, "u").test(character) && !UNSPACED.test(character);
  const body = characters
    .join("")
    .replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")
    .replace(/\s+/g, "\\s+")
    // A corpus of tokens alone has "do n't" and "I 'm".
    .replace(/(?<=\p{L})(?=n['’]t)|(?<=\p{L})(?=['’]\p{L})/giu, " ?")
    .replace(/['’‘ʼ]/g, "['’‘ʼ]")
    .replace(/["“”]/g, '["“”]');
  const before = isWordEdge(characters[0]) ? `(?<!${LETTER})` : "";
  const after = isWordEdge(characters.at(-1)) ? `(?!${LETTER})` : "";
  return new RegExp(before + body + after, "giu");
}

function findMatches(dialogue, pattern) {
  if (!pattern) return [];
  const within = (text, field, turn) =>
    [...text.matchAll(pattern)].map(({ index, 0: found }) => ({ dialogue, field, turn, from: index, to: index + found.length }));
  return [
    ...within(dialogue.id, "id"),
    ...dialogue.pieces.flatMap((pieces, turn) => [
      ...within(dialogue.speakers[turn], "speaker", turn),
      ...within(pieces.join(""), "text", turn),
    ]),
  ];
}

const allMatches = () => listing.flatMap((dialogue) => dialogue.matches);

function stepMatch(step) {
  const matches = allMatches();
  const next = (matches.indexOf(currentMatch) + step) % matches.length;
  showMatch(isInSight(document.querySelector("mark.current")) ? next : matches.indexOf(nearest(matches, step)));
}

function showMatch(index) {
  const matches = allMatches();
  currentMatch = matches.at(index) ?? matches[0];
  if (!currentMatch) return;
  const { dialogue } = currentMatch;
  if (openedByFind && openedByFind !== dialogue) openedByFind.node.open = false;
  if (openedByFind !== dialogue) openedByFind = dialogue.node.open ? null : dialogue;
  show(dialogue);
  for (const node of document.querySelectorAll("mark")) node.classList.toggle("current", node.match === currentMatch);
  cursor = document.querySelector("mark.current");
  cursor.scrollIntoView({ block: "center" });
  byId("position").textContent = `${matches.indexOf(currentMatch) + 1} of ${matches.length}`;
  writeAddress();
}
