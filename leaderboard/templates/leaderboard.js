"use strict";

// A cell sorts by its data-value if it has one, else by its text. An empty value goes last.
function sortKey(cell) {
  const { value } = cell.dataset;
  if (value === undefined) return cell.textContent.trim();
  return value === "" ? null : Number(value);
}

// Equal cells keep the order of the ranking, whatever was sorted before.
const ranking = new Map([...document.querySelectorAll(".sortable tbody tr")].map((row, i) => [row, i]));

function sortBy(heading) {
  const reverse = { ascending: "descending", descending: "ascending" };
  const order = reverse[heading.getAttribute("aria-sort")] ?? heading.dataset.order;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);

  const body = heading.closest("table").tBodies[0];
  const sign = order === "ascending" ? 1 : -1;
  const rows = [...body.rows].sort((one, other) => ranking.get(one) - ranking.get(other));
  rows.sort((one, other) => {
    const [a, b] = [one, other].map((row) => sortKey(row.cells[heading.cellIndex]));
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
  });
  body.append(...rows);
}

for (const heading of document.querySelectorAll(".sortable thead th")) {
  heading.addEventListener("click", () => sortBy(heading));
}

const filters = document.querySelector("#filters");
const nameOf = (row) => row.querySelector(".name");

// A row without a latency cannot be known to fit a budget.
function fits(row) {
  const { trained, budget, measure, system } = filters.elements;
  const ms = row.querySelector(`.${measure.value}`)?.dataset.value;
  return (
    (!trained.checked || row.querySelector(".trained").textContent === "yes") &&
    (budget.value === "" || (Boolean(ms) && Number(ms) <= Number(budget.value))) &&
    nameOf(row).textContent.toLowerCase().includes(system.value.trim().toLowerCase())
  );
}

function filter() {
  for (const row of ranking.keys()) row.hidden = !fits(row);
  for (const board of document.querySelectorAll(".board")) {
    const rows = [...board.querySelectorAll("tbody tr:not([hidden])")];
    const names = new Set(rows.map((row) => nameOf(row).textContent));
    for (const point of board.querySelectorAll(".point")) point.classList.toggle("unfit", !names.has(point.dataset.system));
  }
  const first = document.querySelector(".board");
  const rows = [...ranking.keys()].filter((row) => first.contains(row));
  const best = rows.find((row) => !row.hidden);
  const pick = document.querySelector("#pick");
  if (!rows.some((row) => row.hidden)) pick.replaceChildren();
  else if (!best) pick.replaceChildren("No system in the first table fits.");
  else {
    const link = nameOf(best).querySelector("a").cloneNode();
    link.textContent = "How to run it";
    pick.replaceChildren(`The best that fits is ${nameOf(best).textContent}. `, link);
  }
}

function reveal(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  if (target?.tagName !== "DETAILS") return false;
  target.open = true;
  target.scrollIntoView();
  target.querySelector("summary").focus({ preventScroll: true });
  return true;
}

filters.hidden = false;
filters.addEventListener("input", filter);
filters.addEventListener("submit", (event) => event.preventDefault());
addEventListener("pageshow", filter);
addEventListener("hashchange", () => reveal(location.hash));
// A second click on one link changes no address, though its target may have been closed since.
addEventListener("click", (event) => event.target.hash === location.hash && reveal(location.hash) && event.preventDefault());
reveal(location.hash);
