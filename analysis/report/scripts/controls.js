// Controls that each show one setting of the address, and change it. Their ids are the settings' names.

// A list starts from its top again once it has changed.
const change = (name, value) => amend({ [name]: value, at: "" });

const option = ([value, text]) => el("option", { value }, text);

// Measures as a menu's options, under their experiments.
function measureOptions(some) {
  return distinct(some.map(({ title }) => title)).map((label) => el("optgroup", { label },
    some.filter(({ title }) => title === label).map(({ id, heading }) => option([id, heading]))));
}

// Shows the first option if none has this value.
function choose(select, value) {
  select.selectedIndex = Math.max(0, [...select.options].findIndex((one) => one.value === value));
}

function menu(id, label, options, value = setting(id), onchange = (chosen) => change(id, chosen)) {
  const select = el("select", { id, onchange: () => onchange(select.value) }, options);
  choose(select, value);
  return el("label", { for: id }, el("span", {}, label), select);
}

function field(id, label, attributes) {
  return el("label", {}, label, el("input", { id, ...attributes, oninput: ({ target }) => change(id, target.value) }));
}

// Brings controls that are built only once into line with the address. What is being typed is left alone.
function synchronise(parent) {
  for (const control of parent.querySelectorAll("select, input")) {
    if (control instanceof HTMLSelectElement) choose(control, setting(control.id));
    else if (control.value !== setting(control.id)) control.value = setting(control.id);
    control.classList.toggle("active", control.value !== "" && control.value === setting(control.id));
  }
}
