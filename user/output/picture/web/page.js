// Starts the page: reads the profile, and ties the views to the user's choices.

import { ContentionTable } from './contention.js';
import { keepingFocus, make, part } from './dom.js';
import { FilterBar } from './filters.js';
import { FlameGraph } from './flame.js';
import { FunctionTable } from './functions.js';
import { HeatMap } from './heat.js';
import { showLegend, showLevels } from './levels.js';
import { Model } from './model.js';
import { ObjectTable } from './objects.js';
import { SourceView, hasSource } from './source.js';

/** @import { Profile } from './profile.js' */

/**
 * Shows the sections that the profile has data for, and returns those of their views that need
 * nothing but the model.
 * @param {Model} model
 * @returns {{ update(): void }[]}
 */
function openSections(model) {
  const { memory, objects, addresses, places } = model.profile;
  const open = (/** @type {string} */ name, /** @type {boolean} */ hasData) => {
    part(`${name}-section`).hidden = !hasData;
    return hasData;
  };
  const views = [new FilterBar(model), { update: () => showLegend(model) }];
  if (open('levels', memory)) views.push({ update: () => showLevels(model) });
  if (
    open(
      'objects',
      memory && objects.some(({ name }) => !['[unknown]', '[no access]'].includes(name)),
    )
  )
    views.push(new ObjectTable(model));
  if (open('contention', memory)) views.push(new ContentionTable(model));
  if (open('heat', addresses.length > 0)) views.push(new HeatMap(model));
  part('functions-note').hidden = !open('source', places.some(hasSource));
  return views;
}

/** @param {Profile} profile */
function start(profile) {
  document.title = `hotmap: ${profile.summary}`;
  part('title').textContent = profile.title;
  part('summary').textContent = profile.summary;
  part('notes').append(...profile.notes.map((note) => make('li', '', note)));
  part('accounting').textContent = profile.accounting;

  const model = new Model(profile);
  const views = openSections(model);
  const source = new SourceView(model);
  const flame = new FlameGraph(model, chooseFunction);
  const functions = new FunctionTable(model, part('source-section').hidden ? null : goToSource);
  const showFunctions = () => functions.show(source.frame, flame.matches);

  /** @param {number} frame */
  function chooseFunction(frame) {
    source.frame = frame;
    source.update();
    keepingFocus(showFunctions);
  }

  /** @param {number} frame */
  function goToSource(frame) {
    chooseFunction(frame);
    part('source-heading').focus({ preventScroll: true });
    part('source-section').scrollIntoView({ block: 'nearest' });
  }

  function update() {
    for (const view of [...views, flame, functions]) view.update();
    if (!functions.rows.some(({ frame }) => frame === source.frame)) source.chooseHottest();
    source.update();
    showFunctions();
  }

  model.onChange = () => keepingFocus(update);
  flame.search.addEventListener('input', showFunctions);
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target === flame.search) return;
    event.preventDefault();
    flame.search.focus();
  });
  update();
}

start(JSON.parse(part('profile').textContent ?? ''));
