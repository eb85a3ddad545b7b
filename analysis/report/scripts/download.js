// The listed units as a CSV file, under the measures' stored names and in the manner of the stored tables.
import { layers, levelOf, measuredIn, measures, reader } from "./catalogue.js";
import { distinct, el, slug } from "./elements.js";
import { chosenLayer } from "./filters.js";

function csvCell(value) {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "string") return value ?? "";
  const text = /^(\s*[=+@-]|[\t\r])/.test(value) ? `'${value}` : value; // or a spreadsheet would run it
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

// Each column's name, and the function from a unit to its value.
function csvColumns(listed) {
  const available = measuredIn(distinct(listed.map(({ layer }) => layer)));
  const isShared = ({ name }) => measures.filter((other) => other.name === name).length > 1;
  const given = new Map(available.filter(({ condition }) => condition).map((measure) => [measure.condition, levelOf(measure)]));
  return [
    ["layer", (unit) => unit.layer.name],
    ["unit", (unit) => unit.number],
    ...(listed.some(({ label }) => label) ? [["class_name", (unit) => unit.label]] : []),
    ...[...given].map(([name, level]) => [name.replaceAll(" ", "_"), () => level]),
    ...available.map((measure) => [isShared(measure) ? `${measure.experiment}.${measure.name}` : measure.name, reader(measure)]),
    ["weights", (unit) => unit.layer.weights],
    ["weights_sha256", (unit) => unit.layer.sha256],
  ];
}

export function download(listed) {
  const columns = csvColumns(listed);
  const rows = [columns.map(([name]) => name), ...listed.map((unit) => columns.map(([, read]) => read(unit)))];
  const href = URL.createObjectURL(new Blob(rows.map((row) => `${row.map(csvCell).join(",")}\n`), { type: "text/csv" }));
  el("a", { href, download: `atlas-${slug((chosenLayer() ?? layers[0]).weights)}-${chosenLayer()?.name ?? "units"}.csv` }).click();
  URL.revokeObjectURL(href);
}
