// The view of which thread holds which element of a register tile.

/**
 * For each element, row by row, the first thread that holds it, and its number in that thread.
 * @param {Layout} layout
 */
function findHolders({ shape: [rows, columns], origins = [], offsets = [], holders }) {
  const threads = holders ? Int32Array.from(holders) : new Int32Array(rows * columns).fill(-1);
  const elements = new Int32Array(rows * columns);
  origins.forEach((origin, thread) =>
    offsets.forEach((offset, element) => {
      const at = (origin[0] + offset[0]) * columns + origin[1] + offset[1];
      if (threads[at] < 0) [threads[at], elements[at]] = [thread, element];
    }),
  );
  return { threads, elements };
}

/**
 * A warp has a hue, and its neighbouring lanes differ in shade.
 * @param {number} thread
 * @param {number} warpSize
 */
function colourOfThread(thread, warpSize) {
  if (thread < 0) return "transparent";
  return colour(Math.floor(thread / warpSize), thread % 2 ? 0.5 : 0.34);
}

/**
 * The elements around one, each with its thread's number.
 * @param {Layout} layout
 * @param {Int32Array} threads
 * @param {Coord} cursor
 * @param {number} warpSize
 * @param {(to: Coord) => void} move
 */
function drawCloseUp({ shape }, threads, cursor, warpSize, move) {
  const [width, height, margin] = [25, 17, 30];
  const [rows, columns] = [Math.min(16, shape[0]), Math.min(24, shape[1])];
  const top = Math.min(cursor[0] - (cursor[0] % rows), shape[0] - rows);
  const left = Math.min(cursor[1] - (cursor[1] % columns), shape[1] - columns);
  const chosen = threads[cursor[0] * shape[1] + cursor[1]];
  const shapes = [];
  for (let column = 0; column < columns; column++)
    shapes.push(label(margin + (column + 0.5) * width, 9, left + column, "small faint"));
  for (let row = 0; row < rows; row++) {
    const y = 20 + row * height;
    shapes.push(label(margin - 6, y + height / 2, top + row, "small faint end"));
    for (let column = 0; column < columns; column++) {
      const x = margin + column * width;
      const thread = threads[(top + row) * shape[1] + left + column];
      const style = thread === chosen && thread >= 0 ? "held" : "";
      const click = () => move([top + row, left + column]);
      shapes.push(
        box(x, y, width - 1, height - 1, {
          fill: colourOfThread(thread, warpSize),
          class: style,
          click,
        }),
      );
      shapes.push(
        label(x + width / 2, y + height / 2, thread < 0 ? "" : thread, `small overlay ${style}`),
      );
    }
  }
  shapes.push(
    box(
      margin + (cursor[1] - left) * width - 1,
      19 + (cursor[0] - top) * height,
      width + 1,
      height + 1,
      { class: "cursor" },
    ),
  );
  const element = picture(
    "The threads of the elements nearby",
    margin + columns * width + 2,
    22 + rows * height,
    shapes,
  );
  return { element, frame: box(left, top, columns, rows, { class: "cursor" }) };
}

/**
 * @param {Layout} layout
 * @param {number} thread
 * @param {number} element
 * @param {number} warpSize
 */
function describeHolder({ origins }, thread, element, warpSize) {
  if (thread < 0) return "not stored by this block";
  const warp = Math.floor(thread / warpSize);
  const name = `thread ${thread} (warp ${warp}, lane ${thread % warpSize})`;
  if (!origins) return `stored by ${name}`;
  const others = origins.filter((origin) => `${origin}` === `${origins[thread]}`).length - 1;
  const rest = others > 0 ? `, and of ${formatCount(others, "other")}` : "";
  return `element ${element} of ${name}${rest}`;
}

/**
 * @param {Layout} layout
 * @param {number} warpSize
 * @returns {Child[]}
 */
function drawLayout(layout, warpSize) {
  const { shape, origins, offsets } = layout;
  const [rows, columns] = shape;
  const { threads, elements } = findHolders(layout);
  // A pixel for each element.
  const canvas = html("canvas", { width: columns, height: rows });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  threads.forEach((thread, at) => {
    pen.fillStyle = colourOfThread(thread, warpSize);
    pen.fillRect(at % columns, Math.floor(at / columns), 1, 1);
  });

  const overlay = svg("svg", { viewBox: `0 0 ${columns} ${rows}`, preserveAspectRatio: "none" });
  const readout = html("output", { id: "thread-readout" });
  const closeUp = html("div");
  /** @type {Coord} */
  let cursor = [0, 0];
  /** @param {Coord} to */
  const move = ([row, column]) => {
    cursor = [Math.max(0, Math.min(rows - 1, row)), Math.max(0, Math.min(columns - 1, column))];
    const at = cursor[0] * columns + cursor[1];
    const thread = threads[at];
    const held = thread < 0 ? [] : [...threads.keys()].filter((other) => threads[other] === thread);
    const d = held
      .map((other) => `M${other % columns} ${Math.floor(other / columns)}h1v1h-1z`)
      .join("");
    const { element, frame } = drawCloseUp(layout, threads, cursor, warpSize, move);
    fill(overlay, svg("path", { class: "held", d }), frame);
    fill(closeUp, element);
    fill(
      readout,
      html("b", {}, `Row ${cursor[0]}, column ${cursor[1]}: `),
      describeHolder(layout, thread, elements[at], warpSize),
    );
  };
  /** @param {PointerEvent} event */
  const point = ({ clientX, clientY }) => {
    const { top, left, width, height } = canvas.getBoundingClientRect();
    move([
      Math.floor(((clientY - top) / height) * rows),
      Math.floor(((clientX - left) / width) * columns),
    ]);
  };
  /** @param {KeyboardEvent} event */
  const keydown = (event) => {
    const by = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[
      event.key
    ];
    if (!by) return;
    event.preventDefault();
    const stride = event.shiftKey ? 8 : 1;
    move([cursor[0] + by[0] * stride, cursor[1] + by[1] * stride]);
  };
  move(cursor);

  const scale = Math.min(600 / columns, 260 / rows, 16);
  const [height, width] = shape.map((extent) => Math.max(extent * scale, 16));
  const style = `width: ${width}px; height: ${height}px`;
  const props = {
    id: "tile-map",
    style,
    tabindex: 0,
    role: "application",
    "aria-label": "The tile; arrow keys move",
    pointerdown: point,
    keydown,
  };
  return [
    html(
      "h2",
      {},
      origins && offsets
        ? `${formatShape(shape)} over ${formatCount(origins.length, "thread")}, ` +
            `with ${formatCount(offsets.length, "element")} each`
        : `${formatShape(shape)}, as the first block stored it in the simulator`,
    ),
    note(
      "A colour is a warp, and the marked elements are one " +
        "thread's. Click an element, or move with the arrow keys.",
    ),
    html("div", props, canvas, overlay),
    readout,
    closeUp,
  ];
}

/**
 * @param {Kernel} kernel
 * @param {Gpu} gpu
 * @returns {Child[]}
 */
function drawThreads(kernel, { warpSize }) {
  const layouts = kernel.layouts;
  if (layouts.length === 0)
    return [
      note(
        kernel.isOwnLaunch
          ? "The first block stored nothing, or too much to draw."
          : "This kernel holds no tile in registers.",
      ),
    ];
  const frame = html("div", {}, drawLayout(layouts[0], warpSize));
  const names = layouts.map(({ name }) => name);
  return [menu("Tile", names, (at) => fill(frame, drawLayout(layouts[at], warpSize))), frame];
}
