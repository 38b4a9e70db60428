// Numbers and MLIR, as people read them.

/** @param {number} value */
function formatNumber(value) {
  const digits =
    value < 1 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: value < 100 ? 1 : 0 };
  return value.toLocaleString("en-US", digits);
}

/**
 * @param {number} count
 * @param {string} noun
 */
function formatCount(count, noun) {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
function formatBytes(bytes) {
  return bytes < 1024 ? `${bytes} B` : `${formatNumber(bytes / 1024)} KiB`;
}

/** @param {Coord} shape */
function formatShape([rows, columns]) {
  return `${rows}×${columns}`;
}

/**
 * @param {number} first
 * @param {number} count
 */
function formatRange(first, count) {
  return count === 1 ? `${first}` : `${first}–${first + count - 1}`;
}

/**
 * A line of MLIR in colour.
 * @param {string} line
 * @returns {Child[]}
 */
function highlight(line) {
  const kinds = ["comment", "string", "value", "symbol", "op"];
  const token = /(\/\/.*)|("(?:[^"\\]|\\.)*")|(%[\w$.#-]+)|([@#!^][\w$.]+)|\b([a-z_]+(?:\.\w+)+)/g;
  const parts = [];
  let done = 0;
  for (const match of line.matchAll(token)) {
    const start = match.index ?? 0;
    const kind = kinds[match.slice(1).findIndex(Boolean)];
    parts.push(line.slice(done, start), html("span", { class: kind }, match[0]));
    done = start + match[0].length;
  }
  return [...parts, line.slice(done)];
}

/**
 * A numbered line in a listing.
 * @param {number | string} number
 * @param {Child[]} parts
 */
function codeLine(number, parts, style = "") {
  return html(
    "div",
    { class: `line ${style}` },
    html("span", { class: "number", "aria-hidden": true }, number),
    html("span", { class: "text" }, parts),
  );
}
