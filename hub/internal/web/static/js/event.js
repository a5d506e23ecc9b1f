// One event, as the page holds it.

export const TYPES = ['debug', 'info', 'warn', 'error', 'fatal', 'meta'];

export class LogEvent {
  #exact;

  /** line is the event's JSON. An event with no time is placed at fallbackTime. */
  constructor(line, fallbackTime = Date.now()) {
    const e = JSON.parse(line);
    this.line = line;
    this.type = e.type;
    this.service = e.service;
    this.component = e.component;
    this.host = e.host;
    this.pid = e.pid;
    this.run = e.run;
    this.seq = e.seq;
    this.message = e.message;
    this.trace = [e.trace_id, e.fields?.trace_id].find((id) => typeof id === 'string');
    this.timed = e.time !== undefined;
    this.time = this.timed ? Date.parse(e.time) + Number(e.time.slice(23, 26)) / 1000 : fallbackTime;
  }

  /** Names the event in an address: by its number if it has one, or else by its time. */
  get mark() {
    return this.run && this.seq ? `${this.run}:${this.seq}` : String(this.time);
  }

  /** The whole event, with each number as JSON.rawJSON of its digits. */
  get exact() {
    this.#exact ??= JSON.parse(this.line, (_, value, { source }) => (typeof value === 'number' ? JSON.rawJSON(source) : value));
    return this.#exact;
  }
}

export const isGroup = (value) => value !== null && typeof value === 'object' && !Array.isArray(value) && !JSON.isRawJSON(value);

/** The contents of a string, or the JSON of any other value. */
export const textOf = (value) => (typeof value === 'string' ? value : JSON.stringify(value));

/** Yields [path, value] for each value in nested groups. */
export function* leaves(group, path = []) {
  for (const [key, value] of Object.entries(group ?? {})) {
    if (isGroup(value) && Object.keys(value).length > 0) yield* leaves(value, [...path, key]);
    else yield [[...path, key], value];
  }
}
