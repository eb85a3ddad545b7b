// Controls that each show one setting of the address, and change it. Their ids are the settings' names.
import { amend, meant, setting } from "./address.js";
import { distinct, el } from "./elements.js";

// A list starts from its top again once it has changed.
export const change = (name, value) => amend({ [name]: value, at: "" });

export const option = ([value, text]) => el("option", { value }, text);

// Measures as a menu's options, under their experiments.
export function measureOptions(some) {
  return distinct(some.map(({ title }) => title)).map((label) => el("optgroup", { label },
    some.filter(({ title }) => title === label).map(({ id, heading }) => option([id, heading]))));
}

// Shows the first option if none has this value.
function choose(select, value) {
  const values = [...select.options].map((one) => one.value);
  select.selectedIndex = Math.max(0, values.indexOf(meant(value, values)));
}

export function menu(id, label, options, value = setting(id), onchange = (chosen) => change(id, chosen)) {
  const select = el("select", { id, onchange: () => onchange(select.value) }, options);
  choose(select, value);
  return el("label", { for: id }, el("span", {}, label), select);
}

export function field(id, label, attributes) {
  return el("label", {}, label, el("input", { id, ...attributes, oninput: ({ target }) => change(id, target.value) }));
}

// Brings controls that are built only once into line with the address. What is being typed is left alone.
export function synchronise(parent) {
  for (const control of parent.querySelectorAll("select, input")) {
    if (control instanceof HTMLSelectElement) choose(control, setting(control.id));
    else if (control.value !== setting(control.id)) control.value = setting(control.id);
    control.classList.toggle("active", control.value !== "" && control.value.toLowerCase() === setting(control.id).toLowerCase());
  }
}
