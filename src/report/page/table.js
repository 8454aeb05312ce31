// The table of rows. Only the lines in sight are in the document, so its size costs nothing to scroll.
"use strict";

/** @typedef {"name" | "file" | "machine" | "policy" | "scheduler" | "reason" | "bottleneck" | "status"} TextField */
/** @typedef {"rate" | "seed" | "ops" | "bound" | "ii" | "stages" | "live" | "cost" | "time" | "view" | "gap"} FigureField */
/** @typedef {Record<TextField, string> & Record<FigureField, number | null>} Row */
/** @typedef {[field: keyof Row, heading: string, width: number]} Column */

const ROW_HEIGHT = 28;
const ROWS_DRAWN = 80;

/** @type {Column[]} */
const COLUMNS = [
  ["name", "Loop", 20],
  ["machine", "Machine", 14],
  ["policy", "Policy", 12],
  ["rate", "Rate", 5],
  ["scheduler", "Scheduler", 12],
  ["seed", "Seed", 5],
  ["status", "Status", 7],
  ["ops", "Ops", 5],
  ["bound", "Bound", 6],
  ["ii", "II", 4],
  ["gap", "Gap", 5],
  ["stages", "Stages", 7],
  ["live", "Live", 5],
  ["cost", "Cost", 6],
  ["time", "Time µs", 8],
  ["bottleneck", "Bottleneck", 10],
];

/** @type {[rowsInChunk: number, total: number, texts: string[], rows: [number[], string, (number | null)[], (number | null)[]][]]} */
const [rowsInChunk, total, texts, packed] = JSON.parse(find("#data").textContent ?? "");

/** @type {Row[]} */
const allRows = packed.map(([named, status, [rate, seed, ops, bound, ii, stages, live], [cost, time, view]]) => {
  const [name, file, machine, policy, scheduler, reason, bottleneck] = named.map((position) => texts[position]);
  const gap = ii === null || bound === null ? null : ii - bound;
  return {
    name,
    file,
    machine,
    policy,
    scheduler,
    reason,
    bottleneck,
    status,
    rate,
    seed,
    ops,
    bound,
    ii,
    stages,
    live,
    cost,
    time,
    view,
    gap,
  };
});
const columns = COLUMNS.filter(([field]) => allRows.some((row) => row[field] !== null && row[field] !== ""));
const filterBox = /** @type {HTMLInputElement} */ (find("#filter"));
let sortedRows = allRows;
let shownRows = allRows;

/** @type {(row: Row, field: keyof Row) => string} */
function spell(row, field) {
  const value = row[field];
  if (typeof value !== "number") return value ?? "";
  return field === "time" ? value.toFixed(1) : field === "cost" ? value.toFixed(2) : String(value);
}

/** @param {keyof Row} field */
const alignment = (field) => (typeof allRows[0][field] === "string" ? "" : "figure");

/** @param {Row} row */
function line(row) {
  const cells = columns.map(([field]) =>
    html("td", { class: field === "status" ? `status-${row.status}` : alignment(field), title: spell(row, field) }, [
      spell(row, field),
    ]),
  );
  const element = html("tr", { tabindex: 0 }, cells);
  element.onclick = () => {
    const facts = columns.slice(1).filter(([field]) => spell(row, field));
    void showLoop(row, facts.map(([field, heading]) => `${heading} ${spell(row, field)}`).join(" · "), rowsInChunk);
  };
  element.onkeyup = (event) => event.key === "Enter" && element.click();
  return element;
}

let firstDrawn = -1;

function drawRows() {
  // Moving in blocks keeps the focus on a line while it scrolls into sight.
  const first = Math.max(
    0,
    Math.min(shownRows.length - ROWS_DRAWN, 16 * Math.floor(find("#scroller").scrollTop / ROW_HEIGHT / 16) - 8),
  );
  if (first === firstDrawn) return;
  firstDrawn = first;
  const lines = shownRows.slice(first, first + ROWS_DRAWN).map(line);
  const spacer = (/** @type {number} */ rows) => html("tr", { style: `height: ${rows * ROW_HEIGHT}px` });
  find("#rows tbody").replaceChildren(spacer(first), ...lines, spacer(shownRows.length - first - lines.length));
}

/**
 * One term of the filter: a comparison such as `gap>0`, or a word that some text of the row holds.
 * @param {string} term
 * @returns {(row: Row) => boolean}
 */
function matcher(term) {
  const [, name, relation, limit] = /^([a-z]+)(<=|>=|<|>|=)([\d.]+)$/.exec(term) ?? [];
  const field = COLUMNS.find(([known]) => known === name)?.[0];
  if (field) {
    return (row) => {
      const sign = Math.sign(Number(row[field] ?? NaN) - Number(limit));
      return relation.includes(["<", "=", ">"][sign + 1] ?? "none");
    };
  }
  const holders = new Set(texts.filter((text) => text.toLowerCase().includes(term)));
  return (row) =>
    row.status.includes(term) ||
    [row.name, row.file, row.machine, row.policy, row.scheduler, row.reason, row.bottleneck].some((text) =>
      holders.has(text),
    );
}

function applyFilter() {
  const tests = filterBox.value.toLowerCase().split(/\s+/).filter(Boolean).map(matcher);
  shownRows = sortedRows.filter((row) => tests.every((test) => test(row)));
  const beyond = total > allRows.length ? `; the other ${total - allRows.length} are in results.csv` : "";
  find("#count").textContent = `${shownRows.length} of ${allRows.length} rows${beyond}`;
  find("#scroller").scrollTop = 0;
  firstDrawn = -1;
  drawRows();
}

/** Sorts by a column, or reverses its order. Rows with no value go last. @type {(field: keyof Row, heading: HTMLElement) => void} */
function sortBy(field, heading) {
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of document.querySelectorAll("#rows th")) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  sortedRows = sortedRows.toSorted((a, b) => {
    const [x, y] = [a[field], b[field]];
    return x === y ? 0 : x === null ? 1 : y === null ? -1 : x < y ? -direction : direction;
  });
  applyFilter();
}

const totalWidth = columns.reduce((sum, column) => sum + column[2], 0);
const headings = columns.map(([field, title, width]) => {
  const style = `width: ${(100 * width) / totalWidth}%`;
  const heading = html("th", { scope: "col", class: alignment(field), style }, [html("button", {}, [title])]);
  heading.onclick = () => sortBy(field, heading);
  return heading;
});
find("#rows thead").append(html("tr", {}, headings));
find("#scroller").onscroll = drawRows;
filterBox.oninput = applyFilter;
applyFilter();
