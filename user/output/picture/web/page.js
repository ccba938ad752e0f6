// Starts the page: reads the profiles, and ties the views to the user's choices.

import { AgentTimes } from './agent.js';
import { CallsView } from './calls.js';
import { Choices } from './choices.js';
import { ContentionTable } from './contention.js';
import { Dataset } from './dataset.js';
import { keepingFocus, part } from './dom.js';
import { FilterBar } from './filters.js';
import { FlameGraph } from './flame.js';
import { FunctionTable } from './functions.js';
import { HeatMap } from './heat.js';
import { showLegend, showLevels } from './levels.js';
import { Model } from './model.js';
import { ObjectTable } from './objects.js';
import { showOverview } from './overview.js';
import { SourceView, hasSource } from './source.js';
import { Timeline } from './timeline.js';

/** @import { Agent, Profile } from './profile.js' */
/** @typedef {[name: string, hasData: (profile: Profile) => boolean, view: { update(): void }]} Section */

/**
 * In the order in which they are brought up to date.
 * @param {Model} model
 * @returns {Section[]}
 */
function makeSections(model) {
  const functions = new FunctionTable(model);
  const calls = new CallsView(model);
  const source = new SourceView(model);
  const shownFrame = () => (model.choices.get('function') ? model.frame : functions.hottest);
  const isNamed = (/** @type {{ name: string }} */ { name }) =>
    !['[unknown]', '[no access]'].includes(name);
  const hasRows = (/** @type {Profile} */ { rows }) => rows.node.length > 0;
  return [
    ['timeline', ({ intervals }) => intervals.length > 1, new Timeline(model)],
    ['flame', () => true, new FlameGraph(model)],
    ['levels', (each) => each.memory && hasRows(each), { update: () => showLevels(model) }],
    ['functions', hasRows, functions],
    ['function', hasRows, { update: () => calls.show(shownFrame()) }],
    ['source', ({ places }) => places.some(hasSource), { update: () => source.show(shownFrame()) }],
    ['objects', ({ memory, objects }) => memory && objects.some(isNamed), new ObjectTable(model)],
    ['contention', (each) => each.memory && hasRows(each), new ContentionTable(model)],
    ['heat', ({ addresses }) => addresses.length > 0, new HeatMap(model)],
  ];
}

/**
 * @param {Profile[]} profiles
 * @param {Agent | undefined} agent
 */
function start(profiles, agent) {
  const choices = new Choices();
  const firstKind = (agent && new URLSearchParams(location.search).get('profile')) || '';
  const datasets = profiles.map((profile) => new Dataset(profile));
  const model = new Model(datasets, choices, firstKind.toLowerCase());
  const controls = [new FilterBar(model), ...(agent ? [new AgentTimes(model, agent)] : [])];
  const sections = makeSections(model);

  function update() {
    // What is below the window can wait for the end of a drag.
    const due = sections.filter(
      ([name]) =>
        !choices.isPreview || part(`${name}-section`).getBoundingClientRect().top < innerHeight,
    );
    model.refresh();
    showOverview(model);
    showLegend(model);
    part('views').classList.toggle('paired', !model.isStriped && !model.baseline);
    for (const [name, hasData] of sections)
      part(`${name}-section`).hidden = !hasData(model.profile);
    for (const each of controls) each.update();
    for (const [name, , view] of due) if (!part(`${name}-section`).hidden) view.update();
  }

  choices.onChange = () => keepingFocus(update);
  part('use-utc').addEventListener('click', () => choices.toggle('zone', 'utc'));
  addEventListener('keydown', (event) => {
    const { key, target } = event;
    if (key !== '/' || target instanceof HTMLInputElement || target instanceof HTMLSelectElement)
      return;
    event.preventDefault();
    part('search').focus();
  });
  update();
  // A refusal has nothing to show but the way to another time.
  for (const id of ['views', 'summary', 'notes', 'filters', 'accounting'])
    part(id).hidden ||= Boolean(agent?.refused);
}

/** @param {string} selector */
function readData(selector) {
  return Array.from(document.querySelectorAll(selector), (each) =>
    JSON.parse(each.textContent ?? ''),
  );
}

start(readData('script.profile'), readData('script#agent')[0]);
