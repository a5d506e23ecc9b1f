// Small parts that several views use.

import { addressOf, go } from '../address.js';
import { html, nothing, svg } from '../draw.js';
import { hue, oneLine } from '../format.js';

const ICONS = {
  alert: 'M8 2.2 14.3 13.3H1.7zM8 6.5v3.2M8 11.6v.1',
  around: 'M5 3h9M5 13h9M7 8h7M2 6l2.2 2L2 10',
  bell: 'M3 11.5c1-1 1.2-2.2 1.2-5a3.8 3.8 0 0 1 7.6 0c0 2.8.2 4 1.2 5zM6.7 13.8h2.6',
  clock: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 4.8V8l2.2 1.4',
  close: 'M4 4l8 8M12 4l-8 8',
  copy: 'M6 6h7.5v7.5H6zM10 3.8V2.5H2.5V10h1.3',
  down: 'M8 3v10M4 9l4 4 4-4',
  keyboard: 'M1.5 4h13v8h-13zM5.5 9.6h5M4.3 6.6h.1M6.8 6.6h.1M9.2 6.6h.1M11.7 6.6h.1',
  minus: 'M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM5.5 8h5',
  pause: 'M5.5 3.5v9M10.5 3.5v9',
  play: 'M5 3v10l8-5z',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.3 10.3l3.4 3.4',
  terminal: 'M2.5 4l4 4-4 4M8.5 12.5h5',
  theme: 'M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z',
  trace: 'M2 4h8M5 8h9M7 12h4',
};

export const icon = (name) => html`<svg class="icon" viewBox="0 0 16 16" aria-hidden="true">${svg`<path d=${ICONS[name]} />`}</svg>`;

export const logo = html`<span class="logo"><img src="static/icon.svg" alt="" width="20" height="20"><span>shout</span></span>`;

export const serviceName = (name) => html`<span class="service" .style=${`--hue:${hue(name)}`}>${oneLine(name, 80)}</span>`;

export const typeLabel = (type) => html`<span class="type ${type}">${type}</span>`;

/** A link to a view, which can also be opened in a new tab. */
export function link(aView, content, { className = '', current = false } = {}) {
  const open = (e) => {
    if (e.ctrlKey || e.metaKey || e.shiftKey) return;
    e.preventDefault();
    go(aView);
  };
  return html`<a class=${className} href=${addressOf(aView)} aria-current=${current ? 'page' : nothing} @click=${open}>${content}</a>`;
}

/** A button that copies what text returns. Browsers offer no clipboard over plain HTTP beyond loopback. */
export function copyButton(label, text) {
  const copy = async ({ currentTarget: button }) => {
    await navigator.clipboard.writeText(text());
    button.classList.add('copied');
    setTimeout(() => button.classList.remove('copied'), 1200);
  };
  return navigator.clipboard ? html`<button class="copy" @click=${copy}>${icon('copy')}${label}</button>` : nothing;
}

export function toggle(label, on, onChange, { disabled = false, title = nothing } = {}) {
  return html`<button class="switch" role="switch" aria-label=${label} aria-checked=${on} title=${title}
    ?disabled=${disabled} @click=${() => onChange(!on)}></button>`;
}

/** What stands in the place of a list with nothing in it. */
export const emptyState = (title, body) => html`<div class="empty"><h2>${title}</h2>${body}</div>`;

/** A tab that shows a poll's items, or why there are none. Columns are [heading, class]. */
export function tableTab({ title, summary, poll, columns, rows, empty }) {
  const narrowColumns = columns.filter(([, className = '']) => !/wide-only|wrap/.test(className));
  const table = () => html`
    <div class="table"><table .style=${`--narrow-columns:${narrowColumns.length}`}>
      <thead><tr>${columns.map(([name, className = '']) => html`<th class=${className}>${name}</th>`)}</tr></thead>
      <tbody>${rows}</tbody>
    </table></div>`;
  return html`
    <main class="tab">
      <header><h1>${title}</h1><p>${poll.items?.length ? summary : ''}</p></header>
      ${poll.error?.status ? html`<p class="problem" role="alert">${icon('alert')}${poll.error.message}</p>` : nothing}
      ${poll.items?.length ? table() : poll.items ? empty : nothing}
    </main>`;
}
