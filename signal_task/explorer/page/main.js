// Starts the page. Served and written pages differ only in who runs the model.

import { boot } from "./boot.js";
import { page, start } from "./state.js";
import { drawPage } from "./views/page.js";

const BACKENDS = {
  server: () => import("./backends/server.js"),
  local: () => import("./backends/local.js"),
  stored: () => import("./backends/stored.js"),
};

const { models } = await BACKENDS[boot.backend]();
// The console can then ask the models, as in `await backend.run("BABC", null)`.
Object.assign(globalThis, { backend: models, page });
start(models, drawPage);
