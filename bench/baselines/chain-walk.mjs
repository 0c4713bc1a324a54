// Walks a GFS chain with Node's createHash and prints the hash that it ends on.
//
//   node chain-walk.mjs HASH LINKS
import { createHash } from 'node:crypto';
import process from 'node:process';

let hash = process.argv[2];
for (let links = Number(process.argv[3]); links > 0; links--) {
  hash = createHash('sha256').update(hash).digest('hex');
}
process.stdout.write(`${hash}\n`);
