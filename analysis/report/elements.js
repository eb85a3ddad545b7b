// Every element is built here, and text only ever becomes a text node: a file's name cannot be markup.
const data = JSON.parse(document.getElementById("data").textContent);
const SVG_TAGS = new Set(["svg", "line", "polyline", "polygon", "text", "rect", "filter", "feGaussianBlur"]);

function el(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}

function valueOf(measure, unit, size) {
  return (measure.values[size] ?? measure.values.any)?.[unit.layer]?.[unit.number] ?? null;
}

function shown(measure, value) {
  if (value === null) return "";
  return measure.kind === "flag" ? (value ? "yes" : "no") : String(value);
}

function link(layerName, number) {
  return `#${encodeURIComponent(layerName)}:${number}`;
}

// Axes for values at evenly spaced labels. `marks` gets the two scales and returns the shapes.
function plot(title, labels, axis, values, marks) {
  let low = Math.min(0, ...values), high = Math.max(0, ...values);
  if (low === high) high = 1;
  const x = (i) => 46 + (284 * (i + 0.5)) / labels.length;
  const y = (v) => 160 - (134 * (v - low)) / (high - low);
  const power = 10 ** Math.floor(Math.log10((high - low) / 3));
  const step = [5, 2, 1].map((m) => m * power).find((s) => (high - low) / s >= 3) ?? power;
  const ticks = [];
  for (let k = Math.ceil(low / step); k * step <= high; k++) ticks.push(Number((k * step).toPrecision(3)));
  return el("svg", { viewBox: "0 0 334 198", role: "img", "aria-label": title },
    el("text", { x: 188, y: 13, "text-anchor": "middle", "font-weight": 600 }, title),
    ticks.map((t) => [
      el("line", { x1: 46, x2: 330, y1: y(t), y2: y(t), stroke: t === 0 ? "#888" : "#e8e8e8" }),
      el("text", { x: 41, y: y(t) + 4, "text-anchor": "end" }, String(t))]),
    labels.map((label, i) => el("text", { x: x(i), y: 177, "text-anchor": "middle" }, String(label))),
    el("text", { x: 188, y: 193, "text-anchor": "middle", fill: "#5f6368" }, axis),
    marks(x, y));
}

function curve(values, x, y, stroke, dashes = "none") {
  const points = values.map((v, i) => `${x(i)},${y(v)}`).join(" ");
  return el("polyline", { points, stroke, fill: "none", "stroke-width": 1.8, "stroke-dasharray": dashes });
}

// Rows of [red, green, blue].
function pixels(rows) {
  const canvas = el("canvas", { width: rows[0].length, height: rows.length });
  const rgba = Uint8ClampedArray.from(rows.flat().flatMap((rgb) => [...rgb, 255]));
  canvas.getContext("2d").putImageData(new ImageData(rgba, canvas.width), 0, 0);
  return canvas;
}
