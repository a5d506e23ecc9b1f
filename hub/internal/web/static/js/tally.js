// The numbers behind the histogram: what the hub counted in its history, plus
// what the feed has counted since.

export class Tally {
  step = 0; // the width of a bucket; 0 until the hub has chosen it
  origin = 0; // the start of some bucket
  #stored = new Map(); // start of bucket -> {type: count}
  #live = new Map();
  #early = []; // the feed's counts from before step was known

  /** Takes the hub's histogram, which replaces the one before. */
  setStored({ start, step, counts }) {
    this.origin = Date.parse(start);
    this.step = Math.round(step * 1000);
    this.#stored.clear();
    for (const [type, buckets] of Object.entries(counts)) {
      buckets.forEach((count, i) => this.#add(this.#stored, this.origin + i * this.step, { [type]: count }));
    }
    for (const second of this.#early.splice(0)) this.addLive(second);
  }

  /** Takes the feed's counts for one second. */
  addLive(second) {
    if (this.step) this.#add(this.#live, Date.parse(second.time), second.types);
    else this.#early = [...this.#early.slice(-1000), second];
  }

  /** Forgets the live counts outside a window. */
  keep(from, to) {
    for (const start of this.#live.keys()) {
      if (start + this.step < from || start > to + (to - from)) this.#live.delete(start);
    }
  }

  /** Returns {start, counts} for each bucket that touches a window. */
  buckets(from, to) {
    const buckets = [];
    for (let start = this.#startOf(from); this.step && start < to; start += this.step) {
      buckets.push({ start, counts: sum([this.#stored.get(start), this.#live.get(start)]) });
    }
    return buckets;
  }

  #startOf(time) {
    return this.origin + Math.floor((time - this.origin) / this.step) * this.step;
  }

  #add(buckets, time, counts) {
    const start = this.#startOf(time);
    buckets.set(start, sum([buckets.get(start), counts]));
  }
}

/** Adds up objects of the form {type: count}. */
export function sum(manyCounts) {
  const total = {};
  for (const counts of manyCounts) {
    for (const type in counts) total[type] = (total[type] ?? 0) + counts[type];
  }
  return total;
}
