// One profile of the page, with what is worked out from it once.

/** @import { Profile } from './profile.js' */

/**
 * Each row's stack as frame indices, root first: `frames[starts[row] ... ends[row]]`.
 * @param {Profile} profile
 */
function flattenStacks({ nodes, rows }) {
  const nodeStarts = new Int32Array(nodes.depth.length).fill(-1);
  let length = 0;
  for (const node of rows.node) {
    if (nodeStarts[node] >= 0) continue;
    nodeStarts[node] = length;
    length += nodes.depth[node];
  }
  const frames = new Int32Array(length);
  const path = [];
  for (let node = 1; node < nodes.depth.length; node++) {
    const depth = nodes.depth[node];
    path[depth - 1] = nodes.frame[node];
    if (nodeStarts[node] < 0) continue;
    for (let i = 0; i < depth; i++) frames[nodeStarts[node] + i] = path[i];
  }
  const [starts, ends, chargedEnds] = [0, 1, 2].map(() => new Int32Array(rows.node.length));
  for (let row = 0; row < starts.length; row++) {
    starts[row] = nodeStarts[rows.node[row]];
    ends[row] = starts[row] + nodes.depth[rows.node[row]];
    chargedEnds[row] = starts[row] + rows.charged[row];
  }
  return { frames, starts, ends, chargedEnds };
}

/**
 * The rows that pass. It is several times as fast as the array's own `filter`.
 * @param {Int32Array} rows
 * @param {number[] | Int32Array} column
 * @param {ArrayLike<number>} passes by the values of the column
 */
export function rowsWhere(rows, column, passes) {
  const kept = new Int32Array(rows.length);
  let count = 0;
  for (let at = 0; at < rows.length; at++) if (passes[column[rows[at]]]) kept[count++] = rows[at];
  return kept.subarray(0, count);
}

export class Dataset {
  /** @param {Profile} profile */
  constructor(profile) {
    const { rows, frames, places } = profile;
    for (const [name, column] of Object.entries(rows))
      if (column.length < rows.node.length)
        Object.assign(rows, { [name]: new Array(rows.node.length).fill(column[0]) });
    this.profile = profile;
    this.stacks = flattenStacks(profile);
    this.allRows = new Int32Array(rows.node.length);
    /** By row: the frame that it is charged to, or -1. */
    this.leaves = new Int32Array(rows.node.length);
    /** By frame: its name as folded text has it, which no other frame has. */
    this.keys = frames.name.map((name, frame) => name + frames.suffix[frame]);
    /** @type {string[]} by frame, for those with samples of their own */
    this.modules = [];
    this.hasLatency = rows.timed.some(Boolean);
    const period = rows.weight[0] / rows.samples[0];
    /** With one period throughout, the weights of stacks would tell nothing new. */
    this.hasWeights = rows.weight.some(
      (weight, row) => weight && (profile.memory || weight / rows.samples[row] !== period),
    );

    const { starts, chargedEnds } = this.stacks;
    for (let row = 0; row < this.allRows.length; row++) {
      const leaf = chargedEnds[row] > starts[row] ? this.stacks.frames[chargedEnds[row] - 1] : -1;
      this.allRows[row] = row;
      this.leaves[row] = leaf;
      if (leaf < 0) continue;
      const module = rows.place[row] < 0 ? '' : places[rows.place[row]].module;
      this.modules[leaf] = (this.modules[leaf] ?? module) === module ? module : 'several';
    }
  }
}
