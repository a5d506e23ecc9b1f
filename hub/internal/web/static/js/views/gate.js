// What someone sees who has no token, or a wrong one.

import { reload } from '../app.js';
import { html, nothing } from '../draw.js';
import { setToken, token } from '../token.js';
import { icon, logo } from './parts.js';

function submit(e) {
  e.preventDefault();
  setToken(e.target.elements.token.value);
  reload();
}

export function gate() {
  const wrong = token.value !== '';
  return html`
    <main class="gate">
      <form @submit=${submit}>
        ${logo}
        <h1>${wrong ? 'The hub refused this token' : 'This page needs the hub’s token'}</h1>
        ${wrong ? html`<p class="problem" role="alert">${icon('alert')}It may be mistyped, replaced, or another hub’s.</p>` : nothing}
        <p>On the hub’s machine, <code>shout status -link</code> prints a link with the token. Open it, or paste it here.
          The token stays in this browser.</p>
        <div>
          <input name="token" type="password" aria-label="Token or link" placeholder="Token or link" autocomplete="off" required autofocus>
          <button class="primary">Open</button>
        </div>
      </form>
    </main>`;
}
