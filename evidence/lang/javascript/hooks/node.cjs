// Loaded into every Node process of a check. In a test runner that we know,
// it has the results written to a file of their own. Elsewhere it does nothing.
'use strict';
const fs = require('fs');
const path = require('path');
const { setTimeout } = require('timers');

const { existsSync, unlinkSync, writeFileSync, writeSync } = fs; // tests may replace these

const NESTED = 'GATELOOP_REPORTING'; // set by a runner that reports, so that runners which its tests start do not

const hooks = path.dirname(__dirname); // Gateloop's folder for this command

function create(suffix) {
  const file = path.join(hooks, 'out', `${process.pid}-${process.hrtime.bigint()}${suffix}`);
  fs.writeFileSync(file, '');
  return file;
}

// events starts a report, and returns the function that adds to it.
function events() {
  const file = create('.events');
  const fd = fs.openSync(file, 'a');
  const lines = [];
  const write = (event) => {
    if (event.message) event.message = event.message.slice(0, 4000);
    lines.push(JSON.stringify(event) + '\n');
    writeSync(fd, lines[lines.length - 1]);
  };
  return Object.assign(write, { file, lines });
}

// seal leaves the checksum of what a runner itself has reported.
function seal(file, content) {
  try {
    writeFileSync(`${file}.seal`, require('crypto').createHash('sha256').update(content).digest('hex'));
  } catch (_) {} // a test has left a fake file system in place
}

function describe(error) {
  if (!(error instanceof Object)) return String(error);
  const stack = String(error.stack || '');
  return stack.includes(error.message) ? stack : `${error.message}\n${stack}`;
}

// listed returns the files under the working directory that one of Gateloop's lists has.
function listed(name) {
  return (JSON.parse(given(name)) || []).filter((file) => file.startsWith(process.cwd() + path.sep));
}

// only returns the test files that the run is narrowed to, if it is.
const only = () => listed('only.json');

// given returns the text of one of Gateloop's files for this command, or null.
const given = (name) => (existsSync(path.join(hooks, name)) ? fs.readFileSync(path.join(hooks, name), 'utf8') : null);

// leftOut returns the tests that need not run, each as its file, a tab and its name.
const leftOut = () => given('left-out')?.split('\n') ?? [];

const literal = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');

// withoutLeftOut returns the option by which Jest and Vitest pass over those tests. Their versions join titles in two ways.
function withoutLeftOut() {
  const names = new Set(leftOut().map((line) => literal(line.split('\t')[1]).replaceAll(' > ', ' (?:> )?')));
  return names.size && !has(/^(-t|--test-?[nN]ame-?[pP]attern)(=|$)/) ? [`--testNamePattern=^(?! ?(?:${[...names].join('|')})$)`] : [];
}

// areCompiled reports whether a runner is given other files than the TypeScript ones that the run is narrowed to: a compiler's, with names of their own.
function areCompiled(files, operands) {
  const isTyped = (file) => /\.[cm]?tsx?$|\{.*ts.*\}/.test(file);
  return files.some(isTyped) && operands.length > 0 && !operands.some(isTyped);
}

// dropOption takes an option out of the arguments, with any number or truth value after it.
function dropOption(pattern) {
  process.argv = process.argv.filter((arg, i, all) => !pattern.test(arg) && !(pattern.test(all[i - 1]) && /^(\d+|true|false)$/.test(arg)));
}

// addArguments also has the runner go on after a failure.
function addArguments(...args) {
  dropOption(/^(-b|--(no-)?bail(=.*)?)$/);
  // Vitest refuses a switch that is given twice.
  process.argv = process.argv.filter((arg) => !args.includes(arg) && !/^(--(no-)?watch(All)?(=.*)?)$/.test(arg));
  const end = process.argv.indexOf('--', 2);
  process.argv.splice(end < 0 ? process.argv.length : end, 0, '--bail=0', ...args);
  process.env[NESTED] = '1';
}

const has = (pattern) => process.argv.slice(2).some((arg) => pattern.test(arg));

