// The head of the page: what the profile is, when it was taken, and its notes.

import { coveredMs, extentOf, lengthText } from './clock.js';
import { make, part } from './dom.js';

/** @import { Model } from './model.js' */

/** Less than this part of the time is lost between any two intervals. */
const LEAST_GAP = 0.01;

/** @param {Model} model */
function describeTime({ profile: { intervals }, clock }) {
  if (intervals.length === 0) return '';
  const whole = extentOf(intervals);
  const gapMs = whole.end - whole.start - coveredMs(intervals);
  const hasGap = gapMs > LEAST_GAP * (whole.end - whole.start);
  return clock.span(whole) + (hasGap ? `, of which ${lengthText(gapMs)} were not recorded` : '');
}

/** @param {Model} model */
export function showOverview(model) {
  const { profile, series, clock } = model;
  document.title = `hotmap: ${profile.summary}`;
  part('title').textContent = series.title;
  part('summary').textContent = profile.summary;
  part('when').textContent = describeTime(model);
  part('use-utc').hidden = profile.intervals.length === 0 || !new Date().getTimezoneOffset();
  part('use-utc').ariaPressed = String(clock.isUtc);
  part('notes').replaceChildren(...profile.notes.map((note) => make('li', '', note)));
  part('accounting').textContent = profile.accounting;
}
