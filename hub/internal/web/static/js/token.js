// The hub's token. It arrives in the link and moves to local storage at once,
// so that the address can be shared. A cookie would also go to other ports.

const KEY = 'shout.token';

export const token = {
  value: localStorage.getItem(KEY) ?? '',
  refused: false,
  get usable() {
    return this.value !== '' && !this.refused;
  },
};

/** Takes a token, or a whole link that holds one. */
export function setToken(text) {
  const inLink = /[#?&]token=([^&]*)/.exec(text);
  token.value = inLink ? new URLSearchParams(`t=${inLink[1]}`).get('t') : text.trim();
  token.refused = false;
}

/** Keeps the token for later visits. Only one that the hub accepted replaces the last. */
export function rememberToken() {
  localStorage.setItem(KEY, token.value);
}

/** Removes a token from the address, and reports whether there was one. */
export function takeTokenFromAddress() {
  const url = new URL(location);
  const found = new URLSearchParams(url.hash.slice(1)).get('token') ?? url.searchParams.get('token');
  if (found === null) return false;
  token.value = found;
  token.refused = false;
  url.hash = '';
  url.searchParams.delete('token');
  history.replaceState(null, '', url);
  return true;
}
