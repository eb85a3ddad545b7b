// A list of items that are no units, and its members' pages. A page's plots come in a script, with its neighbours'.

function itemListView(itemList) {
  const { noun, linked } = itemList, home = `${noun}s`, pages = new Map();
  const keys = { sort: `sort-${home}`, at: `at-${home}`, find: `find-${home}` };
  const members = itemList.names.map((name, number) => ({ name, number }));
  const stored = (name) => (member) => itemList.measures[name][member.number];
  const href = (member) => link(`${home}/${member.name}`, { [keys.at]: "" });
  const toUnit = (member) => stored(linked)(member) && el("a", { href: link(stored(linked)(member)) }, stored(linked)(member));
  const columns = itemList.terms.map((term) => ({ ...term, id: term.name, read: term.name === linked ? toUnit : stored(term.name) }));

  const count = el("h2", { role: "status" }), body = el("div", { class: "body" });
  const finder = field(keys.find, `Find a ${noun} or a unit`, { type: "search" });
  const list = el("div", { class: "list" }, el("div", { class: "tools" }, count, finder), body);
  const section = el("section", { id: `view-${home}`, hidden: "" });
  document.querySelector("main").append(section);
  byId("tabs").append(el("a", { "data-place": home }, capitalised(home)));

  function select() {
    const wanted = setting(keys.find).trim().toLowerCase(), { id, sign } = sorting(keys.sort);
    const found = members.filter((member) => member.name.toLowerCase().includes(wanted) || stored(linked)(member)?.toLowerCase() === wanted);
    return itemList.listed.includes(id) ? sorted(found, stored(id), sign) : found;
  }

  function showMembers(isArrival) {
    const listed = select(), shownColumns = itemList.listed.map((name) => columns.find(({ id }) => id === name));
    section.className = "listing";
    if (!list.isConnected) fill(section, list);
    synchronise(finder);
    count.textContent = `${counted(listed.length)} of ${counted(members.length)} ${home}`;
    showPaged(body, sortableTable({ noun, members: listed, columns: shownColumns, keys, href }), isArrival);
    return capitalised(home);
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
    // The function that shows a place, if that is this list's.
    shows(place) {
      const member = members.find(({ name }) => place === `${home}/${name}`);
      return place === home ? showMembers : member && (() => showMember(member));
    },
  };
}

const itemLists = data.itemLists.map(itemListView);

window.itemPages = (home, first, received) => {
  const { pages } = itemLists.find((itemList) => itemList.home === home);
  received.forEach((page, n) => pages.set(first + n, page));
  route();
};
