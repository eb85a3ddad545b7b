// Shows the place that the address names, or says why there is none.
const reportTitle = document.title;

function showLost() {
  const { place } = address, [, name, number] = place.match(/^(.+?)[\s:#_-]+(\d+)$/) ?? [];
  const layer = layers.find((one) => one.name.toLowerCase() === name?.toLowerCase()), meant = layer && unitNamed(`${layer.name}:${Number(number)}`);
  const itemList = itemLists.find(({ home }) => place.startsWith(`${home}/`));
  let reason = "This report has no such page.";
  if (meant) reason = ["Did you mean ", el("a", { href: unitLink(meant) }, meant.name), "?"];
  else if (layer) reason = `${layer.name} has units 0 to ${layer.units - 1}.`;
  else if (name && !itemList) reason = `These results have no layer ${name}. They have ${byDepth(layers).map((one) => one.name).join(", ") || "none"}.`;
  const [home, words] = itemList ? [itemList.home, `the list of ${itemList.home}`] : layers.length ? ["atlas", "the list of units"] : ["summary", "the summary"];
  fill(byId("view-lost"), el("h2", {}, `There is no “${place}” here`), el("p", {}, reason), el("p", {}, el("a", { href: link(home) }, `Go to ${words}`)));
  return "Not found";
}

// A place's section and tab, and the function that fills it and returns its name. An `anchor` is a part of a long page.
function destination(place) {
  const unit = unitNamed(place), itemList = itemLists.find((one) => one.shows(place)), word = place.toLowerCase() || "summary";
  if (unit) return { view: "unit", tab: "atlas", show: () => showUnit(unit) };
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
  [shownPlace, currentUnit] = [address.place, null];
  document.title = `${show(isArrival)} · ${reportTitle}`;
  carrySettings();
  explain(explained);
}

// After a link, a reload or Back. The browser restores the scrolling of an address that was seen before.
function arrive() {
  const isNew = history.state === null;
  history.replaceState("seen", "");
  readAddress();
  route();
  const { anchor } = destination(address.place);
  if (anchor instanceof HTMLDetailsElement) anchor.open = true;
  if (!isNew) return;
  if (anchor) anchor.scrollIntoView();
  else scrollTo(0, 0);
  byId("page-name")?.focus({ preventScroll: true });
}

const header = document.querySelector("header");
const fitHeader = () => document.documentElement.style.setProperty("--header", `${header.getBoundingClientRect().height}px`);
new ResizeObserver(fitHeader).observe(header);
addEventListener("click", ({ target }) => target.closest("#networks") || byId("networks")?.removeAttribute("open"));
addEventListener("popstate", arrive);
fitHeader();
arrive();
