// Joining a live class, and leaving it.
import { offer, offerWithoutSaving } from "./actions.js";
import { one, speak } from "./dom.js";
import { ask, on } from "./server.js";

/** The class may take some seconds to answer, or not to. */
async function askClass(request, fields) {
  const button = one("#live-class-card button");
  button.setAttribute("aria-disabled", "true");
  try {
    await ask(request, fields);
  } finally {
    button.removeAttribute("aria-disabled");
  }
  one("#live-class").focus();
}

offer({ joinClass: (fields) => askClass("join_class", fields) });
offerWithoutSaving({ leaveClass: (fields) => askClass("leave_class", fields) });

let wasLate = false;
on("live-class", () => {
  const state = one("#live-class")?.dataset.state;
  if (state === "waiting" || wasLate === (state === "late")) return;
  wasLate = state === "late";
  speak(one("#live-class-card h2").textContent);
});
