// The rows of the list, oldest first, in bounded memory. A row is a LogEvent
// or a notice such as {time, skipped}.

const FOLLOWING = { rows: 3_000, bytes: 8 << 20 };
const BROWSING = { rows: 30_000, bytes: 64 << 20 };
const RACE = 1000; // milliseconds

export class Rows {
  items = [];

  /** Adds newer rows, and reports whether old ones made room for them. */
  append(rows) {
    for (const row of rows) this.items.splice(this.items.findLastIndex((held) => !overtakes(row, held)) + 1, 0, row);
    const excess = this.items.length - fitting(this.items.toReversed(), FOLLOWING);
    this.items.splice(0, excess);
    return excess > 0;
  }

  /** Adds older rows, given newest first, and reports whether new ones made room for them. */
  prepend(rows) {
    this.items = [...rows.toReversed(), ...this.items].sort((a, b) => a.time - b.time);
    const excess = this.items.length - fitting(this.items, BROWSING);
    this.items.length -= excess;
    return excess > 0;
  }

  /** Returns a test that is true once for each event held now. */
  repeatTest() {
    const held = Map.groupBy(this.items, (row) => row.line);
    return (event) => held.get(event.line)?.pop() !== undefined;
  }
}

// Programs' events race each other to the hub, so one that is a moment late is
// put in its place. One that is far too late stays at the end, where it is seen.
function overtakes(row, held) {
  return row.line && held.line && row.run !== held.run && row.time < held.time && held.time - row.time < RACE;
}

/** Reports whether rows are few enough to append without loss. */
export const fitsWhileFollowing = (rows) => fitting(rows, FOLLOWING) === rows.length;

// How many of the first rows stay within a limit.
function fitting(rows, limit) {
  let count = 0;
  for (let bytes = 0; count < Math.min(rows.length, limit.rows) && bytes < limit.bytes; count++) {
    bytes += rows[count].line?.length ?? 0;
  }
  return count;
}
