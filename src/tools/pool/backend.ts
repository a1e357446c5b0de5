/** Where a pool's encoded items go: to its own processes, or to a queue in Redis. */
export interface Backend {
  /** Gives the item's reply, which holds its result or its error. It rejects only if the backend itself has failed. */
  run(item: Uint8Array): Promise<Uint8Array>;
  /** Waits for the items that it has been given, and frees everything. */
  close(): Promise<void>;
}

/** Reports trouble that no call can reject with. */
export function warn(message: string): void {
  process.emitWarning(message, 'ExecPlaceWarning');
}
