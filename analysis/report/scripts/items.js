// A list of items that are no units, and its members' pages. A page's plots come in a script, with its neighbours'.
import { link, redraw, setting, unusableSettings } from "./address.js";
import { data, measureWithId, unitNamed, unitRank } from "./catalogue.js";
import { showChips } from "./chips.js";
import { field, synchronise } from "./controls.js";
import { byId, capitalised, counted, distinct, el, fill, shown, warning } from "./elements.js";
import { awaiting } from "./files.js";
import { direction, sorted, sorting } from "./order.js";
import { showPaged } from "./pages.js";
import { curvePart, scatterPart } from "./plots.js";
import { stepper } from "./stepper.js";
import { sortableTable } from "./table.js";
import { measureList, panelSection } from "./unit.js";

const MOST_LINKED = 20;

function itemListView(itemList) {
  const { noun, linked } = itemList, home = `${noun}s`, pages = new Map();
  const keys = { sort: `sort-${home}`, at: `at-${home}`, find: `find-${home}` };
  const members = itemList.names.map((name, number) => ({ name, number }));
  const stored = (name) => (member) => itemList.measures[name][member.number];
  const href = (member) => link(`${home}/${member.name}`, { [keys.at]: "" });
  const toUnit = (member) => stored(linked)(member) && el("a", { href: link(stored(linked)(member)) }, stored(linked)(member));
  const linkedRank = (member) => (unitNamed(stored(linked)(member) ?? "") ? unitRank(unitNamed(stored(linked)(member))) : null);
  const columns = itemList.terms.map((term) => ({ ...term, id: term.name,
    isText: itemList.measures[term.name].some((value) => typeof value === "string"),
    read: term.name === linked ? toUnit : stored(term.name), sortKey: term.name === linked ? linkedRank : stored(term.name) }));
  const names = { id: noun, heading: capitalised(noun), isText: true, sortKey: ({ name }) => name };
  const sortedColumn = () => [names, ...columns].find(({ id }) => id === sorting(keys.sort).id);

  const count = el("h2", { role: "status" }), body = el("div", { class: "body" });
  const chips = el("p", { class: "chips", tabindex: -1 }), hints = el("div", { role: "status" });
  const finder = field(keys.find, `Find a ${noun} or a unit`, { type: "search" });
  const list = el("div", { class: "list" }, el("div", { class: "tools" }, count, finder), chips, hints, body);
  const section = el("section", { id: `view-${home}`, hidden: "" });
  document.querySelector("main").append(section);
  byId("tabs").append(el("a", { "data-place": home }, capitalised(home)));

  function select() {
    const wanted = setting(keys.find).trim().toLowerCase();
    const found = members.filter((member) => member.name.toLowerCase().includes(wanted) || stored(linked)(member)?.toLowerCase() === wanted);
    return sortedColumn() ? sorted(found, sortedColumn().sortKey, sorting(keys.sort).sign) : found;
  }

  // The atlas's settings travel with the address, and the atlas checks them.
  function isUsable(name, value) {
    const found = new Map([[keys.sort, sortedColumn()], [keys.at, itemList.names.includes(value)], [keys.find, true]]);
    return value === "" || (name.endsWith(`-${home}`) ? found.get(name) : name !== "sort" || measureWithId(sorting(name).id));
  }

  function showMembers(isArrival) {
    const listed = select(), column = sortedColumn(), wanted = setting(keys.find).trim(), unusable = unusableSettings(isUsable);
    const shownColumns = distinct([...itemList.listed, column?.id]).flatMap((name) => columns.filter(({ id }) => id === name));
    section.className = "listing";
    if (!list.isConnected) fill(section, list);
    synchronise(finder);
    count.textContent = `${counted(listed.length)} of ${counted(members.length)} ${home}`;
    showChips(chips, wanted ? [{ words: `Name or ${linked}: ${wanted}`, settings: [keys.find, keys.at] }] : [],
      column ? { words: `${column.heading}, ${direction(sorting(keys.sort).sign, column.isText)}`, settings: [keys.sort, keys.at] } : "as in the table");
    fill(hints, unusable && warning(unusable));
    showPaged(body, sortableTable({ noun, members: listed, columns: shownColumns, keys, href, firstId: names.id,
      caption: ({ number }) => itemList.marks[number] || null }), isArrival);
    return capitalised(home);
  }

  // For a unit's page: the members that lead to it.
  function leadingTo(unit) {
    const found = members.filter((member) => stored(linked)(member) === unit.name);
    const links = found.slice(0, MOST_LINKED).map((member, n) => [n > 0 && ", ", el("a", { href: href(member) }, member.name)]);
    const all = el("a", { href: link(home, { [keys.find]: unit.name, [keys.at]: "" }) }, `all ${counted(found.length)}`);
    return found.length > 0 && el("p", { class: "related" }, `It is the ${linked} of ${found.length > 1 ? home : noun} `, links,
      found.length > MOST_LINKED && [" and others (", all, ")"], ".");
  }

  function showMember(member) {
    const listed = select(), among = listed.includes(member) ? listed : members, title = `${noun} ${member.name}`;
    const plots = pages.get(member.number)?.map(({ heading, parts, note }) =>
      panelSection(heading, parts.map((part) => (part.kind === "curve" ? curvePart(part, 0) : scatterPart(part))), note));
    section.className = "member";
    fill(section,
      stepper({ title, member, among, href, list: link(home, { [keys.at]: member.name }),
        where: `${counted(among.indexOf(member) + 1)} of ${counted(among.length)}` }),
      toUnit(member) && el("p", {}, `Its ${linked} in the atlas: `, toUnit(member)),
      itemList.notes[member.number] !== "" && warning(itemList.notes[member.number]),
      plots ?? awaiting(itemList.scripts[Math.floor(member.number / itemList.perScript)]),
      el("h3", {}, "All measures"),
      measureList(columns.filter(({ read }) => read(member) !== null).map((column) => [column, [shown(column.read(member))]])));
    return title;
  }

  return {
    home,
    pages,
    leadingTo,
    // The function that shows a place, if that is this list's.
    shows(place) {
      const member = members.find(({ name }) => place === `${home}/${name}`);
      return place === home ? showMembers : member && (() => showMember(member));
    },
  };
}

export const itemLists = data.itemLists.map(itemListView);

window.itemPages = (home, first, received) => {
  const { pages } = itemLists.find((itemList) => itemList.home === home);
  for (const [n, page] of received.entries()) pages.set(first + n, page);
  redraw();
};
