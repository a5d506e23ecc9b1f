// The client of the hub's API, which docs/web.md describes.

import { redraw } from './draw.js';
import { token } from './token.js';

/** The hub's refusal. Any other error means that it could not be reached. */
export class Refusal extends Error {
  constructor(status, { message, parameter, position }) {
    super(message);
    Object.assign(this, { status, parameter, position });
  }
}

async function request(path, params, options) {
  const sent = token.value;
  const response = await fetch(`${path}?${new URLSearchParams(params)}`, {
    ...options,
    headers: { Authorization: `Bearer ${bytesOf(sent)}` },
  });
  if (response.ok) return response;
  if (response.status === 401 && sent === token.value) {
    token.refused = true;
    redraw();
  }
  const body = await response.json().catch(() => ({}));
  throw new Refusal(response.status, body.error?.message ? body.error : { message: response.statusText });
}

export async function call(path, params = {}, options = {}) {
  return (await request(path, params, options)).json();
}

/** Passes each stretch of a streamed answer to receive, as records. */
export async function stream(path, params, signal, receive) {
  const response = await request(path, params, { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let part; !(part = await reader.read()).done; ) {
    signal.throwIfAborted();
    const text = rest + part.value;
    const end = text.lastIndexOf('\n') + 1;
    rest = text.slice(end);
    const records = recordsOf(text.slice(0, end));
    receive(records);
    const failure = records.at(-1)?.error;
    if (failure) throw new Refusal(500, failure);
  }
}

/** Passes each message of the live feed to receive, as records. It rejects when the feed ends. */
export function feed(params, signal, receive) {
  return new Promise((_, reject) => {
    signal.throwIfAborted();
    const url = new URL(`api/feed?${new URLSearchParams(params)}`, location);
    url.protocol = url.protocol.replace('http', 'ws');
    const encoded = btoa(bytesOf(token.value)).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
    const socket = new WebSocket(url, ['shout.v1', `token.${encoded}`]);

    // The hub speaks every few seconds, so silence means a dead link.
    let watchdog;
    const end = () => {
      clearTimeout(watchdog);
      signal.removeEventListener('abort', end);
      socket.onmessage = socket.onclose = null;
      socket.close();
      reject(new Error('The connection to the hub was lost.'));
    };
    const heard = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(end, 20_000);
    };
    heard();
    socket.onmessage = ({ data }) => {
      heard();
      receive(recordsOf(data));
    };
    socket.onclose = end;
    signal.addEventListener('abort', end);
  });
}

const EVENT = '{"event":';

// An event stays text here, since JSON.parse would round its numbers.
function recordsOf(text) {
  return text.split('\n').filter(Boolean)
    .map((line) => (line.startsWith(EVENT) ? { line: line.slice(EVENT.length, -1) } : JSON.parse(line)));
}

function bytesOf(text) {
  return String.fromCharCode(...new TextEncoder().encode(text));
}
