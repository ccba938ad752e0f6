// The page's flame graph, which hangs from its root.

import { Tree } from './branch.js';
import { Change } from './change.js';
import {
  byId,
  freshContext,
  make,
  onKeys,
  part,
  redrawWhenStale,
  setEnabled,
  showTooltip,
  swatch,
  themeColor,
} from './dom.js';
import { countedText, fitText, percentText } from './format.js';

/** @import { Branch } from './branch.js' */
/** @import { Model } from './model.js' */
/** @typedef {{ branch: Branch | null, x: number, width: number }} Box no branch: too narrow to draw */

const ROW_PIXELS = 19;
const NARROWEST_PIXELS = 1;
const INK = '#14171c';
const CHOSEN_COLOR = '#7a1fd9';
const ROOT_COLOR = '#cfd4dc';

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {string[]} colors from the outside in
 */
function outline(context, x, y, width, colors) {
  colors.forEach((color, ring) => {
    const inset = ring ? 2.5 : 1;
    context.strokeStyle = color;
    context.lineWidth = ring ? 1 : 2;
    context.strokeRect(
      x + inset,
      y + inset,
      Math.max(width - 2 * inset, 0.1),
      ROW_PIXELS - 1 - 2 * inset,
    );
  });
}

export class FlameGraph {
  canvas = byId('flame', HTMLCanvasElement);
  scroller = part('flame-scroller');
  search = byId('search', HTMLInputElement);
  /** @type {Box[][]} by depth, from left to right */
  boxes = [];

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.tree = new Tree(model, false);
    this.zoomed = this.tree.root;
    /** What the keys move, and the status line describes. */
    this.cursor = this.tree.root;
    this.listen();
  }

  listen() {
    const { canvas, search } = this;
    const { choices } = this.model;
    canvas.addEventListener('click', (event) => {
      const branch = this.branchAt(event);
      if (branch) this.zoom(branch);
    });
    canvas.addEventListener('mousemove', (event) =>
      showTooltip(event, this.tooltip(this.branchAt(event))),
    );
    canvas.addEventListener('mouseleave', (event) => showTooltip(event, []));
    onKeys(canvas, ({ key }) => this.press(key));
    canvas.addEventListener('focus', () => this.draw());
    canvas.addEventListener('blur', () => this.draw());
    this.scroller.addEventListener('scroll', () => this.draw());
    search.addEventListener('input', () =>
      choices.set(
        { search: search.value },
        search.value && choices.get('search') ? 'replace' : 'push',
      ),
    );
    // The first Escape is the browser's, and empties the box.
    onKeys(search, ({ key }) => {
      if (key !== 'Enter' && (key !== 'Escape' || search.value)) return false;
      canvas.focus();
      return key === 'Enter' || this.press(key);
    });
    part('reset-zoom').addEventListener('click', () => choices.set({ zoom: '' }));
    part('invert').addEventListener('click', () =>
      choices.set({ invert: this.tree.inverted ? '' : '1', zoom: '' }),
    );
    redrawWhenStale(canvas, () => this.layOut());
  }

  /** Takes up the model's rows, and keeps as much of the zoom as has samples. */
  update() {
    const { model } = this;
    const { choices, matches } = model;
    const inverted = choices.get('invert') !== '';
    if (this.tree.data !== model.data || this.tree.inverted !== inverted)
      this.tree = new Tree(model, inverted);
    this.tree.update();

    const zoomed = this.tree.follow(choices.get('zoom'));
    const hasMoved = zoomed !== this.zoomed;
    this.zoomed = zoomed;
    if (hasMoved || this.cursor.amount === 0) this.cursor = zoomed;
    if (this.search.value !== choices.get('search')) this.search.value = choices.get('search');
    part('invert').ariaPressed = String(inverted);
    setEnabled(part('reset-zoom'), zoomed !== this.tree.root);
    part('matched').textContent = matches
      ? `${percentText(model.sum(model.rowsThrough(model.rows, matches)).amount, model.total.amount)} matched`
      : '';
    this.layOut();
    if (hasMoved) this.moveTo(zoomed);
  }

  /** @param {Branch} branch */
  zoom(branch) {
    const { choices, data } = this.model;
    this.cursor = branch;
    choices.set({ zoom: branch.path, function: data.keys[branch.frame] ?? '' });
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
      ArrowDown: () => this.moveTo(below.sort((one, other) => other.amount - one.amount)[0]),
      ArrowLeft: () => this.moveTo(row[row.indexOf(cursor) - 1]),
      ArrowRight: () => this.moveTo(row[row.indexOf(cursor) + 1]),
      Enter: () => this.zoom(cursor),
      Escape: () => this.zoom(this.tree.root),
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
    for (
      let row = this.boxesBelow(this.boxes[zoomed.depth]);
      row.length > 0;
      row = this.boxesBelow(row)
    )
      this.boxes.push(row);
    part('flame-extent').style.height = `${this.boxes.length * ROW_PIXELS}px`;
    this.draw();
  }

  /**
   * Neighbours that are too narrow become one box, so that they do not pass for their parent's
   * own time.
   * @param {Box[]} parents
   */
  boxesBelow(parents) {
    const scale = this.canvas.clientWidth / this.zoomed.amount;
    /** @type {Box[]} */
    const row = [];
    for (const parent of parents) {
      /** @type {Box | null} */
      let narrow = null;
      let { x } = parent;
      for (const branch of parent.branch?.children ?? []) {
        const width = branch.amount * scale;
        if (width >= NARROWEST_PIXELS) narrow = null;
        else if (!narrow) row.push((narrow = { branch: null, x, width: 0 }));
        if (narrow) narrow.width += width;
        else row.push({ branch, x, width });
        x += width;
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
    part('flame-status').replaceChildren(...this.status());
  }

  /**
   * @param {{ context: CanvasRenderingContext2D, columnPixels: number, faded: string, muted: string }} pen
   * @param {Box} box
   * @param {number} y
   */
  drawBox({ context, columnPixels, faded, muted }, { branch, x, width }, y) {
    const { matches, frame, isStriped, baseline } = this.model;
    const inner = width > 3 ? width - 1 : width;
    const isFaded = !branch || (matches !== null && !matches[branch.frame]);
    let left = x;
    context.globalAlpha = branch && branch.depth < this.zoomed.depth ? 0.72 : 1;
    for (const [color, share] of isFaded ? new Map([[faded, 1]]) : this.stripes(branch)) {
      context.fillStyle = color;
      context.fillRect(left, y, inner * share, ROW_PIXELS - 1);
      left += inner * share;
    }
    // Stripes alone would not show where one frame ends and the next begins.
    if (isStriped && !baseline && !isFaded && width > 5) {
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
    if (frame >= 0 && branch?.frame === frame) outline(context, x, y, inner, [CHOSEN_COLOR]);
    // One of the two tones stands out from any frame, faded or not, in either theme.
    if (branch === this.cursor && this.canvas.matches(':focus-visible'))
      outline(context, x, y, inner, [INK, '#ffffff']);
  }

  /** @param {Branch} branch */
  changeOf({ amount, amountBefore }) {
    const { baseline } = this.model;
    return baseline && new Change(this.model, baseline, amountBefore, amount);
  }

  /**
   * @param {Branch} branch
   * @returns {[color: string, share: number][]}
   */
  stripes(branch) {
    const { levels, frames } = this.model.profile;
    const change = this.changeOf(branch);
    if (change) return [[change.color, 1]];
    if (!this.model.isStriped || branch.amount === 0)
      return [[frames.color[branch.frame] ?? ROOT_COLOR, 1]];
    return branch.sum.byLevel.flatMap((amount, level) => [
      [levels[level].color, amount / branch.amount],
    ]);
  }

  /** @param {Branch} branch */
  figures(branch) {
    const { model } = this;
    const change = this.changeOf(branch);
    const share = `${percentText(branch.amount, model.total.amount)} of ${model.measureName}`;
    return `${model.sizeText(branch.sum)}, ${share}${change ? `; ${change.sentence}` : ''}`;
  }

  whyEmpty() {
    const { total, profile, measureName } = this.model;
    if (profile.rows.node.length === 0) return 'No samples to draw.';
    if (total.samples === 0)
      return 'No samples pass these filters in this time; Clear filters shows all.';
    const why = measureName === 'latency' ? ', as stores never do' : '';
    return `These ${countedText(total.samples, 'sample')} carry no ${measureName}${why}. Choose Shares of samples to draw them.`;
  }

  /** A long name gives way to its figures. */
  status() {
    const { cursor, tree } = this;
    if (this.model.total.amount === 0) return [this.whyEmpty()];
    if (cursor !== tree.root)
      return [
        make('span', 'name', cursor.name),
        make('span', 'figures', `: ${this.figures(cursor)}`),
      ];
    const below = tree.inverted
      ? 'Sampled functions are at the top, their callers below.'
      : 'Callers are above what they call.';
    return [
      `${below} Click a frame to zoom to it and choose it, or use the arrow keys, Enter and Escape.`,
    ];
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
