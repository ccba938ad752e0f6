// The timeline: the amount per second in each interval, and the choice of a time and a baseline.

import { extentOf, holds, lengthText, parseSpan, spanValue } from './clock.js';
import {
  button,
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
import { fitText, percentText } from './format.js';
import { findLayers } from './layers.js';
import { THE_REST } from './model.js';

/** @import { Step } from './choices.js' */
/** @import { Layer } from './layers.js' */
/** @import { Model } from './model.js' */
/** @import { Span } from './profile.js' */

const PLOT_PIXELS = 84;
const AXIS_PIXELS = 20;
const TICK_PIXELS = 120;
const LEGEND_COLUMNS = 36;

export class Timeline {
  canvas = byId('timeline', HTMLCanvasElement);
  /** @type {Layer[]} */
  layers = [];
  /** @type {Float64Array} by interval */
  totals = new Float64Array();
  /** @type {unknown[]} what the layers were made from */
  layerInputs = [];
  /** @type {{ layers: Layer[], look: string, image: ImageData, most: number } | null} as last drawn */
  plot = null;
  /** The interval that the keys move. */
  cursor = 0;
  /** Where a range of Shift and the arrows began, or -1. */
  anchor = -1;
  /** @type {{ choice: string, from: number, to: number, isDue: boolean } | null} */
  drag = null;

  /** @param {Model} model */
  constructor(model) {
    const { choices } = model;
    const intervals = model.datasets.flatMap(({ profile }) => profile.intervals);
    this.model = model;
    /** The same for every kind of profile, so that a time stays in its place. */
    this.whole = extentOf(intervals.length > 0 ? intervals : [{ start: 0, end: 1 }]);
    /** @type {Record<string, () => Record<string, string>>} */
    const buttons = {
      'compare-rest': () => ({ baseline: choices.get('baseline') === THE_REST ? '' : THE_REST }),
      'set-baseline': () =>
        /** @type {Record<string, string>} */ (
          this.baseline ? { baseline: '' } : { baseline: choices.get('time'), time: '' }
        ),
      'zoom-time': () => ({ span: choices.get('span') ? '' : this.withMargins() }),
      'whole-time': () => ({ time: '', baseline: '', span: '' }),
    };
    for (const [id, changes] of Object.entries(buttons))
      part(id).addEventListener('click', () => {
        if (part(id).ariaDisabled !== 'true') choices.set(changes());
      });
    this.listen();
  }

  get intervals() {
    return this.model.profile.intervals;
  }

  /** The time across the canvas. */
  get shown() {
    return parseSpan(this.model.choices.get('span')) ?? this.whole;
  }

  get baseline() {
    return parseSpan(this.model.choices.get('baseline'));
  }

  withMargins() {
    const { start, end } = this.model.time ?? this.whole;
    return spanValue({
      start: Math.max(this.whole.start, 2 * start - end),
      end: Math.min(this.whole.end, 2 * end - start),
    });
  }

  listen() {
    const { canvas } = this;
    canvas.addEventListener('pointerdown', (event) => {
      if (event.button !== 0) return;
      const ms = this.timeAt(event);
      canvas.setPointerCapture(event.pointerId);
      this.drag = { choice: event.shiftKey ? 'baseline' : 'time', from: ms, to: ms, isDue: false };
      showTooltip(event, []);
    });
    canvas.addEventListener('pointermove', (event) => {
      const { drag } = this;
      if (!drag) return showTooltip(event, this.tooltip(this.intervalAt(this.timeAt(event))));
      drag.to = this.timeAt(event);
      if (!drag.isDue) requestAnimationFrame(() => this.followDrag('preview'));
      drag.isDue = true;
    });
    canvas.addEventListener('lostpointercapture', () => {
      this.followDrag('push');
      this.drag = null;
    });
    canvas.addEventListener('pointerleave', (event) => showTooltip(event, []));
    onKeys(canvas, (event) => this.press(event));
    canvas.addEventListener('focus', () => this.draw());
    canvas.addEventListener('blur', () => this.draw());
    redrawWhenStale(canvas, () => this.draw());
  }

  /** @param {Step} step */
  followDrag(step) {
    const { drag } = this;
    if (!drag) return;
    const [from, to] = [drag.from, drag.to].sort((one, other) => one - other);
    const dragged = this.intervals.filter((each) => holds({ start: from, end: to }, each));
    const touched = this.intervals[this.intervalAt(drag.from)];
    if (dragged.length === 0 && touched) dragged.push(touched);
    drag.isDue = false;
    this.anchor = -1;
    this.cursor = Math.max(0, this.intervals.indexOf(dragged[0]));
    this.model.choices.set(
      dragged.length > 0 ? { [drag.choice]: spanValue(extentOf(dragged)) } : {},
      step,
    );
  }

  /** @param {MouseEvent} event */
  timeAt({ clientX }) {
    const { left, width } = this.canvas.getBoundingClientRect();
    const { start, end } = this.shown;
    return start + (end - start) * Math.max(0, Math.min(1, (clientX - left) / width));
  }

  /** @param {number} ms */
  intervalAt(ms) {
    return this.intervals.findIndex(({ start, end }) => start <= ms && ms < end);
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} whether the key is ours
   */
  press({ key, shiftKey }) {
    const { intervals, shown, model, totals } = this;
    const visible = Array.from(intervals.keys()).filter((at) => holds(shown, intervals[at]));
    const [first = 0, last = 0] = [visible[0], visible.at(-1)];
    const page = Math.ceil(visible.length / 10);
    /** @type {Record<string, number>} */
    const moves = {
      ArrowLeft: this.cursor - 1,
      ArrowRight: this.cursor + 1,
      PageUp: this.cursor - page,
      PageDown: this.cursor + page,
      Home: first,
      End: last,
      p: visible.reduce((most, at) => (totals[at] > totals[most] ? at : most), first),
    };
    if (key === 'Escape') model.choices.set({ [model.time ? 'time' : 'baseline']: '' });
    if (key === 'Enter') model.choices.set({ time: spanValue(intervals[this.cursor]) });
    if (!(key in moves)) return key === 'Escape' || key === 'Enter';

    const step = this.anchor < 0 ? 'push' : 'replace';
    this.anchor = !shiftKey ? -1 : this.anchor < 0 ? this.cursor : this.anchor;
    this.cursor = Math.max(first, Math.min(last, moves[key]));
    if (this.anchor < 0) this.draw();
    else {
      const range = extentOf([intervals[this.anchor], intervals[this.cursor]]);
      model.choices.set({ time: spanValue(range) }, step);
    }
    return true;
  }

  update() {
    const { model, baseline } = this;
    const { choices, time } = model;
    const inputs = [model.untimedRows, model.frame, model.matches];
    if (inputs.some((input, at) => input !== this.layerInputs[at])) {
      Object.assign(this, findLayers(model), { layerInputs: inputs });
      this.showLegend();
    }
    if (this.cursor >= this.intervals.length) [this.cursor, this.anchor] = [0, -1];
    if (this.anchor >= this.intervals.length) this.anchor = -1;
    for (const [id, isOn] of Object.entries({
      'compare-rest': choices.get('baseline') === THE_REST,
      'set-baseline': Boolean(baseline),
      'zoom-time': Boolean(choices.get('span')),
    })) {
      part(id).ariaPressed = String(isOn);
      setEnabled(part(id), isOn || Boolean(time));
    }
    setEnabled(
      part('whole-time'),
      ['time', 'baseline', 'span'].some((name) => choices.get(name)),
    );
    part('chosen-time').replaceChildren(
      ...this.describeChoice().map((line) => make('div', '', line)),
    );
    this.draw();
  }

  showLegend() {
    const entries = this.layers.map(({ name, color, choice }) => {
      const content = [swatch(color), fitText(name, LEGEND_COLUMNS)];
      const entry = choice
        ? button(`layer ${name}`, () => this.model.choices.set(choice), ...content)
        : make('span', '', ...content);
      entry.title = name;
      return entry;
    });
    part('timeline-legend').replaceChildren(...entries);
  }

  /** @param {Span} span */
  describe(span) {
    const [from, to] = [span.start, span.end].map((ms) =>
      ((ms - this.whole.start) / 1000).toFixed(3),
    );
    const offsets = span.start < this.whole.start ? '' : `, +${Number(from)} to +${Number(to)} s`;
    return `${this.model.clock.span(span)} (${lengthText(span.end - span.start)}${offsets})`;
  }

  describeChoice() {
    const { model, baseline } = this;
    const { time, selection } = model;
    const line = (/** @type {Span | null} */ span, /** @type {typeof selection} */ { total, ms }) =>
      `${span ? this.describe(span) : `the rest (${lengthText(ms)})`}: ${model.sizeText(total)}`;
    if (!model.baseline) return time ? [`Chosen: ${line(time, selection)}`] : [];
    return [`Chosen: ${line(time, selection)}`, `Baseline: ${line(baseline, model.baseline)}`];
  }

  /** @param {number} index of an interval */
  describeInterval(index) {
    const interval = this.intervals[index];
    const rate = (1000 * this.totals[index]) / (interval.end - interval.start) || 0;
    return `${this.describe(interval)}: ${this.model.rateText(rate)}`;
  }

  /** @param {number} index of an interval, or -1 */
  tooltip(index) {
    if (index < 0) return [make('div', 'hint', 'Nothing was recorded at this time.')];
    const lines = this.layers
      .filter(({ amounts }) => amounts[index] > 0)
      .map(({ name, color, amounts }) =>
        make(
          'div',
          '',
          swatch(color),
          `${percentText(amounts[index], this.totals[index])} ${name}`,
        ),
      );
    return [make('div', '', this.describeInterval(index)), ...lines];
  }

  /** @param {number} ms */
  pixelAt(ms) {
    const { start, end } = this.shown;
    return (this.canvas.clientWidth * (ms - start)) / (end - start);
  }

  /**
   * The amount per second in each column of pixels.
   * @param {ArrayLike<number>} amounts by interval
   */
  ratesByPixel(amounts) {
    const { start, end } = this.shown;
    const rates = new Float64Array(this.canvas.clientWidth);
    const scale = rates.length / (end - start);
    this.intervals.forEach((interval, at) => {
      const [left, right] = [(interval.start - start) * scale, (interval.end - start) * scale];
      const rate = (1000 * amounts[at]) / (interval.end - interval.start);
      for (let x = Math.max(0, Math.floor(left)); rate && x < Math.min(right, rates.length); x++)
        rates[x] += rate * (Math.min(right, x + 1) - Math.max(left, x));
    });
    return rates;
  }

  draw() {
    const { canvas, model } = this;
    if (canvas.clientWidth === 0) return;
    const context = freshContext(canvas, PLOT_PIXELS + AXIS_PIXELS);
    context.font = getComputedStyle(canvas).font;
    context.textBaseline = 'top';
    const most = this.drawPlot(context);
    this.drawChoice(context);
    this.drawAxis(context);
    part('timeline-scale').textContent = `up to ${model.rateText(most)}`;

    const hasCursor = canvas.matches(':focus-visible');
    if (hasCursor) {
      const { start, end } = this.intervals[this.cursor];
      context.strokeStyle = themeColor('--text');
      context.strokeRect(
        this.pixelAt(start),
        1,
        this.pixelAt(end) - this.pixelAt(start),
        PLOT_PIXELS,
      );
    }
    part('timeline-status').textContent = hasCursor
      ? `${this.describeInterval(this.cursor)}. Arrows move, with Shift they choose; P finds the peak.`
      : 'Drag to choose a time, and with Shift a baseline to compare it with.';
  }

  /**
   * A drag changes only what lies over the layers, so their picture is kept.
   * @param {CanvasRenderingContext2D} context
   * @returns {number} the rate at the top
   */
  drawPlot(context) {
    const { width, height } = this.canvas;
    const look = JSON.stringify([this.shown, width, height, themeColor('--hover')]);
    if (this.plot?.layers === this.layers && this.plot.look === look) {
      context.putImageData(this.plot.image, 0, 0);
    } else {
      const most = this.drawLayers(context);
      const image = context.getImageData(0, 0, width, height);
      this.plot = { layers: this.layers, look, image, most };
    }
    return this.plot.most;
  }

  /**
   * Time in which nothing was recorded stays blank.
   * @param {CanvasRenderingContext2D} context
   * @returns {number} the rate at the top
   */
  drawLayers(context) {
    const tops = this.ratesByPixel(this.totals);
    const most = Math.max(0, ...tops);
    context.fillStyle = themeColor('--hover');
    this.ratesByPixel(this.intervals.map(() => 1)).forEach((covered, x) => {
      if (covered) context.fillRect(x, 0, 1, PLOT_PIXELS);
    });
    for (const { color, amounts } of [...this.layers].reverse()) {
      context.fillStyle = color;
      this.ratesByPixel(amounts).forEach((rate, x) => {
        const height = ((PLOT_PIXELS - 4) * tops[x]) / most;
        if (rate) context.fillRect(x, PLOT_PIXELS - height, 1, height);
        tops[x] -= rate;
      });
    }
    return most;
  }

  /** @param {CanvasRenderingContext2D} context */
  drawChoice(context) {
    const { time } = this.model;
    const { baseline } = this;
    const edges = (/** @type {Span} */ { start, end }) => {
      const left = this.pixelAt(start);
      return { left, width: Math.max(this.pixelAt(end) - left, 2) };
    };
    if (time) {
      const outside = new Path2D();
      outside.rect(0, 0, this.canvas.clientWidth, PLOT_PIXELS);
      for (const { left, width } of [time, baseline].flatMap((span) => (span ? edges(span) : [])))
        outside.rect(left, 0, width, PLOT_PIXELS);
      context.globalAlpha = 0.55;
      context.fillStyle = themeColor('--card');
      context.fill(outside, 'evenodd');
      context.globalAlpha = 1;
    }
    context.lineWidth = 2;
    for (const span of [baseline, time]) {
      if (!span) continue;
      const { left, width } = edges(span);
      context.setLineDash(span === baseline ? [5, 3] : []);
      context.strokeStyle = themeColor(span === baseline ? '--text' : '--accent');
      context.strokeRect(left - 1, 1, width + 2, PLOT_PIXELS - 1);
    }
    context.setLineDash([]);
  }

  /** @param {CanvasRenderingContext2D} context */
  drawAxis(context) {
    const width = this.canvas.clientWidth;
    context.fillStyle = themeColor('--muted');
    for (const { ms, label } of this.model.clock.ticks(this.shown, width / TICK_PIXELS)) {
      const x = Math.round(this.pixelAt(ms));
      context.fillRect(x, PLOT_PIXELS, 1, 8);
      if (x + 4 + context.measureText(label).width <= width)
        context.fillText(label, x + 4, PLOT_PIXELS + 6);
    }
  }
}