// mayStay reports whether the runner is to stay after its run. It then measures no coverage, which would slow each run down.
function mayStay(noCoverage) {
  if (!process.env.GATELOOP_STAY || !require('./stay.cjs').claim()) return false;
  dropOption(/^--(no-)?(coverage(\.enabled)?|collect-?[cC]overage)(=.*)?$/);
  addArguments(noCoverage);
  return true;
}

// stayAfterJest replaces the function through which Jest's command line runs the tests, in the module that Jest is about to load.
function stayAfterJest(report) {
  const Module = require('module');
  const { _load: load } = Module;
  Module._load = function (name, ...rest) {
    const loaded = load.call(this, name, ...rest);
    if (name !== '@jest/core' || !/\/jest-cli[/-]/.test(rest[0].filename)) return loaded;
    Module._load = load;
    const runCLI = async (argv, projects) => {
      const first = await loaded.runCLI(argv, projects);
      await require('./stay.cjs').stay(report, (files) => loaded.runCLI({ ...argv, _: files, runTestsByPath: true }, projects));
      return { ...first, globalConfig: { ...first.globalConfig, forceExit: true } }; // broken code may have left a server open
    };
    return { ...loaded, runCLI };
  };
}

function jest() {
  if (has(/^--(outputFile|listTests|showConfig|version|help|clearCache)/)) return;
  const files = only().map(literal);
  if (files.length) files.push('--passWithNoTests', ...withoutLeftOut());
  if (given('jest-cache') && !has(/^--cache-?[dD]irectory/)) files.push(`--cacheDirectory=${given('jest-cache')}`);
  const report = create('.jest');
  if (mayStay('--coverage=false')) stayAfterJest(report);
  addArguments('--watchAll=false', `--outputFile=${report}`, ...files, '--json', '--testLocationInResults');
  // Jest may run the tests in this process, so it matters who writes the report.
  fs.writeFileSync = function (file, content, ...rest) {
    if (file === report && /@jest[/-]core[/-]/.test(String(new Error().stack).split('\n')[2])) seal(report, content);
    return writeFileSync.call(this, file, content, ...rest);
  };
}

function vitest() {
  if (has(/^(--outputFile(=|$|\.json)|--version|--help|bench$|list$|init$)/)) return;
  const shown = has(/^--reporter/) ? [] : ['--reporter=default'];
  const files = only();
  if (files.length) files.push('--passWithNoTests', ...withoutLeftOut());
  const diffs = `--reporter=${path.join(__dirname, 'vitest-diffs.mjs')}`;
  const report = create('.jest');
  if (mayStay('--coverage.enabled=false')) shown.push(`--reporter=${path.join(__dirname, 'vitest-stay.mjs')}`);
  addArguments('--watch=false', ...shown, diffs, '--reporter=json', `--outputFile.json=${report}`, ...files);
  process.once('exit', () => seal(report, fs.readFileSync(report))); // the tests run in workers, whose failure decides the exit code
}

