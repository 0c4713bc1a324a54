import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { InspectionError } from '../../web/fair/inspect/fields.js';
import { inspect } from '../../web/fair/inspect/inspect.js';
import { BINARY, ROOT } from '../support/binary.js';

export const readVectors = (path) => JSON.parse(readFileSync(resolve(ROOT, path), 'utf8'));

const listStates = (checks) => checks.map(({ name, state }) => [name, state]);

/** The browser's report on one line, without its texts. */
export async function getBrowserVerdict(line) {
  try {
    const { status, kind, computed, checks, mistake, suggestedScheme } = await inspect(line);
    return { status, kind, computed, checks: listStates(checks), mistake, suggestedScheme };
  } catch (error) {
    if (error instanceof InspectionError) return { error: error.code };
    throw error;
  }
}

function getCommandVerdicts(lines) {
  const run = spawnSync(BINARY, ['verify', '-', '--json'], {
    input: lines.join('\n'),
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  assert.ifError(run.error);
  return run.stdout
    .trim()
    .split('\n')
    .map((line) => {
      const { error, status, kind, computed, checks, mistake, suggestedScheme } = JSON.parse(line);
      return error
        ? { error: error.code }
        : { status, kind, computed, checks: listStates(checks), mistake: mistake?.code, suggestedScheme };
    });
}

/** Asserts that the browser and the `verify` command agree, and returns their verdicts. */
export async function getAgreedVerdicts(records) {
  const lines = records.map((record) => (typeof record === 'string' ? record : JSON.stringify(record)));
  const verdicts = getCommandVerdicts(lines);
  assert.equal(verdicts.length, lines.length);
  for (const [index, line] of lines.entries()) {
    assert.deepEqual({ line, ...(await getBrowserVerdict(line)) }, { line, ...verdicts[index] });
  }
  return verdicts;
}

/** Both must find that every record matches. */
export async function assertAllMatch(records) {
  assert.ok(records.length > 0);
  assert.deepEqual(
    new Set((await getAgreedVerdicts(records)).map(({ status }) => status)),
    new Set(['matches']),
  );
}

/** The report of `verify-chain`, which lists `listLength` games from `game` back. */
export function runVerifyChain(scheme, game, hash, listLength) {
  const options = ['--scheme', scheme, '--game', game, '--hash', hash, '--list', listLength, '--json'];
  const run = spawnSync(BINARY, ['verify-chain', ...options.map(String)], { encoding: 'utf8' });
  assert.ok(run.stdout, run.stderr);
  return JSON.parse(run.stdout);
}
