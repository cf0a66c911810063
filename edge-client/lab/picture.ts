// Seals a picture's pixels as one message, so that the ciphertext can be drawn as a picture too.
import { equalBytes } from "@noble/ciphers/utils.js";
import { randomBytes } from "@noble/hashes/utils.js";
import type { Ciphers } from "../../native/ts/ciphers.ts";
import type { Suite } from "../../proto/ts/suites.ts";
import { withBitFlipped } from "./checks.ts";

const LONGEST_SIDE = 320;

export interface Picture {
  width: number;
  height: number;
  /** Red, green and blue of each pixel. Any bytes after the last pixel's are not drawn. */
  bytes: Uint8Array;
}

export interface Experiment {
  sealed: Picture;
  opened: Picture | undefined;
  identical: boolean;
  /** Opens the sealed picture with one bit changed, and gives whatever comes out. */
  openWithBitFlipped(bit: number): Picture | undefined;
}

function paint(width: number, height: number, draw: (context: CanvasRenderingContext2D) => void): Picture {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  context.fillStyle = "#ffffff";
  context.fillRect(0, 0, width, height);
  draw(context);
  const { data } = context.getImageData(0, 0, width, height);
  return { width, height, bytes: new Uint8Array(data.filter((_, index) => index % 4 < 3)) };
}

/** Large flat areas, whose outlines would show through a cipher that treats equal blocks alike. */
export function samplePicture(): Picture {
  const shapes = {
    "#bfe8f5": "M0 0h320v240H0z",
    "#f5b83d": "M210 62a30 30 0 1 0 0-.1z",
    "#4d9c94": "M90 240 215 105l105 100v35z",
    "#0f5e58": "M0 240v-55L95 70l150 170z",
  };
  return paint(320, 240, (context) => {
    for (const [colour, path] of Object.entries(shapes)) {
      context.fillStyle = colour;
      context.fill(new Path2D(path));
    }
  });
}

export async function readPicture(file: File): Promise<Picture> {
  const image = await createImageBitmap(file).catch((cause) => {
    throw new Error(`${file.name} is not a picture that this browser can read; try a JPEG or a PNG`, {
      cause,
    });
  });
  const scale = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height));
  const [width, height] = [Math.ceil(image.width * scale), Math.ceil(image.height * scale)];
  const picture = paint(width, height, (context) => context.drawImage(image, 0, 0, width, height));
  image.close();
  return picture;
}

export function toImageData({ width, height, bytes }: Picture): ImageData {
  const image = new ImageData(width, height);
  image.data.fill(255);
  for (let pixel = 0; pixel < width * height; pixel++)
    image.data.set(bytes.subarray(3 * pixel, 3 * pixel + 3), 4 * pixel);
  return image;
}

/** Under a fresh key, which is then forgotten with the experiment. */
export function sealPicture(picture: Picture, ciphers: Ciphers, suite: Suite): Experiment {
  const job = {
    suite: suite.id,
    key: randomBytes(suite.keyBytes),
    nonce: randomBytes(suite.nonceBytes),
    ad: new Uint8Array(),
  };
  const sealed = ciphers.seal([{ ...job, input: picture.bytes }])[0] as Uint8Array;
  const open = (input: Uint8Array): Picture | undefined => {
    const [bytes] = ciphers.open([{ ...job, input }]);
    return bytes ? { ...picture, bytes } : undefined;
  };
  const opened = open(sealed);
  return {
    sealed: { ...picture, bytes: sealed },
    opened,
    identical: opened !== undefined && equalBytes(opened.bytes, picture.bytes),
    openWithBitFlipped: (bit) => open(withBitFlipped(sealed, bit)),
  };
}
