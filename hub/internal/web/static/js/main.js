// The page: it starts the app and lays out its parts.

import { view } from './address.js';
import { app, start } from './app.js';
import { html, mount, nothing } from './draw.js';
import { onKey } from './keys.js';
import { token } from './token.js';
import { detail } from './views/detail.js';
import { filters } from './views/filters.js';
import { gate } from './views/gate.js';
import { header } from './views/header.js';
import { help } from './views/help.js';
import { histogram } from './views/histogram.js';
import { jobsTab } from './views/jobs.js';
import { list } from './views/list.js';
import { connectionBanner, errorToast } from './views/notices.js';
import { programsTab } from './views/programs.js';
import { routesTab } from './views/routes.js';
import { statusBar } from './views/status.js';

function eventsTab() {
  const { session } = app;
  return html`
    <main class="events">
      ${filters(session)}
      ${histogram(session)}
      <div class="split">${list(session)}${session.selected ? detail(session.selected) : nothing}</div>
      ${statusBar(session)}
    </main>`;
}

const tabs = new Map([['programs', programsTab], ['routes', routesTab], ['jobs', jobsTab]]);

function page() {
  if (!token.usable) return gate();
  return html`${header()}${connectionBanner()}${(tabs.get(view.tab) ?? eventsTab)()}${errorToast()}${help()}`;
}

start();
mount(page);
addEventListener('keydown', onKey);
