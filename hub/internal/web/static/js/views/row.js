// One row of the list.

import { view } from '../address.js';
import { html, nothing } from '../draw.js';
import { leaves, textOf } from '../event.js';
import { clock, date, oneLine, plural } from '../format.js';
import { icon, serviceName, typeLabel } from './parts.js';
import { pickRange } from './range.js';

const PREVIEW = 300; // characters of fields; more never fit

export function rowView(row, isOpen, open) {
  if (row.skipped) return skippedRow(row.skipped);
  if (row.notice) return noticeRow(row.notice);
  const today = date(row.time) === date(Date.now());
  return html`
    <div class="row ${row.type}" role="option" aria-selected=${isOpen} @click=${() => getSelection().isCollapsed && open(isOpen ? undefined : row)}>
      <time>${today ? '' : `${date(row.time)} `}${row.timed ? clock(row.time, 12) : '––:––:––.–––'}</time>
      ${typeLabel(row.type)}
      <span class="origin">${serviceName(row.service)}${row.component ? `/${oneLine(row.component, 80)}` : ''}</span>
      <span class="text"><span class="message">${highlight(oneLine(row.message))}</span>${preview(row)}</span>
      <span class="host">${oneLine(row.host, 80)}</span>
    </div>`;
}

function preview(event) {
  const shown = [];
  let room = PREVIEW;
  for (const [path, value] of leaves(event.exact.fields)) {
    const [key, text] = [oneLine(path.join('.'), 60), oneLine(textOf(value), 120) || '""'];
    shown.push(html` <span class="pair"><i>${key}=</i>${highlight(text)}</span>`);
    room -= key.length + text.length + 2;
    if (room < 0) break;
  }
  return shown;
}

// The hub's regular expressions are not JavaScript's, and JavaScript's can
// take for ever. So only plain words, and alternatives of them, are marked.
function highlight(text) {
  const [, anyCase, words] = /^(\(\?i\))?(.*)$/s.exec(view.grep);
  if (/[\\()[\]{}*+?]/.test(words) || words.split('|').includes('')) return text;
  return text.split(new RegExp(`(${words})`, anyCase ? 'i' : '')).map((part, i) => (i % 2 ? html`<mark>${part}</mark>` : part));
}

function skippedRow({ count, from, to }) {
  const show = () => pickRange(Date.parse(from), Date.parse(to) + 1);
  return html`
    <div class="row notice skipped">
      <span>${plural(count, 'event')} skipped to keep up</span>
      ${from ? html`<button class="link" @click=${show}>Show them</button>` : nothing}
    </div>`;
}

function noticeRow({ message }) {
  return html`<div class="row notice gap">${icon('alert')}<span>${oneLine(message)}</span></div>`;
}
