// Calls every tool of `gateloop mcp` with the official client. Arguments: the repository, and three forms of a line of its stats.go.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const [repo, buggy, wrong, right] = process.argv.slice(2);
const task = 'fix the median';
const edit = (from, to) => fs.writeFileSync(`${repo}/stats.go`, fs.readFileSync(`${repo}/stats.go`, 'utf8').replace(from, to));

const client = new Client({ name: 'test', version: '1' });
const errors = [];
client.onerror = error => errors.push(error);
await client.connect(new StdioClientTransport({ command: 'gateloop', args: ['mcp', repo], env: process.env }));

const { tools } = await client.listTools();
assert.equal(tools.length, 9);
const uncalled = new Set(tools.filter(tool => tool.outputSchema && tool.description).map(tool => tool.name));
async function call(tool, args) {
  const name = `opencode_plusplus_${tool}`;
  assert.ok(tools.some(t => t.name === name && t.outputSchema), name);
  uncalled.delete(name);
  const result = await client.callTool({ name, arguments: { repo, ...args } }, { onprogress() {}, resetTimeoutOnProgress: true });
  assert.ok(!result.isError, result.content[0].text);
  assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
  return result.structuredContent;
}

const { traceId, relevantFiles } = await call('plan', { task, type: 'bugfix' });
assert.equal(relevantFiles[0].path, 'stats.go');
assert.match((await call('pack', { task, type: 'auto', tokenBudget: 4000 })).context, /func Median/);
assert.equal((await call('retrieve', { task, topK: 2, changedFiles: ['stats.go'], includeTests: true })).hits.length, 2);

edit(buggy, wrong);
assert.equal((await call('tests', { forPaths: ['stats.go'], diff: true, base: 'main' })).tests[0].path, 'stats_test.go');
assert.equal((await call('impact', { base: 'main' })).changedSymbols[0].name, 'Median');
const gate = { task, traceId, base: 'main', failOn: 'required' };
const evaluated = await call('evaluate', gate);
assert.deepEqual([evaluated.nextAction, evaluated.blocking, evaluated.mustInspect], ['repair', true, ['stats_test.go']]);
assert.match((await call('repair', gate)).repairs, /the median of three is 1.5, want 2/);

edit(wrong, right);
assert.equal((await call('verify', { base: 'main', diff: true })).blocking, false);
const finalized = await call('finalize', gate);
assert.equal(finalized.finalized, true);
assert.match(finalized.proof[0], /TestMedianOfEven/);

await client.close();
assert.deepEqual([[...uncalled], errors], [[], []]);
