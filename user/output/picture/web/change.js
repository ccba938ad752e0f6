// How an amount changed from the baseline to the chosen time. The two differ in length, so it is the
// amount per second that is compared.

import { percentText } from './format.js';

/** @import { Model, Selection } from './model.js' */

/** In standard deviations of a count of samples. */
const LEAST_DEVIATIONS = 3;
/** A smaller part of the larger rate is not worth a colour. Waits are exact, and go by this alone. */
const LEAST_PART = 0.1;

/** As in the graph of `hotmap diff`. */
export const CHANGE_COLORS = {
  grew: ['#f9b4a3', '#f48a78', '#ee5f4c'],
  shrank: ['#a5cbf5', '#79b0ef', '#4d94e8'],
  same: '#d9dbe0',
};

/**
 * How far two counts of samples are from one rate, by the likelihood ratio, which holds for small
 * counts too. One sample is moved to the other side first: among thousands of frames, some have one
 * in any short time by chance.
 * @param {number[]} counts
 * @param {number[]} lengths of their times
 */
function deviations(counts, lengths) {
  const rate = (counts[0] + counts[1]) / (lengths[0] + lengths[1]);
  const terms = counts.map((count, at) => {
    const expected = rate * lengths[at];
    const seen = count - Math.max(-1, Math.min(1, count - expected));
    return seen > 0 ? seen * Math.log(seen / expected) : 0;
  });
  return Math.sqrt(2 * Math.max(0, terms[0] + terms[1]));
}

export class Change {
  /**
   * @param {Model} model
   * @param {Selection} baseline
   * @param {number} before an amount in the baseline
   * @param {number} after the same in the chosen time
   */
  constructor(model, baseline, before, after) {
    const { selection } = model;
    this.model = model;
    this.before = baseline.ms ? (1000 * before) / baseline.ms : 0;
    this.after = selection.ms ? (1000 * after) / selection.ms : 0;
    this.rate = baseline.ms && selection.ms ? this.after - this.before : 0;
    this.part = Math.abs(this.rate) / Math.max(this.before, this.after) || 0;

    const perSample =
      (baseline.total.amount + selection.total.amount) /
      (baseline.total.samples + selection.total.samples);
    const counts = [before / perSample, after / perSample];
    this.isClear =
      this.part >= LEAST_PART &&
      (model.series.waits || deviations(counts, [baseline.ms, selection.ms]) > LEAST_DEVIATIONS);
  }

  get color() {
    if (!this.isClear) return CHANGE_COLORS.same;
    return CHANGE_COLORS[this.rate > 0 ? 'grew' : 'shrank'][Math.min(2, Math.floor(3 * this.part))];
  }

  /** "+120 samples/s" */
  get text() {
    return this.rate
      ? `${this.rate > 0 ? '+' : '−'}${this.model.rateText(Math.abs(this.rate))}`
      : '';
  }

  get verdict() {
    if (!this.isClear) return 'no clear change';
    if (!this.before || !this.after) return this.before ? 'gone' : 'new';
    return `${this.rate > 0 ? 'grew' : 'shrank'} ${percentText(Math.abs(this.rate), this.before)}`;
  }

  get sentence() {
    const { model } = this;
    return `${this.verdict}, from ${model.rateText(this.before)} to ${model.rateText(this.after)}`;
  }
}
