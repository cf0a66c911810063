import { ShieldX, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { DEFAULT_SUITE } from "../../../proto/ts/suites.ts";
import { count } from "../../device/views/format.ts";
import { describe } from "../../src/errors.ts";
import type { Lab } from "../lab.ts";
import {
  type Experiment,
  type Picture,
  readPicture,
  samplePicture,
  sealPicture,
  toImageData,
} from "../picture.ts";

function Canvas({ picture }: { picture: Picture }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(
    () => canvas.current?.getContext("2d")?.putImageData(toImageData(picture), 0, 0),
    [picture],
  );
  return <canvas ref={canvas} width={picture.width} height={picture.height} />;
}

function Panel({
  id,
  picture,
  children,
}: {
  id: string;
  picture: Picture | undefined;
  children: ComponentChildren;
}) {
  return (
    <figure id={id}>
      <div class="frame">
        {picture ? (
          <Canvas picture={picture} />
        ) : (
          <p class="refused danger">
            <ShieldX aria-hidden /> Refused
          </p>
        )}
      </div>
      <figcaption>{children}</figcaption>
    </figure>
  );
}

function Panels({ picture, experiment, where }: { picture: Picture; experiment: Experiment; where: number }) {
  const { sealed, opened, identical } = experiment;
  const bit = Math.floor(where * 8 * sealed.bytes.length);
  const forged = useMemo(() => experiment.openWithBitFlipped(bit), [experiment, bit]);
  return (
    <div class="quarters">
      <Panel id="original" picture={picture}>
        The picture: {count(picture.bytes.length)} bytes
      </Panel>
      <Panel id="sealed" picture={sealed}>
        Sealed, with a tag of {sealed.bytes.length - picture.bytes.length} bytes
      </Panel>
      <Panel id="opened" picture={opened}>
        Opened: {identical ? "every byte is the same" : "it has changed"}
      </Panel>
      <Panel id="forged" picture={forged}>
        Opened with bit {count(bit)} flipped
      </Panel>
    </div>
  );
}

export function PictureCard({ lab }: { lab: Lab }) {
  const [picture, setPicture] = useState(samplePicture);
  const [problem, setProblem] = useState<string>();
  const [name, setName] = useState(DEFAULT_SUITE);
  const [where, setWhere] = useState(Math.random);
  const usable = lab.suites.filter(({ ciphers }) => ciphers);
  const { ciphers, suite } = usable.find((result) => result.suite.name === name) ?? {};
  const experiment = useMemo(
    () => ciphers && suite && sealPicture(picture, ciphers, suite),
    [picture, ciphers, suite],
  );
  const choose = (file: File | undefined): void => {
    setProblem(undefined);
    if (file) readPicture(file).then(setPicture, (cause) => setProblem(describe(cause)));
  };
  return (
    <section id="picture" class="card">
      <h2>Seal a picture</h2>
      <div class="controls">
        <input
          id="picture-file"
          type="file"
          accept="image/*"
          aria-label="Picture"
          onChange={({ currentTarget }) => choose(currentTarget.files?.[0])}
        />
        <select
          id="picture-suite"
          aria-label="Suite"
          value={name}
          onChange={({ currentTarget }) => setName(currentTarget.value)}
        >
          {usable.map(({ suite }) => (
            <option key={suite.name}>{suite.name}</option>
          ))}
        </select>
        <button id="flip" type="button" onClick={() => setWhere(Math.random())}>
          Flip another bit
        </button>
      </div>
      {problem && (
        <p id="picture-problem" class="notice warning" role="alert">
          <TriangleAlert aria-hidden />
          <span>{problem}</span>
        </p>
      )}
      {experiment && <Panels picture={picture} experiment={experiment} where={where} />}
    </section>
  );
}
