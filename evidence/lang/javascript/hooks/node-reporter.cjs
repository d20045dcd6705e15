// A reporter for `node --test` that writes to Gateloop's file and prints nothing.
'use strict';
const path = require('path');
const { events, describe, seal } = require('./node.cjs');

module.exports = async function* report(source) {
  const write = events();
  const titles = []; // of the open suites and tests, by depth
  const stderr = new Map();
  const reported = new Set(); // files that gave a result
  for await (const { type, data } of source) {
    if (type === 'test:stderr') {
      const file = path.resolve(data.file);
      stderr.set(file, ((stderr.get(file) || '') + data.message + '\n').slice(-4000));
    }
    if (type === 'test:plan' && data.nesting === 0 && !data.file) {
      // The last word on the tests. With --test-force-exit, the stream may never end.
      write({ end: true });
      seal(write.file, write.lines.join(''));
    }
    if (type === 'test:start') titles.splice(data.nesting, Infinity, data.name);
    if (type !== 'test:pass' && type !== 'test:fail') continue;

    const file = (data.file || '').startsWith('file:') ? require('url').fileURLToPath(data.file) : data.file;
    const error = data.details && data.details.error;
    const failed = type === 'test:fail';
    const skipped = data.skip !== undefined || data.todo !== undefined;
    const onlyCasesFail = failed && error?.failureType === 'subtestsFailed';
    const message = failed && !onlyCasesFail ? describe((error && error.cause) || error) : '';
    if (data.nesting === 0 && path.resolve(data.name) === (file || data.name)) {
      // The file stands for itself: it has no tests, or its process failed.
      const own = path.resolve(data.name);
      const output = stderr.get(own) || message;
      const asserted = reported.has(own) || output.includes('ERR_ASSERTION');
      write({ file: own, status: !failed ? 'passed' : asserted ? 'failed' : 'broken', message: output });
      if (failed && reported.has(own)) write({ cut: true });
      continue;
    }
    reported.add(file);
    const suite = data.details && data.details.type === 'suite';
    if (suite && !skipped && (!failed || onlyCasesFail)) continue;
    const name = [...titles.slice(0, data.nesting), data.name].join(' > ');
    write({ file, line: data.line, name, status: skipped ? 'skipped' : failed ? 'failed' : 'passed', message });
  }
  seal(write.file, write.lines.join(''));
};
