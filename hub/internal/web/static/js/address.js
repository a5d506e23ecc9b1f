// The view: what the page shows, kept in its address so that it can be shared.

export const FILTERS = ['types', 'service', 'component', 'host', 'grep', 'where', 'trace'];
export const RANGE = ['since', 'until'];
// mark names a row to open.
const KEYS = ['tab', ...FILTERS, ...RANGE, 'mark'];

/** The current view. A key that is not set is ''. */
export const view = {};

let changed;

/** Calls onChange now, and whenever the view changes. */
export function watchAddress(onChange) {
  changed = onChange;
  addEventListener('popstate', read);
  read();
}

function read() {
  const params = new URLSearchParams(location.search);
  for (const key of KEYS) {
    view[key] = ['grep', 'where'].includes(key) ? params.get(key) ?? '' : params.getAll(key).join(',');
  }
  changed();
}

/** Returns the keys of a view that are set. */
export function paramsOf(aView, keys = KEYS) {
  return Object.fromEntries(keys.filter((key) => aView[key]).map((key) => [key, aView[key]]));
}

export function addressOf(aView) {
  const query = new URLSearchParams(paramsOf(aView)).toString().replaceAll('%2C', ',').replaceAll('%3A', ':');
  return query ? `?${query}` : location.pathname;
}

/** Goes to another view. The Back button returns. */
export function go(aView) {
  if (addressOf(aView) !== addressOf(view)) history.pushState(null, '', addressOf(aView));
  read();
}

/** Goes to the current view with some keys changed. */
export function change(keys) {
  go({ ...view, ...keys });
}

export function clearFilters() {
  go(paramsOf(view, RANGE));
}
