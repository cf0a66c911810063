const NAME = /^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$/;

/** Says what is wrong with a client's name or an attribute's value, or nothing if it is fine. */
export function nameProblem(name: string): string | undefined {
  if (name === "all") return '"all" is reserved for broadcasts';
  if (NAME.test(name)) return undefined;
  return "use 1 to 64 letters, digits, dots, hyphens and underscores, beginning with a letter or digit";
}

/** A message's id: unique for ever, and the same each time that message is sent, logged or delivered. */
export function messageId(sender: string, stream: Uint8Array, number: number): string {
  const streamHex = Array.from(stream, (byte) => byte.toString(16).padStart(2, "0")).join("");
  return `${sender}/${streamHex}/${number}`;
}
