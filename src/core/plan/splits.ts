// The planner's side of tiles. At each data place, either the whole and all its pieces have a copy, or none has.

import { commitWrite } from '../data/coherence.js';
import { Copy, type DataState } from '../data/logical-data.js';
import type { Cut } from '../data/tiling.js';

/** Those that have the contents and the users of this whole, as far as planning has come. */
export function plannedPiecesOf(whole: DataState): DataState[] {
  return whole.tiling ? [...whole.tiling.planned] : [whole];
}

/** Gives a piece its share of the whole's block, in the state of `model`. */
export function sliceFor(piece: DataState, model: Copy): Copy {
  const { index } = model.place;
  const block = (piece.whole.copies[index] as Copy).block.slice(piece.offset, piece.bytes);
  block.fence.addAll(model.block.fence);
  const copy = new Copy(block, model.isValid);
  copy.arrival = model.arrival;
  piece.copies[index] = copy;
  return copy;
}

/** The new pieces inherit all that is known of the old one. Nothing moves. */
export function commitCut({ old, pieces }: Cut): void {
  for (const piece of pieces) {
    piece.writer = old.writer;
    piece.readers.addAll(old.readers);
    piece.writtenAt = old.writtenAt;
    piece.isShared = old.isShared;
    piece.fill = old.fill;
    piece.poison = old.poison;
    for (const model of old.copies) {
      const copy = model && sliceFor(piece, model);
      if (model === old.origin) piece.origin = copy;
    }
    old.tiling?.planned.add(piece);
  }
  old.tiling?.planned.delete(old);
  commitWrite(old, undefined, undefined, undefined);
  if (old !== old.whole) old.copies.length = 0;
}
