// Every element is built here, and text only ever becomes a text node: a file's name cannot be markup.
const SVG_TAGS = new Set(["svg", "line", "polyline", "circle", "text"]);
const byId = (id) => document.getElementById(id);
const isPresent = (value) => value !== null && value !== undefined && value !== false;
const nodes = (children) => children.flat(Infinity).filter(isPresent);

function el(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (isPresent(value)) node.setAttribute(name, value);
  }
  node.append(...nodes(children));
  return node;
}

// Replaces what an element holds. The focus passes to the new element with the same id.
function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.id;
  parent.replaceChildren(...nodes(children));
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

const warning = (...children) => el("p", { class: "warning" }, children);
const counted = (number) => number.toLocaleString("en");
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const distinct = (values) => [...new Set(values)];

// Three significant digits, or a whole number.
function rounded(value) {
  return Number.isInteger(value) || Math.abs(value) >= 100 ? String(Math.round(value)) : value.toPrecision(3);
}

function shown(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "number" ? rounded(value) : value ?? "–";
}
