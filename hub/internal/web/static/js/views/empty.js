// What the list says where its rows end, or when it has none.

import { FILTERS, change, clearFilters, view } from '../address.js';
import { html, nothing } from '../draw.js';
import { emptyState } from './parts.js';

const searchFurther = html`<button class="link" @click=${() => change({ since: '' })}>Search further back</button>`;

/** The line above the oldest row. */
export function historyEdge(session) {
  const { query, complete, search } = session;
  const content = () => {
    if (query.head === undefined) return 'The bus keeps no history, so only new events are shown.';
    if (complete) return view.since ? html`Start of the time range. ${searchFurther}` : 'Start of the history.';
    if (search.state === 'running') return 'Searching older events…';
    return html`<button class="link" @click=${() => session.loadOlder()}>Load older events</button>`;
  };
  return html`<div class="row notice edge">${content()}</div>`;
}

export function noRows(session) {
  const { query, refusal, search, live } = session;
  if (refusal) return emptyState('This view cannot be shown', html`<p>Mend what is marked above, or start again.</p><div><button @click=${() => change({ [refusal.parameter]: '' })}>Clear ${refusal.parameter}</button></div>`);
  if (!query) return nothing;
  if (search.state === 'running') return html`<div class="late">${emptyState('Searching…', html`<p>Nothing matches so far. The newest events are read first.</p>`)}</div>`;
  if (search.state !== 'idle') return emptyState('The search stopped early', html`<p>Nothing matched as far as it got.</p><div><button @click=${() => session.loadOlder()}>Go on searching</button></div>`);

  const filtered = FILTERS.some((name) => view[name]);
  if (!filtered && !view.since && !view.until) return firstSteps;
  return emptyState(filtered ? 'No events match' : 'No events in this time range', html`
    <p>${live ? 'New ones will appear here as they come.' : 'The range has an end, so no new ones will appear.'}
      ${query.types.includes('debug') ? 'A program sends debug events only if its level says so, or you switch them on under Programs.' : ''}</p>
    <div>
      ${filtered ? html`<button @click=${clearFilters}>Clear the filters</button>` : nothing}
      ${view.since || view.until ? html`<button @click=${() => change({ since: '', until: '' })}>Search all history</button>` : nothing}
    </div>`);
}

const firstSteps = emptyState('Waiting for the first event', html`
  <p>The hub is running, and nothing has logged to it yet. Put this at the top of a Go program’s <code>main</code>:</p>
  <pre>defer shout.Install().Close()</pre>
  <p>Or send it any program’s output:</p>
  <pre>shout run -- ./my-program\necho 'Hello, world!' | shout pipe</pre>`);
