// The bar under the list: what is shown, and what the hub is still reading.

import { html, nothing } from '../draw.js';
import { moment, plural } from '../format.js';
import { prefer, preferences } from '../preferences.js';

export function statusBar(session) {
  const { rows, search, count } = session;
  const [className, name] = modeOf(session);
  return html`
    <footer class="status">
      <span class="mode ${className}">${name}</span>
      <span class="wide-only">${plural(rows.items.reduce((n, row) => n + (row.line ? 1 : 0), 0), 'row')} loaded</span>
      ${progress('search', search, 'Searching', 'Search', () => session.loadOlder())}
      ${progress('count', count, 'Counting', 'Count', () => session.countHistory())}
      <button class="link zone" title="Change between local time and UTC" @click=${() => prefer({ utc: !preferences.utc })}>
        ${preferences.utc ? 'UTC' : 'Local time'}</button>
    </footer>`;
}

function modeOf({ live, lost, refusal, following }) {
  if (lost || refusal) return ['stopped', 'Not live'];
  if (!live) return ['stopped', 'Fixed range'];
  return following ? ['live', 'Live'] : ['paused', 'Paused'];
}

function progress(id, scan, doing, noun, again) {
  const reached = scan.reached ? html`<span class="wide-only">back to ${moment(scan.reached)}</span>` : nothing;
  switch (scan.state) {
    case 'running':
      return html`<span class="scan late" id=${id}>${doing}<progress value=${scan.fraction}></progress>
        ${Math.floor(scan.fraction * 100)}% ${reached}<button class="link" @click=${() => scan.cancel()}>Cancel</button></span>`;
    case 'cancelled':
      return html`<span class="scan" id=${id}>${noun} cancelled<button class="link" @click=${again}>Go on</button></span>`;
    case 'failed':
      return html`<span class="scan failed" id=${id}>${noun} failed: ${scan.error.message}<button class="link" @click=${again}>Try again</button></span>`;
    default:
      return nothing;
  }
}
