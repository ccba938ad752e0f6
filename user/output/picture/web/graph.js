// Zoom and search for the SVG flame graph. svg_graph.c draws it; without this script it is a picture.

import { fitText, percentText, searchTest } from './format.js';

/**
 * `start` and `size` are percentages of the whole graph.
 * @typedef {{ box: SVGSVGElement, name: string, start: number, size: number, y: number }} Frame
 */

const COLUMN_PIXELS = 7.25;
const THIN_PIXELS = 5;
const MARGIN_PIXELS = 12;
const LINE_PIXELS = 18;
/** Half of the last digit that positions are written with. */
const ROUNDING = 5e-8;

/** @param {string} id */
function svgPart(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the graph lacks #${id}`);
  return found;
}

/** @param {Frame} frame */
function details({ box }) {
  return box.querySelector('title')?.textContent ?? '';
}

/**
 * @param {Frame} outer
 * @param {Frame} inner
 */
function encloses(outer, inner) {
  const slack = 4 * ROUNDING;
  return (
    outer.y >= inner.y &&
    inner.start > outer.start - slack &&
    inner.start + inner.size < outer.start + outer.size + slack
  );
}

/**
 * Breaks a caption into lines again, for another width.
 * @param {Element} caption
 * @param {number} columns
 * @param {number} above the baseline before its first
 * @returns {number} the baseline of its last line
 */
function wrapCaption(caption, columns, above) {
  const old = Array.from(caption.children);
  caption.setAttribute(
    'aria-label',
    caption.getAttribute('aria-label') ?? old.map((line) => line.textContent).join(' '),
  );
  const pattern = new RegExp(`\\S.{0,${columns - 1}}(?= |$)|\\S{${columns}}`, 'gu');
  const lines = (caption.getAttribute('aria-label')?.match(pattern) ?? ['']).map((text, at) => {
    const line = /** @type {Element} */ (old[0].cloneNode());
    line.textContent = text;
    line.setAttribute('y', String(above + (at + 1) * LINE_PIXELS));
    return line;
  });
  caption.replaceChildren(...lines);
  return above + lines.length * LINE_PIXELS;
}

/**
 * @param {number} width
 * @param {number} above where the frames end
 * @returns {number} where the legend ends
 */
function wrapLegend(width, above) {
  let [x, y] = [width, above];
  for (const text of svgPart('legend').querySelectorAll('text')) {
    const room = 17 + ((text.textContent ?? '').length + 2) * COLUMN_PIXELS;
    if (x + room > width) [x, y] = [MARGIN_PIXELS, y + LINE_PIXELS + 2];
    text.previousElementSibling?.setAttribute('x', String(x));
    text.previousElementSibling?.setAttribute('y', String(y - 10));
    text.setAttribute('x', String(x + 17));
    text.setAttribute('y', String(y));
    x += room;
  }
  return y + 2;
}

class Graph {
  controls = svgPart('controls');
  /** Where the controls lie when the picture's end is in sight. */
  controlsY = 0;
  area = svgPart('frames');
  search = /** @type {HTMLInputElement} */ (svgPart('search'));
  /** @type {Frame[]} in depth-first order */
  frames = Array.from(this.area.querySelectorAll('svg'), (box) => ({
    box,
    // A title is the name, and on a second line its figures. Merged frames have no name.
    name: box.classList.contains('narrow')
      ? ''
      : (box.firstChild?.textContent ?? '').split('\n')[0],
    start: parseFloat(box.getAttribute('x') ?? ''),
    size: parseFloat(box.getAttribute('width') ?? ''),
    y: parseFloat(box.getAttribute('y') ?? ''),
  }));
  zoomed = this.frames[0];
  cursor = this.frames[0];

  constructor() {
    const root = document.documentElement;
    root.removeAttribute('viewBox');
    root.setAttribute('width', '100%');
    root.classList.add('live');
    for (const frame of this.frames) {
      frame.box.addEventListener('click', () => this.zoom(frame));
      frame.box.addEventListener('mouseenter', () => this.moveTo(frame));
    }
    svgPart('reset-zoom').addEventListener('click', () => this.zoom(this.frames[0]));
    this.search.addEventListener('input', () => this.find());
    addEventListener('resize', () => this.fit());
    addEventListener('scroll', () => this.placeControls());
    addEventListener('keydown', (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      if (event.target === this.search) {
        // The first Escape is the browser's, and empties the box.
        const leaves = event.key === 'Escape' && !this.search.value;
        if (leaves || event.key === 'Enter') this.search.blur();
        if (leaves) this.press(event.key);
      } else if (
        !(event.target instanceof HTMLButtonElement && event.key === 'Enter') &&
        this.press(event.key)
      ) {
        event.preventDefault();
      }
    });
    this.fit();
    // A tall graph is read from its root.
    scrollTo(0, root.getBoundingClientRect().height);
  }

