// The hub's programs, routes and jobs. Each is asked for often while its tab
// is shown, and now and then for its badge.

import { view } from './address.js';
import { call } from './api.js';
import { redraw } from './draw.js';
import { SECOND } from './format.js';
import { token } from './token.js';

class Poll {
  items; // undefined until the first answer
  answer = {}; // all of the last one
  error;
  #name;
  #path;
  #turn = 0;
  #answered = -Infinity;

  /** name is that of the tab, and of the list in the answer. */
  constructor(name, path) {
    this.#name = name;
    this.#path = path;
  }

  async refresh() {
    const turn = ++this.#turn;
    const news = await call(this.#path, {}, { signal: AbortSignal.timeout(30 * SECOND) })
      .then((body) => ({ items: body[this.#name] ?? [], answer: body, error: undefined }), (error) => ({ error }));
    if (turn === this.#turn) Object.assign(this, news);
    this.#answered = performance.now();
    redraw();
  }

  async repeat() {
    const pause = view.tab === this.#name ? SECOND / 2 : 5 * SECOND;
    if (token.usable && !document.hidden && performance.now() - this.#answered > pause) await this.refresh();
    setTimeout(() => this.repeat(), SECOND / 4);
  }
}

export const programs = new Poll('programs', 'api/programs');
export const routes = new Poll('routes', 'hub/status');
export const jobs = new Poll('jobs', 'api/jobs');

export function startPolling() {
  for (const poll of [programs, routes, jobs]) poll.repeat();
}
