// Axes, for every plot. An axis has a label, a low and a high end, and ticks, each a value and its text.
import { el } from "./elements.js";

const SOFT = "#5f6368";

function roundLevels(low, high, fewest = 3) {
  const power = 10 ** Math.floor(Math.log10((high - low) / fewest));
  const step = [5, 2, 1].map((m) => m * power).find((s) => (high - low) / s >= fewest) ?? power;
  const levels = [];
  for (let k = Math.ceil(low / step); k * step <= high; k++) levels.push(Number((k * step).toPrecision(6)));
  return levels;
}

// With a margin, so that no point is cut.
export function numberAxis(label, values, fewest) {
  const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  const margin = (most - least) / 25 || 1, [low, high] = [least - margin, most + margin];
  return { label, low, high, ticks: roundLevels(low, high, fewest).map((level) => [level, String(level)]), isRuled: true };
}

// Evenly spaced, at 0, 1, 2 and so on.
export function categoryAxis(label, names) {
  return { label, low: -0.5, high: names.length - 0.5, ticks: names.map((name, n) => [n, name]) };
}

// Lays out two axes around an area of `width` by `height`, or with `isWhole` within it.
// Returns their SVG elements, the whole size, and the functions from values to places.
export function frame(across, up, { width, height, isWhole = false }) {
  const LETTER = 6.3, longest = ({ ticks }) => LETTER * Math.max(0, ...ticks.map(([, text]) => text.length));
  const left = 28 + Math.max(longest(up), 24), right = width - 10, top = 8;
  const isSlanted = longest(across) * across.ticks.filter(([, text]) => text).length > right - left;
  const foot = 40 + (isSlanted ? 0.7 * longest(across) : 0), bottom = isWhole ? height - foot : height;
  const x = (value) => left + ((right - left) * (value - across.low)) / (across.high - across.low);
  const y = (value) => bottom - ((bottom - top) * (value - up.low)) / (up.high - up.low);
  const words = (attributes, text) => el("text", { "text-anchor": "middle", ...attributes }, text);
  const rule = (value, ends) => el("line", { ...ends, stroke: value === 0 ? "#999" : "#e8e8e8" });
  // A long label is squeezed into its axis.
  const title = (transform, { label }, room) => words({ transform, fill: SOFT, class: "axis-label",
    textLength: label.length * LETTER * 0.95 > room && room, lengthAdjust: "spacingAndGlyphs" }, label);
  const elements = [
    up.ticks.map(([value, text]) => [up.isRuled && rule(value, { x1: left, x2: right, y1: y(value), y2: y(value) }),
      words({ x: left - 5, y: y(value) + 4, "text-anchor": "end" }, text)]),
    across.ticks.map(([value, text]) => [across.isRuled && rule(value, { x1: x(value), x2: x(value), y1: top, y2: bottom }),
      words(isSlanted ? { transform: `translate(${x(value) + 3},${bottom + 12}) rotate(-45)`, "text-anchor": "end" }
        : { x: x(value), y: bottom + 16 }, text)]),
    el("line", { x1: left, x2: left, y1: top, y2: bottom, stroke: "#bbb" }),
    el("line", { x1: left, x2: right, y1: bottom, y2: bottom, stroke: "#bbb" }),
    title(`translate(${(left + right) / 2},${bottom + foot - 6})`, across, right - left + 16),
    title(`translate(12,${(top + bottom) / 2}) rotate(-90)`, up, bottom),
  ];
  return { elements, x, y, viewBox: `0 0 ${width} ${bottom + foot}` };
}
