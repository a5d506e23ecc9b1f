// Who is there: each program that has been heard from, and its switch for debug events.

import { call } from '../api.js';
import { html, nothing } from '../draw.js';
import { SECOND, ago, compact, duration, number, oneLine, plural } from '../format.js';
import { programs } from '../overview.js';
import { processView } from '../pivot.js';
import { emptyState, link, serviceName, tableTab, toggle } from './parts.js';

const COLUMNS = [
  ['Service'], ['Host'], ['PID', 'amount wide-only'], ['State'], ['Up', 'amount wide-only'], ['Level', 'wide-only'],
  ['Events/s', 'amount'], ['Logged', 'amount wide-only'], ['Pending', 'amount wide-only'], ['Dropped', 'amount'], ['Debug'],
];
const NOT_LEASABLE = 'This program has not opted in. Start it with SHOUT_REMOTE_LEVELS=1.';

const failures = new Map(); // run -> why its switch did not work

const isAlive = (program) => program.state !== 'silent';
const byHealth = () => ({ alive: [], silent: [], ...Object.groupBy(programs.items ?? [], (p) => (isAlive(p) ? 'alive' : 'silent')) });

export function programsBadge() {
  const { alive, silent } = byHealth();
  return { count: alive.length, trouble: silent.length ? `${silent.length} silent` : '' };
}

export function programsTab() {
  const { alive, silent } = byHealth();
  return tableTab({
    title: 'Programs',
    summary: `${plural(alive.length, 'program')} sending ${compact(alive.reduce((sum, p) => sum + p.rate, 0))} events a second. The debug switch lapses after ten minutes.`,
    poll: programs,
    columns: COLUMNS,
    rows: [...silent, ...alive].map(row),
    empty: emptyState('Nobody is there', html`<p>A program appears here as soon as it makes a shout handler.
      One on another machine needs <code>SHOUT_URL</code> set to the hub’s NATS address.</p>`),
  });
}

function row(program) {
  const alive = isAlive(program);
  const heard = Date.parse(program.heard);
  const amount = (n, className = '') => html`<td class="amount ${n ? '' : 'none'} ${className}">${number(n)}</td>`;
  return html`
    <tr class=${alive ? '' : 'gone'}>
      <td class="name">${link(processView(program), serviceName(program.service))}</td>
      <td class="code">${oneLine(program.host, 80)}</td>
      <td class="code amount wide-only">${program.pid}</td>
      <td>${alive ? html`<span class="state good">Alive</span>` : html`<span class="state bad">Silent</span> <span class="wide-only">last heard ${ago(heard)}</span>`}</td>
      <td class="amount wide-only">${duration(program.uptime * SECOND + (alive ? Date.now() - heard : 0))}</td>
      <td class="code wide-only">${oneLine(program.level, 60)}${program.leased ? ` + ${oneLine(program.leased, 60)}` : ''}</td>
      ${amount(alive ? Math.round(program.rate * 10) / 10 : 0)}
      ${amount(program.logged, 'wide-only')}
      ${amount(program.pending, 'wide-only')}
      ${amount(program.dropped, program.dropped ? 'bad' : '')}
      <td>${alive ? debugSwitch(program) : nothing}</td>
    </tr>`;
}

function debugSwitch(program) {
  const { run, leasable, debug_until: until } = program;
  const set = async (on) => {
    failures.delete(run);
    await call(`api/programs/${encodeURIComponent(run)}/debug`, {}, { method: on ? 'PUT' : 'DELETE' })
      .catch((error) => failures.set(run, error.message));
    await programs.refresh();
  };
  const remark = () => {
    if (failures.has(run)) return html`<span class="bad">${failures.get(run)}</span>`;
    if (!leasable) return html`<span class="hint wide-only" title=${NOT_LEASABLE}>not opted in</span>`;
    if (!until) return nothing;
    return html`<span class="hint wide-only">${link(processView(program), `${duration(Date.parse(until) - Date.now())} left`)}</span>`;
  };
  return html`<span class="beside debug-switch">
    ${toggle(`Debug events of ${program.service}`, Boolean(until), set, { disabled: !leasable, title: leasable ? nothing : NOT_LEASABLE })}${remark()}</span>`;
}
