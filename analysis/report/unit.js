// One unit's view. Each part takes its layer's details and the unit's number.

function shapePicture(word, index, blur, size) {
  const [shape, degrees, points] = data.outlines[index];
  const half = (100 * Math.min(227, size * 1.3 + 4 * blur)) / size / 2;
  const box = { x: -half, y: -half, width: 2 * half, height: 2 * half };
  const id = `blur-${word}-${size}`;
  return [
    el("svg", { viewBox: Object.values(box).join(" ") },
      el("filter", { id, filterUnits: "userSpaceOnUse", "color-interpolation-filters": "sRGB", ...box },
        el("feGaussianBlur", { stdDeviation: (100 * blur) / size })),
      el("polygon", { points, fill: "white", ...(blur ? { filter: `url(#${id})` } : {}) })),
    `${word}: ${shape} at ${degrees}°, b ${blur}`];
}

function blurPart({ blur }, n) {
  return blur && [el("h3", {}, "Blurred shapes: range and mean, with the best and the worst"), el("div", { class: "plots" },
    data.sizes.map((size, s) => {
      const [low, mean, high] = [blur.minimum, blur.mean, blur.maximum].map((values) => values[n][s]);
      const best = high.indexOf(Math.max(...high)), worst = low.indexOf(Math.min(...low));
      return el("div", { class: "plot" },
        plot(`Size ${size}`, data.blurs, "blur, b (pixels)", [...low, ...high], (x, y) => [
          low.map((v, i) => el("line", { x1: x(i), x2: x(i), y1: y(v), y2: y(high[i]), stroke: "#1a1a1a", "stroke-width": 7 })),
          curve(mean, x, y, "#c8281e")]),
        el("div", { class: "shapes" },
          shapePicture("best", blur.best_shape[n][s][best], data.blurs[best], size),
          shapePicture("worst", blur.worst_shape[n][s][worst], data.blurs[worst], size)));
    }))];
}

function tile(scan, n, row, kind, rank) {
  const { rows, pitch, height, width } = scan.layout, [file, slot] = scan.sheets[n], [top, side] = rows[row];
  const y = slot * height + top + kind * Math.ceil(side / 16) * 16;
  const percent = (fraction) => `${100 * fraction}%`;
  const style = `width:${percent(width / side)};left:${percent((-rank * pitch) / side)};top:${percent(-y / side)}`;
  const box = row === "images" && scan.top && el("i", {
    style: `top:${percent(scan.top[n][kind][rank] / scan.side)};left:${percent(scan.left[n][kind][rank] / scan.side)};`
      + `width:${percent(scan.field)};height:${percent(scan.field)}` });
  return el("div", { class: `tile ${row}` }, el("img", { src: `atlas/${file}`, style, alt: `${row}, rank ${rank + 1}` }), box);
}

function scanPart({ scan }, n, name) {
  if (!scan) return null;
  const rows = scan.sheets[n] ? ["patches", "deconvs", "images"].filter((row) => scan.layout.rows[row]) : [];
  const what = rows.length === 3 ? ": patch, deconv and source image" : " images";
  return [
    !rows.length && el("p", { class: "note" }, "No pictures were drawn for this unit. To draw them: ",
      el("code", {}, `alexnet-np report DIR --pictures ${name}`)),
    ["Most excitatory", "Most suppressive"].map((heading, kind) => [
      el("h3", {}, heading + what),
      el("div", { class: "ranks" }, scan.response[n][kind].map((response, rank) => {
        const file = scan.names[scan.image[n][kind][rank]];
        return el("div", { class: "rank", title: file },
          rows.map((row) => tile(scan, n, row, kind, rank)), el("b", {}, String(response)), el("span", {}, file));
      }))])];
}

function boundaryPart({ boundary }, n) {
  if (!boundary) return null;
  const tuning = boundary.boundary[n], level = (value) => tuning.map(() => value);
  const lines = [[boundary.contrast[n], "#b5b5b5"], [level(boundary.sharp[n]), "#1a1a1a", "5 4"],
    [level(boundary.blurred[n]), "#1f5fa8", "5 4"], [tuning, "#c8281e"]];
  const labels = tuning.map((_, i) => ((360 * i) / tuning.length) % 90 ? "" : (360 * i) / tuning.length);
  return [el("h3", {}, "Blur-contrast boundaries"), el("div", { class: "plot" },
    plot("Mean response to textures", labels, "sharp side (degrees anticlockwise from the right)",
      lines.flatMap(([values]) => values), (x, y) => lines.map(([values, ...look]) => curve(values, x, y, ...look)))),
    el("p", { class: "note" }, "Red: boundaries at the best blur and position. Dashed black: wholly sharp. "
      + "Dashed blue: wholly blurred. Grey: contrast edges.")];
}

function circuitPart({ circuit }, n) {
  if (!circuit) return null;
  const shade = (v) => (v > 0 ? [255 - 0.7 * v, 255 - 2.2 * v, 255 - 2.2 * v] : [255 + 2.3 * v, 255 + 1.6 * v, 255 + 0.8 * v]);
  const listed = data.layers.some((layer) => layer.name === circuit.below);
  const sum = (stimulus) => {
    const leading = circuit.sums[n][stimulus].reduce((a, b) => a + b, 0), response = circuit.response[n][stimulus];
    const round = (value) => Number(value.toPrecision(3));
    return `${response} = ${round(leading)} from these + ${round(response - leading - circuit.bias[n])} from the rest + bias ${circuit.bias[n]}`;
  };
  return [el("h3", {}, `Circuit: the leading channels of ${circuit.below}`),
    el("div", { class: "ranks" }, circuit.leading[n].map((channel, place) => channel >= 0 && el("div", { class: "rank" },
      el(listed ? "a" : "b", listed ? { href: link(circuit.below, channel) } : {}, `${circuit.below}:${channel}`),
      circuit.filters && [pixels(circuit.filters[channel]), el("span", {}, `${circuit.frequencies[channel].toFixed(2)} c/px`)],
      [0, 1].map((stimulus) => [pixels(circuit.where[n][stimulus][place].map((row) => row.map(shade))),
        el("span", {}, String(circuit.sums[n][stimulus][place]))])))),
    el("p", { class: "note" }, `Where each channel excites (red) and suppresses (blue). Upper map, the best boundary: ${sum(0)}. `
      + `Lower map, its opposite: ${sum(1)}.`)];
}

function colourPart({ colour }, n) {
  return colour && [el("h3", {}, "Coloured shapes: the largest response"), el("div", { class: "scroll" }, el("table", { class: "numbers" },
    el("thead", {}, el("tr", {}, ["Size", ...colour.names].map((name) => el("th", {}, name)))),
    el("tbody", {}, colour.sizes.map((size, s) =>
      el("tr", {}, el("th", {}, String(size)), colour.peaks[n][s].map((peak) => el("td", {}, String(peak))))))))];
}

function measuresPart(unit) {
  return [el("h3", {}, "All measures"), el("dl", { class: "measures" }, data.measures.map((measure) =>
    Object.keys(measure.values).map((size) => {
      const value = valueOf(measure, unit, size);
      return value !== null && el("div", {}, el("dt", {}, measure.name + (size === "any" ? "" : ` (${size})`)), el("dd", {}, shown(measure, value)));
    })))];
}

function unitParts(unit, details) {
  return [...[blurPart, scanPart, boundaryPart, circuitPart, colourPart].map((part) => part(details, unit.number, unit.name)),
    measuresPart(unit)];
}
