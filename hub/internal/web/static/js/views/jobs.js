// Jobs, with their progress, rate and time left.

import { html, nothing } from '../draw.js';
import { SECOND, compact, duration, number, oneLine } from '../format.js';
import { jobs } from '../overview.js';
import { jobView } from '../pivot.js';
import { emptyState, link, serviceName, tableTab } from './parts.js';

const COLUMNS = [['Job'], ['Service', 'wide-only'], ['State'], ['Progress'], ['Rate', 'amount wide-only'], ['Left', 'amount'], ['Time', 'amount wide-only'], ['Note or outcome', 'wrap']];
const STATES = {
  running: ['busy', 'Running'], retrying: ['slow', 'Will retry'], lost: ['bad', 'Lost'],
  finished: ['good', 'Finished'], failed: ['bad', 'Failed'], expired: ['', 'Expired'],
};

export const jobsBadge = () => ({ count: jobs.items?.filter((job) => job.state === 'running').length });

export function jobsTab() {
  return tableTab({
    title: 'Jobs',
    summary: jobs.answer.omitted ? `The first ${number(jobs.items.length)}, without ${number(jobs.answer.omitted)} more.` : 'Those that run, then those that ended last. A name leads to the job’s lines.',
    poll: jobs,
    columns: COLUMNS,
    rows: jobs.items?.map(row),
    empty: emptyState('No jobs lately', html`<p>Any long task can report its progress here with the package <code>job</code>:</p>
      <pre>ctx, j := job.Start(ctx, "import")\nj.Progress(done, total, "reading")\nj.Finish(result)</pre>`),
  });
}

function row(job) {
  const [className, state] = STATES[job.state];
  const running = job.state === 'running';
  const done = job.state === 'finished' ? 1 : job.total ? Math.min(job.done / job.total, 1) : 0;
  return html`
    <tr>
      <td>${link(jobView(job), html`<span class="name">${oneLine(job.name, 60)}</span> <span class="code wide-only">${oneLine(job.id, 24)}</span>`)}</td>
      <td class="wide-only">${serviceName(job.service)}</td>
      <td><span class="state ${className}">${state}</span>${job.attempt > 1 ? html` <span class="hint">try ${job.attempt}</span>` : nothing}</td>
      <td><span class="beside"><progress class=${className} value=${done}></progress>
        <span class="hint wide-only">${job.total ? `${number(job.done)} of ${number(job.total)}` : job.done ? number(job.done) : ''}</span></span></td>
      <td class="amount wide-only">${running && job.rate ? `${compact(job.rate)}/s` : ''}</td>
      <td class="amount">${running && job.left ? duration(Math.max(job.left, 1) * SECOND) : ''}</td>
      <td class="amount wide-only">${duration(job.elapsed * SECOND)}</td>
      <td class="wrap code ${className === 'bad' ? 'bad' : ''}">${oneLine(job.outcome ?? job.note ?? '', 200)}</td>
    </tr>`;
}
