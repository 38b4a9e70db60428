// The view of the tiles over the matrices, in the order that blocks take them.

/**
 * @typedef {object} Visit
 * @property {number} block
 * @property {number} wave
 * @property {number} row
 * @property {number} column
 * @property {number} kStart
 * @property {number} kEnd
 * @property {string} batch
 */

/**
 * In the order that they start. The GPU is taken to start blocks by their numbers.
 * @param {Kernel} kernel
 * @param {Tiles} tiles
 * @returns {Visit[]}
 */
function orderVisits(kernel, tiles) {
  return tiles.visits
    .map(([block, turn, row, column, kStart, kEnd, batch]) => {
      const wave = kernel.isPersistent ? turn : Math.floor(block / kernel.estimate.waveTiles);
      const end = Math.min(kEnd, tiles.product?.depth ?? 0);
      return { block, wave, row, column, kStart, kEnd: end, batch: batch.join(", ") };
    })
    .sort((a, b) => a.wave - b.wave || a.block - b.block);
}

/**
 * Whether the tiles cover a product that the kernel works on further, and not its result.
 * @param {Tiles} tiles
 */
function isIntermediate({ product, size, resultSize = size }) {
  return Boolean(product?.chained) || size[1] !== resultSize[1];
}

/**
 * What the kernel does that the picture leaves out.
 * @param {Flow} flow
 * @param {Tiles} tiles
 */
