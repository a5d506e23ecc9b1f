// The filter bar. Its fields are shout-tail's flags, and the hub runs them.

import { FILTERS, change, clearFilters, view } from '../address.js';
import { togglePause } from '../app.js';
import { html, nothing, redraw } from '../draw.js';
import { TYPES } from '../event.js';
import { compact, visible } from '../format.js';
import { programs } from '../overview.js';
import { sum } from '../tally.js';
import { copyButton, icon } from './parts.js';
import { rangePicker } from './range.js';

let unfolded = false; // on a narrow screen, whether every field shows

export function filters(session) {
  const { refusal } = session;
  const field = (name, label, placeholder, suggestions) => html`
    <label class="field ${name} ${view[name] ? 'set' : ''}">
      <span>${label}</span>
      <input id=${name} .value=${view[name]} placeholder=${placeholder} aria-label=${name} aria-invalid=${refusal?.parameter === name}
        list=${suggestions ? `${name}s` : nothing} spellcheck="false" autocomplete="off" autocapitalize="off"
        @change=${(e) => change({ [name]: e.target.value, mark: '' })}>
      ${suggestions ? html`<datalist id="${name}s">${[...new Set(suggestions)].sort().map((s) => html`<option value=${s}></option>`)}</datalist>` : nothing}
    </label>`;
  const known = (key) => (programs.items ?? []).map((program) => program[key]);

  return html`
    <section class="filters ${unfolded ? 'unfolded' : ''}" aria-label="Filters">
      <div class="line">
        ${field('grep', icon('search'), 'Text or regexp; (?i) ignores case')}
        <button class="narrow-only" aria-expanded=${unfolded} @click=${() => { unfolded = !unfolded; redraw(); }}>Filters</button>
        ${field('where', 'where', 'status >= 500 && took > 250ms')}
        ${rangePicker(session)}
        ${pauseButton(session)}
      </div>
      <div class="line">
        ${typeChips(session)}
        ${field('service', 'service', 'any', known('service'))}
        ${field('component', 'component', 'any')}
        ${field('host', 'host', 'any', known('host'))}
        ${view.trace ? field('trace', 'trace', '') : nothing}
        ${FILTERS.some((name) => view[name]) ? html`<button class="quiet" id="clear" title="Clear the filters (x)" @click=${clearFilters}>${icon('close')}Clear</button>` : nothing}
        ${tailCommand(session)}
      </div>
      ${refusal ? explain(refusal) : nothing}
    </section>`;
}

function pauseButton({ live, following }) {
  if (!live) return html`<button id="pause" class="primary" @click=${() => change({ since: '', until: '', mark: '' })}>${icon('play')}Go live</button>`;
  return html`<button id="pause" class=${following ? '' : 'primary'} title="Pause or resume (Space)" @click=${togglePause}>
    ${icon(following ? 'pause' : 'play')}${following ? 'Pause' : 'Resume'}</button>`;
}

let lastTypes = []; // keeps the chips steady while the next view loads

// Asking for error also takes fatal, so those two share a chip.
function typeChips(session) {
  const on = (lastTypes = session.query?.types ?? lastTypes);
  const window = session.query && session.window;
  const totals = window ? sum(session.tally.buckets(window.from, window.to).map((bucket) => bucket.counts)) : {};
  const chip = (type) => {
    const covers = type === 'error' ? ['error', 'fatal'] : [type];
    const pressed = covers.some((t) => on.includes(t));
    const others = on.filter((t) => !covers.includes(t));
    const pick = (e) => change({ types: nameOf(e.shiftKey ? covers : pressed ? others : [...others, ...covers]), mark: '' });
    return html`
      <button class="chip ${type}" aria-pressed=${pressed} title="Shift-click for only this type" @click=${pick}>
        ${type}${pressed ? html`<b>${compact(covers.reduce((n, t) => n + (totals[t] ?? 0), 0))}</b>` : nothing}
      </button>`;
  };
  return html`<div class="chips" role="group" aria-label="Types">${['error', 'warn', 'info', 'debug', 'meta'].map(chip)}</div>`;
}

const GROUPS = { 'info,warn,error': '', 'warn,error': 'problems', 'debug,info,warn,error': 'all' };

function nameOf(types) {
  const list = TYPES.filter((type) => types.includes(type) && !(type === 'fatal' && types.includes('error'))).join(',');
  return GROUPS[list] ?? list;
}

function tailCommand({ query }) {
  return html`
    <button class="quiet" id="as-command" popovertarget="command" ?disabled=${!query}>${icon('terminal')}shout-tail</button>
    <div id="command" class="menu" popover>
      <h2>This view in a terminal</h2>
      <pre>${query?.command}</pre>
      ${copyButton('Copy', () => query.command)}
    </div>`;
}

function explain({ message, parameter, position }) {
  const letters = [...(view[parameter] ?? '')].map(visible);
  return html`
    <div class="problem" role="alert">${icon('alert')}
      <div>
        <span>${visible(message)}</span>
        ${position === undefined ? nothing
          : html`<pre>${letters.slice(0, position).join('')}<mark>${letters[position] ?? ' '}</mark>${letters.slice(position + 1).join('')}</pre>`}
      </div>
    </div>`;
}
