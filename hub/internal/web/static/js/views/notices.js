// What interrupts: trouble with the hub, and the toast for errors.

import { dismissToast, showErrors, toast } from '../alerts.js';
import { app } from '../app.js';
import { html, nothing } from '../draw.js';
import { compact, oneLine } from '../format.js';
import { routes } from '../overview.js';
import { icon, serviceName, typeLabel } from './parts.js';

export function connectionBanner() {
  const banner = (title, text) => html`<p class="banner" role="alert">${icon('alert')}<span><strong>${title}</strong> ${text}</span></p>`;
  if (app.obstacle) return banner('The hub cannot serve events now.', `The page keeps trying. (${oneLine(app.obstacle)})`);
  if (app.connection === 'lost') {
    return banner('The hub does not answer.', html`What you see is no longer live. The page keeps trying, and catches up once <code>shout serve</code> is back.`);
  }
  if (routes.answer.problem) return banner('The hub cannot store events now.', oneLine(routes.answer.problem));
  return nothing;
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
