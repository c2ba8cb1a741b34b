// What a step in a lesson or a message can ask for, beyond what the page's own controls do.
import { offerWithoutSaving } from "./actions.js";
import { one } from "./dom.js";

offerWithoutSaving({ openPopover: ({ id }) => one(`#${id}`)?.showPopover() });
