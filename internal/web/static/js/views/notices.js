// What interrupts: a lost connection, and the toast for errors.

import { dismissToast, showErrors, toast } from '../alerts.js';
import { app } from '../app.js';
import { html, nothing } from '../draw.js';
import { compact, oneLine } from '../format.js';
import { icon, serviceName, typeLabel } from './parts.js';

export function connectionBanner() {
  if (app.connection !== 'lost') return nothing;
  return html`
    <p class="banner" role="alert">${icon('alert')}
      <span><strong>The hub does not answer.</strong> What you see is no longer live.
        The page keeps trying, and catches up once <code>shout serve</code> is back.</span></p>`;
}

export function errorToast() {
  const { event, others } = toast;
  if (!event) return nothing;
  return html`
    <aside class="toast" role="status">
      <button class="body" title="Show all errors" @click=${showErrors}>
        ${typeLabel(event.type)}${serviceName(event.service)}
        <span class="text">${oneLine(event.message, 200)}</span>
        ${others ? html`<span class="hint">and ${compact(others)} more</span>` : nothing}
      </button>
      <button class="quiet" aria-label="Dismiss" @click=${dismissToast}>${icon('close')}</button>
    </aside>`;
}
