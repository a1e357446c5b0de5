// The policy for when a graph is worth building. The costs are in microseconds, as an H200 has them, and only their ratios count.

const buildCost = (nodes: number) => 120 + 15 * nodes;
const savingOf = (nodes: number) => 4 * nodes - 5;

/** Once this much has been spent on graphs and not won back, a segment must be seen twice as often before its build. */
const DOUBLING_DEBT = 50_000;

/**
 * A graph is built once running eagerly has cost as much as the build will. A program whose sequences then stop
 * repeating runs up a debt, which raises the bar until they are left alone.
 */
export class BuildCostModel {
  #debt = 0;

  isWorthBuilding(nodes: number, sightings: number): boolean {
    return sightings * savingOf(nodes) >= buildCost(nodes) * (1 + this.#debt / DOUBLING_DEBT);
  }

  built(nodes: number): void {
    this.#debt += buildCost(nodes);
  }

  replayed(nodes: number): void {
    this.#debt = Math.max(this.#debt - savingOf(nodes), 0);
  }
}
