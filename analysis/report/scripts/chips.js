// The line above a list that names its filters and its order. Each is a button that removes it.
import { amend } from "./address.js";
import { el, fill } from "./elements.js";

// A chip is its words, and the settings that it stands for.
function chipButton(line, { words, settings }, n) {
  const onclick = () => {
    amend(Object.fromEntries(settings.map((name) => [name, ""])));
    const left = line.querySelectorAll("button");
    (left[Math.min(n, left.length - 1)] ?? line).focus();
  };
  return el("button", { type: "button", class: "chip", "aria-label": `Remove: ${words}`, onclick }, words);
}

// `order` is a chip or, for the list's usual order, its words.
export function showChips(line, filters, order) {
  fill(line, el("span", {}, "Filters:"), filters.length > 0 ? filters.map((chip, n) => chipButton(line, chip, n)) : el("span", { class: "plain" }, "none"),
    el("span", {}, "Order:"), order.settings ? chipButton(line, order, filters.length) : el("span", { class: "plain" }, order));
}
