// Drawing. Modules keep their own state and call redraw when it changes; the
// whole page is then drawn again, once a frame at most. lit-html touches only
// what differs, and inserts values as text, never as markup.

import { render } from '../lib/lit-html/lit-html.js';

export { html, svg, nothing } from '../lib/lit-html/lit-html.js';

let page;
let scheduled = false;
const afterwards = [];

/** Makes the body show what template returns. */
export function mount(template) {
  page = template;
  addEventListener('resize', redraw);
  redraw();
}

export function redraw() {
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    render(page(), document.body);
    for (const action of afterwards.splice(0)) action();
  });
}

/** Runs action once the next drawing, or the one under way, is in the document. */
export function afterDraw(action) {
  afterwards.push(action);
}
