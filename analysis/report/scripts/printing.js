// What the style sheet cannot do for paper: open every fold, and shrink a table that is too wide.
const PAPER = 680; // pixels, within the margins of A4 and of US Letter

export function prepareForPrinting() {
  let opened = [];
  addEventListener("beforeprint", () => {
    opened = [...document.querySelectorAll("details.fold:not([open])")];
    for (const fold of opened) fold.open = true;
    for (const table of document.querySelectorAll(".scroll > table")) table.style.setProperty("--fit", Math.min(1, PAPER / table.offsetWidth));
  });
  addEventListener("afterprint", () => {
    for (const fold of opened) fold.open = false;
  });
}
