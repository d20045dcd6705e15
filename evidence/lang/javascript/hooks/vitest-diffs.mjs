// A reporter for Vitest that prints nothing. The JSON reporter, which comes after it, leaves out
// an error's diff, and the message alone shortens objects: "expected { a: 1, …(3) } to equal { a: 1, …(3) }".
function addDiffs(task) {
  for (const error of task?.result?.errors ?? []) {
    if (typeof error?.diff !== 'string' || typeof error.message !== 'string' || error.message.includes(error.diff)) continue;
    const message = `${error.message}\n${error.diff}`;
    if (typeof error.stack === 'string') error.stack = error.stack.replace(error.message, () => message);
    error.message = message;
  }
  task?.tasks?.forEach(addDiffs);
}

export default class {
  // Until Vitest 3.
  onFinished(files = []) {
    files.forEach(addDiffs);
  }

  onTestRunEnd(modules) {
    modules.forEach((module) => addDiffs(module.task));
  }
}
