// What this browser's user chose. None of it is part of a shared view.

import { redraw } from './draw.js';

const KEY = 'shout.preferences';

export const preferences = {
  theme: '', // 'light' or 'dark'; '' follows the system
  utc: false,
  toasts: true,
  desktop: false,
  ...JSON.parse(localStorage.getItem(KEY)),
};
document.documentElement.dataset.theme = preferences.theme;

export function prefer(choices) {
  localStorage.setItem(KEY, JSON.stringify(Object.assign(preferences, choices)));
  document.documentElement.dataset.theme = preferences.theme;
  redraw();
}

/** Changes between light and dark. Arriving at the system's theme follows it again. */
export function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (preferences.theme || system) === 'dark' ? 'light' : 'dark';
  prefer({ theme: next === system ? '' : next });
}
