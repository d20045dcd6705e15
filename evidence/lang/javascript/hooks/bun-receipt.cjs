// Loaded before the tests of `bun test`. It leaves a file for as long as they run, so that a run which the code under test ends can be told.
'use strict';
const { afterAll } = require('bun:test');
const { unlinkSync, writeFileSync } = require('node:fs');

const running = `${process.env.GATELOOP_RUNNING}/${process.pid}`;
writeFileSync(running, '');
afterAll(() => unlinkSync(running));
