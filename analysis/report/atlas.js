// The list of units, its filters, and which view the address asks for.
const PAGE = 200;
const units = data.layers.flatMap((layer, index) => Array.from({ length: layer.units },
  (_, number) => ({ layer: index, number, name: `${layer.name}:${number}`, link: link(layer.name, number) })));
const measures = new Map(data.measures.map((measure) => [measure.name, measure]));
const form = document.getElementById("filters");
let listed = units, rows = PAGE, order = { name: "", sign: 1 }, current = null;

function choice(name, label, options, anything = true) {
  return el("label", {}, label, el("select", { name, id: name }, anything && el("option", { value: "" }, "any"),
    options.map(([value, text]) => el("option", { value }, String(text)))));
}

function optionsOf(measure) {
  if (measure.name === "b_max") return [...data.blurs, "intermediate"].map((blur) => [blur, blur]);
  if (measure.kind === "flag") return [[1, "yes"], [0, "no"]];
  return [...new Set(Object.values(measure.values).flatMap(Object.values).flat())].sort().map((text) => [text, text]);
}

const discrete = data.measures.filter((measure) => measure.kind !== "number" || measure.name === "b_max");
const continuous = data.measures.filter((measure) => !discrete.includes(measure));
form.append(...[
  choice("layer", "layer", data.layers.map((layer) => [layer.name, layer.name])),
  data.sizes.length > 0 && choice("size", "shape size", data.sizes.map((size) => [size, size]), false),
  ...discrete.map((measure) => choice(measure.name, measure.name, optionsOf(measure))),
  choice("measure", "other measure", continuous.map((measure) => [measure.name, measure.name])),
  ...["from", "to"].map((name) => el("label", {}, name, el("input", { name, type: "number", step: "any" }))),
].filter(Boolean));

function refresh() {
  const wanted = Object.fromEntries(new FormData(form));
  const value = (measure, unit) => valueOf(measure, unit, wanted.size);
  const tests = discrete.filter(({ name }) => wanted[name]).map((measure) => wanted[measure.name] === "intermediate"
    ? (unit) => data.blurs.slice(1, -1).includes(value(measure, unit))
    : (unit) => String(value(measure, unit)) === wanted[measure.name]);
  if (wanted.layer) tests.push((unit) => data.layers[unit.layer].name === wanted.layer);
  if (wanted.measure) tests.push((unit) => {
    const found = value(measures.get(wanted.measure), unit);
    return found !== null && found >= Number(wanted.from || -Infinity) && found <= Number(wanted.to || Infinity);
  });
  listed = units.filter((unit) => tests.every((test) => test(unit)));
  if (order.name) {
    const keys = new Map(listed.map((unit) => [unit, value(measures.get(order.name), unit)]));
    listed.sort((a, b) => {
      const [x, y] = [keys.get(a), keys.get(b)];
      return (x === null) - (y === null) || order.sign * ((x > y) - (x < y));
    });
  }
  const heading = (name, text) => el("th", {}, el("button", { type: "button", onclick() {
    order = { name, sign: order.name === name ? -order.sign : -1 };
    refresh();
  } }, text, name && order.name === name ? (order.sign > 0 ? " ▲" : " ▼") : ""));
  const columns = data.measures.filter((measure) => listed.some((unit) => value(measure, unit) !== null));
  document.getElementById("units").replaceChildren(
    el("thead", {}, el("tr", {}, heading("", "unit"), columns.map(({ name }) => heading(name, name)))),
    el("tbody", {}, listed.slice(0, rows).map((unit) => el("tr", {}, el("th", {}, el("a", { href: unit.link }, unit.name)),
      columns.map((measure) => el("td", {}, shown(measure, value(measure, unit))))))));
  document.getElementById("count").textContent =
    `${listed.length.toLocaleString("en")} of ${units.length.toLocaleString("en")} units. Click a heading to sort.`;
  document.getElementById("more").hidden = rows >= listed.length;
}

form.oninput = () => { rows = PAGE; refresh(); };
form.onsubmit = (event) => event.preventDefault();
document.getElementById("more").onclick = () => { rows += PAGE; refresh(); };

// A page on disk may not fetch, but it may load a script. Each layer's script calls this.
window.atlasLayer = (index, details) => {
  data.layers[index].details = details;
  if (current?.layer === index) showUnit();
};

function neighbour(step) {
  const among = listed.includes(current) ? listed : units;
  return among[among.indexOf(current) + step];
}

function showUnit() {
  const layer = data.layers[current.layer], place = listed.indexOf(current);
  const step = (unit, text) => unit && el("a", { href: unit.link }, text);
  document.getElementById("view-unit").replaceChildren(el("div", {},
    el("div", { class: "stepper" },
      el("h2", {}, current.name, layer.classes && ` ${layer.classes[current.number]}`),
      el("span", { class: "note" }, place < 0 ? "not in the filtered list" : `${place + 1} of ${listed.length}`),
      step(neighbour(-1), "← previous"), el("a", { href: "#atlas" }, "list"), step(neighbour(1), "next →")),
    layer.details ? unitParts(current, layer.details)
      : el("p", {}, layer.missing ? `atlas/${layer.script} is missing: copy the whole folder.` : "Loading…")));
  if (!layer.requested) {
    layer.requested = true;
    document.head.append(el("script", { src: `atlas/${layer.script}`, onerror() { layer.missing = true; route(); } }));
  }
}

function route() {
  const stepping = current !== null, hash = location.hash.toLowerCase();
  current = units.find((unit) => unit.link.toLowerCase() === hash) ?? null;
  const view = current ? "unit" : ["figures", "atlas"].find((name) => hash === `#${name}`) ?? "summary";
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== `view-${view}`;
  for (const tab of document.querySelectorAll("nav a")) tab.toggleAttribute("aria-current", tab.hash === `#${current ? "atlas" : view}`);
  if (current) showUnit();
  if (!(current && stepping) && !hash.startsWith("#claims")) scrollTo(0, 0);
}

addEventListener("hashchange", route);
addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!current || !step || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (neighbour(step)) location.hash = neighbour(step).link;
});
refresh();
route();
