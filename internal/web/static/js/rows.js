// The rows of the list, oldest first, in bounded memory. A row is a LogEvent
// or a notice such as {time, skipped}.

const FOLLOWING = { rows: 3_000, bytes: 8 << 20 };
const BROWSING = { rows: 30_000, bytes: 64 << 20 };

export class Rows {
  items = [];

  /** Adds newer rows, and reports whether old ones made room for them. */
  append(rows) {
    this.items.push(...rows);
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
