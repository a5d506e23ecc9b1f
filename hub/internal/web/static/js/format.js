// Times, amounts and untrusted text, as people read them. Times are in milliseconds.

import { preferences } from './preferences.js';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const iso = (time) => new Date(time).toISOString();

/** How far the chosen zone is ahead of UTC at a time. */
export const zoneOffset = (time) => (preferences.utc ? 0 : -new Date(time).getTimezoneOffset() * MINUTE);

/** "2027-01-02T13:16:23.315" in the chosen zone. */
export const wallTime = (time) => iso(time + zoneOffset(time)).slice(0, -1);

export const date = (time) => wallTime(time).split('T')[0];
export const clock = (time, length = 8) => wallTime(time).split('T')[1].slice(0, length);

/** The time of day, after the date unless that is today. */
export function moment(time, length = 8) {
  return date(time) === date(Date.now()) ? clock(time, length) : `${date(time)} ${clock(time, length)}`;
}

export function span(from, to) {
  const length = to - from < 5 * SECOND && (from % SECOND || to % SECOND) ? 12 : 8;
  return `${moment(from, length)} – ${date(from) === date(to) ? clock(to, length) : moment(to, length)}`;
}

/** A length of time in its two largest units: "3m 20s". */
export function duration(length) {
  if (length < SECOND) return `${Math.max(0, Math.round(length))}ms`;
  const units = [[DAY, 'd'], [HOUR, 'h'], [MINUTE, 'm'], [SECOND, 's']];
  const first = units.findIndex(([size]) => length >= size);
  return units.slice(first, first + 2)
    .map(([size, name], i) => [Math.floor((i ? length % units[first][0] : length) / size), name])
    .filter(([amount]) => amount > 0)
    .map((part) => part.join(''))
    .join(' ');
}

export const ago = (time) => (Date.now() - time < 2 * SECOND ? 'just now' : `${duration(Date.now() - time)} ago`);

export const number = new Intl.NumberFormat('en').format;
export const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 }).format;
export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

// Control characters, and those that reverse the text around them.
const INVISIBLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Spells out the characters of text that would hide or disguise others. */
export function visible(text) {
  return text.replaceAll('\r\n', '\n').replace(INVISIBLE, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** The start of text, on one line. */
export function oneLine(text, limit = 400) {
  return visible(text.length > limit ? `${text.slice(0, limit)}…` : text).replace(/\s*\n\s*/g, ' ⏎ ');
}

/** A steady hue for a name. It avoids the reds and ambers that mean trouble. */
export function hue(name) {
  let hash = 2166136261;
  for (const c of name) hash = Math.imul(hash ^ c.codePointAt(0), 16777619);
  return 115 + ((hash >>> 0) % 11) * 22;
}
