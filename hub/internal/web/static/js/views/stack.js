// Text of several lines. A Go stack becomes frames, with the program's own in
// front and the runtime's and libraries' dimmed; anything else stays as it is.

import { html } from '../draw.js';
import { visible } from '../format.js';

// Beyond these, text is shown plain.
const MOST_PARTS = 500;
const LONGEST_FRAME = 2000;

const PLACE = /^\s+(\S.*\/)?([^/\s]+\.(?:go|s):\d+)(?: .*)?$/;

export function stack(text) {
  const lines = visible(text).trimEnd().split('\n');
  const parts = [];
  let frames = 0;
  let at = 0;
  for (; at < lines.length && parts.length < MOST_PARTS; at++) {
    const place = lines[at].length + lines[at + 1]?.length < LONGEST_FRAME && PLACE.exec(lines[at + 1]);
    if (place) {
      parts.push(frame(lines[at++], place[1] ?? '', place[2]));
      frames++;
    } else if (lines[at] !== '') {
      parts.push(html`<div class="remark">${lines[at]}</div>`);
    }
  }
  if (frames === 0) return html`<pre class="block">${lines.join('\n')}</pre>`;
  return html`<div class="block stack">${parts}<pre>${lines.slice(at).join('\n')}</pre></div>`;
}

function frame(call, directory, file) {
  // The arguments are raw words of memory, which tell a reader nothing.
  const name = call.trim().replace(/\([^()]*\)$/, '');
  const start = name.lastIndexOf('/') + 1;
  const isStandard = !/^(created by )?(main\.|[^/]+\.[^/]+\/)/.test(name) && /(^|\/src\/)[a-z0-9/]+\/$/.test(directory);
  const isLibrary = isStandard || directory.includes('@v');
  return html`
    <div class="frame ${isLibrary ? 'library' : ''}" title=${call}>
      <div><i>${name.slice(0, start)}</i><b>${name.slice(start)}</b></div>
      <div class="place"><i>${directory}</i>${file}</div>
    </div>`;
}
