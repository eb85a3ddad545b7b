// Which units the address asks for, in what order, and why they may not be those that the user expects.
import { address, amend, link, meant, numberIn, setting } from "./address.js";
import { byDepth, categoriesOf, conditions, fullHeading, isDiscrete, isMeasured, layers, measures, measureWithId, reader, unitNamed, units } from "./catalogue.js";
import { field, measureOptions, menu, option } from "./controls.js";
import { capitalised, distinct, el } from "./elements.js";
import { infoButton } from "./meanings.js";
import { sorted, sorting } from "./order.js";

// For a discrete measure: each choice's name, and the values that it admits.
function choicesOf(measure) {
  if (measure.kind === "flag") return new Map([["yes", [true]], ["no", [false]]]);
  return new Map(measure.choices ?? categoriesOf(measure).map((text) => [text, [text]]));
}

const discrete = measures.filter(isDiscrete).map((measure) => ({ measure, choices: choicesOf(measure) }));
const continuous = measures.filter((measure) => !isDiscrete(measure));
export const chosenLayer = () => layers.find(({ name }) => name === meant(setting("layer"), layers.map((layer) => layer.name)));
export const chosenLayers = () => (chosenLayer() ? [chosenLayer()] : layers);
export const sortedMeasure = () => measureWithId(sorting("sort").id);

// The range being edited is in the settings measure, from and to. Each other one is "range-ID=FROM~TO".
const editedMeasure = () => continuous.find(({ id }) => id === setting("measure"));
const rangeName = (measure) => `range-${measure.id}`;
const storedEnds = (measure) => [...setting(rangeName(measure)).split("~"), ""].slice(0, 2);

function editRange(id) {
  const earlier = editedMeasure(), next = continuous.find((measure) => measure.id === id), changes = { measure: id, at: "" };
  if (earlier) {
    const ends = [setting("from"), setting("to")];
    Object.assign(changes, { [rangeName(earlier)]: ends.some(Boolean) && ends.join("~"), from: "", to: "" });
  }
  if (next && setting(rangeName(next))) {
    const [from, to] = storedEnds(next);
    Object.assign(changes, { [rangeName(next)]: "", from, to });
  }
  amend(changes);
}

function rangeFilter(measure, ends, settings) {
  const [least, most] = ends.map((text, n) => (Number.isNaN(numberIn(text)) ? [-Infinity, Infinity][n] : numberIn(text)));
  const limits = [least > -Infinity && `from ${least}`, most < Infinity && `to ${most}`].filter(Boolean).join(" ");
  return { measure, ends, settings, isEmpty: least > most, words: `${fullHeading(measure)}: ${limits || "any value"}`,
    admits: (value) => value !== null && least <= value && value <= most };
}

export function rangeFilters() {
  const stored = continuous.filter((measure) => setting(rangeName(measure))).map((measure) => rangeFilter(measure, storedEnds(measure), [rangeName(measure)]));
  return editedMeasure() ? [...stored, rangeFilter(editedMeasure(), [setting("from"), setting("to")], ["measure", "from", "to"])] : stored;
}

// The filters on measures that are in force: each one's measure, words and settings, and whether it admits a value.
export function measureFilters() {
  const chosen = discrete.flatMap(({ measure, choices }) => {
    const choice = meant(setting(measure.id), [...choices.keys()]);
    if (!choice) return [];
    return { measure, settings: [measure.id], words: `${fullHeading(measure)}: ${choice}`, admits: (value) => choices.get(choice).includes(value) };
  });
  return [...chosen, ...rangeFilters()];
}

// Every filter in force, each with its words, its settings, and whether it passes a unit.
export function unitFilters() {
  const [layer, wanted] = [chosenLayer(), setting("find").trim().toLowerCase()];
  return [
    layer && { settings: ["layer"], words: `Layer: ${layer.name}`, passes: (unit) => unit.layer === layer },
    wanted && { settings: ["find"], words: `Name: ${wanted}`, passes: ({ name, label }) => name.toLowerCase().includes(wanted) || label?.toLowerCase().includes(wanted) },
    ...measureFilters().map((filter) => {
      const read = reader(filter.measure);
      return { ...filter, passes: (unit) => filter.admits(read(unit)) };
    }),
  ].filter(Boolean);
}

