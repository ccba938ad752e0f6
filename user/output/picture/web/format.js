// Numbers and names as the page and the SVG show them.

/** @param {number} count */
export function countText(count) {
  return Math.round(count).toLocaleString('en-US');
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

/** @param {number} bytes */
export function bytesText(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 6);
  const amount = Number((bytes / 1024 ** power).toFixed(1));
  return `${amount} ${['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'][power]}`;
}

/**
 * The name, cut to that many columns of a monospaced font.
 * @param {string} name
 * @param {number} columns
 */
export function fitText(name, columns) {
  if (columns < 3) return '';
  if (name.length <= columns) return name;
  return `${Array.from(name.slice(0, columns)).slice(0, -1).join('')}…`;
}

/**
 * What a search finds: names that hold the text, or that match it as a regular expression, in any
 * letter case. So `operator[]` and `^std::` both work.
 * @param {string} text
 * @returns {(name: string) => boolean}
 */
export function searchTest(text) {
  const lowerCase = text.toLowerCase();
  const holdsText = (/** @type {string} */ name) => name.toLowerCase().includes(lowerCase);
  try {
    const pattern = new RegExp(text, 'i');
    return (name) => holdsText(name) || pattern.test(name);
  } catch {
    return holdsText;
  }
}
