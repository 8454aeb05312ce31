// The drawings of one loop: its values' lifetimes, and its dependence graph.
"use strict";

const MAX_LIFETIMES = 300;
const MAX_NODES = 80;

/** @type {(width: number, height: number, parts: Child[]) => HTMLElement} */
const diagram = (width, height, parts) =>
  html("div", { class: "wide" }, [svg("svg", { class: "diagram", width, height }, parts)]);

/** @param {string} name */
const clip = (name) => (name.length > 16 ? `${name.slice(0, 15)}…` : name);

/**
 * A bar for each value, from its op's issue to its last reader's, over lines that divide the stages.
 * @param {Graph} graph
 * @param {number[]} times
 * @param {number} ii
 */
function lifetimesDiagram(graph, times, ii) {
  const ends = [...times];
  for (const [from, to, , distance, isData] of graph.edges) {
    if (isData) ends[from] = Math.max(ends[from], times[to] + distance * ii);
  }
  const values = range(times.length).filter((op) => ends[op] > times[op]);
  const shown = values.sort((a, b) => times[a] - times[b]).slice(0, MAX_LIFETIMES);
  const last = Math.max(ii, ...shown.map((op) => ends[op]));
  const [left, top, pitch, scale] = [120, 20, 15, Math.min(28, 420 / last)];
  const height = top + shown.length * pitch + 4;
  const step = ii * Math.ceil(40 / (ii * scale));
  const rules = range(Math.floor(last / step) + 1).flatMap((index) => {
    const x = left + index * step * scale;
    return [
      svg("line", { class: "rule", x1: x, x2: x, y1: top - 4, y2: height }),
      svg("text", { x, y: 8, "text-anchor": "middle" }, [String(index * step)]),
    ];
  });
  const bars = shown.flatMap((op, line) => {
    const [x, y, name] = [left + times[op] * scale, top + line * pitch, graph.ops[op][0]];
    const title = svg("title", {}, [`${name}: cycles ${times[op]} to ${ends[op]}`]);
    return [
      svg("text", { x: left - 8, y: y + 5, "text-anchor": "end" }, [clip(name)]),
      svg("rect", { class: "life", x, y, width: Math.max(1, (ends[op] - times[op]) * scale), height: 10 }, [title]),
    ];
  });
  const note = shown.length < values.length ? ` The first ${shown.length} of ${values.length} values are shown.` : "";
  return [
    diagram(left + last * scale + 30, height, [...rules, ...bars]),
    html("p", { class: "note" }, [`Cycles for which each value needs a register.${note}`]),
  ];
}

/**
 * The ops to draw: all of a small graph, and of a large one the critical cycle and then its neighbours.
 * @param {Graph} graph
 */
function opsToDraw(graph) {
  const critical = criticalOps(graph);
  const near = graph.edges
    .filter(([from, to]) => critical.has(from) || critical.has(to))
    .flatMap(([from, to]) => [from, to]);
  const rest = graph.ops.length <= MAX_NODES || critical.size === 0 ? range(graph.ops.length) : [];
  return new Set([...new Set([...critical, ...near, ...rest])].slice(0, MAX_NODES));
}

/** @param {Graph} graph */
const criticalOps = (graph) => new Set(graph.edges.filter((edge) => edge[5]).map((edge) => edge[0]));

/**
 * Puts each op a level below what it depends on within an iteration, and near it. Critical ops go on the left,
 * where the edge that closes their cycle is drawn.
 * @param {Set<number>} ops
 * @param {Edge[]} edges
 * @param {Set<number>} critical
 */
