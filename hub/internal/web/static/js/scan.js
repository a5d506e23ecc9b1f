// One request that reads through the hub's history, with its progress.

import { stream } from './api.js';
import { redraw } from './draw.js';

export class Scan {
  state = 'idle'; // or running, cancelled, failed
  fraction = 0;
  reached; // how far back it has read
  error;
  #canceller;

  /** Streams path to receive, and resolves to whether the answer came to its end. */
  async run(path, params, signal, receive) {
    const canceller = (this.#canceller = new AbortController());
    let ended = false;
    this.state = 'running';
    redraw();
    try {
      await stream(path, params, AbortSignal.any([signal, canceller.signal]), (records) => {
        for (const { progress, end } of records) {
          if (progress) this.fraction = progress.fraction;
          if (progress?.reached) this.reached = Math.min(this.reached ?? Infinity, Date.parse(progress.reached));
          ended ||= end !== undefined;
        }
        receive(records);
        redraw();
      });
      if (!ended) throw new Error('The answer was cut short.');
      this.state = 'idle';
    } catch (error) {
      if (canceller.signal.aborted) return false;
      this.state = 'failed';
      this.error = error;
    }
    redraw();
    return ended;
  }

  cancel() {
    if (this.state !== 'running') return;
    this.#canceller.abort();
    this.state = 'cancelled';
    redraw();
  }
}
