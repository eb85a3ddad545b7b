// Shows the place that the address names, or says why there is none.
import { address, link, readAddress } from "./address.js";
import { byDepth, layers, unitLink, unitNamed } from "./catalogue.js";
import { byId, capitalised, el, fill } from "./elements.js";
import { placeInList } from "./filters.js";
import { itemLists } from "./items.js";
import { showList } from "./list.js";
import { refreshTip } from "./meanings.js";
import { prepareForPrinting } from "./printing.js";
import { showUnit } from "./unit.js";

const reportTitle = document.title;

function showLost() {
  const { place } = address, [, name, number] = place.match(/^(.+?)[\s:#_-]+(\d+)$/) ?? [];
  const layer = layers.find((one) => one.name.toLowerCase() === name?.toLowerCase()), nearest = layer && unitNamed(`${layer.name}:${Number(number)}`);
  const itemList = itemLists.find(({ home }) => place.startsWith(`${home}/`));
  let reason = "This report has no such page.";
  if (nearest) reason = ["Did you mean ", el("a", { href: unitLink(nearest) }, nearest.name), "?"];
  else if (layer) reason = `${layer.name} has units 0 to ${layer.units - 1}.`;
  else if (name && !itemList) reason = `These results have no layer ${name}. They have ${byDepth(layers).map((one) => one.name).join(", ") || "none"}.`;
  const [home, words] = itemList ? [itemList.home, `the list of ${itemList.home}`] : layers.length ? ["atlas", "the list of units"] : ["summary", "the summary"];
  fill(byId("view-lost"), el("h2", {}, `There is no “${place}” here`), el("p", {}, reason), el("p", {}, el("a", { href: link(home) }, `Go to ${words}`)));
  return "Not found";
}

// A place's section and tab, and the function that fills it and returns its name. An `anchor` is a part of a long page.
function destination(place) {
  const unit = unitNamed(place), itemList = itemLists.find((one) => one.shows(place)), word = place.toLowerCase() || "summary";
  if (unit) return { view: "unit", tab: "atlas", show: () => showUnit(unit, itemLists.map((one) => one.leadingTo(unit))) };
  if (itemList) return { view: itemList.home, show: itemList.shows(place) };
  if (word === "atlas" && layers.length) return { view: word, show: showList };
  const anchor = byId(word), view = ["summary", "figures"].find((name) => name === word || byId(`view-${name}`).contains(anchor));
  return view ? { view, anchor, show: () => capitalised(view) } : { view: "lost", show: showLost };
}

// Every tab, and every other network, is opened with the list's settings.
function carrySettings() {
  const { view, tab = view } = destination(address.place);
  for (const a of document.querySelectorAll("a[data-place]")) a.href = link(a.dataset.place, { at: placeInList() });
  for (const a of byId("tabs").children) a.setAttribute("aria-current", a.dataset.place === tab ? "page" : "false");
  // Units of two networks share only their numbers, so a unit's page leads to the other's list.
  const there = link(["atlas", "figures"].includes(tab) ? tab : "summary", { at: "" });
  for (const a of document.querySelectorAll("a[data-page]")) a.href = a.dataset.page + there;
}

let shownPlace = null;

function route() {
  const { view, show } = destination(address.place), isArrival = address.place !== shownPlace;
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== `view-${view}`;
  for (const bar of document.querySelectorAll("section[hidden] .stepper")) bar.remove();
  shownPlace = address.place;
  document.title = `${show(isArrival)} · ${reportTitle}`;
  carrySettings();
  refreshTip();
}

const linksInView = () => [...document.querySelectorAll("main > section:not([hidden]) a")];

// So that Back can return the focus to the link that was followed. A list keeps its own place.
function rememberLink({ target }) {
  const followed = target.closest("a");
  if (followed) history.replaceState({ link: followed.closest("[data-name]") ? -1 : linksInView().indexOf(followed) }, "");
}

// After a link, a reload or Back. The browser restores the scrolling of an address that was seen before.
function arrive() {
  const isNew = history.state === null;
  if (isNew) history.replaceState({}, "");
  readAddress();
  route();
  const { anchor, view } = destination(address.place);
  if (anchor instanceof HTMLDetailsElement) anchor.open = true;
  if (!isNew) {
    const followed = linksInView()[history.state.link];
    setTimeout(() => followed?.focus({ preventScroll: true })); // after the browser has gone to an anchor
    return;
  }
  if (anchor) anchor.scrollIntoView();
  else scrollTo(0, 0);
  // Tab then goes on from the place, and not from the link to it.
  if (anchor) anchor.tabIndex = -1;
  (anchor ?? byId(`view-${view}`).querySelector("#page-name"))?.focus({ preventScroll: true });
}

const header = document.querySelector("header");
const fitHeader = () => document.documentElement.style.setProperty("--header", `${header.getBoundingClientRect().height}px`);
new ResizeObserver(fitHeader).observe(header);
addEventListener("click", ({ target }) => target.closest("#networks") || byId("networks")?.removeAttribute("open"));
addEventListener("click", rememberLink, true);
addEventListener("popstate", arrive);
addEventListener("redraw", route);
addEventListener("readdressed", carrySettings);
prepareForPrinting();
fitHeader();
arrive();
