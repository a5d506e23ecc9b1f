// The list of keys.

import { html } from '../draw.js';
import { SHORTCUTS } from '../keys.js';

const CAPS = { ArrowUp: '↑', ArrowDown: '↓', Escape: 'Esc' };

export const help = () => html`
  <div id="help" class="menu" popover>
    <h2>Keys</h2>
    <dl>${SHORTCUTS.map(({ keys, help }) => html`<dt>${keys.map((key) => html`<kbd>${CAPS[key] ?? key}</kbd>`)}</dt><dd>${help}</dd>`)}</dl>
  </div>`;
