// One of dltlab's commands, for somebody who has no terminal.
import { offer, offerWithoutSaving } from "./actions.js";
import { one } from "./dom.js";
import { bringUp } from "./panes.js";
import { ask } from "./server.js";

offer({
  async runCommand({ text, given }) {
    await ask("command", { text, given });
    one("#command-input").value = "";
  },
});

offerWithoutSaving({
  commandConsole({ text }) {
    bringUp("command");
    one("#command").value = text;
    one("#command").focus();
  },
});
