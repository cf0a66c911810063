// Filters for `Scene.filterFrames`.
import { wire } from "../../proto/ts/wire.ts";
import { until } from "../support/system.ts";

export const {
  FRAME_KIND_CONTROL: CONTROL,
  FRAME_KIND_DATA: DATA,
  FRAME_KIND_WELCOME: WELCOME,
} = wire.FrameKind;

/** Replaces the next frame of a kind that goes that way. Resolves when it has. */
export async function replaceNext(relay, way: "up" | "down", kind: number, replace): Promise<void> {
  let done = false;
  relay[way] = (frame, socket) => {
    if (done || frame[0] !== kind) return [frame];
    done = true;
    return replace(frame, socket);
  };
  await until(() => done, `a frame of kind ${kind} to go ${way}`);
}

/**
 * After the next welcome, loses the control frames that go that way: the confirmation going up, or its answer coming
 * down. Resolves when one is lost, with a function that lets all pass again.
 */
export async function loseConfirmation(relay, way: "up" | "down"): Promise<() => void> {
  let [welcomed, lost] = [false, false];
  for (const direction of ["up", "down"]) {
    relay[direction] = (frame) => {
      welcomed ||= frame[0] === WELCOME;
      if (!welcomed || direction !== way || frame[0] !== CONTROL) return [frame];
      lost = true;
      return [];
    };
  }
  await until(() => lost, `a control frame to go ${way}`);
  return () => {
    relay.up = relay.down = (frame) => [frame];
  };
}
