// A long list, a page at a time. A setting of the address names the member that is in view.
import { address, amend, link, rewrite, setting } from "./address.js";
import { counted, el, fill } from "./elements.js";

const PAGE = 100;

// Where a list stands: the member in view, or -1, and the first and all members of its page.
export function pageOf(members, key) {
  const at = members.findIndex(({ name }) => name === setting(key)), first = PAGE * Math.floor(Math.max(at, 0) / PAGE);
  return { at, first, page: members.slice(first, first + PAGE) };
}

// `members` have names, and `draw` makes a scrolling element from one page's, with `entry`'s attributes on each.
export function paged(members, key, draw) {
  const { at, first, page } = pageOf(members, key);
  const entry = (member) => ({ "data-name": member.name, class: member === members[at] ? "here" : null });
  const scroller = draw(page, entry);
  const remember = (element) => {
    if (element && scroller.offsetParent) rewrite(link(address.place, { [key]: element.dataset.name }));
  };
  // Before a link is followed, so that Back returns to it.
  scroller.addEventListener("click", ({ target }) => remember(target.closest("a")?.closest("[data-name]")));
  scroller.addEventListener("scrollend", () => {
    const { top, bottom } = scroller.getBoundingClientRect();
    const inView = [...scroller.querySelectorAll("[data-name]")].filter((element) => {
      const box = element.getBoundingClientRect();
      return box.top >= top && box.bottom <= bottom;
    });
    const current = setting(key) || members[0]?.name;
    if (!inView.some((element) => element.dataset.name === current)) remember(inView[inView.length >> 1]);
  });
  const turn = (id, text, to) => el("button", { type: "button", id: `${key}-${id}`, "aria-disabled": !members[to] && "true",
    onclick: () => members[to] && amend({ [key]: members[to].name }) }, text);
  return [scroller, members.length > PAGE && el("div", { class: "tools pager" },
    turn("earlier", "← Earlier", first - PAGE), turn("later", "Later →", first + PAGE),
    el("span", { class: "note" }, `${counted(first + 1)} to ${counted(first + page.length)} of ${counted(members.length)}`))];
}

// How far a table must scroll to the right for its sorted column to be in view, beside the names.
function towardsSorted(scroller) {
  const [names, column] = ["thead th", "thead th:not(:first-child)[aria-sort]"].map((selector) => scroller.querySelector(selector)?.getBoundingClientRect());
  if (!column) return 0;
  const right = scroller.getBoundingClientRect().left + scroller.clientWidth;
  return Math.min(Math.max(0, Math.ceil(column.right - right)), Math.floor(column.left - names.right));
}

// Shows a list at its place, and as far to the right as it was. On arrival, that place also takes the focus.
export function showPaged(parent, content, isArrival) {
  const left = parent.querySelector(".scroll")?.scrollLeft ?? 0;
  fill(parent, content);
  const [scroller, here] = [".scroll", ".here"].map((selector) => parent.querySelector(selector));
  if (!scroller) return;
  const [box, row] = [scroller, here].map((element) => element?.getBoundingClientRect());
  scroller.scrollTo(left, here ? row.top + row.height / 2 - box.top - box.height / 2 : 0);
  scroller.scrollBy(towardsSorted(scroller), 0);
  if (isArrival) (here?.querySelector("a") ?? here)?.focus({ preventScroll: true });
}

// For the keyboard, which would otherwise pass through every filter.
export function skipButton(body) {
  return el("button", { type: "button", class: "skip", onclick: () => body.querySelector("[data-name] a, a[data-name], #points")?.focus() }, "Skip to the list");
}
