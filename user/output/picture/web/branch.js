// The tree of a flame graph. It grows only where it is looked at, so a profile of any size costs
// about as much as what fits on the screen.

/** @import { Model } from './model.js' */

export class Branch {
  /** @type {Branch[] | null} */
  #children = null;
  /** Its rows, until its children take them over. */
  #rows;

  /**
   * @param {Model} model
   * @param {boolean} inverted whether stacks are read from their leaves
   * @param {Branch | null} parent
   * @param {number} frame -1 for the root
   * @param {number[]} rows
   * @param {number} start the amount to its left
   */
  constructor(model, inverted, parent, frame, rows, start) {
    this.model = model;
    this.inverted = inverted;
    this.parent = parent;
    this.frame = frame;
    this.start = start;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    // A chain of calls shares one list of rows, and so one sum.
    /** @type {import('./model.js').Sum} */
    this.sum = parent && parent.#rows === rows ? parent.sum : model.sum(rows);
    this.#rows = rows;
  }

  get name() {
    return this.frame < 0 ? 'all' : this.model.profile.frames.name[this.frame];
  }

  /** In the order of their names; inverted, the widest first. */
  get children() {
    if (this.#children) return this.#children;
    const { model, inverted } = this;
    const children = Array.from(
      this.#rowsByNextFrame(),
      ([frame, rows]) => new Branch(model, inverted, this, frame, rows, 0),
    ).filter((child) => child.sum.amount > 0);
    children.sort(
      (one, other) => (inverted && other.sum.amount - one.sum.amount) || one.frame - other.frame,
    );
    let { start } = this;
    for (const child of children) {
      child.start = start;
      start += child.sum.amount;
    }
    this.#rows = [];
    this.#children = children;
    return children;
  }

  #rowsByNextFrame() {
    const { frames, starts, ends } = this.model.stacks;
    const { depth, inverted } = this;
    /** @type {Map<number, number[]>} */
    const groups = new Map();
    for (const row of this.#rows) {
      if (ends[row] - starts[row] <= depth) continue;
      const frame = frames[inverted ? ends[row] - 1 - depth : starts[row] + depth];
      const group = groups.get(frame);
      if (group) group.push(row);
      else groups.set(frame, [row]);
    }
    for (const [frame, group] of groups) {
      if (group.length === this.#rows.length) groups.set(frame, this.#rows);
    }
    return groups;
  }

  /** From the root down to this one. */
  get lineage() {
    const lineage = [];
    for (let at = /** @type {Branch | null} */ (this); at; at = at.parent) lineage.push(at);
    return lineage.reverse();
  }

  /**
   * The deepest branch under this root that lies on the path of one from another tree.
   * @param {Branch} other
   */
  follow(other) {
    let at = /** @type {Branch} */ (this);
    for (const { frame } of other.lineage.slice(1)) {
      const next = at.children.find((child) => child.frame === frame);
      if (!next) break;
      at = next;
    }
    return at;
  }
}
