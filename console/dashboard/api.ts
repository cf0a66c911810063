import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { Api, ApiError, type Scope, type Token } from "../api/index.ts";

/** Relative to the page, so that the console works under any path. */
export const consoleUrl = new URL(".", location.href).href;
export const api = new Api(consoleUrl);

export const LOGGED_OUT = "edgeseal:logged-out";
export const Session = createContext<Token | undefined>(undefined);

export function hasScope(token: Token | undefined, scope: Scope): boolean {
  return token?.scopes.some((held) => held === "admin" || held === scope) ?? false;
}

export function useScope(scope: Scope): boolean {
  return hasScope(useContext(Session), scope);
}

/** The widest filter that this token may read, as a first choice. */
export function useReadFilter(): string {
  return useContext(Session)?.read[0] ?? "#";
}

/** A sentence for the page. An ended session also brings the login form back. */
export function explain(error: unknown): string {
  if (error instanceof ApiError && error.problem.status === 401) dispatchEvent(new Event(LOGGED_OUT));
  if (error instanceof TypeError) return "The console cannot be reached. Check that it is running.";
  const text = error instanceof Error ? error.message : String(error);
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}
