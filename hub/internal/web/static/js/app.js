// The page's life: which session it shows, and what it does when the hub goes
// away, comes back, or gets a new token.

import { FILTERS, RANGE, addressOf, change, paramsOf, view, watchAddress } from './address.js';
import { watchErrors } from './alerts.js';
import { Refusal, call } from './api.js';
import { redraw } from './draw.js';
import { startPolling } from './overview.js';
import { Session } from './session.js';
import { rememberToken, takeTokenFromAddress, token } from './token.js';

const RETRY = 1000;

export const app = {
  connection: 'connecting', // or connected, lost
  obstacle: undefined, // why the hub, though it answers, cannot serve the view
  /** @type {Session} */
  session: undefined,
};

let shown; // the address of what the session loads

export function start() {
  takeTokenFromAddress();
  watchAddress(() => {
    takeTokenFromAddress();
    if (!app.session || shown !== addressOf(paramsOf(view, [...FILTERS, ...RANGE, 'mark']))) reload();
    redraw();
  });
  stayConnected();
  startPolling();
}

/** Loads the view afresh. */
export function reload() {
  app.session?.close();
  app.session = new Session(view);
  shown = addressOf(paramsOf(view, [...FILTERS, ...RANGE, 'mark']));
  redraw();
}

/** Goes to the newest row, and stays there. */
export function follow() {
  if (!app.session.outdated && !app.session.lost) app.session.resume();
  else if (view.mark) change({ mark: '' });
  else reload();
}

export function togglePause() {
  if (app.session.following) app.session.pause();
  else follow();
}

// The feed of errors is open whatever the view, so it tells whether the hub is there.
async function stayConnected() {
  setInterval(mendSession, RETRY);
  for (;;) {
    try {
      // A browser does not say why a WebSocket was refused, so the token is tried first.
      if (token.usable) await call('api/query');
      if (token.usable) await watchErrors(connected);
    } catch (error) {
      app.connection = token.usable ? 'lost' : 'connecting';
      app.obstacle = error instanceof Refusal && token.usable ? error.message : undefined;
      redraw();
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY));
  }
}

function connected() {
  app.connection = 'connected';
  rememberToken();
  mendSession();
}

// Someone who paused to read keeps their rows until they resume.
function mendSession() {
  const { lost, following, query } = app.session;
  redraw();
  if (app.connection !== 'connected') return;
  if (lost || query) app.obstacle = lost instanceof Refusal ? lost.message : undefined;
  if (lost && following) reload();
}
