"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });

// Numbers come before names, as 9 before "infinite".
function compare(a, b) {
  const [x, y] = [a.dataset.n, b.dataset.n];
  if (x !== undefined && y !== undefined) return x - y;
  return (x === undefined) - (y === undefined) || collator.compare(a.textContent, b.textContent);
}

function sortBy(head) {
  const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of head.parentElement.cells) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = head.closest("table").tBodies[0];
  const cells = Array.from(body.rows, (row) => row.cells[head.cellIndex]);
  // An empty cell stays last in either direction.
  cells.sort((a, b) => !a.textContent - !b.textContent || sign * compare(a, b));
  body.replaceChildren(...cells.map((cell) => cell.parentElement));
}

function openDesign(hash) {
  const target = document.getElementById(hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

document.addEventListener("click", ({ target }) => {
  const head = target.closest(".sortable th");
  if (head) sortBy(head);
  if (target.hash) openDesign(target.hash);
});
openDesign(location.hash);