function mocha(home) {
  const loaded = require(home);
  const { prototype, reporters, Suite } = loaded.Mocha || loaded.default || loaded;
  // Chai's messages shorten objects. By now Mocha's own reporter has turned both values into text.
  const explain = (error) => {
    const comparable = reporters.Base.generateDiff && error.showDiff && typeof error.actual === 'string' && typeof error.expected === 'string';
    return describe(error) + (comparable ? reporters.Base.generateDiff(error.actual, error.expected) : '');
  };
  const { loadFilesAsync, run } = prototype;
  let write;
  let unloaded = 0; // files
  let stopped = false;
  const begin = () => {
    process.env[NESTED] = '1';
    write = write || events();
    Object.defineProperty(Suite.prototype, '_bail', { get: () => stopped, set() {}, configurable: true });
  };
  // eachFile has an instance load its files one by one, so that a file which does not load hides no others.
  function* eachFile(instance) {
    const files = only();
    const others = new Set(listed('others.json'));
    const maySetUp = (file) => !others.has(path.resolve(file)) && !/test|spec/i.test(path.basename(file));
    const isNarrowed = files.length && !areCompiled(files, instance.files);
    const all = instance.files.filter((file) => !isNarrowed || files.includes(path.resolve(file)) || maySetUp(file));
    for (const file of all) {
      instance.files = [file];
      yield file;
    }
    instance.files = all;
  }
  const recordUnloaded = (file, error) => {
    unloaded++;
    console.error(error);
    write({ file: path.resolve(file), status: 'broken', message: describe(error) });
  };
  prototype.loadFilesAsync = async function (...args) {
    prototype.loadFilesAsync = loadFilesAsync;
    begin();
    for (const file of eachFile(this)) await loadFilesAsync.apply(this, args).catch((error) => recordUnloaded(file, error));
  };
  prototype.run = function (done) {
    prototype.run = run;
    begin();
    // Before Mocha 7.1, it is run that loads the files.
    for (const file of loadFilesAsync ? [] : eachFile(this)) {
      try {
        prototype.loadFiles.call(this);
      } catch (error) {
        recordUnloaded(file, error);
      }
      this.loadFiles = () => {};
    }
    this.options.bail = false;
    delete this.suite._bail; // the root was made before the prototype had it
    const titlesOf = (node) => node?.titlePath?.() ?? (node ? [...titlesOf(node.parent), node.title] : []); // Mocha 3 has no titlePath
    const nameOf = (test) => titlesOf(test).filter(Boolean).join(' > ');
    const unwanted = new Set(leftOut());
    const narrow = (suite) => {
      suite.tests = suite.tests.filter((test) => !unwanted.has(`${test.file}\t${nameOf(test)}`));
      suite.suites.forEach(narrow);
    };
    if (unwanted.size) narrow(this.suite);
    const mayStop = given('stop-at-failure') !== null;
    let hasEnded = false; // with no tests, Mocha before 7 ends before run returns
    const runner = run.call(this, (failures) => {
      hasEnded = true;
      done?.(failures + unloaded);
    });
    let seen = 0;
    const record = (status) => (test, error) => {
      seen += test.type === 'hook' ? 0 : 1;
      write({ file: test.file, name: nameOf(test), status, message: error && explain(error) });
      if (mayStop && (error?.name === 'AssertionError' || error?.code === 'ERR_MOCHA_TIMEOUT')) stopped = true;
    };
    runner.on('pass', record('passed')).on('fail', record('failed')).on('pending', record('skipped'));
    const end = () => {
      if (seen >= runner.total) write({ end: true });
      seal(write.file, write.lines.join(''));
      if (mayStop && runner.failures + unloaded) setTimeout(() => process.exit(1), 1000).unref(); // a test that failed may have left a server open
    };
    if (hasEnded) end();
    else runner.once('end', end);
    return runner;
  };
}

// configuredOptions returns those that Node has read from a configuration file, as they would be spelled.
function configuredOptions() {
  const flag = process.execArgv.findLastIndex((arg) => /^--(experimental-)?(default-)?config-file/.test(arg));
  if (flag < 0) return [];
  const names = [/=(.*)/.exec(process.execArgv[flag])?.[1], process.execArgv[flag + 1], 'node.config.json'];
  const config = JSON.parse(fs.readFileSync(names.find((name) => name && existsSync(name))));
  const sections = [config, ...(config.configs || []).map((entry) => entry.config)].flatMap((one) => [one.nodeOptions, one.test, one.testRunner]);
  return sections.flatMap((section) => Object.entries(section || {})).flatMap(([name, values]) => [values].flat().map((value) => `--${name}=${value}`));
}

