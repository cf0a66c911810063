/** Runs the tasks of each key one after another. Nothing is kept for a key that has no task. */
export function createKeyedSerial(): <Result>(key: string, task: () => Promise<Result>) => Promise<Result> {
  const lasts = new Map<string, Promise<unknown>>();
  return (key, task) => {
    const result = (lasts.get(key) ?? Promise.resolve()).then(task);
    const forget = (): void => {
      if (lasts.get(key) === last) lasts.delete(key);
    };
    const last = result.then(forget, forget);
    lasts.set(key, last);
    return result;
  };
}
