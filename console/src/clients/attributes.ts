// A client's attributes are free text. placeholders.ts restricts those that a role puts into a topic.
import type { pb } from "../../../proto/ts/server.ts";
import { invalid, quote } from "../problem.ts";

const MOST_ATTRIBUTES = 32;
const NAME_CHARACTERS = 64;
const VALUE_CHARACTERS = 256;
const UNPRINTABLE = /[\p{Cc}\p{Surrogate}\u2028\u2029]/u;

/** As a record holds them. */
export type Attributes = readonly pb.Header.$Properties[];

export function toObject(attributes: Attributes): Record<string, string> {
  return Object.fromEntries(attributes.map(({ name, value }) => [name, value]));
}

export function attributeValue(attributes: Attributes, name: string): string | undefined {
  return attributes.find((attribute) => attribute.name === name)?.value ?? undefined;
}

/** macOS writes `ü` as two code points and a keyboard types it as one, so text is kept in one form, NFC. */
export function checkText(what: string, given: string, limit: number): string {
  // Composing joins at most four code points, so longer text need not be looked at.
  const text = given.length > 4 * limit ? given : given.normalize("NFC");
  if (text.length > limit)
    throw invalid(`${quote(text)} cannot be ${what}: the limit is ${limit} characters`);
  if (UNPRINTABLE.test(text))
    throw invalid(
      `${quote(text)} cannot be ${what}: it holds a line break, a control character or broken Unicode`,
    );
  return text;
}

function attributeNameProblem(name: string): string | undefined {
  if (name === "" || name !== name.trim()) return "it is empty, or has a space at one end";
  if (name.includes("=")) return "= stands between a name and its value";
  return name === "__proto__" ? "JavaScript gives it a meaning of its own" : undefined;
}

export function checkAttributeName(given: string): string {
  const name = checkText("an attribute's name", given, NAME_CHARACTERS);
  if (name === "client")
    throw invalid('an attribute cannot be called "client": roles use {client} for the name');
  const problem = attributeNameProblem(name);
  if (problem) throw invalid(`${quote(name)} cannot be an attribute's name: ${problem}`);
  return name;
}

function checkAttribute(givenName: string, value: string): { name: string; value: string } {
  const name = checkAttributeName(givenName);
  return { name, value: checkText(`the value of ${name}`, value, VALUE_CHARACTERS) };
}

function checkCount({ length }: readonly unknown[]): void {
  if (length > MOST_ATTRIBUTES) throw invalid(`a client may have up to ${MOST_ATTRIBUTES} attributes`);
}

export function checkAttributes(given: Record<string, string>): pb.Header.$Properties[] {
  const entries = Object.entries(given);
  checkCount(entries);
  const attributes = entries.map(([name, value]) => checkAttribute(name, value));
  if (new Set(attributes.map(({ name }) => name)).size < attributes.length)
    throw invalid("two attributes have the same name, with its accents encoded in different ways");
  return attributes;
}

/** Gives the function that sets these attributes, removes those that are `null`, and leaves the others. */
export function checkPatch(
  patch: Record<string, string | null>,
): (present: Attributes) => pb.Header.$Properties[] {
  const entries = Object.entries(patch);
  const set = checkAttributes(
    Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== null)),
  );
  const removed = new Set(
    entries.filter(([, value]) => value === null).map(([name]) => checkAttributeName(name)),
  );
  return (present) => {
    const kept = present.filter(({ name }) => !removed.has(name ?? ""));
    const patched = [...new Map([...kept, ...set].map((attribute) => [attribute.name, attribute])).values()];
    checkCount(patched);
    return patched;
  };
}

/** Reads the `NAME=VALUE` of a search. */
export function parsePair(pair: string): { name: string; value: string } {
  const at = pair.indexOf("=");
  if (at < 0) throw invalid(`"where" takes NAME=VALUE, such as site=leeds, and not ${quote(pair)}`);
  return checkAttribute(pair.slice(0, at), pair.slice(at + 1));
}
