// Building the page. Text enters it as text nodes only, so none of it can become markup.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {(event: any) => void} Listener */
/** @typedef {Record<string, string | number | boolean | undefined | Listener>} Props */

/**
 * Control characters would vanish, and those of direction would reorder the text around them.
 * @param {string} text
 */
function makeVisible(text) {
  return text.replace(
    /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
    (odd) => `\\u{${odd.charCodeAt(0).toString(16)}}`,
  );
}

/**
 * Replaces an element's children.
 * @template {Element} T
 * @param {T} element
 * @param {(Child | Child[])[]} children
 */
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) {
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(makeVisible(String(child)));
  }
  return element;
}

/**
 * A function among the properties listens for the event of its name.
 * @template {Element} T
 * @param {T} element
 * @param {Props} props
 */
function configure(element, props) {
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, String(value));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Props} props
 * @param {(Child | Child[])[]} children
 */
function html(tag, props = {}, ...children) {
  return fill(configure(document.createElement(tag), props), ...children);
}

/**
 * @param {string} tag
 * @param {Props} props
 * @param {(Child | Child[])[]} children
 */
function svg(tag, props = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(configure(element, props), ...children);
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {number} height
 * @param {Props} props
 */
function box(x, y, width, height, props = {}) {
  return svg("rect", { x, y, width, height, ...props });
}

/**
 * Text that is centred on a point, unless its class is "start" or "end".
 * @param {number} x
 * @param {number} y
 * @param {string | number} text
 */
function label(x, y, text, style = "") {
  return svg("text", { x, y, class: style }, text);
}

/**
 * A drawing that shrinks a little to fit, and then scrolls.
 * @param {string} description
 * @param {number} width
 * @param {number} height
 * @param {(Child | Child[])[]} shapes
 */
function picture(description, width, height, ...shapes) {
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
    ...shapes,
  );
  drawing.style.maxWidth = `${width}px`;
  drawing.style.minWidth = `${Math.round(width * 0.7)}px`;
  return html("div", { class: "picture" }, drawing);
}

/**
 * Neighbouring numbers get hues that are far apart. The colour is translucent, and so suits both
 * a light page and a dark one.
 * @param {number} number
 */
function colour(number, opacity = 0.45) {
  return `hsl(${(225 + number * 137.5) % 360} 68% 54% / ${opacity})`;
}

/**
 * @param {string} name
 * @param {string[]} options
 * @param {(position: number) => void} choose
 */
function menu(name, options, choose, chosen = 0) {
  const list = html(
    "select",
    {},
    options.map((option) => html("option", {}, option)),
  );
  list.addEventListener("change", () => choose(list.selectedIndex));
  list.selectedIndex = chosen;
  return html("label", { class: "menu" }, name, list);
}

/**
 * @param {string[]} headings
 * @param {(Child | Child[])[][]} rows
 */
function table(headings, rows) {
  const head = html(
    "tr",
    {},
    headings.map((heading) => html("th", { scope: "col" }, heading)),
  );
  const body = rows.map((row) =>
    html(
      "tr",
      {},
      row.map((cell) => html("td", {}, cell)),
    ),
  );
  return html(
    "div",
    { class: "table" },
    html("table", {}, html("thead", {}, head), html("tbody", {}, body)),
  );
}

/** @param {(Child | Child[])[]} words */
function note(...words) {
  return html("p", { class: "note" }, ...words);
}

/**
 * @param {() => void} follow
 * @param {(Child | Child[])[]} words
 */
function link(follow, ...words) {
  return html("button", { class: "link", click: follow }, ...words);
}

/**
 * Scrolls a pane, and not the page around it.
 * @param {HTMLElement} pane
 * @param {?Element} child
 * @param {number} covered The height of a heading that stays at the pane's top.
 */
function reveal(pane, child, covered = 0) {
  if (!child) return;
  const outer = pane.getBoundingClientRect();
  const inner = child.getBoundingClientRect();
  if (inner.top < outer.top + covered || inner.bottom > outer.bottom - 12)
    pane.scrollTop += inner.top - outer.top - outer.height / 3;
}

/**
 * Where a key moves the choice in a list, or undefined if it is another key.
 * @param {KeyboardEvent} event
 * @param {[string, string]} arrows The keys for back and forward.
 * @param {number} position
 * @param {number} length
 */
function moveByKey(event, [back, forward], position, length) {
  const to = { [back]: position - 1, [forward]: position + 1, Home: 0, End: length - 1 }[event.key];
  if (to === undefined || length === 0 || event.altKey) return undefined;
  event.preventDefault();
  return Math.max(0, Math.min(length - 1, to));
}
