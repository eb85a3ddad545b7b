// The address is the page's only state: a place, such as "atlas" or "conv2:118", then "?" and the list's settings.
const address = { place: "", settings: new URLSearchParams() };
const setting = (name) => address.settings.get(name) ?? "";

function readAddress() {
  const [, place, settings] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  address.settings = new URLSearchParams(settings);
  try {
    address.place = decodeURIComponent(place);
  } catch {
    address.place = place; // it has a stray "%"
  }
}

// The address of a place, with the present settings and these changes to them. An empty one is left out.
function link(place, changes = {}) {
  const settings = new URLSearchParams(address.settings);
  for (const [name, value] of Object.entries(changes)) {
    if (value) settings.set(name, value);
    else settings.delete(name);
  }
  const text = [encodeURIComponent(place), String(settings)].filter(Boolean).join("?");
  return `#${text.replaceAll("%3A", ":").replaceAll("%2F", "/")}`;
}

// Changes the address without adding a step for Back to undo.
function rewrite(hash) {
  history.replaceState(history.state, "", hash);
  readAddress();
}

function amend(changes) {
  rewrite(link(address.place, changes));
  route();
}
