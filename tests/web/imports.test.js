import assert from 'node:assert/strict';
import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../support/binary.js';

/** Matches static, dynamic and JSDoc imports of a relative path. */
const IMPORT_PATTERN = /(?:\bfrom|\bimport)\s*\(?\s*'(\.{1,2}\/[^']+)'/g;

function readImportGraph() {
  const entries = globSync('web/**/*.js', { cwd: ROOT }).map((file) => {
    const matches = readFileSync(join(ROOT, file), 'utf8').matchAll(IMPORT_PATTERN);
    return [file, [...matches].map(([, path]) => join(dirname(file), path))];
  });
  return new Map(entries);
}

/** Returns the files of one cycle, with the first repeated at the end, or `null`. */
function findCycle(graph) {
  const finished = new Set();
  function visit(file, path) {
    if (path.includes(file)) return [...path.slice(path.indexOf(file)), file];
    if (finished.has(file)) return null;
    for (const imported of graph.get(file) ?? []) {
      const cycle = visit(imported, [...path, file]);
      if (cycle) return cycle;
    }
    finished.add(file);
    return null;
  }
  return graph.keys().reduce((cycle, file) => cycle ?? visit(file, []), null);
}

test('findCycle reports a ring, and accepts a diamond', () => {
  const diamond = { a: ['b', 'c'], b: ['d'], c: ['d'], d: [] };
  assert.equal(findCycle(new Map(Object.entries(diamond))), null);
  assert.deepEqual(findCycle(new Map(Object.entries({ ...diamond, d: ['c'] }))), ['d', 'c', 'd']);
});

test('no files in web/ import each other in a ring, even for types', () => {
  const graph = readImportGraph();
  assert.ok(graph.get('web/pages/play.js').includes('web/games/dice/view/dice-view.js'));
  for (const [file, imports] of graph)
    for (const imported of imports)
      assert.ok(existsSync(join(ROOT, imported)), `${file} imports ${imported}`);
  assert.deepEqual(findCycle(graph), null);
});

test('neither game imports the other', () => {
  const getGame = (file) => /^web\/games\/(\w+)/.exec(file)?.[1];
  for (const [file, imports] of readImportGraph()
    .entries()
    .filter(([file]) => getGame(file)))
    for (const imported of imports) assert.equal(getGame(imported) ?? getGame(file), getGame(file), file);
});
