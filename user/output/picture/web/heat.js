// The heat map of address against time. An address space is nearly all gaps, so each data object
// gets a band of its own, which spans just the addresses that were sampled in it.

import {
  byId,
  freshContext,
  make,
  onKeys,
  part,
  redrawWhenStale,
  showTooltip,
  themeColor,
} from './dom.js';
import { bytesText, countText, countedText } from './format.js';

/** @import { Model } from './model.js' */
/** @typedef {{ name: string, object: number, rows: number[], samples: number }} Band */
/** @typedef {{ band: Band, low: bigint, bytes: bigint, y: number, height: number, samples: number[] }} Slice */

const MOST_BANDS = 8;
const MOST_COLUMNS = 240;
const BAND_GAP_PIXELS = 8;
const LEAST_BAND_PIXELS = 40;
const ALL_BANDS_PIXELS = 320;
const LEAST_SLICE_PIXELS = 4;
/** One name can cover places that are far apart. Each 4 GiB of addresses gets its own band. */
const REGION_SHIFT = 32n;
/** From few to many. Lightness alone tells them apart, and the most stands out from the page. */
const RAMP = ['#fde3a7', '#fbae4f', '#ee6f35', '#c4394f', '#7f1f6b', '#350f5c'];

export class HeatMap {
  canvas = byId('heat', HTMLCanvasElement);
  /** @type {Slice[]} from top to bottom */
  slices = [];
  cursor = { slice: 0, column: 0 };
  caption = '';
  /** @type {bigint[]} */
  addresses = [];
  intervalsPerColumn = 1;
  columns = 1;
  /** @type {Int32Array | null} the rows that the slices are of */
  slicedRows = null;

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.listen();
  }

  showAxis() {
    const columns = new Set([0, 1, 2].map((half) => Math.round((half * this.columns) / 2)));
    const ticks = Array.from(columns, (column) => {
      const tick = make('span', '', this.model.clock.full(this.timeAt(column)).slice(11));
      const percent = (100 * column) / this.columns;
      Object.assign(tick.style, { left: `${percent}%`, translate: `${-percent}%` });
      return tick;
    });
    part('heat-axis').replaceChildren(...ticks);
  }

  listen() {
    const { canvas } = this;
    canvas.addEventListener('mousemove', (event) => {
      const text = this.describe(this.cellAt(event));
      showTooltip(event, text ? [make('div', '', text)] : []);
    });
    canvas.addEventListener('mouseleave', (event) => showTooltip(event, []));
    canvas.addEventListener('click', (event) => this.chooseAt(this.cellAt(event)));
    onKeys(canvas, ({ key }) => this.press(key));
    canvas.addEventListener('focus', () => this.draw());
    canvas.addEventListener('blur', () => this.draw());
    redrawWhenStale(canvas, () => this.draw());
  }

  /** @param {number} column up to one past the last */
  timeAt(column) {
    const { intervals } = this.model.profile;
    return (
      intervals[column * this.intervalsPerColumn]?.start ?? intervals[intervals.length - 1].end
    );
  }

  /** @param {MouseEvent} event */
  cellAt({ offsetX, offsetY }) {
    return {
      slice: this.slices.findIndex(({ y, height }) => y <= offsetY && offsetY < y + height),
      column: Math.max(
        0,
        Math.min(this.columns - 1, Math.floor((offsetX / this.canvas.clientWidth) * this.columns)),
      ),
    };
  }

  /** @param {{ slice: number }} cell */
  chooseAt({ slice }) {
    const { choices, profile } = this.model;
    if (this.slices[slice])
      choices.toggle('object', profile.objects[this.slices[slice].band.object].name);
  }

  /**
   * @param {string} key
   * @returns {boolean} whether the key is ours
   */
  press(key) {
    const { cursor } = this;
    /** @type {Record<string, () => unknown>} */
    const actions = {
      ArrowUp: () => (cursor.slice = Math.max(cursor.slice - 1, 0)),
      ArrowDown: () => (cursor.slice = Math.min(cursor.slice + 1, this.slices.length - 1)),
      ArrowLeft: () => (cursor.column = Math.max(cursor.column - 1, 0)),
      ArrowRight: () => (cursor.column = Math.min(cursor.column + 1, this.columns - 1)),
      Enter: () => this.chooseAt(cursor),
    };
    actions[key]?.();
    this.draw();
    return key in actions;
  }

  /** @param {{ slice: number, column: number }} cell */
  describe({ slice, column }) {
    if (!this.slices[slice]) return '';
    const { band, low, bytes, samples } = this.slices[slice];
    const time = this.model.clock.span({
      start: this.timeAt(column),
      end: this.timeAt(column + 1),
    });
    const range = `${bytesText(Number(bytes))} at 0x${low.toString(16)}`;
    return `${band.name}, ${range}, ${time}: ${countedText(samples[column], 'sample')}`;
  }

  /** @param {Int32Array} rows */
  findBands(rows) {
    const { objects, processes, tasks, rows: columns } = this.model.profile;
    /** @type {Map<string, Band>} */
    const bands = new Map();
    for (const row of rows.filter((each) => columns.address[each] >= 0)) {
      const object = columns.object[row];
      const { process } = tasks[columns.task[row]];
      const key = `${process} ${object} ${this.addresses[columns.address[row]] >> REGION_SHIFT}`;
      const owner = processes.length > 1 ? ` in ${processes[process]}` : '';
      const band = bands.get(key) ?? {
        name: objects[object].name + owner,
        object,
        rows: [],
        samples: 0,
      };
      bands.set(key, band);
      band.rows.push(row);
      band.samples += columns.samples[row];
    }
    return Array.from(bands.values()).sort((one, other) => other.samples - one.samples);
  }

  /**
   * Cuts the band into equal slices of whole cache lines, the lowest address first.
   * @param {Band} band
   * @param {number} top
   * @param {number} room the most pixels that it may take
   * @returns {Slice[]}
   */
  slice(band, top, room) {
    const { address, interval, samples } = this.model.profile.rows;
    const addresses = band.rows.map((row) => this.addresses[address[row]]);
    const low = addresses.reduce((least, each) => (each < least ? each : least));
    const span = addresses.reduce((most, each) => (each > most ? each : most)) - low;
    const line = BigInt(this.model.profile.lineBytes);
    const bytes = (span / line / BigInt(Math.floor(room / LEAST_SLICE_PIXELS)) + 1n) * line;
    const count = Number(span / bytes) + 1;
    const height = Math.max(LEAST_BAND_PIXELS / count, LEAST_SLICE_PIXELS);
    const slices = Array.from({ length: count }, (_, at) => ({
      band,
      low: low + BigInt(at) * bytes,
      bytes,
      y: top + at * height,
      height,
      samples: new Array(this.columns).fill(0),
    }));
    band.rows.forEach((row, at) => {
      const column = Math.floor(interval[row] / this.intervalsPerColumn);
      slices[Number((addresses[at] - low) / bytes)].samples[column] += samples[row];
    });
    return slices;
  }

  update() {
    if (this.slicedRows !== this.model.untimedRows) this.findSlices(this.model.untimedRows);
    this.showAxis();
    this.draw();
  }

  /** @param {Int32Array} rows */
  findSlices(rows) {
    const { addresses, intervals } = this.model.profile;
    this.slicedRows = rows;
    this.addresses = addresses.map(BigInt);
    this.intervalsPerColumn = Math.ceil(intervals.length / MOST_COLUMNS);
    this.columns = Math.ceil(intervals.length / this.intervalsPerColumn);

    const bands = this.findBands(rows).slice(0, MOST_BANDS);
    const room = Math.max(ALL_BANDS_PIXELS / bands.length, 2 * LEAST_BAND_PIXELS);
    let top = 0;
    part('heat-labels').replaceChildren();
    this.slices = bands.flatMap((band) => {
      const slices = this.slice(band, top, room);
      const [{ low, bytes, height }] = slices;
      const range = `${bytesText(Number(bytes) * slices.length)} at 0x${low.toString(16)}`;
      // Paths differ at their ends.
      const name = band.name.replace(/^\/\S*\//, '…/');
      const label = make('div', '', make('div', 'code', name), make('div', 'hint', range));
      const pixels = slices.length * height + BAND_GAP_PIXELS;
      label.title = band.name;
      label.style.height = `${pixels}px`;
      part('heat-labels').append(label);
      top += pixels;
      return slices;
    });
    this.cursor.slice = Math.max(0, Math.min(this.cursor.slice, this.slices.length - 1));

    const hidden =
      this.model.sum(rows).samples - bands.reduce((sum, band) => sum + band.samples, 0);
    const rest = hidden
      ? ` Not drawn: ${countedText(hidden, 'sample')} with no address or in colder objects.`
      : '';
    this.caption = `Addresses rise downwards. Click a band to choose its object.${rest}`;
  }

  draw() {
    const { canvas, slices, cursor } = this;
    if (canvas.clientWidth === 0) return;
    const context = freshContext(
      canvas,
      part('heat-labels').lastElementChild
        ? slices[slices.length - 1].y + slices[slices.length - 1].height
        : 0,
    );
    const ramp = matchMedia('(prefers-color-scheme: dark)').matches ? [...RAMP].reverse() : RAMP;
    const most = slices.reduce((all, { samples }) => Math.max(all, ...samples), 1);
    const edge = (/** @type {number} */ column) =>
      Math.round((column * canvas.clientWidth) / this.columns);
    const empty = themeColor('--hover');
    for (const { y, height, samples } of slices) {
      samples.forEach((count, column) => {
        const step = Math.floor((ramp.length * Math.log(count)) / Math.log(most + 1));
        context.fillStyle = count ? ramp[step] : empty;
        context.fillRect(
          edge(column),
          Math.round(y),
          edge(column + 1) - edge(column),
          Math.round(y + height) - Math.round(y),
        );
      });
    }
    /** @type {(first: number, last: number, y: number, height: number) => void} */
    const frame = (first, last, y, height) =>
      context.strokeRect(edge(first), y, edge(last + 1) - edge(first), height);
    const { inTime } = this.model.selection;
    const hasCursor = canvas.matches(':focus-visible') && slices.length > 0;
    context.strokeStyle = themeColor('--accent');
    context.lineWidth = 2;
    if (this.model.time && inTime?.includes(1)) {
      const [first, last] = [inTime.indexOf(1), inTime.lastIndexOf(1)].map((interval) =>
        Math.floor(interval / this.intervalsPerColumn),
      );
      frame(first, last, 1, canvas.clientHeight - 2);
    }
    if (hasCursor)
      frame(cursor.column, cursor.column, slices[cursor.slice].y, slices[cursor.slice].height);

    const scale = make('span', 'ramp');
    scale.style.background = `linear-gradient(to right, ${ramp.join()})`;
    part('heat-scale').replaceChildren('1', scale, `${countText(most)} samples, logarithmic`);
    part('heat-status').textContent = hasCursor ? this.describe(cursor) : this.caption;
  }
}
