// The view of one step: its handles, its matchers, and what it did to the payload.

/**
 * @param {Handle} handle
 * @param {boolean} isInDiff Whether its lines are those of the payload that is shown.
 * @returns {Child[]}
 */
function listHeld({ count = 0, items = [] }, isInDiff) {
  if (count === 0) return [html("span", { class: "faint" }, "nothing")];
  const rows = items.map(({ text, line }) => {
    const jump = () => {
      const find = () => document.querySelector(`#diff [data-line="${line}"]`);
      if (!find()) for (const fold of byId("diff").querySelectorAll("button")) fold.click();
      find()?.scrollIntoView({ block: "center" });
      find()?.animate([{ background: colour(0) }, {}], 1200);
    };
    return html(
      "div",
      {},
      html("code", {}, highlight(text)),
      " ",
      isInDiff && line > 0 && link(jump, `line ${line}`),
    );
  });
  return [
    ...rows,
    count > items.length && html("div", { class: "faint" }, `and ${count - items.length} more`),
  ];
}

/**
 * @param {ScriptPane} script
 * @param {Handle[]} handles Some of the chosen step's.
 */
function drawHandles(script, handles) {
  const at = script.chosen;
  const step = script.steps[at];
  /** @param {Handle} handle */
  const describe = (handle) => {
    const { consumedBy: consumer, consumedWith: cause } = handle;
    if (consumer === undefined) return listHeld(handle, true);
    const place = script.steps[consumer].place;
    const where =
      consumer === at
        ? "this step"
        : link(
            () => script.onChoice(consumer),
            `step ${consumer + 1}`,
            place && `, line ${place.line}`,
          );
    const before = consumer === at && step.before.find(({ name }) => name === handle.name);
    const death = html(
      "div",
      { class: "consumed" },
      cause ? `died with ${cause}, consumed by ` : "consumed by ",
      where,
    );
    return [...(before ? listHeld(before, false) : []), death];
  };
  const rows = handles.map((handle) => [
    html("code", { class: "value" }, handle.name),
    handle.isOperand ? "operand" : handle.isResult ? "result" : "in scope",
    describe(handle),
  ]);
  return rows.length > 0
    ? configure(table(["Handle", "Role", "Holds"], rows), { class: "table handles" })
    : note("None.");
}

/**
 * @param {ScriptPane} script
 * @param {Step} step
 */
function drawMatchers(script, step) {
  const rows = step.matchers.map((matcher) => {
    // The sizes that a comparison saw tell why it went as it did.
    const values = matcher.handles.flatMap(({ name, items = [] }) =>
      items
        .filter(({ line }) => line === 0)
        .map(({ text }) => `${name} = ${text.replace(/ : \w+$/, "")}`),
    );
    const indent = `padding-left: ${matcher.depth - step.depth - 1}em`;
    return [
      [
        html("div", { class: "step", style: indent }, script.describe(matcher, [])),
        values.length > 0 && html("div", { class: "faint" }, `last with ${values.join(", ")}`),
      ],
      html(
        "span",
        { class: matcher.passed ? "" : "consumed" },
        `${matcher.passed} of ${formatCount(matcher.tried, "op")}`,
      ),
      matcher.place && link(() => script.showSource(matcher.place), `line ${matcher.place.line}`),
    ];
  });
  return configure(table(["Matcher's step", "Let through", "Where"], rows), { id: "matchers" });
}

/**
 * @param {Report} report
 * @param {Step} step
 */
function drawPayload(report, step) {
  const last = step.after ? (step.payloadAfter ?? null) : step.payloadBefore;
  if (step.payloadBefore === null || last === null)
    return [
      note(
        "The page has no room for more versions of this payload. ",
        html("code", {}, "heddle apply"),
        " prints the last.",
      ),
    ];
  const [old, now] = [step.payloadBefore, last].map((version) =>
    report.payloads[version].map((line) => report.lines[line]),
  );

  /** @type {Map<number, string[]>} */
  const names = new Map();
  for (const { name, items = [], isOperand, isResult } of step.after ?? step.before)
    for (const { line } of isOperand || isResult ? items : [])
      names.set(line, [...(names.get(line) ?? []), name]);
  const remark = !step.after
    ? "This is the payload as the step found it."
    : last === step.payloadBefore && "The step left it as it was.";
  return [remark && note(remark), drawDiff(old, now, names)];
}

/**
 * @param {ScriptPane} script
 * @returns {Child[]}
 */
function drawStep(script) {
  const step = script.steps[script.chosen];
  if (!step) return [note("No step ran.")];
  const functions = script.functions[script.chosen];
  // Where a step failed, any handle may be the reason.
  const own = step.after?.filter((handle) => handle.isOperand || handle.isResult) ?? step.before;
  const others = step.after?.filter((handle) => !own.includes(handle)) ?? [];
  return [
    html("h2", { class: "step" }, script.describe(step, step.before)),
    note(
      `Step ${script.chosen + 1} of ${script.steps.length}`,
      step.place && `, at ${script.formatPlace(step.place)}`,
      functions.length > 0 && `, in ${functions.join(", ")}`,
    ),
    step.matchers.length > 0 && drawMatchers(script, step),
    html("h3", {}, step.after ? "Its handles" : "The handles before it"),
    drawHandles(script, own),
    html("h3", {}, "Payload"),
    ...drawPayload(script.report, step),
    ...(others.length > 0
      ? [html("h3", {}, "The other handles, after it"), drawHandles(script, others)]
      : []),
  ];
}
