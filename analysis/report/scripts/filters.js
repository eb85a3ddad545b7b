// Which units the address asks for, in what order, and why they may not be those that the user expects.

// For a discrete measure: each choice's name, and the values that it admits.
function choicesOf(measure) {
  if (measure.kind === "flag") return new Map([["yes", [true]], ["no", [false]]]);
  return new Map(measure.choices ?? categoriesOf(measure).map((text) => [text, [text]]));
}

const discrete = measures.filter(isDiscrete).map((measure) => ({ measure, choices: choicesOf(measure) }));
const continuous = measures.filter((measure) => !isDiscrete(measure));
const chosenLayer = () => layers.find(({ name }) => name === setting("layer"));
const chosenLayers = () => (chosenLayer() ? [chosenLayer()] : layers);
const rangedMeasure = () => continuous.find(({ id }) => id === setting("measure"));
const bound = (name, otherwise) => (Number.isFinite(parseFloat(setting(name))) ? parseFloat(setting(name)) : otherwise);

function filterControls() {
  const same = (text) => option([text, text]);
  return [
    menu("layer", "Layer", [option(["", "all"]),
      byDepth(layers).map(({ name, owner }) => option([name, owner ? `${name} (${owner})` : name]))]),
    conditions.map(({ id, name, levels }) => menu(id, capitalised(name), levels.map(same))),
    field("find", "Unit or class name", { type: "search", placeholder: units[0]?.name }),
    menu("measure", "Range of a measure", [option(["", "none"]), measureOptions(continuous)]),
    el("div", { class: "ends" }, ["from", "to"].map((id) => field(id, capitalised(id), { type: "number", step: "any" }))),
    discrete.map(({ measure, choices }) =>
      menu(measure.id, [measure.heading, infoButton(measure)], [option(["", "any"]), [...choices.keys()].map(same)])),
  ];
}

// The filters on measures that are in force: each one's measure, and whether it admits a value.
function activeFilters() {
  const filters = discrete.filter(({ measure, choices }) => choices.has(setting(measure.id))).map(({ measure, choices }) => {
    const admitted = choices.get(setting(measure.id));
    return { measure, admits: (value) => admitted.includes(value) };
  });
  const [measure, least, most] = [rangedMeasure(), bound("from", -Infinity), bound("to", Infinity)];
  if (measure) filters.push({ measure, admits: (value) => value !== null && least <= value && value <= most });
  return filters;
}

function selectUnits() {
  const tests = activeFilters().map(({ measure, admits }) => {
    const read = reader(measure);
    return (unit) => admits(read(unit));
  });
  const [layer, wanted] = [chosenLayer(), setting("find").trim().toLowerCase()];
  if (layer) tests.push((unit) => unit.layer === layer);
  if (wanted) tests.push((unit) => unit.name.toLowerCase().includes(wanted) || unit.label?.toLowerCase().includes(wanted));
  const passed = units.filter((unit) => tests.every((test) => test(unit)));
  const { id, sign } = sorting("sort"), measure = measureWithId(id);
  return measure ? sorted(passed, reader(measure), sign) : passed;
}

function unmeasuredHint(measure) {
  const without = chosenLayers().filter((layer) => !isMeasured(measure, layer));
  if (without.length === 0) return null;
  const names = (some) => (some.length > 5 ? `${some.length} layers` : some.map(({ name }) => name).join(", "));
  const within = layers.filter((layer) => isMeasured(measure, layer));
  if (without.length < chosenLayers().length) return `“${fullHeading(measure)}” was not measured in ${names(without)}, whose units are left out.`;
  return `“${fullHeading(measure)}” was not measured in ${names(without)}${within.length ? `, only in ${names(within)}` : ""}.`;
}

// An address may come from another network's report, or from an older one.
function foreignSettings() {
  const checks = new Map([
    ["layer", chosenLayer], ["measure", rangedMeasure], ["sort", () => measureWithId(sorting("sort").id)],
    ["x", measureWithId], ["y", measureWithId],
    ...conditions.map(({ id, levels }) => [id, (value) => levels.includes(value)]),
    ...discrete.map(({ measure, choices }) => [measure.id, (value) => choices.has(value)]),
  ]);
  const free = /^(view|at|find|from|to|show|columns)(-|$)|^sort-/;
  return [...address.settings].filter(([name, value]) => (checks.has(name) ? !checks.get(name)(value) : !free.test(name)));
}

function hints() {
  const foreign = foreignSettings().map(([name, value]) => `${name} = ${value}`);
  return [
    foreign.length > 0 && `These results have nothing that fits ${foreign.join(", ")}, so that is ignored.`,
    (setting("from") || setting("to")) && !rangedMeasure() && "Choose a measure for this range: until then it does nothing.",
    bound("from", -Infinity) > bound("to", Infinity) && "The range is empty, as it starts above its end.",
    ...activeFilters().map(({ measure }) => unmeasuredHint(measure)),
  ].filter(Boolean);
}
