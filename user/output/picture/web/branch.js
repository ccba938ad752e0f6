// The tree of a flame graph. A branch is a range in one ordering of all rows, so its amount is the
// difference of two running sums. The tree grows only where it is looked at, and outlives any change
// of the filters, which only renews those sums.

import { Sum } from './model.js';

/** @import { Model, Selection } from './model.js' */

/** The amounts of one selection along the ordering. */
class RunningSums {
  /**
   * @param {Tree} tree
   * @param {Selection} selection
   */
  constructor({ model: { amounts }, order }, selection) {
    const { rows } = selection;
    this.selection = selection;
    this.amounts = amounts;
    this.isChosen = new Uint8Array(order.length);
    this.sums = new Float64Array(order.length + 1);
    for (let at = 0; at < rows.length; at++) this.isChosen[rows[at]] = 1;
    this.renew(order, 0, order.length);
  }

  /**
   * @param {Int32Array} order
   * @param {number} from
   * @param {number} to
   */
  renew(order, from, to) {
    const { sums, isChosen, amounts } = this;
    for (let at = from; at < to; at++)
      sums[at + 1] = sums[at] + (isChosen[order[at]] ? amounts[order[at]] : 0);
  }
}

export class Tree {
  /** @type {RunningSums | null} */
  before = null;

  /**
   * For the model's present profile.
   * @param {Model} model
   * @param {boolean} inverted whether stacks are read from their leaves
   */
  constructor(model, inverted) {
    this.model = model;
    this.data = model.data;
    this.inverted = inverted;
    this.order = model.data.allRows.slice();
    /** By frame plus one, for `split`. All zero between calls. */
    this.counts = new Int32Array(model.profile.frames.name.length + 1);
    this.after = new RunningSums(this, model.selection);
    this.root = new Branch(this, null, -1, 0, this.order.length);
  }

  /** Takes up the model's rows. */
  update() {
    const { selection, baseline } = this.model;
    if (this.after.selection !== selection) this.after = new RunningSums(this, selection);
    if (this.before?.selection !== baseline)
      this.before = baseline && new RunningSums(this, baseline);
  }

  /**
   * Orders a branch's rows by their next frames, and returns a branch for each of those.
   * @param {Branch} parent
   */
  split(parent) {
    const { frames, starts, ends } = this.data.stacks;
    const { order, counts, inverted } = this;
    const { from, to, depth } = parent;
    const rows = order.slice(from, to);
    const slots = new Int32Array(rows.length);
    const used = [];
    for (let at = 0; at < rows.length; at++) {
      const row = rows[at];
      if (ends[row] - starts[row] > depth)
        slots[at] = 1 + frames[inverted ? ends[row] - 1 - depth : starts[row] + depth];
      if (counts[slots[at]]++ === 0) used.push(slots[at]);
    }
    const children = [];
    let next = from;
    for (const slot of used.sort((one, other) => one - other)) {
      const end = next + counts[slot];
      if (slot > 0) children.push(new Branch(this, parent, slot - 1, next, end));
      counts[slot] = next;
      next = end;
    }
    if (used.length > 1) {
      for (let at = 0; at < rows.length; at++) order[counts[slots[at]]++] = rows[at];
      this.after.renew(order, from, to - 1);
      this.before?.renew(order, from, to - 1);
    }
    for (const slot of used) counts[slot] = 0;
    return children;
  }

  /**
   * The deepest branch with samples that lies on the path.
   * @param {string} path as Branch's
   */
  follow(path) {
    let at = this.root;
    for (const key of path.split(';')) {
      const next = at.children.find((child) => this.data.keys[child.frame] === key);
      if (!next) break;
      at = next;
    }
    return at;
  }
}

export class Branch {
  /** @type {Branch[] | null} */
  #children = null;
  /** @type {{ of: Selection, sum: Sum } | null} */
  #summed = null;

  /**
   * @param {Tree} tree
   * @param {Branch | null} parent
   * @param {number} frame -1 for the root
   * @param {number} from its rows in the tree's ordering
   * @param {number} to
   */
  constructor(tree, parent, frame, from, to) {
    this.tree = tree;
    this.parent = parent;
    this.frame = frame;
    this.from = from;
    this.to = to;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }

  get name() {
    return this.frame < 0 ? 'all' : this.tree.data.profile.frames.name[this.frame];
  }

  get amount() {
    const { sums } = this.tree.after;
    return sums[this.to] - sums[this.from];
  }

  get amountBefore() {
    const sums = this.tree.before?.sums;
    return sums ? sums[this.to] - sums[this.from] : 0;
  }

  /**
   * Unlike the amount, this takes a pass over its rows.
   * @returns {Sum}
   */
  get sum() {
    const { model, order, after } = this.tree;
    const { parent } = this;
    if (this.#summed?.of === after.selection) return this.#summed.sum;
    // A chain of calls shares its rows.
    const same = parent?.from === this.from && parent.to === this.to ? parent.#summed : null;
    if (same?.of === after.selection) return (this.#summed = same).sum;
    const sum = new Sum();
    for (let at = this.from; at < this.to; at++)
      if (after.isChosen[order[at]]) model.add(sum, order[at]);
    this.#summed = { of: after.selection, sum };
    return sum;
  }

  /** Those with samples, in the order of their names; inverted, the widest first. */
  get children() {
    this.#children ??= this.tree.split(this);
    const shown = this.#children.filter((child) => child.amount > 0);
    return this.tree.inverted ? shown.sort((one, other) => other.amount - one.amount) : shown;
  }

  /** From the root down to this one. */
  get lineage() {
    const lineage = [];
    for (let at = /** @type {Branch | null} */ (this); at; at = at.parent) lineage.push(at);
    return lineage.reverse();
  }

  /** As a line of folded text has it. */
  get path() {
    const { keys } = this.tree.data;
    return this.lineage
      .slice(1)
      .map(({ frame }) => keys[frame])
      .join(';');
  }
}
