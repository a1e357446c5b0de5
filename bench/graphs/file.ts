// Every system reads its graph from one file. Its lines are:
//   NAME BUFFERS TASKS
//   the buffers' first contents
//   SALT KEEP OUTPUT INPUT_COUNT INPUT...     one for each task; KEEP is 1 for readWrite and 0 for write
import { readFileSync, writeFileSync } from 'node:fs';
import { BUFFER_WORDS, type Graph, type Task } from './graph.js';

export function writeGraph(path: string, { name, initial, tasks }: Graph): void {
  const lines = [
    [name, initial.length / BUFFER_WORDS, tasks.length],
    initial,
    ...tasks.map(({ salt, mode, output, inputs }) => [
      salt,
      mode === 'readWrite' ? 1 : 0,
      output,
      inputs.length,
      ...inputs,
    ]),
  ];
  writeFileSync(path, lines.map((fields) => `${fields.join(' ')}\n`).join(''));
}

export function readGraph(path: string): Graph {
  const lines = readFileSync(path, 'utf8').trimEnd().split('\n');
  const [header, initial, ...tasks] = lines.map((line) => line.split(' '));
  const name = header?.[0];
  if (name === undefined || initial === undefined) throw new Error(`${path} is not a graph file`);
  return { name, initial: Uint32Array.from(initial, Number), tasks: tasks.map(parseTask) };
}

function parseTask(fields: readonly string[]): Task {
  const [salt, keep, output, , ...inputs] = fields.map(Number);
  if (salt === undefined || output === undefined) throw new Error(`"${fields.join(' ')}" is not a task`);
  return { salt, output, mode: keep ? 'readWrite' : 'write', inputs };
}
