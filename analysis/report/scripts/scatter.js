// Any two measures of the listed units. The points are on a canvas, as there may be tens of thousands.
import { address, amend, link, rewrite, setting } from "./address.js";
import { categoryAxis, frame, numberAxis } from "./axes.js";
import { byDepth, categoriesOf, fullHeading, isDiscrete, measuredIn, measureWithId, reader, unitLink } from "./catalogue.js";
import { measureOptions, menu } from "./controls.js";
import { byId, counted, distinct, el, fill, shown, warning } from "./elements.js";
import { chosenLayers } from "./filters.js";
import { infoButton } from "./meanings.js";
import { sorted } from "./order.js";

const REACH = 18; // pixels, enough for a finger

// From dark blue through purple to orange, so that deeper layers are lighter.
function layerColour(n, count) {
  const depth = count > 1 ? n / (count - 1) : 0;
  return `hsl(${210 + 185 * depth} ${70 + 20 * depth}% ${36 + 14 * depth}%)`;
}

// From 0 to 1. Steps of an irrational size fill that range evenly.
const evenly = ({ layer, number }, step) => ((number + 9973 * layer.index) * step) % 1;

// A measure's axis, and each unit's value along it. Categories are spread out, or their points would coincide.
function scaleOf(measure, some, spread) {
  const read = reader(measure), label = fullHeading(measure);
  if (!isDiscrete(measure)) return { axis: numberAxis(label, some.map(read), 4), value: read };
  const categories = categoriesOf(measure);
  return { axis: categoryAxis(label, categories.map(shown)), value: (unit) => categories.indexOf(read(unit)) + 0.6 * (evenly(unit, spread) - 0.5) };
}

function drawPoints(points, { width, height }) {
  const canvas = el("canvas", { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
  const context = canvas.getContext("2d"), isCrowded = points.length > 2000;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.globalAlpha = isCrowded ? 0.5 : 0.7;
  const shuffled = sorted(points, ({ unit }) => evenly(unit, 0.618034), 1); // so that no layer hides the others
  for (const { x, y, colour } of shuffled) {
    context.fillStyle = colour;
    context.beginPath();
    context.arc(x, y, isCrowded ? 2.2 : 3.4, 0, 2 * Math.PI);
    context.fill();
  }
  return canvas;
}

// Lets the mouse, a finger or the arrow keys pick a point, and open its unit.
function pickable(points, width, describe) {
  const marker = el("div", { class: "marker", hidden: "", role: "status" });
  let picked = null;
  const pick = (point) => {
    picked = point;
    marker.hidden = !point;
    surface.style.cursor = point ? "pointer" : "";
    if (!point) return;
    Object.assign(marker.style, { left: `${point.x}px`, top: `${point.y}px` });
    marker.classList.toggle("right", point.x > width / 2);
    fill(marker, el("span", {}, describe(point.unit)));
  };
  const pickNearest = ({ clientX, clientY }) => {
    const box = surface.getBoundingClientRect(), distance = ({ x, y }) => Math.hypot(box.left + x - clientX, box.top + y - clientY);
    const nearest = points.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    pick(distance(nearest) <= REACH ? nearest : null);
  };
  const open = () => {
    if (!picked) return;
    rewrite(link(address.place, { at: picked.unit.name }));
    location.hash = unitLink(picked.unit);
  };
  const onkeydown = (event) => {
    const [along, step] = { ArrowRight: ["x", 1], ArrowLeft: ["x", -1], ArrowUp: ["y", -1], ArrowDown: ["y", 1] }[event.key] ?? [];
    if (event.key === "Enter") open();
    if (!step || event.altKey) return;
    event.preventDefault();
    const line = points.toSorted((a, b) => step * (a[along] - b[along]));
    pick(line[line.indexOf(picked) + 1] ?? picked);
  };
  const surface = el("div", { id: "points", tabindex: 0, role: "application",
    "aria-label": "Scatter plot. The arrow keys choose a unit, and Enter opens it.",
    onpointermove: pickNearest, onclick(event) { pickNearest(event); open(); }, onkeydown }, marker);
  pick(points.find(({ unit }) => unit.name === setting("at")));
  return surface;
}

function drawCloud(cloud, some, pair, colours) {
  const size = { width: cloud.clientWidth, height: cloud.clientHeight, isWhole: true };
  const [across, up] = [scaleOf(pair[0], some, 0.7548777), scaleOf(pair[1], some, 0.5698403)];
  const { elements, viewBox, x, y } = frame(across.axis, up.axis, size);
  const points = some.map((unit) => ({ unit, x: x(across.value(unit)), y: y(up.value(unit)), colour: colours.get(unit.layer) }));
  const describe = (unit) => `${unit.name} (${pair.map((measure) => shown(reader(measure)(unit))).join(", ")})`;
  fill(cloud, el("svg", { viewBox }, elements), drawPoints(points, size), pickable(points, size.width, describe));
  if (setting("at") && document.activeElement === document.body) byId("points").focus(); // back from that unit
}

// It is drawn once it has a size, and again whenever that changes.
function cloudOf(some, pair, colours) {
  const cloud = el("div", { class: "cloud" }), observer = new ResizeObserver(() => {
    if (!cloud.isConnected) observer.disconnect();
    else if (cloud.clientWidth) drawCloud(cloud, some, pair, colours);
  });
  observer.observe(cloud);
  return cloud;
}

export function scatter(listed) {
  const available = measuredIn(chosenLayers()), usual = [...available.filter((measure) => !isDiscrete(measure)), ...available];
  if (available.length === 0) return { body: warning("These units have no measures to plot.") };
  const pair = [measureWithId(setting("x")) ?? usual[0], measureWithId(setting("y")) ?? usual[1] ?? usual[0]];
  const readers = pair.map((measure) => reader(measure)), some = listed.filter((unit) => readers.every((read) => read(unit) !== null));
  const colours = new Map(byDepth(distinct(some.map(({ layer }) => layer)))
    .map((layer, n, all) => [layer, layerColour(n, all.length)]));
  const axisMenu = (id, label, measure) => menu(id, [label, infoButton(measure)],
    measureOptions(distinct([...available, ...pair])), measure.id, (chosen) => amend({ [id]: chosen }));
  const omitted = some.length < listed.length ? ` ${counted(listed.length - some.length)} that lack a value are left out.` : "";
  return {
    tools: [axisMenu("x", "Across", pair[0]), axisMenu("y", "Up", pair[1])],
    body: some.length === 0 ? warning("No listed unit has both measures: one was not measured in these layers.") : [cloudOf(some, pair, colours),
      el("p", { class: "legend" }, [...colours].map(([{ name }, colour]) => el("span", {}, el("i", { class: "dot", style: `background:${colour}` }), name)),
        el("span", {}, `Each point is one of ${counted(some.length)} units, and opens it.${omitted}`))],
  };
}
