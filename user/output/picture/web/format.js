// Numbers and names as the page and the SVG show them.

const COUNT_FORMAT = new Intl.NumberFormat('en-US');

/** @param {number} count */
export function countText(count) {
  return COUNT_FORMAT.format(Math.round(count));
}

/**
 * @param {number} count
 * @param {string} noun in the singular
 */
export function countedText(count, noun) {
  return `${countText(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/**
 * A share that is not zero never reads as zero.
 * @param {number} part
 * @param {number} whole
 */
export function percentText(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? '<0.1%' : `${percent.toFixed(1)}%`;
}

/**
 * As text_of_time in C.
 * @param {number} ns
 */
export function timeText(ns) {
  let amount = ns;
  let unit = 0;
  for (; amount >= 999.5 && unit < 3; unit++) amount /= 1000;
  const digits = unit && amount < 999.5 ? amount.toPrecision(3) : countText(amount);
  return `${digits} ${['ns', 'µs', 'ms', 's'][unit]}`;
}

/** @param {number} bytes */
export function bytesText(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 6);
  const amount = Number((bytes / 1024 ** power).toFixed(1));
  return `${amount} ${['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'][power]}`;
}

/** The most columns that a name in a table keeps its template arguments in. */
export const NAME_COLUMNS = 100;

/**
 * The outermost lists of template arguments, the longest first. As in text_table.c, brackets of
 * operators are none, and those that follow no name, as in Rust's `<T as Drop>`, are looked into.
 * @param {string} name
 */
function argumentLists(name) {
  const lists = [];
  let depth = 0;
  let start = 0;
  for (const { 0: token, index } of name.matchAll(/operator(?:<=>|<<|>>|<|>)|->|<|>/g)) {
    if (token === '<' && depth > 0) {
      depth++;
    } else if (token === '<' && index > 0 && name[index - 1] !== '<') {
      depth = name.startsWith('<impl ', index) ? 0 : 1;
      start = index + 1;
    } else if (token === '>' && depth > 0 && --depth === 0 && index - start > 1) {
      lists.push({ start, length: index - start });
    }
  }
  return lists.sort((one, other) => other.length - one.length);
}

/**
 * The name with as many lists of template arguments made `<…>` as it takes to fit.
 * @param {string} name
 * @param {number} columns
 */
export function shortenTemplates(name, columns) {
  if (name.length <= columns) return name;
  const dropped = [];
  let length = name.length;
  for (const list of argumentLists(name)) {
    if (length <= columns) break;
    dropped.push(list);
    length -= list.length - 1;
  }
  let text = '';
  let at = 0;
  for (const list of dropped.sort((one, other) => one.start - other.start)) {
    text += `${name.slice(at, list.start)}…`;
    at = list.start + list.length;
  }
  return text + name.slice(at);
}

/**
 * The name, cut to that many columns of a monospaced font.
 * @param {string} whole
 * @param {number} columns
 */
export function fitText(whole, columns) {
  if (columns < 3) return '';
  const name = shortenTemplates(whole, columns);
  if (name.length <= columns) return name;
  return `${Array.from(name.slice(0, columns)).slice(0, -1).join('')}…`;
}

/**
 * What a search finds, in any letter case: the names that hold the text or, if none does, those that
 * match it as a regular expression. So `[libc.so.6]` and `^std::` both work. As in a shortened name,
 * `…` stands for anything.
 * @param {string} text
 * @param {string[]} names all that there are
 * @returns {(name: string) => boolean}
 */
export function searchTest(text, names) {
  const pieces = text
    .toLowerCase()
    .replace(/ \(inlined\)$/, '')
    .split('…');
  const holdsText = (/** @type {string} */ name) => {
    const lowerCase = name.toLowerCase();
    let at = 0;
    return pieces.every((piece) => {
      const found = lowerCase.indexOf(piece, at);
      at = found + piece.length;
      return found >= 0;
    });
  };
  if (names.some(holdsText)) return holdsText;
  try {
    const pattern = new RegExp(text, 'i');
    // One that fits anything, as `foo|` does while it is being typed, singles out nothing.
    return pattern.test('') ? holdsText : (name) => pattern.test(name);
  } catch {
    return holdsText;
  }
}
