// The open row: its message, fields and stack. A click on a value filters by it.

import { html, nothing } from '../draw.js';
import { leaves, textOf } from '../event.js';
import { clock, date, visible } from '../format.js';
import { filterByEnvelope, filterByField, showAround, showTrace } from '../pivot.js';
import { select } from './list.js';
import { copyButton, icon, typeLabel } from './parts.js';
import { stack } from './stack.js';

const SHOWN_ELSEWHERE = new Set(['time', 'type', 'message', 'fields', 'version']);
const MOST_FIELDS = 500;

const isBlock = ([, value]) => typeof value === 'string' && value.trim().includes('\n');

export function detail(event) {
  const fields = [...leaves(event.exact.fields)];
  const plain = fields.filter((field) => !isBlock(field));
  const envelope = Object.entries(event.exact).filter(([key, value]) => !SHOWN_ELSEWHERE.has(key) && value !== '');
  return html`
    <aside class="detail" aria-label="The open event">
      <header>
        ${typeLabel(event.type)}
        <time title=${event.exact.time ?? nothing}>${event.timed ? `${date(event.time)} ${clock(event.time, 12)}` : 'no time'}</time>
        <button class="quiet" title="Close (Esc)" aria-label="Close" @click=${() => select(undefined)}>${icon('close')}</button>
      </header>
      <div class="body">
        <p class="message">${visible(event.message)}</p>
        <div class="actions">
          <button id="around" title="This process’s lines before and after (a)" @click=${() => showAround(event)}>${icon('around')}Lines around</button>
          ${event.trace ? html`<button id="whole-trace" title="Every service’s lines with this trace id (t)" @click=${() => showTrace(event)}>${icon('trace')}Whole trace</button>` : nothing}
          ${copyButton('Copy JSON', () => event.line)}
        </div>
        ${plain.length === 0 ? nothing : html`
          <h3>Fields</h3>
          <dl>${plain.slice(0, MOST_FIELDS).map(([path, value]) => pair(path.join('.'), value, filterByField(path, value)))}</dl>
          ${plain.length > MOST_FIELDS ? html`<p class="hint">The JSON has ${plain.length - MOST_FIELDS} more.</p>` : nothing}`}
        ${fields.filter(isBlock).map(([path, text]) => html`<h3>${visible(path.join('.'))}</h3>${stack(text)}`)}
        <h3>Origin</h3>
        <dl>${envelope.map(([key, value]) => pair(key, key === 'source' ? location(value) : value, filterByEnvelope(key, value)))}</dl>
      </div>
    </aside>`;
}

const location = (source) => (source?.file && source.line ? `${textOf(source.file)}:${textOf(source.line)}` : source);

// filter, if there is one, takes whether to keep or to hide the events with this value.
function pair(name, value, filter) {
  const kind = typeof value === 'string' ? 'string' : 'literal';
  const text = visible(textOf(value)) || '""';
  const keep = () => getSelection().isCollapsed && filter(true);
  return html`
    <div data-name=${name}>
      <dt>${visible(name)}</dt>
      <dd>${!filter ? html`<span class="value ${kind}">${text}</span>` : html`
        <button class="value ${kind}" title="Show only events with this value" @click=${keep}>${text}</button>
        <button class="quiet exclude" title="Hide events with this value" aria-label="Hide events with this value" @click=${() => filter(false)}>${icon('minus')}</button>`}
      </dd>
    </div>`;
}
