// The list of rows, newest at the bottom. Only those in sight are in the
// document; all have one height, so their places are plain arithmetic.

import { view } from '../address.js';
import { app, follow } from '../app.js';
import { afterDraw, html, nothing, redraw } from '../draw.js';
import { plural } from '../format.js';
import { historyEdge, noRows } from './empty.js';
import { icon } from './parts.js';
import { rowView } from './row.js';

const SPARE_ROWS = 8; // drawn beyond each edge
const LOAD_AHEAD = 40; // rows from the top at which older ones are fetched

const narrow = matchMedia('(max-width: 720px)');
const rowHeight = () => (narrow.matches ? 42 : 22);
const scroller = () => document.getElementById('list');

let drawn = {}; // the session, rows and element of the last drawing
let top = 0; // the scroll position, as last set or seen
let anchor; // {row, offset}: what stays put when rows come and go above it
let reveal; // a row to bring into sight
let marked = false; // whether the view's mark was found

/** Opens a row, or closes the open one. */
export function select(row) {
  app.session.selected = reveal = row;
  if (row) app.session.pause();
  redraw();
}

export function moveSelection(by) {
  const { rows, selected } = app.session;
  const events = rows.items.filter((row) => row.line);
  const at = events.indexOf(selected);
  const lastInSight = rows.items.slice(0, Math.ceil((top + scroller().clientHeight) / rowHeight())).findLast((row) => row.line);
  select(at < 0 ? lastInSight : events[at + by] ?? selected);
}

export function list(session) {
  const { items } = session.rows;
  const height = rowHeight();
  const sight = scroller()?.clientHeight ?? innerHeight;
  if (drawn.session !== session) [top, anchor, reveal, marked] = [0, undefined, undefined, false];
  if (view.mark && !marked) findMark(session, height, sight);

  // One row above the first tells the state of the history.
  const full = (items.length + 1) * height;
  top = Math.max(0, Math.min(wantedTop(session, height, sight), full - sight));
  setAnchor(items, height);
  const first = Math.max(0, Math.floor(top / height) - SPARE_ROWS);
  const rows = items.slice(first, first + Math.ceil(sight / height) + 2 * SPARE_ROWS);

  drawn = { session, items: [...rows], first };
  afterDraw(() => settle(session, sight));
  return html`
    <div class="list-frame" .style=${`--row:${height}px`}>
      <div id="list" tabindex="0" role="listbox" aria-label="Events" @scroll=${onScroll} @pointerdown=${onPress}>
        ${items.length === 0 ? noRows(session) : html`
          <div class="rows" .style=${`height:${full}px`}>
            ${historyEdge(session)}
            <div .style=${`translate:0 ${first * height}px`}>${rows.map((row) => rowView(row, row === session.selected, select))}</div>
          </div>`}
      </div>
      ${newerButton(session)}
    </div>`;
}

function newerButton({ following, unseen, outdated }) {
  if (following || !(unseen || outdated)) return nothing;
  return html`<button class="newer primary" @click=${follow}>${icon('down')}${unseen ? plural(unseen, 'new event') : 'Newest events'}</button>`;
}

function findMark(session, height, sight) {
  const row = session.rows.items.find((item) => item.mark === view.mark);
  if (!row) return;
  marked = true;
  session.selected = row;
  session.following = false;
  anchor = { row, offset: -sight / 2 + height };
  afterDraw(redraw);
}

function wantedTop({ following, rows: { items } }, height, sight) {
  if (following) return Infinity;
  const at = items.indexOf(anchor?.row);
  const kept = at < 0 ? top : at * height + anchor.offset;
  if (!items.includes(reveal)) return kept;
  const y = (items.indexOf(reveal) + 1) * height;
  return Math.max(Math.min(kept, y), y + height - sight);
}

function setAnchor(items, height) {
  const at = Math.min(Math.floor(top / height), items.length - 1);
  anchor = { row: items[at], offset: top - at * height };
}

function settle(session, sight) {
  const element = scroller();
  if (!element) return;
  // Setting it needlessly would stop a smooth scroll.
  if (drawn.items.length > 0 && Math.abs(element.scrollTop - top) >= 1) element.scrollTop = top;
  if (element.clientHeight !== sight) redraw();
  else reveal = undefined;
  const wanted = session.following ? session.rows.items.length * rowHeight() < sight : top < LOAD_AHEAD * rowHeight();
  if (wanted && session.search.state === 'idle') session.loadOlder();
}

// Scrolling up pauses the feed, and scrolling to the end resumes it.
function onScroll({ target }) {
  const { session, items, first } = drawn;
  const moved = target.scrollTop - top;
  if (items.length === 0 || Math.abs(moved) < 1) return;
  top = target.scrollTop;
  anchor = { row: items[0], offset: top - first * rowHeight() };
  const atEnd = target.scrollHeight - target.clientHeight - top < 2;
  if (!atEnd) session.pause();
  else if (moved > 0 && !session.selected && !session.outdated) session.resume();
  redraw();
}

// Rows must not move between a press and its click.
function onPress({ target }) {
  if (target.closest('.row')) drawn.session.pause();
}
