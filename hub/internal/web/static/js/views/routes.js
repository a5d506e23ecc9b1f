// The hub's routes: a row for each of their sinks, with its lag and errors.

import { html, nothing } from '../draw.js';
import { ago, number, oneLine } from '../format.js';
import { routes } from '../overview.js';
import { emptyState, tableTab } from './parts.js';

const COLUMNS = [
  ['Route'], ['Sink'], ['State'], ['Lag', 'amount'], ['Events/s', 'amount wide-only'], ['Written', 'amount wide-only'],
  ['Rejected', 'amount wide-only'], ['Errors', 'amount'], ['Last error', 'wrap'],
];
const BEHIND = 100; // stored batches; a busy sink always has a few

export function routesBadge() {
  const failing = (routes.items ?? []).filter((route) => route.sinks.some((sink) => sink.failing)).length;
  return { count: routes.items?.length, trouble: failing ? `${failing} failing` : '' };
}

export function routesTab() {
  return tableTab({
    title: 'Routes',
    summary: 'Lag counts the stored batches that a sink has yet to write. One that fails catches up when it works again.',
    poll: routes,
    columns: COLUMNS,
    rows: (routes.items ?? []).flatMap((route) => route.sinks.map((sink, i) => row(i === 0 ? route.name : '', sink))),
    empty: emptyState('No routes', html`<p>A route sends the events that match a filter on to a file, a webhook or another system.
      Write one in the hub’s settings file, and apply it:</p><pre>shout reload</pre>`),
  });
}

function row(routeName, sink) {
  const [className, state] = sink.failing ? ['bad', 'Failing'] : sink.lag > BEHIND ? ['slow', 'Catching up'] : ['good', 'Up to date'];
  return html`
    <tr>
      <td class="name">${oneLine(routeName)}</td>
      <td class="code">${oneLine(sink.name)}</td>
      <td><span class="state ${className}">${state}</span></td>
      <td class="amount">${number(sink.lag)}</td>
      <td class="amount wide-only">${number(Math.round(sink.rate * 10) / 10)}</td>
      <td class="amount wide-only">${number(sink.written)}</td>
      <td class="amount wide-only ${sink.rejected ? '' : 'none'}">${number(sink.rejected)}</td>
      <td class="amount ${sink.errors ? 'bad' : 'none'}">${number(sink.errors)}</td>
      <td class="wrap">${sink.last_error
        ? html`<span class="code">${oneLine(sink.last_error)}</span> <span class="hint">${ago(Date.parse(sink.last_error_at))}</span>` : nothing}</td>
    </tr>`;
}
