// Building the page. Text reaches it only as text nodes and attribute values, never as markup.

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page lacks #${id}`);
  return found;
}

/** @param {string} id */
export function part(id) {
  return byId(id, HTMLElement);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} key tells it apart from all other buttons, for keepingFocus
 * @param {() => void} act
 * @param {...(Node | string)} children
 */
export function button(key, act, ...children) {
  const made = make('button', '', ...children);
  made.type = 'button';
  made.dataset.key = key;
  made.addEventListener('click', act);
  return made;
}

/**
 * @param {string} key
 * @param {boolean} pressed
 * @param {() => void} act
 * @param {...(Node | string)} children
 */
export function toggle(key, pressed, act, ...children) {
  const made = button(key, act, ...children);
  made.ariaPressed = String(pressed);
  return made;
}

/**
 * Unlike `disabled`, this leaves the button the focus.
 * @param {HTMLElement} control
 * @param {boolean} enabled
 */
export function setEnabled(control, enabled) {
  control.ariaDisabled = String(!enabled);
}

/**
 * @param {HTMLElement} element
 * @param {(event: KeyboardEvent) => boolean} press says whether the key was its own
 */
export function onKeys(element, press) {
  element.addEventListener('keydown', (event) => {
    if (!event.altKey && !event.ctrlKey && !event.metaKey && press(event)) event.preventDefault();
  });
}

/**
 * Rebuilds part of the page, and leaves the button that has the focus focused and where it is on
 * the screen, although what is above it may change its height. If the button is gone, the focus goes
 * to the nearest thing around it that is left.
 * @param {() => void} rebuild
 */
export function keepingFocus(rebuild) {
  const before = document.activeElement;
  if (!(before instanceof HTMLElement) || before === document.body) return rebuild();
  const { key } = before.dataset;
  const { top } = before.getBoundingClientRect();
  const around = [];
  for (let at = before.parentElement; at; at = at.parentElement) around.push(at);
  rebuild();

  const isShown = (/** @type {Element} */ element) => element.getClientRects().length > 0;
  const same = key ? document.querySelector(`[data-key="${CSS.escape(key)}"]`) : before;
  const after = same instanceof HTMLElement && isShown(same) ? same : around.find(isShown);
  if (!after) return;
  if (after !== same) after.tabIndex = -1;
  after.focus({ preventScroll: true });
  if (key && after === same) scrollBy(0, after.getBoundingClientRect().top - top);
}

/** @param {string} color */
export function swatch(color) {
  const made = make('span', 'swatch');
  made.style.background = color;
  return made;
}

/** @param {string} name a custom property of the style sheet, such as "--text" */
export function themeColor(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}

/**
 * Clears the canvas, and sizes it so that one unit is one CSS pixel.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
export function freshContext(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext('2d');
  if (!context) throw new Error('the browser gives no 2D canvas');
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * Calls `draw` whenever what it drew on the element has gone stale.
 * @param {HTMLElement} element
 * @param {() => void} draw
 */
export function redrawWhenStale(element, draw) {
  let width = element.clientWidth;
  new ResizeObserver(() => {
    if (element.clientWidth !== width) requestAnimationFrame(draw);
    width = element.clientWidth;
  }).observe(element);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', draw);
}

/**
 * Shows the lines beside the pointer; no lines hide the tooltip.
 * @param {MouseEvent} event
 * @param {Node[]} lines
 */
export function showTooltip(event, lines) {
  const tooltip = part('tooltip');
  const gap = 14;
  tooltip.replaceChildren(...lines);
  tooltip.hidden = lines.length === 0;
  tooltip.style.left = '0';
  const { width, height } = tooltip.getBoundingClientRect();
  const room = document.documentElement.clientWidth - width - gap;
  const fitsBelow = event.clientY + gap + height < innerHeight;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + gap, room))}px`;
  tooltip.style.top = `${event.clientY + (fitsBelow ? gap : -gap - height)}px`;
}
