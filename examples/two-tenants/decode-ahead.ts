// Decodes the images that the trials filter. The codecs are slower than the GPU, which would sit idle between images.
import { decode, type Samples } from './files/codec.js';
import type { Settings } from './settings.js';
import { megapixelsOf, type Photo } from './survey.js';

export interface DecodedPhoto extends Photo {
  readonly samples: Samples;
}

/** The largest photos, which fill the GPU best, as many as the limits allow. There is always at least one. */
function choosePhotos(photos: readonly Photo[], { decodedAhead }: Settings): Photo[] {
  const chosen: Photo[] = [];
  let megapixels = 0;
  for (const photo of photos.toSorted((a, b) => megapixelsOf(b) - megapixelsOf(a))) {
    megapixels += megapixelsOf(photo);
    const isFull = chosen.length === decodedAhead.images || megapixels > decodedAhead.megapixels;
    if (isFull && chosen.length > 0) break;
    chosen.push(photo);
  }
  return chosen;
}

export async function decodeAhead(photos: readonly Photo[], settings: Settings): Promise<DecodedPhoto[]> {
  const decoded: DecodedPhoto[] = [];
  for (const photo of choosePhotos(photos, settings)) {
    const samples = await decode(photo.input, photo.layout).catch((cause: Error) => {
      throw new Error(`Cannot read ${photo.input} again: ${cause.message}`, { cause });
    });
    decoded.push({ ...photo, samples });
  }
  return decoded;
}
