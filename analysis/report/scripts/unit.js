// One unit's page: its main measures, the panels that experiments declare, and all its measures.
import { link } from "./address.js";
import { givenWords, measures, reader, units } from "./catalogue.js";
import { byId, counted, distinct, el, fill, shown, warning } from "./elements.js";
import { awaiting } from "./files.js";
import { placeInList, selectUnits } from "./filters.js";
import { gloss, termFor } from "./meanings.js";
import { curvePart, pooled } from "./plots.js";
import { stepper } from "./stepper.js";
import { hasPanel, stripPart } from "./strips.js";

// Each entry is a measure, and its values as nodes.
export function measureList(entries, look = "") {
  return entries.length > 0 && el("dl", { class: `measures ${look}` },
    entries.map(([measure, values]) => el("div", {}, el("dt", {}, termFor(measure)), el("dd", {}, values.map((value) => el("div", {}, value))))));
}

// At every level of their conditions.
function entriesOf(unit, some) {
  const at = (measure, level) => {
    const value = reader(measure, level)(unit);
    return value !== null && [shown(value), level && el("small", {}, ` (${givenWords(measure, level)})`)];
  };
  return some.map((measure) => [measure, Object.keys(measure.values).map((level) => at(measure, level)).filter(Boolean)])
    .filter(([, values]) => values.length > 0);
}

function allMeasures(unit) {
  const entries = entriesOf(unit, measures), titles = distinct(entries.map(([measure]) => measure.title));
  return [el("h3", {}, "All measures"),
    titles.map((title) => [el("h4", {}, title), measureList(entries.filter(([measure]) => measure.title === title))])];
}

export function panelSection(heading, parts, note) {
  const shownParts = el("div", { class: "parts" }, parts);
  shownParts.querySelectorAll("h4").forEach(gloss);
  return [el("h3", {}, heading), shownParts, note !== "" && el("p", { class: "note" }, note)];
}

function panelsOf(unit) {
  return unit.layer.details.panels.filter((panel) => hasPanel(panel, unit)).map(({ heading, parts, note }) => panelSection(heading,
    parts.map((part) => (part.kind === "curve" ? curvePart(part, unit.number) : stripPart(part, unit))), pooled(note, unit.number)));
}

// `related` are paragraphs on the things that lead to it, such as recorded neurons.
export function showUnit(unit, related) {
  const { layer } = unit, listed = selectUnits(), place = listed.indexOf(unit);
  const title = [unit.name, unit.label && [" ", el("small", {}, unit.label)]];
  fill(byId("view-unit"),
    stepper({ title, member: unit, among: place < 0 ? units : listed, list: link("atlas", { at: placeInList() }),
      where: place < 0 ? "not in the list" : `${counted(place + 1)} of ${counted(listed.length)}`,
      href: (other) => link(other.name, { at: listed.includes(other) ? "" : placeInList() }) }),
    layer.owner && warning(`This is a unit of ${layer.owner}.`),
    measureList(entriesOf(unit, measures.filter(({ main }) => main)), "headline"), related,
    layer.details ? [panelsOf(unit), allMeasures(unit)] : awaiting(layer.script));
  return byId("page-name").textContent;
}
