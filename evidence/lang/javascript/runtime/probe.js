// The probes of one file: the body of a function of `process` and `folder`. It takes Node's own modules, whatever the tests mock.
const fs = process.getBuiltinModule('fs');
const { isDeepStrictEqual, types } = process.getBuiltinModule('util');
const { isMap, isSet, isDate, isPromise } = types;
const { writeSync } = fs;
const hits = fs.openSync(`${folder}/hits`, fs.constants.O_WRONLY | fs.constants.O_APPEND);
const switches = fs.openSync(`${folder}/on`, 'r');
const on = new Set(fs.readFileSync(switches, 'utf8').split(',').map(Number));
fs.closeSync(switches);
const counts = new Map();
const written = new Set();
let first;

// testFiles returns the test file that Vitest, Jest or `node --test` is running, or else the files on the stack.
function testFiles() {
  const { __vitest_worker__: vitest, expect } = globalThis;
  const known = vitest?.filepath || expect?.getState?.().testPath || (process.env.NODE_TEST_CONTEXT && process.argv[1]);
  return known ? [known] : [...new Set(String(new Error().stack).match(/\/[^\s():?]+/g))].filter((file) => !file.includes('/node_modules/'));
}

function probe(n) {
  const count = counts.get(n) || 0;
  if (count <= SAMPLES) {
    counts.set(n, count + 1);
    const line = [n, ...(count < SAMPLES ? testFiles() : [])].join('\t');
    if (!written.has(line)) writeSync(hits, `${line}\n`);
    written.add(line);
  }
  return on.has(n);
}

// alter returns another value of the same type, or else the same one.
function alter(value, depth) {
  const inner = (item) => alter(item, depth - 1);
  if (depth === 0) return value;
  if (typeof value === 'boolean') return !value;
  if (typeof value === 'number') return value >= 0 && value < Infinity ? 2 * value + 1 : 1;
  if (typeof value === 'bigint') return value + BigInt(1);
  if (typeof value === 'string') return 'gateloop';
  if (typeof value !== 'object' || value === null || isPromise(value)) return value;
  if (Array.isArray(value)) return [...value.map(inner), value.length ? inner(value[0]) : 1];
  if (isSet(value)) return new Set([...[...value].map(inner), 'gateloop']);
  if (isMap(value)) return new Map([...[...value].map(([key, item]) => [key, inner(item)]), ['gateloop', 1]]);
  if (isDate(value)) return new Date(2 * value.getTime() + 1);
  if (ArrayBuffer.isView(value)) return value.length ? value.map((item) => (typeof item === 'number' ? item ^ 1 : item)) : value;
  const fields = Object.getOwnPropertyDescriptors(value);
  const prototype = Object.getPrototypeOf(value);
  let altered = Object.keys(fields).length === 0 && (!prototype || !Object.getPrototypeOf(prototype));
  if (altered) fields.gateloop = { value: 1, enumerable: true };
  for (const field of Object.values(fields).filter((field) => 'value' in field)) {
    const other = inner(field.value);
    altered = altered || !Object.is(other, field.value);
    field.value = other;
  }
  return altered ? Object.create(prototype, fields) : value;
}

function result(n, value) {
  const change = (settled) => {
    let other = settled === null || settled === undefined ? 1 : alter(settled, 4);
    // An object whose state is private gives way to one of its class that has none.
    if (other === settled && typeof other === 'object' && !Reflect.ownKeys(other).length) other = Object.create(Object.getPrototypeOf(other));
    if (other !== settled) probe(n + 1);
    return other;
  };
  if (probe(n)) return isPromise(value) ? value.then(change) : change(value);
  if (probe(n + 2)) return isPromise(value) ? value.then(() => {}) : undefined;
  if (!probe(n + 3) || !value || value.length === 0 || value.size === 0) return value;
  first = first || value;
  return isDeepStrictEqual(first, value) ? value : first;
}

return { probe, result };
