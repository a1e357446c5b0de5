// Between image files and upright, interleaved samples. sharp does the work on threads of its own.
import { randomUUID } from 'node:crypto';
import { rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import sharp, { type Sharp } from 'sharp';

// Each image is decoded only two or three times, far apart, so a cache would only hold memory.
sharp.cache(false);

export type Samples = Uint8Array | Uint16Array;

export interface Layout {
  readonly width: number;
  readonly height: number;
  /** Grey, grey and alpha, RGB, or RGB and alpha. */
  readonly channels: 1 | 2 | 3 | 4;
  readonly bits: 8 | 16;
  readonly isGrey: boolean;
  readonly hasProfile: boolean;
  /** What the result is written as. */
  readonly format: 'jpg' | 'png';
}

export interface Image {
  readonly layout: Layout;
  readonly samples: Samples;
}

/** Refuses a damaged or truncated file, but not the harmless warnings that many cameras' files raise. */
function open(path: string): Sharp {
  return sharp(path, { autoOrient: true, failOn: 'error' });
}

export async function inspect(path: string): Promise<Layout> {
  const { autoOrient, channels, hasAlpha, hasProfile, depth, format } = await open(path).metadata();
  const isGrey = channels < 3;
  const bits = depth === 'ushort' ? 16 : 8;
  const withoutAlpha = isGrey ? 1 : 3;
  // sharp drops the alpha of raw 8-bit grey, so such an image travels as RGBA.
  const withAlpha = isGrey && bits === 16 ? 2 : 4;
  return {
    ...autoOrient,
    channels: hasAlpha ? withAlpha : withoutAlpha,
    bits,
    isGrey,
    hasProfile,
    format: format === 'jpeg' ? 'jpg' : 'png',
  };
}

export async function decode(path: string, layout: Layout): Promise<Samples> {
  const { width, height, channels, bits, isGrey, hasProfile } = layout;
  const image = open(path).toColourspace(spaceOf(channels < 3, bits));
  // sharp brings 8-bit colour into sRGB by itself, but leaves 16-bit colour that has a profile in Display P3.
  if (bits === 16 && hasProfile && !isGrey) image.withIccProfile('srgb');
  const bytes = await image.raw({ depth: bits === 16 ? 'ushort' : 'uchar' }).toBuffer();
  const samples = bits === 16 ? new Uint16Array(bytes.buffer, bytes.byteOffset, bytes.length / 2) : bytes;
  if (samples.length !== width * height * channels) throw new Error('Its pixels do not match its header');
  return samples;
}

/** Replaces the file in one step, so that it is never half written and a link there is never followed. */
export async function encode({ layout, samples }: Image, path: string): Promise<void> {
  const { width, height, channels, bits, isGrey, format } = layout;
  const image = sharp(samples, { raw: { width, height, channels } }).toColourspace(spaceOf(isGrey, bits));
  // Tighter compression would make this a benchmark of the CPU.
  if (format === 'jpg') image.jpeg({ quality: 92, optimiseCoding: false });
  else image.png({ compressionLevel: 2 });

  const draft = join(dirname(path), `.${randomUUID()}`);
  try {
    await image.toFile(draft);
    await rename(draft, path);
  } catch (cause) {
    await rm(draft, { force: true });
    throw new Error(`Cannot write ${path}: ${(cause as Error).message}`, { cause });
  }
}

function spaceOf(isGrey: boolean, bits: number): string {
  if (isGrey) return bits === 16 ? 'grey16' : 'b-w';
  return bits === 16 ? 'rgb16' : 'srgb';
}
