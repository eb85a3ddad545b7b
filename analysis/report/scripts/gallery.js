// One layer's units side by side, each with the same curve, or the start of the same row of pictures.
const MOST_TILES = 4;

const hasPanel = (panel, unit) => panel.units?.includes(unit.number) ?? true;

// All that a gallery could show. The ids are alike in every layer, so that a choice outlasts a change of layer.
function exhibitsOf({ panels }) {
  const slug = (...words) => words.join("-").toLowerCase().replace(/\W+/g, "-");
  return panels.flatMap((panel) => panel.parts.flatMap((part, n) => {
    const stem = panel.heading.split(" ", 2).join(" ");
    if (part.kind === "curve") return [{ id: slug(stem, n), panel, curve: part, words: `curve ${n + 1}: ${part.x}` }];
    return part.rows.filter(({ kind }) => kind !== "texts").map((row) => ({
      id: slug(stem, n, row.label), panel, row, places: Math.min(part.places, MOST_TILES), words: row.label }));
  }));
}

function exhibit({ panel, curve, row, places }, unit) {
  if (!hasPanel(panel, unit)) return el("div", { class: "blank" }, "not measured");
  if (curve) return curvePart(curve, unit.number);
  if (!isDrawn(row, unit)) return el("div", { class: "blank" }, "no pictures");
  return el("div", { class: "quad" }, Array.from({ length: places }, (_, place) => cell(row, unit, place)));
}

function orderControls(layer) {
  const { id, sign } = sorting("sort"), reorder = (measure, to) => change("sort", measure && (to < 0 ? "-" : "") + measure);
  return [
    menu("sort", "Sort by", [option(["", "unit number"]), measureOptions(measuredIn([layer]))], id, (chosen) => reorder(chosen, -1)),
    measureWithId(id) && el("button", { type: "button", id: "reverse", onclick: () => reorder(id, -sign) }, sign < 0 ? "▼ highest first" : "▲ lowest first"),
  ];
}

function gallery(listed) {
  const layer = chosenLayer();
  if (!layer.details) return awaiting(layer.script);
  const exhibits = exhibitsOf(layer.details);
  if (exhibits.length === 0) return warning(`No experiment has drawn anything for the units of ${layer.name}.`);
  const chosen = exhibits.find(({ id }) => id === setting("show"))
    ?? exhibits.find(({ row }) => row?.kind === "pictures" && listed.some((unit) => isDrawn(row, unit))) ?? exhibits[0];
  const options = layer.details.panels.map((panel) => [panel, exhibits.filter((one) => one.panel === panel)])
    .map(([panel, own]) => own.length > 0 && el("optgroup", { label: panel.heading }, own.map(({ id, words }) => option([id, words]))));
  const measure = measureWithId(sorting("sort").id), read = measure && reader(measure);
  const undrawn = listed.filter((unit) => chosen.row && hasPanel(chosen.panel, unit) && !isDrawn(chosen.row, unit));
  const [cards, pager] = paged(listed, "at", (page, entry) => el("div", { class: "scroll", "data-pictures": "" },
    el("div", { class: chosen.curve ? "gallery curves" : "gallery" }, page.map((unit) => el("a", { href: unitLink(unit), ...entry(unit) },
      el("strong", {}, unit.name), " ", el("small", {}, [read && shown(read(unit)), unit.label].filter(Boolean).join(" · ")), exhibit(chosen, unit))))));
  return [
    el("div", { class: "tools" }, menu("show", "Show", options, chosen.id, (id) => amend({ show: id })), orderControls(layer),
      el("p", { class: "note" }, chosen.panel.heading)),
    undrawn.length > 0 && howToDraw(`${counted(undrawn.length)} of these units`, layer.name),
    cards, pager,
  ];
}
