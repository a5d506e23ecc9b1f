// The keyboard.

import { change, clearFilters, view } from './address.js';
import { dismissToast } from './alerts.js';
import { app, follow, togglePause } from './app.js';
import { afterDraw } from './draw.js';
import { showAround, showTrace } from './pivot.js';
import { switchTheme } from './preferences.js';
import { TABS } from './views/header.js';
import { moveSelection, select } from './views/list.js';

const byId = (id) => document.getElementById(id);

function focusFilter(name) {
  change({ tab: '' });
  afterDraw(() => byId(name).select());
}

function escape() {
  const { search, count, selected } = app.session;
  dismissToast();
  if (selected) return select(undefined);
  search.cancel();
  count.cancel();
}

/** Each has the keys that trigger it; one marked list works only where the events are shown. */
export const SHORTCUTS = [
  { keys: ['/'], help: 'Search the text', run: () => focusFilter('grep') },
  { keys: ['w'], help: 'Edit the where expression', run: () => focusFilter('where') },
  { keys: ['x'], help: 'Clear the filters', list: true, run: clearFilters },
  { keys: ['Space'], help: 'Pause or resume', list: true, run: togglePause },
  { keys: ['k', 'ArrowUp'], help: 'Open the row above', list: true, run: () => moveSelection(-1) },
  { keys: ['j', 'ArrowDown'], help: 'Open the row below', list: true, run: () => moveSelection(1) },
  { keys: ['G', 'End'], help: 'Go to the newest row', list: true, run: follow },
  { keys: ['a'], help: 'Show the lines around the open row', list: true, run: () => app.session.selected && showAround(app.session.selected) },
  { keys: ['t'], help: 'Show its trace', list: true, run: () => app.session.selected?.trace && showTrace(app.session.selected) },
  { keys: ['Escape'], help: 'Close the row, or cancel the search', run: escape },
  { keys: ['1', '2', '3', '4'], help: 'Events, programs, routes, jobs', run: (key) => change({ tab: TABS[key - 1].id }) },
  { keys: ['d'], help: 'Light or dark', run: switchTheme },
  { keys: ['?'], help: 'This list', run: () => byId('help').togglePopover() },
];

export function onKey(e) {
  if (e.ctrlKey || e.metaKey || e.altKey || !byId('help')) return;
  const key = e.key === ' ' ? 'Space' : e.key;
  if (key === 'Escape' && document.querySelector(':popover-open')) return;
  if (e.target.matches('input')) {
    if (key === 'Escape') e.target.blur();
    return;
  }
  if (key === 'Space' && e.target.matches('button:focus-visible')) return;
  const shortcut = SHORTCUTS.find(({ keys, list }) => keys.includes(key) && !(list && view.tab));
  if (!shortcut) return;
  e.preventDefault();
  shortcut.run(key);
}
