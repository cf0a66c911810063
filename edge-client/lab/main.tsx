import { render } from "preact";
import { Lab } from "./lab.ts";
import { App } from "./views/app.tsx";

// Drawing shares a thread with what is being timed.
const REDRAW_MS = 200;

let redrawDue = false;

const lab = new Lab(() => {
  if (!redrawDue) setTimeout(draw, REDRAW_MS);
  redrawDue = true;
});

function draw(): void {
  redrawDue = false;
  render(<App lab={lab} />, document.getElementById("app") as HTMLElement);
}

draw();
lab.start();
