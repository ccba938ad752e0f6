// Zoom and search for the SVG flame graph. svg_graph.c draws it; without this script it is a picture.

import { fitText, percentText, searchTest } from './format.js';

/**
 * `start` and `size` are percentages of the whole graph.
 * @typedef {{ box: SVGSVGElement, name: string, start: number, size: number, y: number }} Frame
 */

const COLUMN_PIXELS = 7.25;
const THIN_PIXELS = 5;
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

class Graph {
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
    addEventListener('resize', () => this.zoom(this.zoomed));
    addEventListener('keydown', (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      if (event.target === this.search) {
        if (event.key === 'Enter') this.search.blur();
      } else if (
        !(event.target instanceof HTMLButtonElement && event.key === 'Enter') &&
        this.press(event.key)
      ) {
        event.preventDefault();
      }
    });
    this.zoom(this.zoomed);
    // A tall graph is read from its root.
    scrollTo(0, root.getBoundingClientRect().height);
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
    svgPart('reset-zoom').toggleAttribute('disabled', target === this.frames[0]);
  }

  /** @param {Frame | undefined} frame */
  moveTo(frame = this.cursor) {
    this.cursor.box.classList.remove('cursor');
    this.cursor = frame;
    frame.box.classList.add('cursor');
    svgPart('details').textContent = details(frame).replace('\n', ': ').replaceAll('\n', ', ');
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
    const test = searchTest(text);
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
