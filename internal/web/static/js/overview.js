// The hub's programs, routes and jobs, asked for again every little while.

import { call } from './api.js';
import { redraw } from './draw.js';
import { token } from './token.js';

const INTERVAL = 1000;

class Poll {
  items; // undefined until the first answer
  omitted; // how many more the hub knows of
  error;
  #path;
  #key;
  #asked = 0;

  constructor(path, key) {
    this.#path = path;
    this.#key = key;
  }

  async refresh() {
    const turn = ++this.#asked;
    const answer = await call(this.#path, {}, { signal: AbortSignal.timeout(10_000) })
      .then((body) => ({ items: body[this.#key] ?? [], omitted: body.omitted, error: undefined }), (error) => ({ error }));
    if (turn === this.#asked) Object.assign(this, answer);
    redraw();
  }

  async repeat() {
    if (token.usable && !document.hidden) await this.refresh();
    setTimeout(() => this.repeat(), INTERVAL);
  }
}

export const programs = new Poll('api/programs', 'programs');
export const routes = new Poll('hub/status', 'routes');
export const jobs = new Poll('api/jobs', 'jobs');

export function startPolling() {
  for (const poll of [programs, routes, jobs]) poll.repeat();
}
