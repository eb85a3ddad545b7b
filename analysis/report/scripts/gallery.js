// The listed units side by side, each with the same curve, or the start of the same row of pictures.
import { amend, setting } from "./address.js";
import { levelOf, measuredIn, reader, unitLink } from "./catalogue.js";
import { change, measureOptions, menu, option } from "./controls.js";
import { counted, distinct, el, shown, slug, warning } from "./elements.js";
import { awaiting } from "./files.js";
import { sortedMeasure } from "./filters.js";
import { sorting } from "./order.js";
import { paged, pageOf } from "./pages.js";
import { curveKey, curvePart, pooled } from "./plots.js";
import { cell, hasPanel, howToDraw, isDrawn } from "./strips.js";

const MOST_TILES = 4;

// All that a gallery could show of a layer. The ids are alike in every layer, and at every level of a condition.
function exhibitsOf({ details }) {
  const isChosen = ({ condition }) => !condition || String(condition[1]) === levelOf({ condition: condition[0] });
  return details.panels.flatMap((panel) => panel.parts.filter(isChosen).flatMap((part, n) => {
    const stem = panel.heading.split(" ", 2).join(" ");
    if (part.kind === "curve") return [{ id: slug(stem, n), panel, curve: part, words: `curve: ${part.x}` }];
    const captions = part.rows.find(({ kind }) => kind === "texts"), places = Math.min(part.places, MOST_TILES);
    return part.rows.filter(({ kind }) => kind !== "texts").map((row) => ({ id: slug(stem, n, row.label), panel, row, captions, places, words: row.label }));
  }));
}

function exhibit(chosen, unit) {
  if (!chosen || !hasPanel(chosen.panel, unit)) return el("div", { class: "blank" }, "not measured");
  const { curve, row, captions, places } = chosen;
  if (curve) return curvePart(curve, unit.number);
  if (!isDrawn(row, unit)) return el("div", { class: "blank" }, "no pictures");
  return el("div", { class: "quad" }, Array.from({ length: places }, (_, place) =>
    el("div", {}, cell(row, unit, place), captions && el("small", {}, pooled(captions, unit.number, place)))));
}

// The cards have no room for a key of their own.
function galleryKey({ panel, curve, row, captions, places }) {
  const note = !Array.isArray(panel.note.index) && pooled(panel.note);
  const colours = row?.kind === "maps" && "Red is above 0 and blue below, on each unit's own scale.";
  const tiles = row && `Each unit has ${places === 1 ? "one tile" : `its first ${places} tiles`}${captions ? `, with the ${captions.label} below` : ""}.`;
  return el("p", { class: "legend", id: "gallery-key" }, curve && curveKey(curve), [`${panel.heading}.`, tiles, colours, note].filter(Boolean).join(" "));
}

function orderControls(listed) {
  const { id, sign } = sorting("sort"), reorder = (measure, to) => change("sort", measure && (to < 0 ? "-" : "") + measure);
  const available = measuredIn(distinct(listed.map(({ layer }) => layer)));
  return [
    menu("sort", "Sort by", [option(["", "layer and unit"]), measureOptions(available)], id, (chosen) => reorder(chosen, -1)),
    sortedMeasure() && el("button", { type: "button", id: "reverse", onclick: () => reorder(id, -sign) }, sign < 0 ? "▼ highest first" : "▲ lowest first"),
  ];
}

// Only the layers of one page of units are loaded.
export function gallery(listed) {
  const { page } = pageOf(listed, "at"), shownLayers = distinct(page.map(({ layer }) => layer));
  const waiting = shownLayers.filter(({ details }) => !details).map(({ script }) => awaiting(script));
  if (waiting.length > 0) return { tools: orderControls(listed), body: waiting.find((note) => note.matches(".warning")) ?? waiting[0] };
  const byLayer = new Map(shownLayers.map((layer) => [layer, exhibitsOf(layer)])), every = [...byLayer.values()].flat();
  const exhibits = every.filter((one) => one === every.find(({ id }) => id === one.id));
  if (exhibits.length === 0) return { body: warning("No experiment has drawn anything for these units.") };
  const exhibitFor = (id, unit) => byLayer.get(unit.layer).find((one) => one.id === id);
  const lacksPictures = (id, unit) => {
    const own = exhibitFor(id, unit);
    return own?.row && hasPanel(own.panel, unit) && !isDrawn(own.row, unit);
  };
  const hasPictures = ({ id, row }) => row?.kind === "pictures" && page.some((unit) => exhibitFor(id, unit) && !lacksPictures(id, unit));
  const asked = exhibits.find(({ id }) => id === setting("show")), chosen = asked ?? exhibits.find(hasPictures) ?? exhibits[0];
  const options = distinct(exhibits.map(({ panel }) => panel)).map((panel) =>
    el("optgroup", { label: panel.heading }, exhibits.filter((one) => one.panel === panel).map(({ id, words }) => option([id, words]))));
  const read = sortedMeasure() && reader(sortedMeasure()), undrawn = page.filter((unit) => lacksPictures(chosen.id, unit));
  const cards = paged(listed, "at", (members, entry) => el("div", { class: "scroll", "data-pictures": "" },
    el("div", { class: chosen.curve ? "gallery curves" : "gallery" }, members.map((unit) => el("a", { href: unitLink(unit), ...entry(unit) },
      el("strong", {}, unit.name), " ", el("small", {}, [read && shown(read(unit)), unit.label].filter(Boolean).join(" · ")),
      exhibit(exhibitFor(chosen.id, unit), unit))))));
  return {
    tools: [menu("show", "Show", options, chosen.id, (id) => amend({ show: id })), orderControls(listed)],
    body: [
      setting("show") !== "" && !asked && warning(`These units have nothing that fits show = ${setting("show")}, so that is ignored.`),
      galleryKey(chosen),
      undrawn.length > 0 && howToDraw(`${counted(undrawn.length)} of the units on this page`, distinct(undrawn.map(({ layer }) => layer.name)).join(" ")),
      cards,
    ],
  };
}
