// Rows of pictures, maps and captions, with each row's label beside it.
import { link } from "./address.js";
import { unitNamed } from "./catalogue.js";
import { distinct, el, shown } from "./elements.js";
import { placeInList } from "./filters.js";
import { pooled } from "./plots.js";

// Values run from -99 to 99.
const shade = (v) => (v > 0 ? [255 - 0.7 * v, 255 - 2.2 * v, 255 - 2.2 * v] : [255 + 2.3 * v, 255 + 1.6 * v, 255 + 0.8 * v]);

function mapCell(rows, label) {
  const canvas = el("canvas", { class: "swatch", width: rows[0].length, height: rows.length, role: "img", "aria-label": label });
  const rgba = Uint8ClampedArray.from(rows.flat().flatMap((v) => [...shade(v), 255]));
  canvas.getContext("2d").putImageData(new ImageData(rgba, canvas.width), 0, 0);
  return canvas;
}

function colourBar(limit) {
  const stops = [-99, 0, 99].map((v) => `rgb(${shade(v)})`);
  return limit > 0 && el("span", {}, "Colour scale: ", shown(-limit),
    el("i", { class: "ramp", style: `background:linear-gradient(to right,${stops})` }), shown(limit));
}

// One tile of a JPEG that holds several units' pictures.
function pictureCell(row, { bands, places, pitch, height, width, fine }, n, place) {
  const [src, slot] = places[n], [y, whole] = bands[row.band], percent = (share) => `${100 * share}%`;
  const side = row.boxes ? whole : 0.985 * whole; // or rounding shows a sliver of the next tile
  const style = `width:${percent(width / side)};left:${percent((-place * pitch) / side)};top:${percent(-(slot * height + y) / side)}`;
  const box = ([top, left, bottom, right]) => el("i", {
    style: `top:${percent(top)};left:${percent(left)};height:${percent(bottom - top)};width:${percent(right - left)}` });
  return el("div", { class: fine && !row.boxes ? "tile fine" : "tile" },
    el("img", { src, style, alt: `${row.label} ${place + 1}` }), row.boxes && box(row.boxes[n][place]));
}

export function cell(row, { layer, number }, place) {
  if (row.kind === "maps") return mapCell(row.values[number][place], `${row.label} ${place + 1}`);
  if (row.kind === "pictures") return pictureCell(row, layer.details.pictureSets[row.pictureSet], number, place);
  const value = pooled(row, number, place);
  if (row.kind === "icons") return el("img", { class: "swatch", src: value, alt: row.label });
  const target = row.links && unitNamed(value);
  const text = value.split(/(?<=[:_/])/).map((piece) => [piece, el("wbr")]); // so that a line breaks between a name's parts
  return target ? el("a", { href: link(target.name, { at: placeInList() }) }, text) : el("span", {}, text);
}

export const hasPanel = (panel, unit) => panel.units?.includes(unit.number) ?? true;
export const isDrawn = (row, { layer, number }) => row.kind !== "pictures" || number in layer.details.pictureSets[row.pictureSet].places;

export function howToDraw(whom, name) {
  return el("p", { class: "note" }, `No pictures were drawn for ${whom}. To draw them: `, el("code", {}, `alexnet-np report DIR --pictures ${name}`));
}

// A line holds ten places, or five on a narrow screen, and each line starts with the labels.
export function stripPart(strip, unit) {
  const { places } = strip, rows = strip.rows.filter((row) => isDrawn(row, unit));
  const labels = (place) => place % 5 === 0 && el("div", { class: place % 10 ? "labels narrow" : "labels" }, rows.map(({ label }) => el("div", {}, label)));
  const limits = distinct(rows.filter(({ kind }) => kind === "maps").map((row) => row.limits[unit.number]));
  return el("div", { class: places < 6 ? "strip short" : "strip", style: `--places:${places};--rows:${rows.length}`, "data-pictures": "" },
    rows.length < strip.rows.length && howToDraw("this unit", unit.name),
    el("div", { class: "ranks" }, Array.from({ length: places }, (_, place) =>
      [labels(place), el("div", { class: "rank" }, rows.map((row) => cell(row, unit, place)))])),
    limits.length > 0 && el("p", { class: "legend" }, limits.map(colourBar)));
}
