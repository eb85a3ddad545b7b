// The files beside the page. A page on disk may not fetch, but it may load a script, which hands over its data.
import { redraw } from "./address.js";
import { layers } from "./catalogue.js";
import { el, warning } from "./elements.js";

const requested = new Set(), lost = new Set();

function missingFile(name) {
  return warning(`${name} is missing. Copy the whole folder, or make it again with `, el("code", {}, "alexnet-np report DIR"), ".");
}

// Asks for a script, and returns what to show until its data are here.
export function awaiting(src) {
  if (!requested.has(src)) {
    requested.add(src);
    document.head.append(el("script", { src, onerror() { lost.add(src); redraw(); } }));
  }
  return lost.has(src) ? missingFile(src) : el("p", { class: "note" }, "Loading…");
}

window.atlasLayer = (index, details) => {
  layers[index].details = details;
  redraw();
};

// One message for each group of pictures, however many of them fail.
addEventListener("error", ({ target }) => {
  const group = target instanceof HTMLImageElement && target.closest("[data-pictures]");
  if (!group) return;
  target.hidden = true;
  if (!group.querySelector(":scope > .warning")) group.prepend(missingFile(target.getAttribute("src")));
}, true);
