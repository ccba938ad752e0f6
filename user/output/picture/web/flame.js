// The page's flame graph, which hangs from its root.

import { Branch } from './branch.js';
import {
  byId,
  freshContext,
  make,
  part,
  redrawWhenStale,
  showTooltip,
  swatch,
  themeColor,
} from './dom.js';
import { countedText, fitText, percentText, searchTest, timeText } from './format.js';

/** @import { Model } from './model.js' */
/** @typedef {{ branch: Branch | null, x: number, width: number }} Box no branch: too narrow to draw */

const ROW_PIXELS = 19;
const NARROWEST_PIXELS = 1;
const INK = '#14171c';
const ROOT_COLOR = '#cfd4dc';

export class FlameGraph {
  canvas = byId('flame', HTMLCanvasElement);
  scroller = part('flame-scroller');
  search = byId('search', HTMLInputElement);
  /** @type {Box[][]} by depth, from left to right */
  boxes = [];
  /** @type {Uint8Array | null} by frame, during a search */
  matches = null;

  /**
   * @param {Model} model
   * @param {(frame: number) => void} onZoom
   */
  constructor(model, onZoom) {
    this.model = model;
    this.onZoom = onZoom;
    this.root = new Branch(model, false, null, -1, [], 0);
    this.zoomed = this.root;
    /** What the keys move, and the status line describes. */
    this.cursor = this.root;
    this.listen();
  }

  listen() {
    const { canvas } = this;
    canvas.addEventListener('click', (event) => {
      const branch = this.branchAt(event);
      if (branch) this.zoom(branch);
    });
    canvas.addEventListener('mousemove', (event) =>
      showTooltip(event, this.tooltip(this.branchAt(event))),
    );
    canvas.addEventListener('mouseleave', (event) => showTooltip(event, []));
    canvas.addEventListener('keydown', (event) => {
      if (!event.altKey && !event.ctrlKey && !event.metaKey && this.press(event.key))
        event.preventDefault();
    });
    canvas.addEventListener('focus', () => this.draw());
    canvas.addEventListener('blur', () => this.draw());
    this.scroller.addEventListener('scroll', () => this.draw());
    this.search.addEventListener('input', () => {
      this.findMatches();
      this.draw();
    });
    part('reset-zoom').addEventListener('click', () => this.zoom(this.root));
    part('invert').addEventListener('click', () => this.invert());
    redrawWhenStale(canvas, () => this.layOut());
  }

  /** Takes up the model's rows, and keeps as much of the zoom as still exists. */
  update() {
    this.root = new Branch(this.model, this.root.inverted, null, -1, this.model.rows, 0);
    this.zoomed = this.root.follow(this.zoomed);
    this.cursor = this.zoomed;
    this.findMatches();
    this.layOut();
  }

  invert() {
    this.root = new Branch(this.model, !this.root.inverted, null, -1, this.model.rows, 0);
    part('invert').ariaPressed = String(this.root.inverted);
    this.zoom(this.root);
  }

  /** @param {Branch} branch */
  zoom(branch) {
    this.zoomed = branch;
    this.cursor = branch;
    this.layOut();
    if (branch.frame >= 0) this.onZoom(branch.frame);
  }

  findMatches() {
    const { model } = this;
    const test = searchTest(this.search.value);
    this.matches = this.search.value
      ? Uint8Array.from(model.profile.frames.name, (name) => +test(name))
      : null;
    part('matched').textContent = this.matches
      ? `${percentText(model.amountThrough(this.matches), model.total.amount)} matched`
      : '';
  }

