// Wall-clock times, in milliseconds since 1970, and ranges of them.

import { timeText } from './format.js';

/** @import { Span } from './profile.js' */

const MINUTE_MS = 60000;
const DAY_MS = 86400000;
const TICK_STEPS_MS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 15000, 30000],
  ...[1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map((minutes) => minutes * MINUTE_MS),
];

/**
 * Reads Unix seconds, as `--since` does.
 * @param {string} text "SINCE..UNTIL"
 * @returns {Span | null}
 */
export function parseSpan(text) {
  const [, start, end] = (/^(\d{1,10}(?:\.\d+)?)\.\.(\d{1,10}(?:\.\d+)?)$/.exec(text) ?? []).map(
    (seconds) => Math.round(1000 * Number(seconds)),
  );
  return start < end ? { start, end } : null;
}

/** @param {number} ms */
export function unixText(ms) {
  return (ms / 1000).toFixed(3);
}

/** @param {Span} span */
export function spanValue({ start, end }) {
  return `${unixText(start)}..${unixText(Math.max(end, start + 1))}`;
}

/**
 * An interval goes by its middle, as in `report`.
 * @param {Span} span
 * @param {Span} interval
 */
export function holds(span, interval) {
  const middle = (interval.start + interval.end) / 2;
  return span.start <= middle && middle < span.end;
}

/** @param {Span[]} spans at least one */
export function extentOf(spans) {
  return spans.reduce((all, { start, end }) => ({
    start: Math.min(all.start, start),
    end: Math.max(all.end, end),
  }));
}

/**
 * Leaves out gaps, and counts overlaps once.
 * @param {Span[]} intervals by their starts
 */
export function coveredMs(intervals) {
  let covered = 0;
  let until = 0;
  for (const { start, end } of intervals) {
    covered += Math.max(0, end - Math.max(start, until));
    until = Math.max(until, end);
  }
  return covered;
}

/** @param {number} ms */
export function lengthText(ms) {
  if (ms < 2 * MINUTE_MS) return timeText(ms * 1e6);
  const minutes = ms / MINUTE_MS;
  return minutes < 120 ? `${minutes.toFixed(1)} min` : `${(minutes / 60).toFixed(1)} h`;
}

/** Tells times in the reader's zone, or in UTC. */
export class Clock {
  /** @param {boolean} isUtc */
  constructor(isUtc) {
    this.isUtc = isUtc;
  }

  /** @param {number} ms */
  offsetMs(ms) {
    return this.isUtc ? 0 : -new Date(ms).getTimezoneOffset() * MINUTE_MS;
  }

  /**
   * "2026-12-25 14:00:00.000"
   * @param {number} ms
   */
  full(ms) {
    return new Date(Math.round(ms) + this.offsetMs(ms))
      .toISOString()
      .slice(0, 23)
      .replace('T', ' ');
  }

  /**
   * "+01:00", or nothing in UTC.
   * @param {number} ms
   */
  offset(ms) {
    const offsetMs = this.offsetMs(ms);
    const digits = new Date(Math.abs(offsetMs)).toISOString().slice(11, 16);
    return offsetMs ? `${offsetMs < 0 ? '-' : '+'}${digits}` : '';
  }

  /**
   * "2026-12-25 14:00:00.000 to 14:00:00.200 UTC+01:00"
   * @param {Span} span
   */
  span({ start, end }) {
    const length = end - start < 10 * MINUTE_MS ? 23 : 19;
    const [from, to] = [start, end].map((ms) => this.full(ms).slice(0, length));
    const firstZone = this.offset(start) === this.offset(end) ? '' : ` UTC${this.offset(start)}`;
    const rest = to.slice(from.slice(0, 10) === to.slice(0, 10) ? 11 : 0);
    return `${from}${firstZone} to ${rest} UTC${this.offset(end)}`;
  }

  /**
   * Round times within the span.
   * @param {Span} span
   * @param {number} most
   */
  ticks({ start, end }, most) {
    const least = (end - start) / Math.max(most, 1);
    const step = TICK_STEPS_MS.find((each) => each >= least) ?? Math.ceil(least / DAY_MS) * DAY_MS;
    const offsetMs = this.offsetMs(start);
    const last = step < 1000 ? 23 : step < MINUTE_MS ? 19 : 16;
    const ticks = [];
    for (let ms = Math.ceil((start + offsetMs) / step) * step - offsetMs; ms <= end; ms += step) {
      const text = this.full(ms);
      const isMidnight = text.endsWith('00:00:00.000');
      ticks.push({ ms, label: isMidnight ? text.slice(0, 10) : text.slice(11, last) });
    }
    return ticks;
  }
}
