// A table that sorts by any column. The order is a setting of the address: a column's id, after "-" if it descends.

function sorting(key) {
  const value = setting(key);
  return value.startsWith("-") ? { id: value.slice(1), sign: -1 } : { id: value, sign: 1 };
}

// What has no value comes last either way.
function sorted(members, read, sign) {
  return members.map((member) => [read(member), member])
    .sort(([x], [y]) => (x === null) - (y === null) || sign * ((x > y) - (x < y))).map(([, member]) => member);
}

function valueCell(value) {
  const look = value === null ? "absent" : typeof value === "boolean" && shown(value);
  return el("td", { class: look }, shown(value));
}

// A column is a measure with `read`, from a member to its value, and perhaps `given`, a condition in words.
// `keys` names the settings for the order and for the place.
function sortableTable({ noun, members, columns, keys, href, caption = () => null }) {
  const order = sorting(keys.sort);
  const sortButton = (id, text, attributes) => el("button", { type: "button", class: "sort", id: `${keys.sort}-by-${id}`, ...attributes,
    onclick: () => amend({ [keys.sort]: id && (order.id === id && order.sign < 0 ? id : `-${id}`), [keys.at]: "" }) }, text);
  const heading = (column) => el("th", { scope: "col", "aria-sort": order.id === column.id && (order.sign > 0 ? "ascending" : "descending") },
    sortButton(column.id, column.heading, meaningOf(column)), el("small", {}, column.given, infoButton(column)));
  return paged(members, keys.at, (page, entry) => el("div", { class: "scroll" }, el("table", { class: "numbers sortable" },
    el("thead", {}, el("tr", {}, el("th", { scope: "col" }, sortButton("", capitalised(noun))), columns.map(heading))),
    el("tbody", {}, page.map((member) => el("tr", entry(member),
      el("th", { scope: "row" }, el("a", { href: href(member) }, member.name), caption(member) && el("small", {}, caption(member))),
      columns.map(({ read }) => valueCell(read(member)))))))));
}

// The main measures come first, and before them one whose range is being filtered.
function unitTable(listed) {
  const available = measuredIn(distinct(listed.map(({ layer }) => layer)));
  // Experiments that share a title go by the name of the first.
  const titles = new Map(distinct(available.map(({ title }) => title))
    .map((title) => [title, available.find((measure) => measure.title === title).experiment]));
  const chosen = available.find(({ experiment }) => experiment === setting("columns"))?.title;
  const wanted = available.filter((measure) => !chosen || measure.title === chosen || measure.id === sorting("sort").id);
  const columns = distinct([...available.filter((measure) => measure === rangedMeasure()), ...wanted])
    .map((measure) => ({ ...measure, read: reader(measure), given: givenWords(measure) }));
  return [
    el("div", { class: "tools" },
      menu("columns", "Columns", [option(["", `all ${available.length} measures`]), [...titles].map(([title, id]) => option([id, title]))],
        titles.get(chosen), (id) => amend({ columns: id })),
      el("p", { class: "note", id: "columns-note" }, "Click a heading to sort. A dash: not measured, or no value.")),
    sortableTable({ noun: "unit", members: listed, columns, keys: { sort: "sort", at: "at" }, href: unitLink,
      caption: ({ label, layer }) => label ?? layer.owner }),
  ];
}