let selection = {};

export function selectUnits() {
  const key = link("", { at: "" });
  if (selection.key !== key) {
    const filters = unitFilters(), passed = units.filter((unit) => filters.every(({ passes }) => passes(unit)));
    selection = { key, units: sortedMeasure() ? sorted(passed, reader(sortedMeasure()), sorting("sort").sign) : passed };
  }
  return selection.units;
}

// Where the list should open: at the unit in view or, if that is not listed, where it was left.
export function placeInList() {
  const unit = unitNamed(address.place);
  return unit && selectUnits().includes(unit) ? unit.name : setting("at");
}

export function filterControls() {
  const same = (text) => option([text, text]);
  return [
    menu("layer", "Layer", [option(["", "all"]),
      byDepth(layers).map(({ name, owner }) => option([name, owner ? `${name} (${owner})` : name]))]),
    conditions.map(({ id, name, levels }) => menu(id, capitalised(name), levels.map(same))),
    field("find", "Unit or class name", { type: "search", placeholder: units[0]?.name }),
    menu("measure", "Add a range", [option(["", "choose a measure"]), measureOptions(continuous)], "", editRange),
    // A field for numbers would drop the comma of "0,2" without a word.
    el("div", { class: "ends" }, ["from", "to"].map((id) => field(id, capitalised(id), { type: "text", size: 6 }))),
    discrete.map(({ measure, choices }) =>
      menu(measure.id, [measure.heading, infoButton(measure)], [option(["", "any"]), [...choices.keys()].map(same)])),
  ];
}

// Whether a setting of the filters or the order can be used; undefined if it is none of theirs.
export function isUsableFilter(name, value) {
  const names = conditions.find(({ id }) => id === name)?.levels ?? discrete.find(({ measure }) => measure.id === name)?.choices.keys();
  if (names) return Boolean(meant(value, [...names]));
  if (continuous.some((measure) => rangeName(measure) === name)) return value.split("~").length === 2;
  const found = new Map([["layer", chosenLayer()], ["measure", editedMeasure()], ["sort", sortedMeasure()], ["find", true], ["from", true], ["to", true]]);
  return found.has(name) ? Boolean(found.get(name)) : undefined;
}

function whereUnmeasured(measure) {
  const without = chosenLayers().filter((layer) => !isMeasured(measure, layer));
  if (without.length === 0) return null;
  const names = (some) => (some.length > 5 ? `${some.length} layers` : some.map(({ name }) => name).join(", "));
  const within = layers.filter((layer) => isMeasured(measure, layer));
  if (without.length < chosenLayers().length) return `${names(without)}, whose units are left out`;
  return `${names(without)}${within.length ? `, only in ${names(within)}` : ""}`;
}

// One message for all the measures that the same layers lack.
function unmeasuredHints(some) {
  return distinct(some.map(whereUnmeasured)).filter(Boolean).map((where) => {
    const lacking = some.filter((measure) => whereUnmeasured(measure) === where).map((measure) => `“${fullHeading(measure)}”`);
    return `${lacking.join(", ")} ${lacking.length > 1 ? "were" : "was"} not measured in ${where}.`;
  });
}

export function filterHints() {
  const ranges = rangeFilters(), unread = ranges.flatMap(({ ends }) => ends).filter((text) => text.trim() && Number.isNaN(numberIn(text)));
  return [
    ...unread.map((text) => `“${text}” is not a number, so that limit is ignored. Write numbers such as 0.2 or -1500.`),
    (setting("from") || setting("to")) && !editedMeasure() && "Choose a measure for this range: until then it does nothing.",
    ranges.some(({ isEmpty }) => isEmpty) && "The range is empty, as it starts above its end.",
    ...unmeasuredHints(measureFilters().map(({ measure }) => measure)),
  ];
}