  /**
   * @param {string} key
   * @returns {boolean} whether the key is ours
   */
  press(key) {
    const { cursor } = this;
    const row = this.branchesAt(cursor.depth);
    const below = this.branchesAt(cursor.depth + 1).filter((branch) => branch.parent === cursor);
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowUp: () => this.moveTo(cursor.parent),
      ArrowDown: () =>
        this.moveTo(below.sort((one, other) => other.sum.amount - one.sum.amount)[0]),
      ArrowLeft: () => this.moveTo(row[row.indexOf(cursor) - 1]),
      ArrowRight: () => this.moveTo(row[row.indexOf(cursor) + 1]),
      Enter: () => this.zoom(cursor),
      Escape: () => this.zoom(this.root),
    };
    actions[key]?.();
    return key in actions;
  }

  /** @param {Branch | null | undefined} branch */
  moveTo(branch) {
    const { scroller } = this;
    this.cursor = branch ?? this.cursor;
    const top = this.cursor.depth * ROW_PIXELS;
    scroller.scrollTop = Math.min(
      top,
      Math.max(scroller.scrollTop, top + ROW_PIXELS - this.canvas.clientHeight),
    );
    this.draw();
  }

  /** @param {number} depth */
  branchesAt(depth) {
    return (this.boxes[depth] ?? []).flatMap((box) => box.branch ?? []);
  }

  /** @param {MouseEvent} event */
  branchAt({ offsetX, offsetY }) {
    const row = this.boxes[Math.floor((offsetY + this.scroller.scrollTop) / ROW_PIXELS)];
    return row?.find(({ x, width }) => x <= offsetX && offsetX < x + width)?.branch ?? null;
  }

  layOut() {
    const { zoomed } = this;
    const width = this.canvas.clientWidth;
    this.boxes = zoomed.lineage.map((branch) => [{ branch, x: 0, width }]);
    for (let row = this.boxesBelow([zoomed]); row.length > 0; ) {
      this.boxes.push(row);
      row = this.boxesBelow(row.flatMap((box) => box.branch ?? []));
    }
    part('flame-extent').style.height = `${this.boxes.length * ROW_PIXELS}px`;
    byId('reset-zoom', HTMLButtonElement).disabled = zoomed === this.root;
    this.draw();
  }

  /**
   * Neighbours that are too narrow become one box, so that they do not pass for their parent's
   * own time.
   * @param {Branch[]} parents
   */
  boxesBelow(parents) {
    const scale = this.canvas.clientWidth / this.zoomed.sum.amount;
    /** @type {Box[]} */
    const row = [];
    for (const parent of parents) {
      /** @type {Box | null} */
      let narrow = null;
      for (const branch of parent.children) {
        const width = branch.sum.amount * scale;
        if (width < NARROWEST_PIXELS && narrow) {
          narrow.width += width;
          continue;
        }
        const box = {
          branch: width < NARROWEST_PIXELS ? null : branch,
          x: (branch.start - this.zoomed.start) * scale,
          width,
        };
        row.push(box);
        narrow = box.branch ? null : box;
      }
    }
    return row;
  }

  draw() {
    const { scroller, canvas } = this;
    const padding = scroller.clientWidth - canvas.clientWidth;
    const height = Math.min(scroller.clientHeight - padding, this.boxes.length * ROW_PIXELS);
    const context = freshContext(canvas, height);
    context.font = getComputedStyle(canvas).font;
    context.textBaseline = 'middle';
    const pen = {
      context,
      columnPixels: context.measureText('m').width,
      faded: themeColor('--faded'),
      muted: themeColor('--muted'),
    };
    this.boxes.forEach((row, depth) => {
      const y = depth * ROW_PIXELS - scroller.scrollTop;
      if (y > -ROW_PIXELS && y < height) row.forEach((box) => this.drawBox(pen, box, y));
    });
    part('flame-status').textContent = this.status();
  }

  /**
   * @param {{ context: CanvasRenderingContext2D, columnPixels: number, faded: string, muted: string }} pen
   * @param {Box} box
   * @param {number} y
   */
  drawBox({ context, columnPixels, faded, muted }, { branch, x, width }, y) {
    const inner = width > 3 ? width - 1 : width;
    const isFaded = !branch || (this.matches !== null && !this.matches[branch.frame]);
    let left = x;
    context.globalAlpha = branch && branch.depth < this.zoomed.depth ? 0.72 : 1;
    for (const [color, share] of isFaded ? new Map([[faded, 1]]) : this.stripes(branch)) {
      context.fillStyle = color;
      context.fillRect(left, y, inner * share, ROW_PIXELS - 1);
      left += inner * share;
    }
    // Stripes alone would not show where one frame ends and the next begins.
    if (this.model.isStriped && !isFaded && width > 5) {
      context.fillStyle = `${INK}99`;
      context.fillRect(Math.round(x), y, 1.5, ROW_PIXELS - 1);
    }
    context.globalAlpha = 1;
    context.fillStyle = isFaded ? muted : INK;
    const label = fitText(
      branch?.name ?? 'frames too narrow to draw',
      Math.floor((inner - 6) / columnPixels),
    );
    if (label) context.fillText(label, x + 5, y + ROW_PIXELS / 2, inner - 6);
    if (branch === this.cursor && this.canvas.matches(':focus-visible')) {
      context.strokeStyle = INK;
      context.lineWidth = 2;
      context.strokeRect(x + 1, y + 1, inner - 2, ROW_PIXELS - 3);
    }
  }

  /**
   * @param {Branch} branch
   * @returns {[color: string, share: number][]}
   */
  stripes({ frame, sum }) {
    const { levels, frames } = this.model.profile;
    if (!this.model.isStriped || sum.amount === 0) return [[frames.color[frame] ?? ROOT_COLOR, 1]];
    return sum.byLevel.flatMap((amount, level) => [[levels[level].color, amount / sum.amount]]);
  }

  /** @param {Branch} branch */
  figures({ sum }) {
    const { total, measureName, series } = this.model;
    const amount = series.waits ? timeText(sum.weight) : countedText(sum.samples, 'sample');
    return `${amount}, ${percentText(sum.amount, total.amount)} of ${measureName}`;
  }

  status() {
    const { cursor } = this;
    if (this.model.total.amount === 0) return 'No samples to draw.';
    if (cursor !== this.root) return `${cursor.name}: ${this.figures(cursor)}`;
    const below = cursor.inverted
      ? 'Sampled functions are at the top, their callers below.'
      : 'Callers are above what they call.';
    return `${below} Click a frame to zoom, or use the arrow keys, Enter and Escape.`;
  }

  /** @param {Branch | null} branch */
  tooltip(branch) {
    if (!branch) return [];
    const { model } = this;
    const { sum } = branch;
    const kind = branch.frame < 0 ? '' : ` · ${model.kindOf(branch.frame).name}`;
    const lines = [
      make('div', 'code', branch.name),
      make('div', 'hint', this.figures(branch), kind),
    ];
    if (!model.isStriped) return lines;
    sum.byLevel.forEach((amount, level) => {
      const { color, name } = model.profile.levels[level];
      lines.push(make('div', '', swatch(color), `${name} ${percentText(amount, sum.amount)}`));
    });
    return lines;
  }
}
