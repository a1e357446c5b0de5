// Stand-ins for a user's photographs: a grainy sunset, stored in the ways that real images are.
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import sharp from 'sharp';
import { say } from '../terminal.js';

const SUNSET = `
  <linearGradient id="sky" x2="0" y2="1">
    <stop stop-color="#27346b"/>
    <stop offset=".45" stop-color="#d9667a"/>
    <stop offset=".7" stop-color="#fbc174"/>
  </linearGradient>
  <rect width="160" height="90" fill="url(#sky)"/>
  <circle cx="104" cy="46" r="13" fill="#fff1c4"/>
  <path d="M0 58 22 38l14 13 16-20 27 27 14-7 22 11 24-19 21 15v32H0z" fill="#6b4a7d"/>
  <path d="M0 70q30-16 62-3t98-5v28H0z" fill="#3b3561"/>
  <path d="M0 78q45 10 85-1t75 4v9H0z" fill="#1c2140"/>
  <path d="M62 20q3-3 5 0q2-3 5 0M76 14q2-2 4 0q2-2 4 0" fill="none" stroke="#1c2140" stroke-width=".5"/>`;

/** Writes the frames, and returns their paths. */
export async function makeFrames(folder: string, width: number): Promise<string[]> {
  say(`No images were given, so making frames in ${folder}`);
  await mkdir(folder, { recursive: true });
  const [large, small] = await Promise.all([grainySunset(width), grainySunset(Math.round(width / 3) | 1)]);

  // PNG is slow to encode, so those frames are the small ones.
  const frames = {
    'colour.jpg': large().jpeg({ quality: 92 }),
    'mirrored.jpg': large().flop().jpeg({ quality: 92 }),
    'grey.jpg': large().toColourspace('b-w').jpeg({ quality: 92 }),
    'exif-rotated.jpg': large().rotate(270).withMetadata({ orientation: 6 }).jpeg({ quality: 92 }),
    'odd-alpha.png': small().ensureAlpha(0.75),
    'odd-16-bit.png': small().toColourspace('rgb16'),
  };
  return Promise.all(
    Object.entries(frames).map(async ([name, frame]) => {
      await frame.toFile(join(folder, name));
      return join(folder, name);
    }),
  );
}

async function grainySunset(width: number) {
  const height = Math.round((width * 9) / 16);
  const size = `width="${width}" height="${height}" viewBox="0 0 160 90" preserveAspectRatio="none"`;
  const samples = await sharp(Buffer.from(`<svg ${size}>${SUNSET}</svg>`))
    .removeAlpha()
    .raw()
    .toBuffer();
  const grainy = new Uint8ClampedArray(samples).map((level) => level + 14 * (Math.random() - Math.random()));
  return () => sharp(grainy, { raw: { width, height, channels: 3 } });
}
