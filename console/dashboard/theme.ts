const KEY = "edgeseal-theme";
const systemDark = matchMedia("(prefers-color-scheme: dark)");

/** Fired at the window, for canvases, which CSS does not repaint. */
export const THEME_CHANGED = "edgeseal:theme";

function apply(theme: string | null): void {
  document.documentElement.style.colorScheme = theme ?? "";
  dispatchEvent(new Event(THEME_CHANGED));
}

export function startTheme(): void {
  apply(localStorage.getItem(KEY));
  systemDark.addEventListener("change", () => apply(localStorage.getItem(KEY)));
}

/** Switching back to the system's theme follows the system again. */
export function switchTheme(): void {
  const system = systemDark.matches ? "dark" : "light";
  const next = (localStorage.getItem(KEY) ?? system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  apply(localStorage.getItem(KEY));
}
