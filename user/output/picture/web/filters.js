// The bar of choices that all views follow.

import { byId, part, setEnabled, toggle } from './dom.js';
import { countText, countedText, timeText } from './format.js';

/** @import { Model, Source, Sum } from './model.js' */

const FILTERS = ['cgroup', 'process', 'thread', 'op', 'level', 'state', 'object'];
const CLEARED = [...FILTERS, 'time', 'baseline'];

/** @param {Source} source */
function tabName({ kind, series }) {
  if (kind !== 'stacks') return kind === 'waits' ? 'Waits' : 'Memory';
  return /clock|cycles/.test(series.name) ? 'CPU' : 'Stacks';
}

/**
 * The cgroups, and each one above them that holds more than any one below it.
 * @param {string[]} cgroups
 */
function withAncestors(cgroups) {
  /** @type {Map<string, Set<string>>} */
  const children = new Map();
  for (let path of cgroups) {
    while (path.lastIndexOf('/') > 0) {
      const parent = path.slice(0, path.lastIndexOf('/'));
      children.set(parent, (children.get(parent) ?? new Set()).add(path));
      path = parent;
    }
  }
  const forks = Array.from(children).flatMap(([path, below]) => (below.size > 1 ? path : []));
  return Array.from(new Set([...cgroups, ...forks])).sort();
}

export class FilterBar {
  /** @type {Int32Array | null} the rows for which the lists were filled */
  filledFor = null;
  /** @type {Sum | null} of the event, whatever the filters */
  whole = null;

  /** @param {Model} model */
  constructor(model) {
    const { choices } = model;
    this.model = model;
    for (const name of [...FILTERS, 'event', 'measure']) {
      const select = byId(`filter-${name}`, HTMLSelectElement);
      // A thread of one process would leave nothing of another.
      const also = name === 'process' ? { thread: '' } : null;
      select.addEventListener('change', () => choices.set({ ...also, [name]: select.value }));
    }
    part('clear-filters').addEventListener('click', () =>
      choices.set(Object.fromEntries(CLEARED.map((name) => [name, '']))),
    );
    // Whatever gets the focus must not be scrolled under the bar, which may take several lines.
    new ResizeObserver(() =>
      document.documentElement.style.setProperty(
        '--bar-height',
        `${part('filters').offsetHeight}px`,
      ),
    ).observe(part('filters'));
  }

  /**
   * A list with nothing to choose from is hidden.
   * @param {string} name
   * @param {string[] | null} values null if the filter does not apply to this profile
   */
  fill(name, values) {
    const select = byId(`filter-${name}`, HTMLSelectElement);
    const chosen = values ? this.model.choices.get(name) : '';
    select.replaceChildren(new Option('all', ''));
    if (chosen && !values?.includes(chosen)) select.add(new Option(`${chosen} (not here)`, chosen));
    for (const value of values ?? []) select.add(new Option(value, value));
    select.value = select.title = chosen;
    select.classList.toggle('active', chosen !== '');
    for (const label of select.labels) label.hidden = !chosen && (values?.length ?? 0) < 2;
  }

  /**
   * @param {string} name
   * @param {Option[]} options
   * @param {string} chosen
   * @typedef {HTMLOptionElement} Option
   */
  fillOneOf(name, options, chosen) {
    const select = byId(`filter-${name}`, HTMLSelectElement);
    select.replaceChildren(...options);
    select.value = chosen;
    for (const label of select.labels) label.hidden = options.length < 2;
  }

  /**
   * The names that have samples, the one with the most first.
   * @template Key
   * @param {Iterable<[Key, Sum]>} sums
   * @param {(key: Key) => string} nameOf
   */
  ranked(sums, nameOf) {
    /** @type {Map<string, number>} */
    const amounts = new Map();
    for (const [key, { amount }] of sums)
      amounts.set(nameOf(key), (amounts.get(nameOf(key)) ?? 0) + amount);
    return Array.from(amounts)
      .sort(([, one], [, other]) => other - one)
      .map(([name]) => name);
  }

  fillLists() {
    const { model } = this;
    const { profile, seriesRows, series, sources, source } = model;
    const { tasks, processes, threads, cgroups, rows, memory } = profile;
    const present = (/** @type {number[]} */ column) =>
      model.sumBy(seriesRows, (row) => column[row]);
    const byTask = Array.from(
      present(rows.task),
      ([task, sum]) => /** @type {[typeof tasks[0], Sum]} */ ([tasks[task], sum]),
    );
    const ofProcess = byTask.filter(([{ process }]) =>
      ['', processes[process]].includes(model.choices.get('process')),
    );
    const whole = model.sum(seriesRows);
    const levels = whole.byLevel.flatMap((_, level) => profile.levels[level].name);

    this.whole = whole;
    this.fill('cgroup', withAncestors(this.ranked(byTask, ({ cgroup }) => cgroups[cgroup])));
    this.fill(
      'process',
      this.ranked(byTask, ({ process }) => processes[process]),
    );
    this.fill(
      'thread',
      this.ranked(ofProcess, ({ thread }) => threads[thread]),
    );
    this.fill('op', memory ? this.ranked(present(rows.op), (op) => profile.ops[op]) : null);
    this.fill('level', memory ? levels : null);
    this.fill('state', series.waits ? levels : null);
    this.fill(
      'object',
      memory ? this.ranked(present(rows.object), (at) => profile.objects[at].name) : null,
    );
    this.fillOneOf(
      'event',
      sources.flatMap((each) =>
        each.kind === source.kind ? new Option(each.series.name, each.series.name) : [],
      ),
      series.name,
    );
    this.fillOneOf(
      'measure',
      model.measures.map((each) => new Option(each === 'weight' ? series.weighs : each, each)),
      model.measure,
    );
  }

  showTabs() {
    const { sources, source, choices } = this.model;
    const firsts = sources.filter(
      (each) => each === sources.find(({ kind }) => kind === each.kind),
    );
    part('tabs').hidden = firsts.length < 2;
    part('tabs').replaceChildren(
      ...firsts.map((each) => {
        const choose = () => choices.set({ profile: each.kind, event: '', measure: '' });
        return toggle(`tab ${each.kind}`, each.kind === source.kind, choose, tabName(each));
      }),
    );
  }

  update() {
    const { model } = this;
    const { total } = model;
    if (this.filledFor !== model.untimedRows) {
      this.filledFor = model.untimedRows;
      this.fillLists();
      this.showTabs();
    }
    const whole = this.whole ?? total;
    const hasLists = part('filters').querySelector('label:not([hidden]), #tabs:not([hidden])');
    part('filters').hidden = !hasLists && model.profile.intervals.length < 2 && !model.time;
    setEnabled(
      part('clear-filters'),
      CLEARED.some((name) => model.choices.get(name)),
    );
    const amount = model.series.waits
      ? `${timeText(total.weight)} of ${timeText(whole.weight)}`
      : `${countText(total.samples)} of ${countedText(whole.samples, 'sample')}`;
    // The page's head counts the samples of all events together.
    const unfiltered = model.profile.series.length > 1 ? model.sizeText(whole) : '';
    part('chosen').textContent = total.samples === whole.samples ? unfiltered : amount;
  }
}
