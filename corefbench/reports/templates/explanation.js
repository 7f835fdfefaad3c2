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

function claim(mark) {
  const [system, earlier] = [columnNames[mark.column], antecedentOf(mark)];
  if (!mark.entities.length) return `${system} does not mark ${wordsOf(mark)}.`;
  if (mark.entities.length > 1) return `${system} takes ${wordsOf(mark)} for entities ${listed.format(mark.entities)}.`;
  if (mark.leftOut === "zero") return `${system} puts ${wordsOf(mark)} in entity ${mark.entities[0]}.`;
  if (!earlier) return `${system} starts an entity with ${wordsOf(mark)}.`;
  const gold = counterpart(earlier, GOLD);
  const truth = gold ? `, which is ${named(gold)} in the gold` : ", which is no mention in the gold";
  return `${system} links ${wordsOf(mark)} to ${located(earlier)}${labelled ? truth : ""}.`;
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
  return earlier ? `${is}, and its antecedent is ${located(earlier)}.` : `${is}, with no antecedent.`;
}

function explanation(mark) {
  const sentences = [mark.column !== GOLD && claim(mark), labelled && truth(mark)];
  if (mark.rightEntity) {
    sentences.push("The number still agrees, because the predicted entity as a whole matches that one best.");
  }
  const text = sentences.filter(Boolean).join(" ");
  return mark.error ? [element("span", "tag error", mark.error), ` ${text}`] : [text];
}
