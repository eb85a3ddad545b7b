// The units and their measures.
import { link, meant, setting } from "./address.js";
import { byId, distinct, isPresent } from "./elements.js";

export const data = JSON.parse(byId("data").textContent);
// A layer has an owner if it is not of the report's own model, as HMAX's are not of a network's.
export const layers = data.layers.map((layer, index) => ({ ...layer, index, owner: layer.weights !== data.layers[0].weights && layer.weights }));
export const byDepth = (some) => some.toSorted((a, b) => a.depth - b.depth);
export const units = layers.flatMap((layer) => Array.from({ length: layer.units },
  (_, number) => ({ layer, number, name: `${layer.name}:${number}`, label: layer.classes?.[number] })));
// The paper writes Conv2 where Caffe writes conv2. An exact name comes last, and so wins.
const unitsByName = new Map([...units.map((unit) => [unit.name.toLowerCase(), unit]), ...units.map((unit) => [unit.name, unit])]);
export const unitNamed = (name) => unitsByName.get(name) ?? unitsByName.get(name.toLowerCase());
// For sorting units by their layer's depth, and then by their number.
export const unitRank = (unit) => unit.layer.depth * 2 ** 24 + unit.number;
export const unitLink = (unit) => link(unit.name, { at: "" });

// A measure is named within its experiment. Its values are by its condition's level, or under "", and then by layer.
export const measures = data.measures.map((measure) => ({ ...measure, id: `${measure.experiment}-${measure.name}` }));
export const measureWithId = (id) => measures.find((measure) => measure.id === id);
export const isDiscrete = (measure) => measure.kind !== "number" || measure.choices !== null;

// What measures depend on, such as the shapes' size.
export const conditions = distinct(measures.map((measure) => measure.condition).filter(Boolean)).map((name) => ({
  name,
  id: `given-${name.replaceAll(" ", "-")}`,
  levels: distinct(measures.filter((measure) => measure.condition === name).flatMap((measure) => Object.keys(measure.values))),
}));

// The level that the address chooses.
export function levelOf(measure) {
  const condition = conditions.find(({ name }) => name === measure.condition);
  if (!condition) return "";
  return meant(setting(condition.id), condition.levels) ?? condition.levels[0];
}

// The last word of a condition says enough beside a number: "size 31".
export function givenWords(measure, level = levelOf(measure)) {
  return /^\d/.test(level) ? `${measure.condition.split(" ").at(-1)} ${level}` : level;
}

export const fullHeading = (measure) => [measure.heading, givenWords(measure)].filter(Boolean).join(", ");
export const isMeasured = (measure, layer) => measure.values[levelOf(measure)]?.[layer.index] !== undefined;
export const measuredIn = (some) => measures.filter((measure) => some.some((layer) => isMeasured(measure, layer)));

// A function from a unit to its value, which is null if it has none.
export function reader(measure, level = levelOf(measure)) {
  const byLayer = measure.values[level] ?? {};
  return (unit) => {
    const value = byLayer[unit.layer.index]?.[unit.number] ?? null;
    return measure.kind === "flag" && value !== null ? value === 1 : value;
  };
}

// The values that a discrete measure takes, in order.
export function categoriesOf(measure) {
  if (measure.kind === "flag") return [false, true];
  const values = distinct(Object.values(measure.values).flatMap(Object.values).flat()).filter(isPresent);
  return values.sort((a, b) => (a > b) - (a < b));
}
