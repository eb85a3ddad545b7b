// What a heading or a word means, shown by the mouse, the keyboard or a tap on anything with data-meaning.
import { byId, el, fill } from "./elements.js";

const tip = byId("tip");
let explained = null;

function explain(element) {
  explained?.removeAttribute("aria-describedby");
  explained = element?.isConnected ? element : null;
  tip.hidden = !explained;
  if (!explained) return;
  const { meaning, source } = element.dataset;
  element.setAttribute("aria-describedby", "tip");
  fill(tip, meaning, source && el("small", {}, source));
  const { left, right, top, bottom } = element.getBoundingClientRect(), { offsetWidth: width, offsetHeight: height } = tip;
  tip.style.left = `${Math.max(8, Math.min((left + right - width) / 2, innerWidth - width - 8))}px`;
  tip.style.top = `${bottom + height + 6 < innerHeight ? bottom + 6 : top - height - 6}px`;
}

// The tip follows its element, and goes with it.
export const refreshTip = () => explain(explained);

const meaningful = (event) => event.target.closest?.("[data-meaning]");
addEventListener("pointerover", (event) => event.pointerType === "mouse" && explain(meaningful(event)));
addEventListener("focusin", (event) => explain(event.target.matches?.(":focus-visible") ? meaningful(event) : null));
addEventListener("click", (event) => explain(event.target.closest?.(".info, .term")));
addEventListener("keydown", (event) => event.key === "Escape" && explain(null));
addEventListener("scroll", refreshTip, true);

// The attributes that give an element the meaning of a measure.
export function meaningOf({ meaning, title, name }) {
  return { "data-meaning": meaning, "data-source": `${title ? `${title}. ` : ""}Stored as ${name}.` };
}

export const termFor = (measure) => el("span", { class: "term", tabindex: 0, ...meaningOf(measure) }, measure.heading);

// For a finger, beside something that does another thing when tapped.
export const infoButton = (measure) => el("button", {
  type: "button", class: "info", tabindex: -1, "aria-label": `Meaning of ${measure.heading}`, ...meaningOf(measure) });

const jargon = new Map(JSON.parse(byId("jargon").textContent).map(([, meaning, , word]) => [word, meaning]));

// Gives each word of jargon within an element its meaning. The keyboard stops only at its first use.
export function gloss(element) {
  if (jargon.size === 0) return element;
  const escaped = [...jargon.keys()].map((word) => word.replace(/[^\w ]/g, "\\$&"));
  const pattern = new RegExp(`\\b(${escaped.join("|")})\\b`), seen = new Set();
  const term = (word) => {
    const [stem, subscript] = word.split("_"), tabindex = seen.has(word) ? null : 0;
    seen.add(word);
    return el("span", { class: "term", tabindex, "data-meaning": jargon.get(word) }, stem, subscript && el("sub", {}, subscript));
  };
  const texts = [element, ...element.querySelectorAll("*")].flatMap((parent) => [...parent.childNodes]).filter((node) => node instanceof Text);
  for (const text of texts) text.replaceWith(...text.data.split(pattern).map((piece, n) => (n % 2 ? term(piece) : piece)));
  return element;
}

document.querySelectorAll("[data-glossed]").forEach(gloss);
