// The small plots on a page: curves, and an item's scatters.
import { categoryAxis, frame, numberAxis } from "./axes.js";
import { el, isPresent } from "./elements.js";

const SMALL = { width: 334, height: 150 };

// Texts and icons come as a pool of distinct values, and an index: one for all units, or each unit's.
export function pooled({ pool, index }, n, place) {
  const own = Array.isArray(index) ? index[n] : index;
  return pool[Array.isArray(own) ? own[place] : own];
}

function plot(title, { elements, viewBox }, marks, keys) {
  return el("div", { class: "plot" }, el("h4", {}, title),
    el("svg", { viewBox, role: "img", "aria-label": title }, elements, marks), keys && el("div", { class: "legend" }, keys));
}

export function curveKey({ span, lines }) {
  const key = (label, border) => el("span", {}, el("i", { style: `border-top:${border}` }), label);
  const borders = { solid: "2px solid", dashed: "2px dashed", dots: "5px dotted" };
  return [span && key(span[0], "7px solid #444"), lines.map((line) => key(line.label, `${borders[line.look]} ${line.colour}`))];
}

export function curvePart(curve, n) {
  const [lows, highs] = curve.span ? [curve.span[1][n], curve.span[2][n]] : [[], []];
  const values = [0, ...lows, ...highs, ...curve.lines.flatMap((line) => line.values[n])].filter(isPresent);
  const axes = frame(categoryAxis(curve.x, curve.ticks), numberAxis(curve.y, values), SMALL), { x, y } = axes;
  const bar = (low, i) => low !== null && el("line", { x1: x(i), x2: x(i), y1: y(low), y2: y(highs[i]), stroke: "#444", "stroke-width": 7 });
  const trace = ({ values, colour, look }) => {
    const points = values[n].flatMap((v, i) => (v === null ? [] : [[x(i), y(v)]]));
    return look === "dots" ? points.map(([cx, cy]) => el("circle", { cx, cy, r: 3, fill: colour }))
      : el("polyline", { points: points.join(" "), stroke: colour, fill: "none", "stroke-width": 1.8,
        "stroke-dasharray": look === "dashed" ? "5 4" : "none" });
  };
  return plot(pooled(curve.title, n), axes, [lows.map(bar), curve.lines.map(trace)], curveKey(curve));
}

export function scatterPart({ title, x, y, x_label, y_label, colour }) {
  const axes = frame(numberAxis(x_label, x), numberAxis(y_label, y), SMALL);
  return plot(title, axes, x.map((v, i) => el("circle", { cx: axes.x(v), cy: axes.y(y[i]), r: 1.8, fill: colour, opacity: 0.55 })));
}
