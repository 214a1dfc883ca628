// Lets a person steer this session from their phone. `crewline hook install` writes this file.

/** @type {{ listen: string[], hook: string[] }} */
const COMMANDS = { listen: [], hook: [] };
const RETRY_MS = 2000;
const STOPPING_MS = 5000;

/**
 * @typedef {object} Turn
 * @property {string} [id] Set while a turn runs.
 * @property {boolean} starting Words were given to an idle session, whose turn has no id yet.
 * @property {boolean} stopping
 * @property {string[]} leftRunning The commands that an abort has moved to the background.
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
  const complain = (/** @type {unknown} */ why) => $.ui.log(`crewline: ${why}`);
  for (let waited = 0; stop && turn.starting && waited < STOPPING_MS; waited += 50) await $.clock.sleep(50);
  if (stop && turn.id) {
    turn.stopping = true;
    $.turn.abort({ turnId: turn.id }).catch(complain);
  }
  if (!text) return;
  // Words that join a turn as it is aborted would be lost with it.
  for (let waited = 0; turn.stopping && waited < STOPPING_MS; waited += 50) await $.clock.sleep(50);
  turn.starting = !turn.id;
  $.prompt.submit({ text, asUser: true, wait: false }).catch(complain);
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
  const turn = { starting: false, stopping: false, leftRunning: [] };
  let folder = "";

  on("session.start", (/** @type {any} */ $, /** @type {any} */ event, /** @type {Function} */ next) => {
    if (event.isInteractive && !folder) {
      folder = event.cwd;
      listen($, turn).catch((why) => $.ui.log(`crewline: ${why}`));
    }
    return next(event);
  });

  on("turn.start", (/** @type {any} */ $, /** @type {any} */ event, /** @type {Function} */ next) => {
    if (!event.agentId) Object.assign(turn, { id: event.turnId, starting: false });
    return next(event);
  });

  on("tool.call", { tool: "Bash" }, async (/** @type {any} */ $, /** @type {any} */ event, /** @type {Function} */ next) => {
    const done = await next(event);
    if (turn.stopping && done.result?.backgroundTaskId) turn.leftRunning.push(done.result.backgroundTaskId);
    return done;
  });

  on("turn.complete", async (/** @type {any} */ $, /** @type {any} */ event, /** @type {Function} */ next) => {
    if (folder && event.turnId === turn.id) {
      // Left alone, such a command would run on, and its end would wake the model.
      for (const task of turn.leftRunning.splice(0)) await $.tool.call({ tool: "TaskStop", task_id: task });
      if (turn.stopping) await report($, "TurnStopped", folder);
      else if (event.isAborted || (event.reason === "answer" && !event.answer)) await report($, "TurnInterrupted", folder);
      Object.assign(turn, { id: undefined, stopping: false });
    }
    return next(event);
  });
}
