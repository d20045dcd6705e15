// Keeps a test runner alive after its run, to run test files again whenever Gateloop asks.
'use strict';
const { existsSync, mkdirSync, readFileSync, renameSync, unlinkSync, writeFileSync } = require('fs');
const { setTimeout } = require('timers');

const folder = process.env.GATELOOP_STAY;

// claim reports whether this runner is to stay. Of those that one command starts, only the first is.
function claim() {
  try {
    mkdirSync(`${folder}/claimed`);
    return true;
  } catch (_) {
    return false;
  }
}

// stay hands over the runner's report, and does so again after each call of rerun, until it is told to leave.
async function stay(report, rerun) {
  const { exitCode } = process;
  for (;;) {
    writeFileSync(`${folder}/answer`, readFileSync(report));
    renameSync(`${folder}/answer`, `${folder}/answer.jest`);
    while (!existsSync(`${folder}/files.json`) && !existsSync(`${folder}/leave`)) await new Promise((wake) => setTimeout(wake, 5));
    if (existsSync(`${folder}/leave`)) break;
    const files = JSON.parse(readFileSync(`${folder}/files.json`, 'utf8'));
    unlinkSync(`${folder}/files.json`);
    writeFileSync(report, '');
    await rerun(files);
  }
  process.exitCode = exitCode;
}

module.exports = { claim, stay };