function layOut(ops, edges, critical) {
  const forward = edges.filter(([from, to, , distance]) => distance === 0 && from !== to);
  /** @type {Map<number, [number, number]>} */
  const places = new Map();
  let waiting = [...ops].sort((a, b) => a - b);
  for (let level = 0; waiting.length > 0; level++) {
    const sources = (/** @type {number} */ op) =>
      forward.filter((edge) => edge[1] === op).map((edge) => places.get(edge[0]));
    const ready = waiting.filter((op) => sources(op).every(Boolean));
    const wanted = (ready.length > 0 ? ready : waiting.slice(0, 1)).map((op) => {
      const columns = sources(op).map((place) => place?.[0] ?? 0);
      return [critical.has(op) ? -1 : columns.reduce((sum, column) => sum + column, 0) / (columns.length || 1), op];
    });
    let free = 0;
    for (const [column, op] of wanted.sort((a, b) => a[0] - b[0])) {
      places.set(op, [Math.max(free, column), level]);
      free = Math.max(free, column) + 1;
    }
    waiting = waiting.filter((op) => !places.has(op));
  }
  return places;
}

/** @param {Graph} graph */
function graphDiagram(graph) {
  const [ops, critical] = [opsToDraw(graph), criticalOps(graph)];
  const edges = graph.edges.filter(([from, to]) => ops.has(from) && ops.has(to));
  const half = 8 + 3.4 * Math.max(...[...ops].map((op) => clip(graph.ops[op][0]).length));
  const margin = 80 + ops.size;
  const centres = new Map(
    [...layOut(ops, edges, critical)].map(([op, [column, level]]) => [
      op,
      [margin + half + column * (2 * half + 36), 22 + level * 52],
    ]),
  );
  const centre = (/** @type {number} */ op) => centres.get(op) ?? [0, 0];

  const arrows = edges.flatMap(([from, to, latency, distance, isData, isCritical]) => {
    const [[x1, y1], [x2, y2]] = [centre(from), centre(to)];
    const bow = Math.min(margin - 30, 26 + Math.abs(y1 - y2) / 6);
    const isDown = y2 > y1 && distance === 0;
    const path = isDown
      ? `M${x1},${y1 + 11} C${x1},${y1 + 30} ${x2},${y2 - 30} ${x2},${y2 - 11}`
      : `M${x1 - half},${y1 + 5} C${margin - bow},${y1 + 20} ${margin - bow},${y2 - 20} ${x2 - half},${y2 - 5}`;
    const label = distance > 0 ? `${latency}, d${distance}` : String(latency);
    const title = svg("title", {}, [
      `${graph.ops[from][0]} → ${graph.ops[to][0]}: latency ${latency}, distance ${distance}`,
    ]);
    const arrow = svg("path", { d: path, class: `edge${isData ? "" : " order"}${isCritical ? " critical" : ""}` }, [
      title,
    ]);
    const x = isDown ? (x1 + x2) / 2 : (x1 + x2 - 2 * half) / 8 + 0.75 * (margin - bow);
    const at = { x: x - 5, y: (y1 + y2) / 2, "text-anchor": "end" };
    return isCritical ? [arrow, svg("text", { class: "edge-label", ...at }, [label])] : [arrow];
  });
  const nodes = [...centres].flatMap(([op, [x, y]]) => [
    svg("rect", {
      class: `node${critical.has(op) ? " critical" : ""}`,
      x: x - half,
      y: y - 11,
      width: 2 * half,
      height: 22,
      rx: 4,
    }),
    svg("text", { x, y, "text-anchor": "middle" }, [clip(graph.ops[op][0]), svg("title", {}, [describeOp(graph, op)])]),
  ]);
  const size = { markerWidth: 7, markerHeight: 7, markerUnits: "userSpaceOnUse" };
  const head = svg("marker", { id: "arrow", refX: 7, refY: 3.5, orient: "auto", ...size }, [
    svg("path", { d: "M0,0 L7,3.5 L0,7 z", fill: "#5a6572" }),
  ]);
  const [width, height] = [0, 1].map((axis) => Math.max(...[...centres.values()].map((point) => point[axis])));
  const part = ops.size < graph.ops.length ? ` ${ops.size} of ${graph.ops.length} ops are shown.` : "";
  return [
    diagram(width + half + 8, height + 26, [head, ...arrows, ...nodes]),
    html("p", { class: "note" }, [
      `The critical cycle is orange, with latencies and distances. Dashed edges carry no value.${part}`,
    ]),
  ];
}