  /** Lays the picture out for the window's width. */
  fit() {
    const root = document.documentElement;
    const { width } = root.getBoundingClientRect();
    const room = Math.max(width - 2 * MARGIN_PIXELS, 10 * COLUMN_PIXELS);
    const heading = root.querySelector('.heading');
    if (!(heading instanceof SVGTextElement)) return;
    heading.setAttribute('font-size', '17');
    heading.setAttribute(
      'font-size',
      String(17 * Math.min(1, room / heading.getComputedTextLength())),
    );
    let y = Number(heading.getAttribute('y')) + 4;
    for (const caption of root.querySelectorAll('.caption'))
      y = wrapCaption(caption, Math.floor(room / COLUMN_PIXELS), y);
    this.area.setAttribute('y', String(y + MARGIN_PIXELS));
    this.controlsY = wrapLegend(
      width,
      y + MARGIN_PIXELS + Number(this.area.getAttribute('height')),
    );
    this.zoom(this.zoomed);
    this.placeControls();
  }

  /** They hold the figures of the frame in hand, so they stay in sight in a tall graph. */
  placeControls() {
    const root = document.documentElement;
    const height = Math.ceil(this.controls.firstElementChild?.getBoundingClientRect().height ?? 0);
    this.controls.setAttribute('height', String(height));
    this.controls.setAttribute(
      'y',
      String(Math.min(this.controlsY, scrollY + innerHeight - height)),
    );
    root.setAttribute(
      'height',
      String(Math.max(this.controlsY + height, Number(root.getAttribute('height')))),
    );
    root.style.scrollPaddingBottom = `${height}px`;
  }

  /** @param {Frame} target */
  zoom(target) {
    const pixels = this.frames[0].box.width.baseVal.value;
    this.zoomed = target;
    for (const frame of this.frames) {
      const { box, name } = frame;
      const isCaller = frame.y > target.y && encloses(frame, target);
      const isShown = isCaller || encloses(target, frame);
      box.classList.toggle('caller', isCaller);
      box.classList.toggle('outside', !isShown);
      if (!isShown) continue;
      const share = isCaller ? 1 : frame.size / target.size;
      box.setAttribute(
        'x',
        isCaller ? '0' : `${(100 * (frame.start - target.start)) / target.size}%`,
      );
      box.setAttribute('width', `${100 * share}%`);
      box.classList.toggle('thin', share * pixels < THIN_PIXELS);
      const label = box.querySelector('text');
      if (label)
        label.textContent = fitText(name, Math.floor((share * pixels - 6) / COLUMN_PIXELS));
    }
    svgPart('reset-zoom').ariaDisabled = String(target === this.frames[0]);
  }

  /** @param {Frame | undefined} frame */
  moveTo(frame = this.cursor) {
    this.cursor.box.classList.remove('cursor');
    this.cursor = frame;
    frame.box.classList.add('cursor');
    const [name, ...figures] = details(frame).split('\n');
    const spans = [name, figures.length > 0 ? `: ${figures.join(', ')}` : ''].map((text) =>
      Object.assign(document.createElementNS('http://www.w3.org/1999/xhtml', 'span'), {
        textContent: text,
      }),
    );
    svgPart('details').replaceChildren(...spans);
    this.placeControls();
  }

  /**
   * @param {string} key
   * @returns {boolean} whether the key is ours
   */
  press(key) {
    const { cursor, frames } = this;
    const shown = frames.filter(({ box }) => !box.classList.contains('outside'));
    const row = shown.filter(({ y }) => y === cursor.y);
    const callees = shown.filter((frame) => frame.y < cursor.y && encloses(cursor, frame));
    const callers = shown.filter((frame) => frame.y > cursor.y && encloses(frame, cursor));
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowUp: () =>
        this.moveTo(callees.sort((one, other) => other.y - one.y || other.size - one.size)[0]),
      ArrowDown: () => this.moveTo(callers.at(-1)),
      ArrowLeft: () => this.moveTo(row[row.indexOf(cursor) - 1]),
      ArrowRight: () => this.moveTo(row[row.indexOf(cursor) + 1]),
      Enter: () => this.zoom(cursor),
      Escape: () => this.zoom(frames[0]),
      '/': () => this.search.focus(),
    };
    actions[key]?.();
    if (key.startsWith('Arrow')) this.cursor.box.scrollIntoView({ block: 'nearest' });
    return key in actions;
  }

  find() {
    const text = this.search.value;
    const test = searchTest(
      text,
      this.frames.map(({ name }) => name),
    );
    /** @type {Frame | undefined} the last match that is not inside another */
    let outermost;
    let matched = 0;
    let unseen = 0;
    for (const frame of this.frames.slice(1)) {
      const matches = Boolean(text && frame.name) && test(frame.name);
      frame.box.classList.toggle('match', matches);
      if (outermost && encloses(outermost, frame)) continue;
      if (!frame.name) unseen += frame.size;
      if (!matches) continue;
      outermost = frame;
      matched += frame.size;
    }
    this.area.classList.toggle('searching', text !== '');
    svgPart('matched').textContent = text
      ? `${unseen ? 'at least ' : ''}${percentText(matched, 100)} matched`
      : '';
  }
}

new Graph();
