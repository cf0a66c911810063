import { render } from "preact";
import { ignore } from "../src/waiting.ts";
import { Device } from "./device.ts";
import { App } from "./views/app.tsx";

// A backlog changes the state thousands of times a second.
const REDRAW_MS = 50;
const USUAL_TITLE = document.title;

let redrawDue = false;

const device = new Device(() => {
  if (!redrawDue) setTimeout(draw, REDRAW_MS);
  redrawDue = true;
});

function draw(): void {
  redrawDue = false;
  const title = device.running?.page.title ?? USUAL_TITLE;
  if (document.title !== title) document.title = title;
  render(<App device={device} />, document.getElementById("app") as HTMLElement);
}

addEventListener("hashchange", () => device.open(location.hash));
addEventListener("storage", () => device.onStorage());
addEventListener("focus", () => device.onVisible());
document.addEventListener("visibilitychange", () => document.hidden || device.onVisible());
// Browsers refuse this on plain http and on an untrusted certificate. The page then needs the network to load.
navigator.serviceWorker?.register("service-worker.js").catch(ignore);

draw();
device.open(location.hash);
