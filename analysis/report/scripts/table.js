// A table that sorts by any column.
import { amend } from "./address.js";
import { capitalised, el, shown } from "./elements.js";
import { infoButton, meaningOf } from "./meanings.js";
import { sorting } from "./order.js";
import { paged } from "./pages.js";

function valueCell(value) {
  const look = value === null ? "absent" : typeof value === "boolean" && shown(value);
  return el("td", { class: look }, shown(value));
}

// Tab stops at one heading only, so the first row is near. The arrow keys reach the other headings.
function moveAmongHeadings(event) {
  const headings = [...event.currentTarget.querySelectorAll(".sort")], step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const next = step && !event.altKey && headings[headings.indexOf(event.target) + step];
  if (!next) return;
  event.preventDefault();
  [event.target.tabIndex, next.tabIndex] = [-1, 0];
  next.focus();
}

// A column is a measure with `read`, from a member to its value, and perhaps `given`, a condition in words.
// `keys` names the settings for the order and for the place. `firstId` sorts by the members' names.
export function sortableTable({ noun, members, columns, keys, href, firstId = "", caption = () => null }) {
  const order = sorting(keys.sort), stop = columns.some(({ id }) => id === order.id) ? order.id : firstId;
  const sortButton = ({ id, heading, isText }, attributes) => {
    const descends = order.id === id ? order.sign > 0 : !isText;
    return el("button", { type: "button", class: "sort", id: `${keys.sort}-by-${id}`, tabindex: id === stop ? 0 : -1, ...attributes,
      onclick: () => amend({ [keys.sort]: id && (descends ? `-${id}` : id), [keys.at]: "" }) }, heading);
  };
  const headingCell = (id, ...content) => el("th", { scope: "col", "aria-sort": id !== "" && order.id === id && (order.sign > 0 ? "ascending" : "descending") }, content);
  const headings = [
    headingCell(firstId, sortButton({ id: firstId, heading: capitalised(noun), isText: true })),
    columns.map((column) => headingCell(column.id, sortButton(column, meaningOf(column)), el("small", {}, column.given, infoButton(column)))),
  ];
  return paged(members, keys.at, (page, entry) => el("div", { class: "scroll" }, el("table", { class: "numbers sortable" },
    el("thead", { onkeydown: moveAmongHeadings }, el("tr", {}, headings)),
    el("tbody", {}, page.map((member) => el("tr", entry(member),
      el("th", { scope: "row" }, el("a", { href: href(member) }, member.name), caption(member) && el("small", {}, caption(member))),
      columns.map(({ read }) => valueCell(read(member)))))))));
}
