// Errors anywhere on the bus, whatever the view: a toast, and a desktop
// notification for someone who is looking elsewhere.

import { go } from './address.js';
import { feed } from './api.js';
import { redraw } from './draw.js';
import { LogEvent } from './event.js';
import { SECOND, oneLine, plural } from './format.js';
import { prefer, preferences } from './preferences.js';

const TOAST_TIME = 8 * SECOND;
const NOTIFICATION_PAUSE = 10 * SECOND;

/** The newest error, and how many others came since the toast appeared. */
export const toast = { event: undefined, others: 0 };

let toastTimer;
let lastNotified = -Infinity;

/** Raises alerts until the connection is lost, and then rejects. */
export function watchErrors(onReady) {
  return feed({ types: 'error', rate: 10 }, new AbortController().signal, (records) => {
    if (records[0].ready) onReady();
    const lines = records.filter((record) => record.line);
    const skipped = records.find((record) => record.skipped)?.skipped.count ?? 0;
    if (lines.length > 0) raise(new LogEvent(lines.at(-1).line), lines.length - 1 + skipped);
  });
}

function raise(event, others) {
  if (preferences.toasts) {
    toast.others = others + (toast.event ? toast.others + 1 : 0);
    toast.event = event;
    clearTimeout(toastTimer);
    toastTimer = setTimeout(dismissToast, TOAST_TIME);
    redraw();
  }
  if (desktopState() === 'on' && !document.hasFocus() && performance.now() - lastNotified > NOTIFICATION_PAUSE) {
    lastNotified = performance.now();
    const body = oneLine(event.message, 200) + (others ? `\nand ${plural(others, 'more error')}` : '');
    new Notification(`${oneLine(event.service, 60)}: ${event.type}`, { body, tag: 'shout' }).onclick = () => {
      focus();
      showErrors();
    };
  }
}

export function dismissToast() {
  toast.event = undefined;
  redraw();
}

export function showErrors() {
  dismissToast();
  go({ types: 'error' });
}

/** 'on', 'off', or 'blocked' where the browser will not show notifications. */
export function desktopState() {
  if (!isSecureContext || !window.Notification || Notification.permission === 'denied') return 'blocked';
  return preferences.desktop && Notification.permission === 'granted' ? 'on' : 'off';
}

export async function switchDesktop(on) {
  prefer({ desktop: on && (await Notification.requestPermission()) === 'granted' });
}
