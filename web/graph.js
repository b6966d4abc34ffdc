// The job graph: operators in layers, which run across a wide screen and down a narrow one.
import { bar, byId, count, element, percent, roughly } from "./text.js";

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const load = (name, share, className) =>
  element("div", { className: "load" }, element("span", {}, name), bar(share, className), element("span", {}, percent(share)));

function box(operator) {
  const rate = (name, value) => `${roughly(Math.round(value))}/s ${name}`;
  const rates = {
    source: [rate("read", operator.in_per_second)],
    sink: [rate("written", operator.in_per_second)],
    operator: [rate("in", operator.in_per_second), rate("out", operator.out_per_second)],
  }[operator.kind];
  if (operator.pending) rates.push(`${roughly(operator.pending)} waiting`);
  const watermark = new Date(operator.watermark ?? NaN).toJSON();
  return element("div", { className: operator.backpressured > 0.5 ? "node pressed" : "node" },
    element("strong", {}, operator.name),
    element("p", {}, rates.join(" · ")),
    operator.rejected ? element("p", { className: "warn" }, `${count(operator.rejected)} rejected`) : null,
    watermark ? element("p", { className: "hint" }, `Watermark ${watermark.replace("T", " ").replace(/\.\d+Z/, " UTC")}`) : null,
    "busy" in operator ? load("Busy", operator.busy) : null,
    "busy" in operator && operator.kind !== "sink" ? load("Backpressure", operator.backpressured, "warn") : null);
}

function arrow(from, to, route, downward) {
  const middle = (node) => (downward ? node.offsetLeft + node.offsetWidth / 2 : node.offsetTop + node.offsetHeight / 2);
  const start = downward ? from.offsetTop + from.offsetHeight : from.offsetLeft + from.offsetWidth;
  const end = (downward ? to.offsetTop : to.offsetLeft) - 2, half = (start + end) / 2;
  const [a, b] = [middle(from), middle(to)];
  const at = (along, across) => (downward ? [across, along] : [along, across]);
  const d = `M${at(start, a)} C${at(half, a)} ${at(half, b)} ${at(end, b)} M${at(end - 6, b - 4)} L${at(end, b)} L${at(end - 6, b + 4)}`;
  const [x, y] = at(half, (a + b) / 2);
  return shape("g", {}, shape("path", { d }), shape("text", downward ? { x: x + 34, y: y + 4 } : { x, y: y - 7 }, route));
}

export function showGraph({ operators }) {
  const boxes = operators.map(box), depths = [], layers = [];
  operators.forEach((operator, i) => {
    const unfed = operator.kind === "sink" && operator.inputs.length === 0; // The rejects, which come from anywhere.
    depths[i] = unfed ? layers.length - 1 : Math.max(0, ...operator.inputs.map(({ from }) => depths[from] + 1));
    (layers[depths[i]] ??= element("div", { className: "layer" })).append(boxes[i]);
  });
  const graph = byId("graph"), arrows = shape("svg", { "aria-hidden": true }), scrolled = graph.scrollLeft;
  graph.replaceChildren(arrows, ...layers);
  graph.scrollLeft = scrolled;
  const downward = getComputedStyle(graph).flexDirection === "column";
  arrows.append(...operators.flatMap(({ inputs }, i) => inputs.map(({ from, route }) => arrow(boxes[from], boxes[i], route, downward))));
}
