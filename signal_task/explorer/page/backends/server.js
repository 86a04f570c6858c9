// The server as the backend, and news of its runs.

import { boot } from "../boot.js";
import { pause } from "../lists.js";
import { change, page } from "../state.js";

const MAX_REQUEST_BYTES = 4096;
const TOKEN = new URLSearchParams(location.search).get("token");
// In milliseconds. A Turing machine's long run keeps the server busy for a while.
const PATIENCE = 10_000 + 5 * (boot.twin?.limit ?? 0) * boot.state.models.length;
const NO_SERVER = "The server does not answer. Is signal-task explore still running?";
let [restarted, updates] = [false, 0];

// A search may take long, so there it is `watch` that notices a server that hangs.
async function post(route, body = {}) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-Server": boot.state.server },
    body: JSON.stringify(body),
  };
  if (new Blob([options.body]).size > MAX_REQUEST_BYTES)
    return { error: `This text is too long: ${boot.tooLong}.` };
  const signal = route === "wrong" ? null : AbortSignal.timeout(PATIENCE);
  const reply = await fetch(`api/${route}?token=${encodeURIComponent(TOKEN)}`, {
    ...options,
    signal,
  })
    .then((response) => response.json())
    .catch(() => ({ error: NO_SERVER }));
  if (!restarted && (reply.restarted || reply.error === NO_SERVER))
    change({ trouble: reply.error, search: null });
  restarted ||= reply.restarted;
  return reply;
}

async function update(route, body) {
  const mine = ++updates;
  const reply = await post(route, body);
  if (restarted || reply.error === NO_SERVER) return;
  if (reply.error) change({ notice: reply.error });
  else if (mine === updates || route !== "state")
    change({ runs: reply, trouble: "", search: page.search && (reply.search ?? page.search) });
}

// Slowly when all is quiet: another tab may start a run, and the server may restart.
async function watch() {
  for (let quiet = 0; !restarted; quiet++) {
    await pause(200);
    if (page.search || page.runs.models.some(({ run }) => run && !run.outcome) || quiet % 5 === 4)
      await update("state");
  }
}

export const models = {
  run: (input, step) => post("run", { input, step }),
  random: () => post("random"),
  wrong: (model, step, input) => post("wrong", { model, step, input }),
  cancel: () => update("cancel"),
  update,
};
watch();
