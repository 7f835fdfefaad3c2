// The search takes a leading "-" for "without", and fails on two. So the query that goes to its
// worker asks for all the words of a flag instead: `--skip-replay` becomes `+skip* +replay*`.
{
  const post = Worker.prototype.postMessage;
  const required = (flag) => flag.replace(/\W+(\w*)/g, (_, word) => (word ? ` +${word}*` : " "));
  Worker.prototype.postMessage = function ({ type, data }) {
    if (typeof data === "string") data = data.replace(/(^|\s)["`]?-\S*/g, required);
    post.call(this, { type, data });
  };
}
