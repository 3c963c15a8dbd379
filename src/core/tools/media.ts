import { messageOf, Problem } from '../run/problem.ts';
import type { Media } from './tool.ts';

/** The most that the API takes once a request holds many images. */
const LONGEST_SIDE = 2000;
const LARGEST_IMAGE = 3_500_000;
const SENT_AS_IS = new Set(['jpeg', 'png', 'gif', 'webp']);

/** An image that the API accepts: undamaged, upright, in a supported format, and scaled down if too large. */
export async function imageForModel(bytes: Buffer): Promise<Media> {
  const { default: sharp } = await import('sharp');
  try {
    const image = sharp(bytes);
    const { format, width, height, orientation = 1 } = await image.metadata();
    const fits = Math.max(width, height) <= LONGEST_SIDE && bytes.length <= LARGEST_IMAGE && orientation === 1;
    const resized = image.rotate().resize(LONGEST_SIDE, LONGEST_SIDE, { fit: 'inside', withoutEnlargement: true });
    if (!fits || !SENT_AS_IS.has(format)) return { mediaType: 'image/webp', bytes: await resized.webp().toBuffer() };
    // Only decoding the whole image shows that it is not truncated.
    await image.raw().toBuffer();
    return { mediaType: `image/${format}`, bytes };
  } catch (error) {
    throw new Problem('bad_image', `The image cannot be read: ${messageOf(error)}`);
  }
}
