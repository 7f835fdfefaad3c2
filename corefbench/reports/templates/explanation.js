// Says in words what a system and the gold make of one mention.

const listed = new Intl.ListFormat("en");
const ORDINAL = new Intl.PluralRules("en", { type: "ordinal" });

function wordsOf({ dialogue, parts }) {
  const words = ([turn, start, end]) => dialogue.pieces[turn].slice(2 * start + 1, 2 * end).join("") || ZERO;
  return `“${parts.map(words).join(" … ")}”`;
}

// A turn may hold the same word several times, as mentions of different entities.
function located(mark) {
  const [turn, start, end] = mark.parts[0];
  const tokens = mark.dialogue.pieces[turn].filter((_, index) => index % 2);
  const own = tokens.slice(start, end);
  const starts = [...tokens.keys()].filter((at) => own.every((token, i) => token === tokens[at + i]));
  const nth = starts.indexOf(start) + 1;
  const suffix = { one: "st", two: "nd", few: "rd", other: "th" }[ORDINAL.select(nth)];
  return `${own.length && starts.length > 1 ? `the ${nth}${suffix} ` : ""}${wordsOf(mark)} in turn ${turn}`;
}

const named = ({ dialogue, entities }) => listed.format(entities.map((label) => dialogue.names[label]));

// Of a mention that has no antecedent, this is all that tells it from a singleton.
function sequel(mark) {
  const later = mark.dialogue.columns[mark.column].find((other) => antecedentOf(other) === mark);
  return later ? `, and its next mention is ${located(later)}` : "";
}

function claim(mark) {
  const [system, words, earlier] = [columnNames[mark.column], wordsOf(mark), antecedentOf(mark)];
  if (!mark.entities.length) return `${system} does not mark ${words}.`;
  if (mark.entities.length > 1) return `${system} takes ${words} for entities ${listed.format(mark.entities)}.`;
  if (mark.leftOut === "zero") return `${system} puts ${words} in entity ${mark.entities[0]}.`;
  if (mark.leftOut === "singleton") return `${system} leaves ${words} alone in its entity.`;
  if (!earlier) return `${system} starts an entity with ${words}${sequel(mark)}.`;
  const gold = counterpart(earlier, GOLD);
  return `${system} links ${words} to ${located(earlier)}, which is ${gold ? named(gold) : "no mention"} in the gold.`;
}

function resolution(mark) {
  const [words, earlier] = [wordsOf(mark), antecedentOf(mark)];
  let outcome = `resolves ${words} to ${mark.name} (${mark.entities.join("+")})`;
  if (!mark.name) outcome = `leaves ${words} unresolved: nothing has named it so far`;
  else if (!earlier && words === `“${mark.name}”`) outcome = `starts an entity with ${words}`;
  const link = earlier ? ` It is linked to ${located(earlier)}.` : "";
  const confidence = "confidence" in mark ? ` Confidence: ${mark.confidence.toFixed(3)}.` : "";
  return `${columnNames[mark.column]} ${outcome}.${link}${confidence}`;
}

function truth(mark) {
  const gold = counterpart(mark, GOLD);
  const onSameWords = (other) => String(other.parts) === String(mark.parts);
  if (!gold && mark.dialogue.columns[GOLD].some(onSameWords)) {
    return "The gold has a mention on these words, but the rules do not pair the two, as when their heads differ.";
  }
  if (!gold) return `In the gold, ${wordsOf(mark)} is no mention.`;
  const paired = onSameWords(gold) ? "" : `It counts as the gold’s ${wordsOf(gold)}. `;
  const is = `${paired}In the gold, ${wordsOf(gold)} is ${named(gold)}`;
  if (gold.leftOut) return `${is}: a ${gold.leftOut}, which is not scored.`;
  if (gold.entities.length > 1) return `${is}.`;
  const earlier = antecedentOf(gold);
  return earlier ? `${is}, and its antecedent is ${located(earlier)}.` : `${is}, with no antecedent${sequel(gold)}.`;
}

function explanation(mark) {
  if (!labelled) return [resolution(mark)];
  const sentences = [mark.column !== GOLD && claim(mark), truth(mark)];
  if (mark.error === "missed" && mark.leftOut) {
    sentences.push(`The rules drop a predicted ${mark.leftOut}, so it counts as missed.`);
  }
  if (mark.rightEntity) {
    sentences.push("The number still agrees, because the predicted entity as a whole matches that one best.");
  }
  const text = sentences.filter(Boolean).join(" ");
  return mark.error ? [element("span", "tag error", mark.error), ` ${text}`] : [text];
}
