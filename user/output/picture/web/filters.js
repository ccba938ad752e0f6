// The bar of choices that all views follow.

import { byId, part } from './dom.js';
import { countText, countedText, timeText } from './format.js';
import { ANY } from './model.js';

/** @import { FilterName, Measure, Model } from './model.js' */

const NO_FILTERS = { process: ANY, op: ANY, level: ANY, object: ANY, interval: ANY };

export class FilterBar {
  /** @type {Map<FilterName, HTMLSelectElement>} */
  selects = new Map();
  measure = byId('measure', HTMLSelectElement);

  /** @param {Model} model */
  constructor(model) {
    const { processes, series, ops, levels, objects, intervals } = model.profile;
    this.model = model;
    this.addFilter('process', (index) => processes[index], true);
    this.addFilter('series', (index) => series[index].name, false);
    this.addFilter('op', (index) => ops[index], true);
    // The legend chooses among states.
    this.addFilter('level', (index) => levels[index].name, false);
    if (!model.profile.memory)
      for (const label of byId('filter-level', HTMLSelectElement).labels) label.hidden = true;
    this.addFilter('object', (index) => objects[index].name, true);
    this.addFilter(
      'interval',
      (index) => `${intervals[index].start.toFixed(2)} to ${intervals[index].end.toFixed(2)} s`,
      false,
    );
    this.measure.addEventListener('change', () =>
      model.choose({}, /** @type {Measure} */ (this.measure.value)),
    );
    part('clear-filters').addEventListener('click', () => model.choose(NO_FILTERS));
  }

  /**
   * A filter with nothing to choose from is hidden.
   * @param {FilterName} name
   * @param {(value: number) => string} label
   * @param {boolean} mostSamplesFirst
   */
  addFilter(name, label, mostSamplesFirst) {
    const { model } = this;
    const column = model.profile.rows[name];
    const select = byId(`filter-${name}`, HTMLSelectElement);
    const choices = Array.from(model.sumBy(Array.from(column.keys()), (row) => column[row]));
    choices.sort(([one, oneSum], [other, otherSum]) =>
      mostSamplesFirst ? otherSum.samples - oneSum.samples : one - other,
    );
    if (name in NO_FILTERS) select.add(new Option('all', String(ANY)));
    for (const [value] of choices) {
      if (value !== ANY) select.add(new Option(label(value), String(value)));
    }
    select.addEventListener('change', () => model.choose({ [name]: Number(select.value) }));
    for (const caption of select.labels) caption.hidden = choices.length < 2;
    this.selects.set(name, select);
  }

  update() {
    const { model, measure } = this;
    const { samples, weight } = model.profile.rows;
    for (const [name, select] of this.selects) {
      select.value = String(model.filters[name]);
      select.classList.toggle('active', name in NO_FILTERS && model.filters[name] !== ANY);
    }
    measure.replaceChildren(...(model.series.waits ? [] : [new Option('samples', 'samples')]));
    // With one period throughout, the weights of stacks would tell nothing new.
    const period = weight[0] / samples[0];
    if (
      model.measure === 'weight' ||
      weight.some((each, row) => each && (model.profile.memory || each / samples[row] !== period))
    ) {
      measure.add(new Option(model.series.weighs, 'weight'));
    }
    if (model.hasLatency) measure.add(new Option('latency', 'latency'));
    measure.value = model.measure;
    for (const caption of measure.labels) caption.hidden = measure.length < 2;

    const all = samples.reduce((sum, each) => sum + each, 0);
    const chosen = model.total.samples;
    part('clear-filters').hidden = !part('filters').querySelector('.active');
    part('filters').hidden = !part('filters').querySelector('label:not([hidden])');
    const amount = model.series.waits
      ? timeText(model.total.weight)
      : `${countText(chosen)} of ${countedText(all, 'sample')}`;
    part('chosen').textContent = chosen === all ? '' : amount;
  }
}
