// Everything that is loaded for one view: its live feed, history and counts.
// The feed starts where the history ends, so that they join exactly.

import { FILTERS, RANGE, paramsOf } from './address.js';
import { Refusal, call, feed } from './api.js';
import { redraw } from './draw.js';
import { LogEvent } from './event.js';
import { MINUTE, iso } from './format.js';
import { Rows, fitsWhileFollowing } from './rows.js';
import { Scan } from './scan.js';
import { Tally } from './tally.js';

const PAGE = 300;
const RATE = 500; // events a second; nobody reads more, and the histogram counts the rest
const DEFAULT_WINDOW = 15 * MINUTE;

export class Session {
  rows = new Rows();
  tally = new Tally();
  search = new Scan();
  count = new Scan();

  live; // whether the range has no end
  query; // the hub's reading of the view, once known
  refusal; // why the hub would not take the view
  lost; // the error that ended the feed, or kept it from starting
  following = true;
  unseen = 0; // events that came while not following
  outdated = false; // rows after the newest were let go
  complete = false; // no older row exists
  selected; // the open row

  #filter;
  #held = []; // rows that came while not following
  #cursor; // where the search goes on
  #older; // the until and head that the cursor belongs to
  #resumeAt; // the time to search back from instead, once old rows were let go
  #isRepeat = () => false;
  #clockAhead = 0; // of the hub, against this machine
  #closer = new AbortController();

  constructor(view) {
    this.#filter = paramsOf(view, FILTERS);
    this.live = !view.until;
    this.#open(paramsOf(view, [...FILTERS, ...RANGE])).catch((error) => {
      if (error instanceof Refusal && error.status === 400) this.refusal = error;
      else this.lost = error;
      redraw();
    });
  }

  close() {
    this.#closer.abort();
  }

  /** The stretch of time that the histogram shows. */
  get window() {
    const { now, since, until } = this.query;
    const to = until ?? Date.now() + this.#clockAhead;
    const length = since === undefined ? DEFAULT_WINDOW : (until ?? now) - since;
    return { from: to - Math.max(length, 1), to };
  }

  pause() {
    this.following = false;
    redraw();
  }

  /** Shows the rows that came meanwhile. If the session is outdated, start a new one instead. */
  resume() {
    this.following = true;
    this.unseen = 0;
    this.#append(this.#held.splice(0));
    redraw();
  }

  /** Loads the page before the oldest row, unless that is under way or there is none. */
  async loadOlder() {
    if (this.query?.head === undefined || this.complete || this.search.state === 'running') return;
    if (this.#resumeAt !== undefined) {
      this.#older = { until: this.#resumeAt };
      this.#cursor = this.#resumeAt = undefined;
      this.#isRepeat = this.rows.repeatTest();
    }
    const params = this.#params({ since: this.query.since, ...this.#older, cursor: this.#cursor, limit: PAGE });
    await this.search.run('api/events', params, this.#closer.signal, (records) => {
      if (this.#resumeAt !== undefined) return; // the rows that these would join are gone
      const older = [];
      for (const { line, progress, end } of records) {
        if (line) older.push(new LogEvent(line, older.at(-1)?.time ?? this.rows.items[0]?.time));
        if (progress?.cursor) this.#cursor = progress.cursor;
        if (end) this.complete = !end.cursor;
      }
      const fresh = older.filter((event) => !this.#isRepeat(event));
      if (fresh.length > 0 && this.rows.prepend(fresh)) this.#letNewerGo();
    });
  }

  /** Counts the history for the histogram. */
  countHistory() {
    const { head, until } = this.query;
    if (head === undefined) return this.tally.setStored({ start: iso(0), step: 5, counts: {} });
    const params = this.#params({ since: this.window.from, until, head, buckets: innerWidth > 720 ? 200 : 70 });
    this.count.run('api/histogram', params, this.#closer.signal, (records) => {
      const histogram = records.findLast((record) => record.histogram)?.histogram;
      if (histogram) this.tally.setStored(histogram);
    });
  }

  async #open(params) {
    const { signal } = this.#closer;
    const { now, since, until, ...rest } = await call('api/query', params, { signal });
    const time = (text) => (text ? Date.parse(text) : undefined);
    const query = (this.query = { ...rest, now: time(now), since: time(since), until: time(until) });
    this.#clockAhead = query.now - Date.now();
    this.#older = { until: query.until, head: query.head };
    this.loadOlder();
    this.countHistory();
    redraw();
    if (this.live) await feed(this.#params({ after: query.head, rate: RATE }), signal, (records) => this.#receive(records));
  }

  #params({ since, until, ...rest }) {
    const all = { ...this.#filter, since: since && iso(since), until: until && iso(until), ...rest };
    return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
  }

  #receive(records) {
    const rows = [];
    for (const { line, skipped, notice, counts } of records) {
      const time = rows.at(-1)?.time ?? this.rows.items.at(-1)?.time ?? Date.now();
      if (line) rows.push(new LogEvent(line));
      if (skipped) rows.push({ time, skipped });
      if (notice) rows.push({ time, notice });
      if (counts) this.tally.addLive(counts);
    }
    this.tally.keep(this.window.from, this.window.to);
    if (this.following) this.#append(rows);
    else this.#hold(rows);
    redraw();
  }

  #append(rows) {
    if (!this.rows.append(rows)) return;
    this.complete = false;
    this.#resumeAt = Math.floor(this.rows.items[0].time) + 1;
  }

  #hold(rows) {
    for (const row of rows) this.unseen += row.line ? 1 : row.skipped?.count ?? 0;
    if (this.outdated) return;
    this.#held.push(...rows);
    if (!fitsWhileFollowing(this.#held)) this.#letNewerGo();
  }

  #letNewerGo() {
    this.#held = [];
    this.outdated = true;
    this.following = false;
  }
}