function describeUndrawn({ writes, reducedShape }, tiles) {
  const { product, result, size, resultSize = size } = tiles;
  const others = writes.filter((name) => name !== result && `${name}ᵀ` !== result);
  const further = product?.chained
    ? `multiplies its rows by ${product.chained}`
    : "reduces its rows";
  return [
    product?.isImplicit &&
      `The left matrix is not stored in this shape: its tiles are gathered from ${product.a}.`,
    isIntermediate(tiles) &&
      `Each block then ${further}, which gives ${result}: ${formatShape(resultSize)}.`,
    !product && reducedShape && `A block reduces register tiles of ${formatShape(reducedShape)}.`,
    others.length > 0 && `The kernel also writes ${others.join(", ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** One batch's matrices: A to the left of the result, and B above it. K is not to scale. */
class TilePicture {
  /**
   * @param {Tiles} tiles
   * @param {Visit[]} visits
   * @param {(visit: Visit) => void} choose
   */
  constructor(tiles, visits, choose) {
    const { shape, size, product } = (this.tiles = tiles);
    this.batch = visits[0].batch;
    this.band = product ? 84 : 0;
    this.corner = product ? this.band + 34 : 24;
    const reached = [
      Math.max(...visits.map(({ row }) => row)) + shape[0],
      Math.max(...visits.map(({ column }) => column)) + shape[1],
    ];
    const room = [400, 560];
    const scale = Math.min(room[0] / reached[0], room[1] / reached[1], 96 / Math.min(...shape));
    // A thin tile is drawn thicker, so that each of its parts has room for a number.
    const parts = product?.parts ?? 1;
    const [wanted, most] = [
      [22, 24 * parts],
      [room[0], shape[1] < shape[0] || parts > 1 ? 720 : room[1]],
    ];
    this.scale = reached.map((extent, dim) =>
      Math.max(scale, Math.min(wanted[dim] / shape[dim], most[dim] / extent)),
    );
    this.cellHeight = shape[0] * this.scale[0];
    this.cellWidth = shape[1] * this.scale[1];
    const [height, width] = reached.map(
      (extent, dim) => Math.min(extent, size[dim]) * this.scale[dim],
    );
    const [fullHeight, fullWidth] = reached.map((extent, dim) => extent * this.scale[dim]);

    const cells = visits.map((visit) => {
      const [start, length] = this.getShare(visit);
      const [x, y] = this.locate(visit);
      const props = {
        class: this.cellWidth > 6 && this.cellHeight > 2 ? "tile" : "",
        fill: colour(visit.wave),
        pointerenter: () => choose(visit),
      };
      return box(x + start * this.cellWidth, y, length * this.cellWidth, this.cellHeight, props);
    });
    const centres = visits.map((visit) => {
      const [start, length] = this.getShare(visit);
      const [x, y] = this.locate(visit);
      return [
        x + (start + length / 2) * this.cellWidth,
        y + this.cellHeight / 2,
        length * this.cellWidth,
      ];
    });
    // A part that starts further along K starts the order anew.
    const order = centres.filter((_, at) => parts === 1 || visits[at].kStart === 0);
    this.marks = svg("g", { class: "overlay" });
    this.element = picture(
      "The tiles of the result, in order",
      this.corner + Math.max(fullWidth + 4, 220),
      this.corner + fullHeight + 28,
      product && this.drawOperands(product, height, width),
      cells,
      // What lies past the matrices' edges is faded.
      box(this.corner + width + 1, 24, fullWidth - width + 1, this.corner - 23 + height, {
        class: "overhang",
      }),
      box(24, this.corner + height + 1, this.corner - 22 + fullWidth, fullHeight - height + 1, {
        class: "overhang",
      }),
      svg(
        "g",
        { class: "overlay" },
        order.length <= 2048 &&
          svg("polyline", { class: "order", points: order.map(([x, y]) => `${x},${y}`).join(" ") }),
        centres.map(
          ([x, y, room], at) =>
            this.cellHeight >= 12 && room >= 22 && label(x, y, visits[at].block, "small halo"),
        ),
        box(this.corner, this.corner, width, height, { class: "edge" }),
      ),
      label(
        this.corner,
        this.corner + fullHeight + 16,
        `${isIntermediate(tiles) ? "the product" : tiles.result}: ${formatShape(size)}`,
        "start",
      ),
      this.marks,
    );
  }

  /** @param {Visit} visit */
  locate({ row, column }) {
    return [this.corner + column * this.scale[1], this.corner + row * this.scale[0]];
  }

  /**
   * Where its part of K starts and how long it is, as shares of the whole.
   * @param {Visit} visit
   */
  getShare({ kStart, kEnd }) {
    const depth = this.tiles.product?.depth;
    return depth ? [kStart / depth, Math.max(0, kEnd - kStart) / depth] : [0, 1];
  }

  /**
   * @param {Product} product
   * @param {number} height
   * @param {number} width
   */
  drawOperands({ a, b, step, depth }, height, width) {
    const { band, corner } = this;
    const [rows, columns] = this.tiles.size;
    const steps = Math.ceil(depth / step);
    const cuts = Array.from(
      { length: steps <= 24 ? Math.max(steps - 1, 0) : 0 },
      (_, at) => 24 + ((at + 1) * step * band) / depth,
    );
    return [
      box(24, corner, band, height, { class: "matrix" }),
      box(corner, 24, width, band, { class: "matrix" }),
      svg("path", {
        class: "cut",
        d: cuts.map((at) => `M${at} ${corner}v${height}M${corner} ${at}h${width}`).join(""),
      }),
      label(24 + band, corner - 26, a, "end"),
      label(24 + band, corner - 11, formatShape([rows, depth]), "end"),
      label(corner, 12, `${b}: ${formatShape([depth, columns])}`, "start"),
    ];
  }

  /** @param {Visit} visit */
  mark(visit) {
    const [x, y] = this.locate(visit);
    const [start, length] = this.getShare(visit).map((share) => share * this.band);
    const strips = [
      box(24 + start, y, length, this.cellHeight),
      box(x, 24 + start, this.cellWidth, length),
    ];
    fill(
      this.marks,
      this.band > 0 && svg("g", { fill: colour(visit.wave, 0.6) }, strips),
      box(x, y, this.cellWidth, this.cellHeight, { class: "cursor" }),
    );
  }
}

/**
 * @param {Kernel} kernel
 * @returns {Child[]}
 */
function drawTiles(kernel) {
  const tiles = kernel.tiles;
  if (!tiles?.visits.length)
    return [
      note(
        kernel.isOwnLaunch
          ? "No block both stored something and ended in the simulator's time."
          : "This kernel has no tile to work on at these sizes.",
      ),
    ];
  const { shape, product } = tiles;
  const visits = orderVisits(kernel, tiles);
  const frame = html("div");
  const readout = html("output", { id: "tile-readout" });
  const slider = html("input", { type: "range", min: 0, max: visits.length - 1, value: 0 });
  slider.addEventListener("input", () => choose(visits[slider.valueAsNumber]));
  /** @type {TilePicture | undefined} */
  let shown;

  /** @param {Visit} visit */
  function choose(visit) {
    if (shown?.batch !== visit.batch) {
      shown = new TilePicture(
        /** @type {Tiles} */ (tiles),
        visits.filter(({ batch }) => batch === visit.batch),
        choose,
      );
      fill(frame, shown.element);
    }
    shown.mark(visit);
    slider.valueAsNumber = visits.indexOf(visit);
    fill(
      readout,
      html("b", {}, `Block ${visit.block}, wave ${visit.wave + 1}: `),
      visit.batch && `batch ${visit.batch}, `,
      `rows ${formatRange(visit.row, shape[0])}, columns ${formatRange(visit.column, shape[1])}`,
      product &&
        visit.kEnd > visit.kStart &&
        `, K ${formatRange(visit.kStart, visit.kEnd - visit.kStart)}`,
    );
  }
  choose(visits[0]);

  const [all, parts] = [kernel.tileCount, product?.parts ?? 1];
  const undrawn = kernel.flow && describeUndrawn(kernel.flow, tiles);
  return [
    html(
      "h2",
      {},
      `${formatCount(Math.ceil(all / parts), "tile")} of ${formatShape(shape)}`,
      parts > 1 && `, each in ${parts} parts`,
      product && `, in steps of ${product.step} along K`,
    ),
    note(
      frame.querySelector(".halo") ? "A number is the block that takes the tile. " : "",
      frame.querySelector(".order")
        ? "A colour is a wave, and the line is the tiles' order."
        : "A colour is a wave.",
      parts > 1 && " A tile's parts of K are drawn side by side, and a later kernel adds them.",
      [tiles.result, product?.a, product?.b].some((name) => name?.endsWith("ᵀ")) &&
        " A matrix with a ᵀ is drawn transposed from how it lies in memory.",
      visits.some(({ batch }) => batch !== visits[0].batch) && " The slider reaches every batch.",
      kernel.isOwnLaunch && " A tile is the box around what a block stored in the simulator.",
      all > visits.length && ` Only the first ${formatNumber(visits.length)} are drawn.`,
    ),
    undrawn && note(undrawn),
    html("label", { class: "menu" }, "Tile", slider),
    readout,
    frame,
  ];
}
