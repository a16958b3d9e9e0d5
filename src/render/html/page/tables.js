// Sorts, searches and unfolds the tables that the page came with.

const byName = new Intl.Collator("en", { numeric: true });

/** Cells without a figure come last, in either direction. */
function sortedRows(rows, column, direction) {
  const cells = rows.map((row) => row.cells[column]);
  const hasFigures = cells.some((cell) => "value" in cell.dataset);
  const keyed = cells.map((cell) => ({
    row: cell.parentElement,
    key: hasFigures ? Number(cell.dataset.value) : cell.textContent,
  }));
  keyed.sort((a, b) => {
    if (!hasFigures) return direction * byName.compare(a.key, b.key);
    return Number.isNaN(a.key) - Number.isNaN(b.key) || direction * (a.key - b.key);
  });
  return keyed.map(({ row }) => row);
}

function makeSortable(frame, sortBy) {
  const headings = [...frame.querySelectorAll("th")];
  const body = frame.querySelector("tbody");
  headings.forEach((heading, column) => {
    const isName = heading.classList.contains("name");
    if (!isName && !body.querySelector(`td:nth-child(${column + 1})[data-value]`)) return;
    const sort = () => {
      const now = heading.getAttribute("aria-sort");
      const ascends = now ? now === "descending" : isName;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", ascends ? "ascending" : "descending");
      sortBy(column, ascends ? 1 : -1);
    };
    heading.replaceChildren(button(heading.textContent, sort));
  });
}

function setUpTable(frame) {
  const body = frame.querySelector("tbody");
  const search = frame.querySelector("input");
  const folded = Number(frame.dataset.folded);
  let rows = [...body.rows];
  let isUnfolded = false;
  const count = element("span.remark");
  const unfold = button("", () => {
    isUnfolded = !isUnfolded;
    show();
  });

  function show() {
    const words = (search?.value ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    let found = 0;
    for (const row of rows) {
      const named = row.cells[0].querySelector("details code") ?? row.cells[0];
      const name = words.length > 0 ? named.textContent.toLowerCase() : "";
      const matches = words.every((word) => name.includes(word));
      row.hidden = !matches || (++found > folded && !isUnfolded);
    }
    const all = `${formatWhole(rows.length)} ${frame.dataset.noun}${rows.length === 1 ? "" : "s"}`;
    count.textContent = words.length > 0 ? `${formatWhole(found)} of ${all} match` : "";
    unfold.textContent = isUnfolded ? "Show fewer" : `Show all ${formatWhole(found)}`;
    unfold.hidden = found <= folded;
  }

  if (rows.length > 1) {
    makeSortable(frame, (column, direction) => {
      rows = sortedRows(rows, column, direction);
      body.replaceChildren(...rows);
      show();
    });
  }
  if (!search) return;
  search.addEventListener("input", show);
  frame.querySelector(".card").after(element("div.foot", unfold, count));
  show();
}
