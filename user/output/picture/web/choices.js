// All that the user has chosen. It lives in the URL's fragment, so Back, reload and links keep it.
// Values are names and clock times, never indices, so they hold in another profile too.

/**
 * What a change does to the history: a new entry; the same entry, as for each further letter of a
 * search; or nothing yet, as during a drag.
 * @typedef {'push' | 'replace' | 'preview'} Step
 */

export class Choices {
  #values = new URLSearchParams(location.hash.slice(1));
  onChange = () => {};
  /** Whether the last change was a preview, which a final one will follow. */
  isPreview = false;
  /** The query of a URL that has choices. The agent's page puts fixed times there. */
  query = location.search;

  constructor() {
    addEventListener('popstate', () => {
      this.#values = new URLSearchParams(location.hash.slice(1));
      this.onChange();
    });
  }

  /** @param {string} name */
  get(name) {
    return this.#values.get(name) ?? '';
  }

  /**
   * @param {Record<string, string>} changes an empty value drops the choice
   * @param {Step} step
   */
  set(changes, step = 'push') {
    for (const [name, value] of Object.entries(changes)) {
      if (value) this.#values.set(name, value);
      else this.#values.delete(name);
    }
    this.isPreview = step === 'preview';
    if (!this.isPreview) this.#record(step);
    this.onChange();
  }

  /**
   * @param {string} name
   * @param {string} value
   */
  toggle(name, value) {
    this.set({ [name]: this.get(name) === value ? '' : value });
  }

  /** @param {Step} step */
  #record(step) {
    const url = new URL(location.href);
    url.search = this.query;
    url.hash = String(this.#values);
    if (url.href === location.href) return;
    try {
      history[step === 'push' ? 'pushState' : 'replaceState'](null, '', url);
    } catch {
      // A sandboxed frame has no history to write to, but the page still works.
    }
  }
}