// Node has read its options by now, so it is started again with our reporter beside the user's.
function nodeTest() {
  if (parseInt(process.versions.node, 10) < 20) return;
  const options = process.execArgv.filter((arg) => arg !== '--watch');
  const all = [...options, ...(process.env.NODE_OPTIONS || '').split(/\s+/), ...configuredOptions()];
  const count = (pattern) => all.filter((arg) => pattern.test(arg)).length;
  if (!count(/^--test-reporter(=|$)/)) options.push('--test-reporter=spec');
  if (!count(/^--test-reporter-destination/)) options.push('--test-reporter-destination=stdout');
  // With --test-force-exit, Node waits only for a reporter that has a destination of its own.
  options.push(`--test-reporter=${path.join(__dirname, 'node-reporter.cjs')}`, `--test-reporter-destination=${create('.empty')}`);
  const [files, operands] = [only(), process.argv.slice(1)];
  const args = [...options, ...(files.length && !areCompiled(files, operands) ? files : operands)];
  const env = { ...process.env, [NESTED]: 'node:test' };
  const { status } = require('child_process').spawnSync(process.execPath, args, { stdio: 'inherit', env });
  process.exit(status === null ? 1 : status);
}

// isForcedExit reports whether it is the runner that is ending this process, after the last test.
function isForcedExit() {
  if (!process.execArgv.includes('--test-force-exit')) return false;
  const frames = String(new Error().stack).split('\n');
  const exit = frames.findLastIndex((frame) => /\bprocess\.exit\b/.test(frame));
  return exit < 0 || !frames[exit + 1] || frames[exit + 1].includes('node:internal/test_runner/'); // tests may shorten stacks
}

// The runner takes a test file that exits with 0 for one that passed, however few of its tests have run.
function nodeTestFile() {
  process.env[NESTED] = '1';
  const cutShort = create('.events');
  let drained = false;
  // Not by listeners, which a test may remove.
  const { emit } = process;
  process.emit = function (event, ...args) {
    if (event === 'beforeExit') drained = true;
    if (event === 'exit' && (drained || args[0] !== 0 || isForcedExit()) && existsSync(cutShort)) unlinkSync(cutShort);
    return emit.call(this, event, ...args);
  };
}

// isSkippedLinter reports whether this run leaves out a program, by the name of its package or of the script that has started it.
function isSkippedLinter(program) {
  const [, name] = /.*\/node_modules\/(?:@[^/]+\/)?([^/]+)\//.exec(program) || [];
  const [script] = String(process.env.npm_lifecycle_event).split(':');
  return given('linters')?.split('\n').some((linter) => linter === name || linter === script);
}

function main() {
  if (!require('worker_threads').isMainThread) return;
  if (process.permission) return; // Node would refuse us the report's file, so the exit code must do
  if (process.env[NESTED] === 'node:test' && process.env.NODE_TEST_CONTEXT) return nodeTestFile();
  if (process.env[NESTED]) return;
  if (process.execArgv.includes('--test')) return nodeTest();
  // Istanbul, and nyc before 15, start the program that they cover in their own process.
  const Module = require('module');
  const { runMain } = Module;
  let seen = process.argv[1];
  Module.runMain = function (...args) {
    if (process.argv[1] !== seen) hookProgram();
    seen = process.argv[1];
    return runMain.apply(this, args);
  };
  hookProgram();
}

function hookProgram() {
  if (!process.argv[1] || !fs.existsSync(process.argv[1])) return;
  const program = fs.realpathSync(process.argv[1]);
  // Yarn's linker "pnpm" has folders such as .store/mocha-npm-11.0.0-40c88fae42/package.
  const usual = program.replace(/\/\.store\/([^/]+?)-(?:npm|virtual)-[^/]*\/package\//, '/$1/');
  if (isSkippedLinter(usual)) process.exit(0);
  if (/\/(jest|jest-cli)\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/.test(usual)) return jest();
  if (/\/vitest\/vitest\.mjs$/.test(usual)) return vitest();
  const [, entry] = /\/mocha(\/bin\/_?mocha(\.js)?|\/lib\/cli\/cli\.c?js)$/.exec(usual) || [];
  if (entry) mocha(program.slice(0, -entry.length));
}

module.exports = { events, describe, seal };
main();
