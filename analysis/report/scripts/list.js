// The atlas's list: the filters, and the units that pass them as a table, a gallery or a scatter plot.
const VIEWS = new Map([["table", unitTable], ["gallery", gallery], ["scatter", scatter]]);
const chosenView = () => (VIEWS.has(setting("view")) ? setting("view") : "table");

fill(byId("filters"), filterControls());
byId("filters").onsubmit = (event) => event.preventDefault();
byId("sieve").open = matchMedia("(min-width: 46rem)").matches;
byId("download").onclick = () => download(selectUnits());
byId("clear").onclick = () => amend(Object.fromEntries(clearable().map((name) => [name, ""])));

const clearable = () => [...address.settings.keys()].filter((name) => name !== "view");

function showList(isArrival) {
  const view = chosenView();
  if (view === "gallery" && !chosenLayer()) {
    const { layer } = unitNamed(setting("at")) ?? selectUnits()[0] ?? units[0];
    rewrite(link("atlas", { layer: layer.name }));
  }
  const listed = selectUnits(), isUnmeasured = activeFilters().some(({ measure }) => !chosenLayers().some((layer) => isMeasured(measure, layer)));
  const count = isUnmeasured ? "Not measured" : `${counted(listed.length)} of ${counted(units.length)} units`;
  synchronise(byId("filters"));
  byId("layer").options[0].disabled = view === "gallery";
  byId("count").textContent = count;
  byId("clear").setAttribute("aria-disabled", clearable().length === 0);
  byId("download").disabled = listed.length === 0;
  fill(byId("views"), [...VIEWS.keys()].map((name) => el("a", { id: `as-${name}`, "aria-current": name === view && "true",
    href: link("atlas", { view: name === "table" ? "" : name }) }, capitalised(name))));
  fill(byId("hints"), hints().map((hint) => warning(hint)));
  showPaged(byId("units"), listed.length > 0 ? VIEWS.get(view)(listed) : !isUnmeasured && el("p", {}, "No unit passes these filters."), isArrival);
  return `Atlas, ${count.toLowerCase()}`;
}
