// What a step has changed in the payload.

/** @typedef {{old?: number, now?: number}} DiffLine Its position in each version that has it. */

/**
 * The printer numbers values and aliases anew each time, which is no change.
 * @param {string} line
 */
function withoutNumbering(line) {
  return line
    .trim()
    .replace(/%[\w$.#-]+/g, "%")
    .replace(/#(map|loc|set)\d*/g, "#$1");
}

/**
 * A shortest edit, by Myers' algorithm. If that is very long, everything is replaced.
 * @param {string[]} old
 * @param {string[]} now
 * @returns {DiffLine[]}
 */
function compareLines(old, now) {
  const mostEdits = 1500;
  /** @typedef {{x: number, y: number, from?: Path}} Path An edit, and the equal lines after it. */
  /** @type {(x: number, y: number, from?: Path) => Path} */
  const slide = (x, y, from) => {
    while (x < old.length && old[x] === now[y]) (x++, y++);
    return { x, y, from };
  };
  /** @param {Path} path */
  const isDone = (path) => path.x >= old.length && path.y >= now.length;

  // The furthest path on each diagonal, from that of most insertions.
  let front = [slide(0, 0)];
  while (!front.some(isDone) && front.length <= mostEdits) {
    const last = front;
    front = Array.from({ length: last.length + 1 }, (_, k) => {
      const [removing, adding] = [last[k - 1], last[k]];
      return !removing || (adding && removing.x < adding.x)
        ? slide(adding.x, adding.y + 1, adding)
        : slide(removing.x + 1, removing.y, removing);
    });
  }
  let path = front.find(isDone);
  if (!path) return [...old.map((_, x) => ({ old: x })), ...now.map((_, y) => ({ now: y }))];

  /** @type {DiffLine[]} */
  const lines = [];
  for (; path; path = path.from) {
    const from = path.from ?? { x: 0, y: 0 };
    let { x, y } = path;
    while (x > from.x && y > from.y) lines.push({ old: --x, now: --y });
    if (x > from.x) lines.push({ old: from.x });
    else if (y > from.y) lines.push({ now: from.y });
  }
  return lines.reverse();
}

/**
 * A line in colour. If it only adds to the line that it replaces, the addition is marked.
 * @param {string} line
 * @param {string} replaced
 */
function highlightAddition(line, replaced) {
  let start = 0;
  let kept = 0;
  while (start < replaced.length && line[start] === replaced[start]) start++;
  while (
    start + kept < replaced.length &&
    line[line.length - 1 - kept] === replaced[replaced.length - 1 - kept]
  )
    kept++;
  if (start + kept < replaced.length * 0.8 || start + kept >= line.length) return highlight(line);
  const end = line.length - kept;
  const added = html("mark", {}, highlight(line.slice(start, end)));
  return [...highlight(line.slice(0, start)), added, ...highlight(line.slice(end))];
}

/**
 * Long stretches with no change and no handle are folded.
 * @param {string[]} old
 * @param {string[]} now
 * @param {Map<number, string[]>} names Of the handles that point to a line of `now`, from 1.
 */
function drawDiff(old, now, names) {
  const context = 2;
  // A choice's place in the script has a line of its own, which says nothing new.
  const lines = compareLines(old.map(withoutNumbering), now.map(withoutNumbering)).filter(
    ({ old: x = 0, now: y }) => !(y === undefined ? old[x] : now[y]).startsWith("#loc"),
  );
  /** @param {number} at */
  const draw = (at) => {
    const { old: x, now: y } = lines[at];
    if (y === undefined) return codeLine("−", highlight(old[x ?? 0]), "removed");
    const above = lines[at - 1];
    const isSwap = x === undefined && above?.old !== undefined && above.now === undefined;
    const chips = (names.get(y + 1) ?? []).map((name) => html("span", { class: "chip" }, name));
    const parts = isSwap ? highlightAddition(now[y], old[above.old ?? 0]) : highlight(now[y]);
    const row = x === undefined ? codeLine(`+ ${y + 1}`, parts, "added") : codeLine(y + 1, parts);
    row.lastElementChild?.append(...chips);
    return configure(row, { "data-line": y + 1 });
  };

  const matters = lines.map(
    ({ old: x, now: y }) => x === undefined || y === undefined || names.has(y + 1),
  );
  /** @param {number} at */
  const isShown = (at) => matters.slice(Math.max(0, at - context), at + context + 1).includes(true);
  const rows = [];
  for (let at = 0; at < lines.length; ) {
    /** @type {number[]} */
    const hidden = [];
    while (at < lines.length && !isShown(at)) hidden.push(at++);
    if (hidden.length > context) {
      const unfold = () => {
        fold.parentElement?.focus({ preventScroll: true });
        fold.replaceWith(...hidden.map(draw));
      };
      /** @type {HTMLElement} */
      const fold = html(
        "button",
        { class: "fold", click: unfold },
        `${hidden.length} unchanged lines`,
      );
      rows.push(fold);
    } else {
      rows.push(...hidden.map(draw));
    }
    if (at < lines.length) rows.push(draw(at++));
  }
  return html("div", { id: "diff", class: "code", tabindex: -1 }, rows);
}
