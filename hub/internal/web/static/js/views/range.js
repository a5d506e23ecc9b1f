// The time range: a button that names it, and a menu that picks it.

import { change, view } from '../address.js';
import { html } from '../draw.js';
import { iso, moment, span, wallTime } from '../format.js';
import { preferences } from '../preferences.js';
import { icon } from './parts.js';

const PRESETS = new Map([
  ['', 'Any time'], ['5m', 'Last 5 minutes'], ['15m', 'Last 15 minutes'], ['1h', 'Last hour'],
  ['6h', 'Last 6 hours'], ['24h', 'Last 24 hours'], ['7d', 'Last 7 days'], ['30d', 'Last 30 days'],
]);

export function pickRange(from, to) {
  change({ since: from ? iso(from) : '', until: to ? iso(to) : '', mark: '' });
}

function nameOf(query) {
  if (!view.until && PRESETS.has(view.since)) return PRESETS.get(view.since);
  if (!query) return 'Time range';
  if (query.since && query.until) return span(query.since, query.until);
  return query.since ? `Since ${moment(query.since)}` : `Until ${moment(query.until)}`;
}

function submit(e) {
  e.preventDefault();
  const time = ({ value }) => value && Date.parse(value + (preferences.utc ? 'Z' : ''));
  pickRange(time(e.target.elements.since), time(e.target.elements.until));
  e.target.closest('[popover]').hidePopover();
}

export function rangePicker({ query }) {
  const input = (name) => html`<input name=${name} type="datetime-local" step="1" .value=${query?.[name] ? wallTime(query[name]).slice(0, 19) : ''}>`;
  return html`
    <button id="range-button" popovertarget="range">${icon('clock')}${nameOf(query)}</button>
    <div id="range" class="menu" popover>
      <div class="presets">${[...PRESETS].map(([since, name]) => html`
        <button class="quiet" popovertarget="range" aria-pressed=${!view.until && view.since === since}
          @click=${() => change({ since, until: '', mark: '' })}>${name}</button>`)}
      </div>
      <form @submit=${submit}>
        <label>From ${input('since')}</label>
        <label>To ${input('until')}</label>
        <p class="hint">${preferences.utc ? 'UTC' : 'Local time'}. Leave To blank to stay live.</p>
        <button class="primary">Apply</button>
      </form>
    </div>`;
}
