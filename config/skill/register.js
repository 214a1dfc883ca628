// Lets a person steer this session from their phone. `crewline hook install` writes this file.

/** @type {{ listen: string[], hook: string[] }} */
const COMMANDS = { listen: [], hook: [] };
const RETRY_MS = 2000;
const STOPPING_MS = 5000;
const SUBMITTING_MS = 200;

/**
 * @typedef {object} Turn
 * @property {string} [id] Set while a turn runs.
 * @property {boolean} starting Words were given to an idle session, whose turn has no id yet.
 * @property {boolean} stopping
 * @property {string} folder Set in an interactive session.
 * @property {number} calls How many of its tool calls are under way.
 * @property {string[]} held Words for it. Once submitted they would outlive a stop, so they wait here for a call to end.
 * @property {string[]} background The work that it has left running, which includes a command that an abort has cut off.
 * @property {string[]} killed Such work that the last stop has ended.
 * @property {() => void} wake
 */

/**
 * Runs `crewline listen` for whichever session this terminal has, which /clear and /resume change.
 * @param {any} $
 * @param {Turn} turn
 */
async function listen($, turn) {
  for (;;) {
    let rest = "";
    const argv = [...COMMANDS.listen, "--session", await $.session.id()];
    for await (const output of $.process.spawn({ argv })) {
      if (output.stream !== "stdout") continue;
      const lines = (rest + output.text).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) await obey($, turn, JSON.parse(line));
    }
    await $.clock.sleep(RETRY_MS);
  }
}

/**
 * @param {any} $
 * @param {Turn} turn
 * @param {{ stop?: boolean, text?: string }} instruction
 */
async function obey($, turn, { stop, text }) {
  for (let waited = 0; stop && turn.starting && waited < STOPPING_MS; waited += 50) await $.clock.sleep(50);
  if (stop) {
    Object.assign(turn, { stopping: true, held: [] });
    if (!turn.id) await finishStop($, turn);
  }
  if (text) turn.held.push(text);
  if (stop || !(turn.id || turn.starting)) turn.wake();
}

/**
 * @param {any} $
 * @param {unknown} why
 */
function complain($, why) {
  $.ui.log(`crewline: ${why}`);
}

/**
 * Aborts the turn, or submits the words that are held, each time that it is woken. A turn's own hooks may do neither.
 * @param {any} $
 * @param {Turn} turn
 */
async function steer($, turn) {
  for (;;) {
    await new Promise((resolve) => (turn.wake = () => resolve(undefined)));
    if (turn.stopping && turn.id) {
      $.turn.abort({ turnId: turn.id }).catch((/** @type {unknown} */ why) => complain($, why));
    } else if (turn.held.length) {
      turn.starting = !turn.id;
      $.prompt.submit({ text: turn.held.splice(0).join("\n\n"), asUser: true, wait: false }).catch((/** @type {unknown} */ why) => {
        turn.starting = false;
        complain($, why);
      });
    }
  }
}

/**
 * Left alone, work in the background would run on, and its end would wake the model.
 * @param {any} $
 * @param {Turn} turn
 */
async function finishStop($, turn) {
  turn.killed = turn.background.splice(0);
  // One that has ended since is an error.
  for (const task of turn.killed) await $.tool.call({ tool: "TaskStop", task_id: task }).catch(() => {});
  await report($, "TurnStopped", turn.folder);
  turn.stopping = false;
}

/**
 * No hook fires for a turn that is cut short, so the bridge is told from here.
 * @param {any} $
 * @param {string} name
 * @param {string} cwd
 */
async function report($, name, cwd) {
  const event = { hook_event_name: name, session_id: await $.session.id(), cwd };
  await $.process.run(COMMANDS.hook, { stdin: JSON.stringify(event) });
}

/** @param {(...parts: any[]) => void} on */
export function register(on) {
  /** @type {Turn} */
  const turn = { starting: false, stopping: false, folder: "", calls: 0, held: [], background: [], killed: [], wake() {} };

  on("session.start", (/** @type {any} */ $, /** @type {any} */ event, /** @type {Function} */ next) => {
    if (event.isInteractive && !turn.folder) {
      turn.folder = event.cwd;
      Promise.all([steer($, turn), listen($, turn)]).catch((why) => complain($, why));
    }
    return next(event);
  });

  on("turn.start", (/** @type {any} */ $, /** @type {any} */ event, /** @type {Function} */ next) => {
    if (!event.agentId) {
      Object.assign(turn, { id: event.turnId, starting: false });
      // What an earlier prompt left running, such as a server, is no part of this turn.
      if (!event.text?.startsWith("<task-notification>")) turn.background = [];
      // The news that a subagent was killed would set the model to work again.
      else if (turn.killed.some((task) => event.text.includes(task))) Object.assign(turn, { stopping: true }).wake();
    }
    return next(event);
  });

  on("tool.call", async (/** @type {any} */ $, /** @type {any} */ event, /** @type {Function} */ next) => {
    if (event.agentId) return next(event);
    turn.calls += 1;
    try {
      const done = await next(event);
      const task = done.result?.backgroundTaskId ?? (done.result?.isAsync && done.result.agentId);
      if (task) turn.background.push(task);
      return done;
    } finally {
      turn.calls -= 1;
      if (!turn.calls && !turn.stopping && turn.held.length) {
        turn.wake();
        // So that they arrive with this call's result.
        await $.clock.sleep(SUBMITTING_MS);
      }
    }
  });

  on("turn.complete", async (/** @type {any} */ $, /** @type {any} */ event, /** @type {Function} */ next) => {
    if (turn.folder && event.turnId === turn.id) {
      const isCutShort = event.isAborted || (event.reason === "answer" && !event.answer);
      if (turn.stopping) await finishStop($, turn);
      else if (isCutShort) await report($, "TurnInterrupted", turn.folder);
      Object.assign(turn, { id: undefined, stopping: false });
      turn.wake();
    }
    return next(event);
  });
}
