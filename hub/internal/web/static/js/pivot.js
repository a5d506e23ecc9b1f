// Ways from one event to another view.

import { change, go, view } from './address.js';
import { HOUR, MINUTE, iso } from './format.js';

const LINES_AFTER = 100;
const NAME = /^[A-Za-z_]\w*$/;
// Words that where would not read as a field, or would also look for in the envelope.
const RESERVED = new Set(`and or not in matches contains startsWith endsWith let if else true false nil null fields event
  time type level service component host message pid version seq run trace_id span_id source`.split(/\s+/));

// JSON's strings and numbers are also where's.
const literal = JSON.stringify;

function reference(path) {
  if (path.every((key) => NAME.test(key) && !RESERVED.has(key))) return path.join('.');
  return `fields${path.map((key) => `[${literal(key)}]`).join('')}`;
}

function narrow(name, value, keep) {
  // A comparison with a missing field never holds, and hiding a value must not hide the events that lack it.
  const test = keep ? `${name} == ${literal(value)}` : `(!has(${name}) || ${name} != ${literal(value)})`;
  const before = view.where.trim();
  if (before.split(' && ').includes(test)) return;
  const left = /\|\||\bor\b|\?/.test(before) ? `(${before})` : before;
  change({ where: before ? `${left} && ${test}` : test, mark: '' });
}

const isComparable = (value) => (typeof value === 'string' ? value.length <= 2000 : typeof value === 'boolean' || JSON.isRawJSON(value));

/** Returns a function that keeps (true) or hides (false) the events with a field's value, if where can name it. */
export function filterByField(path, value) {
  return isComparable(value) ? (keep) => narrow(reference(path), value, keep) : undefined;
}

/** The same for a key of the envelope. */
export function filterByEnvelope(key, value) {
  if (!['service', 'component', 'host', 'pid', 'run', 'level', 'trace_id', 'span_id'].includes(key)) return undefined;
  return (keep) => {
    if (key === 'trace_id' && keep) return change({ trace: value, mark: '' });
    if (!(key in view) || !isPlainName(value)) return narrow(`event.${key}`, value, keep);
    change({ [key]: keep ? value : [view[key], `!${value}`].filter(Boolean).join(','), mark: '' });
  };
}

// Whether a list of patterns would take name as it stands.
const isPlainName = (name) => name !== '' && name === name.trim() && !/^!|[,*?]/.test(name);

/** The view of one process's events of every type. */
export function processView({ service, host, pid, run }) {
  const where = run ? `event.run == ${literal(run)}`
    : `event.service == ${literal(service)} && event.host == ${literal(host)} && event.pid == ${pid}`;
  return { types: 'all', service: isPlainName(service) ? service : '', where };
}

/** The view of the lines of one job. */
export const jobView = (job) => ({ types: 'all', where: `job_id == ${literal(job.id)}` });

export function showAround(event) {
  const process = processView(event);
  if (event.run && event.seq) {
    go({ ...process, where: `${process.where} && event.seq <= ${event.seq + LINES_AFTER}`, until: endAfter(event, HOUR), mark: event.mark });
  } else {
    go({ ...process, since: iso(event.time - 5 * MINUTE), until: iso(event.time + MINUTE), mark: event.mark });
  }
}

export function showTrace(event) {
  go({ types: 'all', trace: event.trace, since: iso(event.time - HOUR), until: endAfter(event, HOUR), mark: event.mark });
}

// An end spares the hub reading all that came since. While it lies ahead, the view stays live.
const endAfter = ({ time }, length) => (time + length < Date.now() ? iso(time + length) : '');
