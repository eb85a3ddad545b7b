// The bar that keeps a page's name in view, and leads to its neighbours and to its list.
import { redraw, rewrite } from "./address.js";
import { byId, el } from "./elements.js";

// Stepping replaces the address, so that one Back returns to the list.
function stepTo(href) {
  rewrite(href);
  redraw();
}

// `among` is the list in which it stands, and `href` gives a member's address.
export function stepper({ title, member, among, where, href, list }) {
  const step = (name, text, offset) => {
    const other = among[among.indexOf(member) + offset];
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      if (other) stepTo(href(other));
    };
    return el("a", { id: `step-${name}`, href: href(other ?? member), "aria-disabled": !other && "true", onclick }, text);
  };
  return el("div", { class: "stepper" }, el("h2", { id: "page-name", tabindex: -1 }, title), el("span", { class: "note" }, where),
    step("previous", "← previous", -1), el("a", { id: "step-list", href: list }, "list"), step("next", "next →", 1));
}

// A browser allows only so many changes of address a second, and a held key would make more.
let lastStep = 0;
addEventListener("keydown", (event) => {
  const step = byId({ ArrowLeft: "step-previous", ArrowRight: "step-next" }[event.key]);
  if (!step || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (event.repeat && event.timeStamp - lastStep < 120) return;
  lastStep = event.timeStamp;
  step.click();
});
