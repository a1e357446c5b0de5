/** Makes `count` calls, numbered from 0. Each caller starts its next call when its last has ended. */
export async function callAll(
  count: number,
  callers: number,
  call: (index: number) => Promise<void>,
): Promise<void> {
  let next = 0;
  const caller = async () => {
    while (next < count) await call(next++);
  };
  await Promise.all(Array.from({ length: callers }, caller));
}
