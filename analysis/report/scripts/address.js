// The address is the page's only state: a place, such as "atlas" or "conv2:118", then "?" and the list's settings.
export const address = { place: "", settings: new URLSearchParams() };
export const setting = (name) => address.settings.get(name) ?? "";

export function readAddress() {
  const [, place, settings] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  address.settings = new URLSearchParams(settings);
  try {
    address.place = decodeURIComponent(place);
  } catch {
    address.place = place; // it has a stray "%"
  }
}

// The address of a place, with the present settings and these changes to them. An empty one is left out.
export function link(place, changes = {}) {
  const settings = new URLSearchParams(address.settings);
  for (const [name, value] of Object.entries(changes)) {
    if (value) settings.set(name, value);
    else settings.delete(name);
  }
  const text = [encodeURIComponent(place), String(settings)].filter(Boolean).join("?");
  return `#${text.replaceAll("%3A", ":").replaceAll("%2F", "/")}`;
}

// Changes the address without adding a step for Back to undo.
export function rewrite(hash) {
  history.replaceState(history.state, "", hash);
  readAddress();
  dispatchEvent(new Event("readdressed"));
}

// Asks the router to show the address afresh.
export const redraw = () => dispatchEvent(new Event("redraw"));

export function amend(changes) {
  rewrite(link(address.place, changes));
  redraw();
}

// A number as an address or a user gives it, or NaN. parseFloat would read "0,2" as 0.
export const numberIn = (text) => (/^\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*$/i.test(text) ? Number(text) : Number.NaN);

// The name that some text means: itself, or else the one that differs only in its capitals.
export const meant = (text, names) => names.find((name) => name === text) ?? names.find((name) => name.toLowerCase() === text.toLowerCase());

// A message on the settings that cannot be used. `isUsable` is asked about each name and value.
export function unusableSettings(isUsable) {
  const unusable = [...address.settings].filter(([name, value]) => value !== setting(name) || !isUsable(name, value));
  return unusable.length > 0 && `These results have nothing that fits ${unusable.map(([name, value]) => `${name} = ${value}`).join(", ")}, so that is ignored.`;
}
