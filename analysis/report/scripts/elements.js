// Every element is built here, and text only ever becomes a text node: a file's name cannot be markup.
const SVG_TAGS = new Set(["svg", "line", "polyline", "circle", "text"]);
export const byId = (id) => document.getElementById(id);
export const isPresent = (value) => value !== null && value !== undefined && value !== false;
const nodes = (children) => children.flat(Infinity).filter(isPresent);

export function el(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (isPresent(value)) node.setAttribute(name, value);
  }
  node.append(...nodes(children));
  return node;
}

// Replaces what an element holds. The focus passes to the new element with the same id.
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.id;
  parent.replaceChildren(...nodes(children));
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

// As `fill`, for a row of controls. A menu that has the focus stays, or it would forget the letters being typed.
export function fillControls(parent, ...children) {
  const old = document.activeElement, controls = nodes(children);
  const selectIn = (control) => control.querySelector("select");
  const values = (select) => String([...select.options].map(({ value }) => value));
  const at = controls.findIndex((control) => selectIn(control)?.id === old.id);
  if (at < 0 || !parent.contains(old) || values(old) !== values(selectIn(controls[at]))) {
    fill(parent, controls);
    return;
  }
  const label = old.parentElement;
  for (const other of [...parent.children]) if (other !== label) other.remove();
  old.value = selectIn(controls[at]).value;
  label.firstChild.replaceWith(controls[at].firstChild);
  label.before(...controls.slice(0, at));
  label.after(...controls.slice(at + 1));
}

export const warning = (...children) => el("p", { class: "warning" }, children);
export const counted = (number) => number.toLocaleString("en");
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
export const distinct = (values) => [...new Set(values)];

export const slug = (...words) => words.join("-").toLowerCase().replace(/[^\p{L}\p{N}_]+/gu, "-").replace(/^-|-$/g, "");

// Three significant digits, or a whole number.
function rounded(value) {
  return Number.isInteger(value) || Math.abs(value) >= 100 ? String(Math.round(value)) : value.toPrecision(3);
}

export function shown(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "number" ? rounded(value) : value ?? "–";
}
