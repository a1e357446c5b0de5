/**
 * Works on up to `limit` items at a time, and draws the next only when one is over.
 * A failure stops the drawing, and is thrown once the work under way has ended.
 */
export async function forEachInFlight<Item>(
  items: Iterable<Item>,
  limit: number,
  work: (item: Item) => Promise<void>,
): Promise<void> {
  // The loops share one generator, so the first to throw ends it for all.
  const queue = (function* () {
    yield* items;
  })();
  const loops = Array.from({ length: limit }, async () => {
    for (const item of queue) await work(item);
  });
  await Promise.allSettled(loops);
  await Promise.all(loops);
}
