// The top bar: the tabs, with what needs attention in each, and the settings.

import { view } from '../address.js';
import { desktopState, switchDesktop } from '../alerts.js';
import { app } from '../app.js';
import { html, nothing } from '../draw.js';
import { compact } from '../format.js';
import { prefer, preferences, switchTheme } from '../preferences.js';
import { jobsBadge } from './jobs.js';
import { icon, link, logo, toggle } from './parts.js';
import { programsBadge } from './programs.js';
import { routesBadge } from './routes.js';

/** A badge is {count, trouble}, where trouble is a few words or ''. */
export const TABS = [
  { id: '', name: 'Events', badge: () => ({}) },
  { id: 'programs', name: 'Programs', badge: programsBadge },
  { id: 'routes', name: 'Routes', badge: routesBadge },
  { id: 'jobs', name: 'Jobs', badge: jobsBadge },
];

const CONNECTION = { connecting: 'Connecting', connected: 'Connected', lost: 'Disconnected' };

export function header() {
  return html`
    <header class="top">
      ${logo}
      <nav>${TABS.map(tab)}</nav>
      <span class="connection ${app.connection}" title=${CONNECTION[app.connection]}><span>${CONNECTION[app.connection]}</span></span>
      <button class="quiet" popovertarget="alerts" title="Alerts" aria-label="Alerts">${icon('bell')}</button>
      <button class="quiet" id="theme" title="Light or dark (d)" aria-label="Light or dark" @click=${switchTheme}>${icon('theme')}</button>
      <button class="quiet wide-only" popovertarget="help" title="Keys (?)" aria-label="Keys">${icon('keyboard')}</button>
      ${alertSettings()}
    </header>`;
}

function tab({ id, name, badge }) {
  const { count, trouble } = badge();
  const content = html`${name}
    ${count ? html`<span class="badge">${compact(count)}</span>` : nothing}
    ${trouble ? html`<span class="badge trouble"><span>${trouble}</span></span>` : nothing}`;
  return link({ ...view, tab: id }, content, { current: view.tab === id });
}

function alertSettings() {
  const desktop = desktopState();
  return html`
    <div id="alerts" class="menu" popover>
      <h2>When any program logs an error</h2>
      <label class="setting">Show a toast ${toggle('Toasts', preferences.toasts, (toasts) => prefer({ toasts }))}</label>
      <label class="setting">Notify the desktop
        ${toggle('Desktop notifications', desktop === 'on', switchDesktop, { disabled: desktop === 'blocked' })}</label>
      <p class="hint">${desktop === 'blocked'
        ? 'The browser blocks notifications from this address. They need HTTPS or localhost, and your permission.'
        : 'The desktop is notified only while you look at another window.'}</p>
    </div>`;
}
