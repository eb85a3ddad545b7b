// The atlas's list: the filters, and the units that pass them as a table, a gallery or a scatter plot.
import { address, amend, link, meant, setting, unusableSettings } from "./address.js";
import { data, fullHeading, givenWords, isMeasured, measuredIn, measures, measureWithId, reader, unitLink, unitNamed, units } from "./catalogue.js";
import { showChips } from "./chips.js";
import { menu, option, synchronise } from "./controls.js";
import { download } from "./download.js";
import { byId, capitalised, counted, distinct, el, fill, fillControls, warning } from "./elements.js";
import { chosenLayers, filterControls, filterHints, isUsableFilter, measureFilters, rangeFilters, selectUnits, sortedMeasure, unitFilters } from "./filters.js";
import { gallery } from "./gallery.js";
import { direction, sorting } from "./order.js";
import { showPaged, skipButton } from "./pages.js";
import { scatter } from "./scatter.js";
import { sortableTable } from "./table.js";

// The main measures come first, and before them those whose ranges are filtered.
function unitTable(listed) {
  const available = measuredIn(distinct(listed.map(({ layer }) => layer)));
  // Experiments that share a title go by the name of the first.
  const titles = new Map(distinct(available.map(({ title }) => title))
    .map((title) => [title, available.find((measure) => measure.title === title).experiment]));
  const chosen = available.find(({ experiment }) => experiment === setting("columns"))?.title;
  const wanted = available.filter((measure) => !chosen || measure.title === chosen || measure === sortedMeasure());
  const ranged = rangeFilters().map(({ measure }) => measure).filter((measure) => available.includes(measure));
  const columns = distinct([...ranged, ...wanted])
    .map((measure) => ({ ...measure, read: reader(measure), given: givenWords(measure), isText: measure.kind === "text" }));
  return {
    tools: [
      menu("columns", "Columns", [option(["", `all ${available.length} measures`]), [...titles].map(([title, id]) => option([id, title]))],
        titles.get(chosen), (id) => amend({ columns: id })),
      el("p", { class: "note", id: "columns-note" }, "A heading sorts, and ← → move between the headings. A dash means no value."),
    ],
    body: sortableTable({ noun: "unit", members: listed, columns, keys: { sort: "sort", at: "at" }, href: unitLink,
      caption: ({ label, layer }) => label ?? layer.owner }),
  };
}

// Each takes the listed units, and gives its `tools` and its `body`.
const VIEWS = new Map([["table", unitTable], ["gallery", gallery], ["scatter", scatter]]);
const askedView = () => meant(setting("view"), [...VIEWS.keys()]);
const clearable = () => [...address.settings.keys()].filter((name) => name !== "view");

fill(byId("filters"), filterControls());
byId("view-atlas").prepend(skipButton(byId("units")));
byId("filters").onsubmit = (event) => event.preventDefault();
byId("sieve").open = matchMedia("(min-width: 46rem)").matches;
byId("download").onclick = () => download(selectUnits());
byId("clear").onclick = () => amend(Object.fromEntries(clearable().map((name) => [name, ""])));

// An address may have been typed, or come from another network's report. The gallery checks `show`.
function isUsable(name, value) {
  const found = new Map([["view", askedView()], ["at", unitNamed(value)?.name === value], ["show", true],
    ["x", measureWithId(value)], ["y", measureWithId(value)], ["columns", measures.some(({ experiment }) => experiment === value)]]);
  const isAnotherLists = data.itemLists.some(({ noun }) => name.endsWith(`-${noun}s`));
  return value === "" || isAnotherLists || (found.has(name) ? found.get(name) : isUsableFilter(name, value));
}

function orderChip() {
  const measure = sortedMeasure();
  return measure ? { settings: ["sort", "at"], words: `${fullHeading(measure)}, ${direction(sorting("sort").sign, measure.kind === "text")}` } : "by layer and unit";
}

export function showList(isArrival) {
  const view = askedView() ?? "table", listed = selectUnits();
  const isUnmeasured = measureFilters().some(({ measure }) => !chosenLayers().some((layer) => isMeasured(measure, layer)));
  const count = isUnmeasured ? "Not measured" : `${counted(listed.length)} of ${counted(units.length)} units`;
  synchronise(byId("filters"));
  byId("count").textContent = count;
  byId("clear").setAttribute("aria-disabled", clearable().length === 0);
  byId("download").disabled = listed.length === 0;
  fill(byId("views"), [...VIEWS.keys()].map((name) => el("a", { id: `as-${name}`, "aria-current": name === view && "true",
    href: link("atlas", { view: name === "table" ? "" : name }) }, capitalised(name))));
  showChips(byId("chips"), unitFilters().map(({ words, settings }) => ({ words, settings: [...settings, "at"] })), orderChip());
  fill(byId("hints"), [unusableSettings(isUsable), ...filterHints()].filter(Boolean).map((hint) => warning(hint)));
  const { tools, body } = listed.length > 0 ? VIEWS.get(view)(listed) : { body: !isUnmeasured && el("p", {}, "No unit passes these filters.") };
  fillControls(byId("view-tools"), tools);
  showPaged(byId("units"), body, isArrival);
  return `Atlas, ${count.toLowerCase()}`;
}
