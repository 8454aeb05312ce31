// One loop's view, from the data that `sweep/view.rs` wrote.
"use strict";

/** @typedef {[from: number, to: number, latency: number, distance: number, isData: number, isCritical: number]} Edge */
/**
 * @typedef {object} Graph
 * @property {[name: string, count: number][]} resources
 * @property {[name: string, uses: number[][]][]} classes
 * @property {[name: string, kind: number, line: number][]} ops
 * @property {Edge[]} edges
 * @property {[firstLine: number, text: string] | null} source
 */
/** @typedef {{times: number[] | null, attempts: [first: number, last: number, why: string][]}} Schedule */

const MAX_TABLE_LINES = 256;
const MAX_TABLE_COLUMNS = 40;

/** @type {Map<number, {graphs: {graph: Graph}[], schedules: ([number, Schedule] | null)[]}>} */
const chunks = new Map();

/** Each file of views calls this. @type {(chunk: number, graphs: {graph: Graph}[], schedules: ([number, Schedule] | null)[]) => void} */
const addViews = (chunk, graphs, schedules) => void chunks.set(chunk, { graphs, schedules });

/** Loads by script, since a page opened from a file may not fetch. @param {number} chunk */
async function loadChunk(chunk) {
  if (!chunks.has(chunk)) {
    const script = html("script", { src: `views/${chunk}.js` });
    await new Promise((settle) => {
      script.onload = script.onerror = settle;
      document.head.append(script);
    });
  }
  return chunks.get(chunk);
}

/** @type {(graph: Graph, op: number) => string} */
function describeOp(graph, op) {
  const [name, kind, line] = graph.ops[op];
  return `${name}: ${graph.classes[kind][0]}${line ? `, line ${line}` : ""}`;
}

/**
 * A table with a line for each slot, in which each cell lists ops.
 * @param {Graph} graph
 * @param {number} ii
 * @param {[key: number, heading: string][]} columns
 * @param {[slot: number, key: number, op: number, units: number][]} entries
 * @param {(key: number, units: number) => string} shade
 */
function slotTable(graph, ii, columns, entries, shade) {
  const [cells, critical] = [Map.groupBy(entries, ([slot, key]) => `${slot} ${key}`), criticalOps(graph)];
  const shown = columns.slice(0, MAX_TABLE_COLUMNS);
  const cell = (/** @type {number} */ slot, /** @type {number} */ key) => {
    const held = cells.get(`${slot} ${key}`) ?? [];
    const ops = held.flatMap(([, , op]) => [
      html("span", { class: critical.has(op) ? "op critical" : "op", title: describeOp(graph, op) }, [
        graph.ops[op][0],
      ]),
      " ",
    ]);
    return html(
      "td",
      {
        class: shade(
          key,
          held.reduce((sum, entry) => sum + entry[3], 0),
        ),
      },
      ops,
    );
  };
  const head = html(
    "tr",
    {},
    ["Slot", ...shown.map((column) => column[1])].map((text) => html("th", {}, [text])),
  );
  const lines = range(Math.min(ii, MAX_TABLE_LINES)).map((slot) =>
    html("tr", {}, [html("th", {}, [String(slot)]), ...shown.map(([key]) => cell(slot, key))]),
  );
  const isCut = lines.length < ii || shown.length < columns.length;
  const note = `${lines.length} of ${ii} slots and ${shown.length} of ${columns.length} columns are shown.`;
  return [
    html("div", { class: "wide" }, [html("table", { class: "grid" }, [head, ...lines])]),
    html("p", { class: "note" }, isCut ? [note] : []),
  ];
}

/** @type {(graph: Graph, times: number[], ii: number) => Child[]} */
function stagesTable(graph, times, ii) {
  const stages = [...new Set(times.map((time) => Math.floor(time / ii)))].sort((a, b) => a - b);
  return slotTable(
    graph,
    ii,
    stages.map((stage) => [stage, `Stage ${stage}`]),
    times.map((time, op) => [time % ii, Math.floor(time / ii), op, 1]),
    () => "",
  );
}

/** @type {(graph: Graph, times: number[], ii: number) => Child[]} */
function reservationTable(graph, times, ii) {
  /** @type {[number, number, number, number][]} */
  const entries = times.flatMap((time, op) =>
    graph.classes[graph.ops[op][1]][1].flatMap(([resource, start, cycles, units]) =>
      range(cycles).map(
        (cycle) => /** @type {[number, number, number, number]} */ ([(time + start + cycle) % ii, resource, op, units]),
      ),
    ),
  );
  const used = [...new Set(entries.map((entry) => entry[1]))].sort((a, b) => a - b);
  return slotTable(
    graph,
    ii,
    used.map((resource) => [resource, `${graph.resources[resource][0]} ×${graph.resources[resource][1]}`]),
    entries,
    (resource, units) => (units === graph.resources[resource][1] ? "full" : units > 0 ? "used" : ""),
  );
}

/** @type {(title: string, parts: Child[]) => HTMLElement} */
const part = (title, parts) => html("section", {}, [html("h3", {}, [title]), ...parts]);

/** @type {(graph: Graph, schedule: Schedule, ii: number) => HTMLElement[]} */
function viewParts(graph, { times, attempts }, ii) {
  const parts = [];
  if (graph.source) {
    const [first, text] = graph.source;
    const numbered = text.split("\n").map((line, index) => `${String(first + index).padStart(4)}  ${line}`);
    parts.push(part("Source", [html("pre", {}, [numbered.join("\n")])]));
  }
  if (attempts.length > 0) {
    const items = attempts.map(([first, last, why]) =>
      html("li", {}, [`II ${first}${last > first ? ` to ${last}` : ""}: ${why}`]),
    );
    parts.push(part("IIs with no schedule", [html("ul", {}, items)]));
  }
  if (times) {
    parts.push(part("Stages", stagesTable(graph, times, ii)));
    parts.push(part("Reservation table (full cells are orange)", reservationTable(graph, times, ii)));
    parts.push(part("Lifetimes", lifetimesDiagram(graph, times, ii)));
  }
  return [...parts, part("Dependence graph", graphDiagram(graph))];
}

/** @type {(row: Row, facts: string, rowsInChunk: number) => Promise<void>} */
async function showLoop(row, facts, rowsInChunk) {
  const parts = [
    html("h2", {}, [row.name]),
    html("p", { class: "note" }, [row.file]),
    html("p", {}, [facts]),
    html("p", {}, [row.reason]),
  ];
  if (row.view !== null) {
    const chunk = await loadChunk(Math.floor(row.view / rowsInChunk));
    const view = chunk?.schedules[row.view % rowsInChunk];
    if (chunk && view) parts.push(...viewParts(chunk.graphs[view[0]].graph, view[1], row.ii ?? 0));
    else parts.push(html("p", {}, ["The schedule is in the sweep's views folder, which is not beside this page."]));
  }
  find("#view").replaceChildren(...parts);
  /** @type {HTMLDialogElement} */ (find("#loop")).showModal();
  find("#loop").scrollTop = 0;
}
