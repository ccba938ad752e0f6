// On the agent's page: the controls that load another time from the agent.

import { unixText } from './clock.js';
import { byId, make, part, setEnabled } from './dom.js';

/** @import { Model } from './model.js' */
/** @import { Agent } from './profile.js' */

/** Choices that mean nothing in another time. */
const TIME_CHOICES = ['time', 'baseline', 'span'];

export class AgentTimes {
  since = byId('since', HTMLInputElement);
  until = byId('until', HTMLInputElement);
  /** @type {boolean | undefined} of the clock by which the fields were filled */
  wasUtc;

  /**
   * @param {Model} model
   * @param {Agent} agent
   */
  constructor(model, agent) {
    const [start, end] = agent.shown;
    this.model = model;
    this.agent = agent;
    // "The last ten minutes" would be other minutes for whoever is sent the link.
    if (!agent.refused) model.choices.query = this.queryFor(unixText(start), unixText(end));
    part('agent-times').hidden = false;
    part('agent-times').addEventListener('submit', (event) => {
      event.preventDefault();
      this.load(this.since.value.trim(), this.until.value.trim());
    });
    for (const preset of part('agent-times').querySelectorAll('button[value]'))
      preset.addEventListener('click', () => this.load(preset.getAttribute('value') ?? '', ''));
    part('load-chosen').addEventListener('click', () => {
      const { time } = model;
      if (time) this.load(unixText(time.start), unixText(time.end));
    });
    if (!agent.remark) return;
    const remark = make('p', 'problem', `${agent.remark}.`);
    remark.role = 'alert';
    part('agent-times').before(remark);
  }

  /**
   * @param {string} since
   * @param {string} until
   */
  queryFor(since, until) {
    const profile = this.agent.refused ? '' : this.model.firstKind;
    const given = Object.entries({ since, until, profile }).filter(([, value]) => value);
    return String(new URLSearchParams(given));
  }

  /**
   * @param {string} since
   * @param {string} until
   */
  load(since, until) {
    // A proxy may serve the page under a folder of its own.
    const url = new URL('./', location.href);
    const kept = new URLSearchParams(location.hash.slice(1));
    for (const name of TIME_CHOICES) kept.delete(name);
    url.search = this.queryFor(since, until);
    url.hash = String(kept);
    const isSameDocument = url.pathname === location.pathname && url.search === location.search;
    location.assign(url);
    if (isSameDocument && url.hash) location.reload();
  }

  update() {
    const { clock, time } = this.model;
    const { shown, kept, coarse, refused } = this.agent;
    part('load-chosen').hidden = !coarse;
    setEnabled(part('load-chosen'), Boolean(time));
    if (this.wasUtc === clock.isUtc) return;
    this.wasUtc = clock.isUtc;

    const query = new URLSearchParams(location.search);
    [this.since, this.until].forEach((field, at) => {
      const date = clock.full(shown[at]).slice(0, 19).replace(' ', 'T');
      field.value = refused ? (query.get(field.id) ?? '') : date + (clock.offset(shown[at]) || 'Z');
    });
    part('kept').textContent = kept[0]
      ? `The agent keeps ${clock.span({ start: kept[0], end: kept[1] })}.`
      : 'The agent has not finished a window yet.';
  }
}
