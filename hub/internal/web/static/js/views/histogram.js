// Events over time, stacked by type. Dragging on it picks the time range.

import { html, nothing, redraw, svg } from '../draw.js';
import { TYPES } from '../event.js';
import { DAY, HOUR, MINUTE, SECOND, clock, compact, date, number, span, zoneOffset } from '../format.js';
import { typeLabel } from './parts.js';
import { pickRange } from './range.js';

// The plot is 1000 by 100 units, stretched to fit. Problems stand on the axis, where they are easiest to compare.
const WIDTH = 1000;
const HEIGHT = 100;
const STACK = ['fatal', 'error', 'warn', 'info', 'debug', 'meta'];
const LEAST_HEIGHT = 2.5; // one error among thousands still shows
const TICK_STEPS = [
  ...[1, 5, 20, 100, 500], ...[1, 5, 15, 30].map((n) => n * SECOND), ...[1, 2, 5, 15, 30].map((n) => n * MINUTE),
  ...[1, 3, 6, 12].map((n) => n * HOUR), ...[1, 2, 7, 30, 365].map((n) => n * DAY),
];

let pointer; // where it is, from 0 to 1
let dragStart; // a time

const totalOf = (counts) => Object.values(counts).reduce((a, b) => a + b, 0);
const percent = (fraction) => `${(Math.min(Math.max(fraction, 0), 1) * 100).toFixed(2)}%`;

export function histogram(session) {
  if (session.refusal) return nothing;
  if (!session.query) return html`<section class="histogram"></section>`;
  const { tally, count, selected } = session;
  const { from, to } = session.window;
  const place = (time) => (time - from) / (to - from);
  const timeAt = (fraction) => from + fraction * (to - from);
  const buckets = tally.buckets(from, to);
  const top = roundUp(Math.max(...buckets.map((bucket) => totalOf(bucket.counts)), 1));
  const bucketAt = (fraction) => buckets.findLast((bucket) => bucket.start <= timeAt(fraction));
  const band = (className, a, b) => html`<div class=${className} .style=${`left:${percent(Math.min(place(a), place(b)))};right:${percent(1 - Math.max(place(a), place(b)))}`}></div>`;

  const move = (e) => {
    const box = e.currentTarget.getBoundingClientRect();
    pointer = Math.min(Math.max((e.clientX - box.left) / box.width, 0), 1);
    redraw();
  };
  const press = (e) => {
    if (e.button !== 0) return;
    move(e);
    e.currentTarget.setPointerCapture(e.pointerId);
    dragStart = timeAt(pointer);
  };
  const leave = () => {
    pointer = dragStart = undefined;
    redraw();
  };
  const release = () => {
    if (dragStart === undefined || !tally.step) return leave();
    const [first, last] = [place(dragStart), pointer].sort((a, b) => a - b).map((fraction) => bucketAt(fraction) ?? buckets[0]);
    pickRange(first.start, last.start + tally.step);
    leave();
  };
  const hovered = pointer === undefined ? undefined : bucketAt(pointer);

  return html`
    <section class="histogram" aria-label="Events over time">
      <span class="scale">${compact(top)}</span>
      <div class="plot" @pointerdown=${press} @pointermove=${move} @pointerup=${release} @pointerleave=${leave} @pointercancel=${leave}>
        ${count.state === 'idle' ? nothing : band('uncounted', from, count.reached ?? to)}
        ${dragStart !== undefined ? band('brush', dragStart, timeAt(pointer)) : hovered ? band('hover', hovered.start, hovered.start + tally.step) : nothing}
        <svg viewBox="0 0 ${WIDTH} ${HEIGHT}" preserveAspectRatio="none">${bars(buckets, place, tally.step / (to - from), top)}</svg>
        ${selected && selected.time >= from ? band('needle', selected.time, selected.time) : nothing}
        ${hovered ? tooltip(hovered, tally.step, timeAt(pointer)) : nothing}
      </div>
      <div class="axis">${ticks(from, to).map(({ time, label }) => html`<span .style=${`left:${percent(place(time))}`}>${label}</span>`)}</div>
    </section>`;
}

function bars(buckets, place, width, top) {
  const paths = Object.fromEntries(STACK.map((type) => [type, '']));
  for (const { start, counts } of buckets) {
    let y = HEIGHT;
    for (const type of STACK.filter((t) => counts[t])) {
      const height = Math.max((counts[type] / top) * HEIGHT, LEAST_HEIGHT);
      paths[type] += `M${(place(start) * WIDTH).toFixed(1)} ${y.toFixed(1)}h${(width * WIDTH * 0.84).toFixed(1)}v${-height.toFixed(1)}h${-(width * WIDTH * 0.84).toFixed(1)}z`;
      y -= height;
    }
  }
  return STACK.map((type) => svg`<path class=${type} d=${paths[type]} />`);
}

function tooltip({ start, counts }, step, time) {
  const side = pointer > 0.7 ? `right:calc(${percent(1 - pointer)} + 14px)` : `left:calc(${percent(pointer)} + 14px)`;
  if (dragStart !== undefined) return html`<div class="tooltip" .style=${side}>${span(Math.min(dragStart, time), Math.max(dragStart, time))}</div>`;
  return html`
    <div class="tooltip" .style=${side}>
      ${span(start, start + step)}
      ${TYPES.toReversed().filter((type) => counts[type]).map((type) => html`<div>${typeLabel(type)}${number(counts[type])}</div>`)}
      <div class="hint">Drag to pick a range</div>
    </div>`;
}

function ticks(from, to) {
  const most = Math.max(innerWidth / 130, 3);
  const step = TICK_STEPS.find((s) => (to - from) / s <= most) ?? (to - from) / most;
  const offset = zoneOffset(from);
  const found = [];
  for (let time = Math.ceil((from + offset) / step) * step - offset; time < to; time += step) {
    const label = (time + offset) % DAY === 0 || step >= DAY ? date(time) : clock(time, step < SECOND ? 12 : step < MINUTE ? 8 : 5);
    found.push({ time, label });
  }
  return found;
}

// The next round number, so that the scale does not twitch.
function roundUp(n) {
  const power = 10 ** Math.floor(Math.log10(n));
  return [1, 1.5, 2, 3, 4, 5, 6, 8, 10].map((m) => m * power).find((m) => m >= n);
}
