import type { Lab, VariantResult } from "../lab.ts";
import { Bar, figure } from "./bar.tsx";

const TRAITS = ["language", "loops", "method"] as const;

/** Which of a trait's two values is faster, by the geometric mean over the other traits. */
function finding(results: VariantResult[], trait: (typeof TRAITS)[number]): string {
  const sides = [...new Set(results.map(({ variant }) => variant[trait]))].map((name) => {
    const speeds = results
      .filter(({ variant }) => variant[trait] === name)
      .map((each) => each.megabytesPerSecond ?? 0);
    return { name, speed: speeds.reduce((product, speed) => product * speed) ** (1 / speeds.length) };
  });
  const [slower, faster] = sides.sort((one, other) => one.speed - other.speed);
  if (!slower?.speed || !faster) return "";
  return `${faster.name} ${(faster.speed / slower.speed).toFixed(1)}× ${slower.name}`;
}

function Comparison({ cipher, results, done }: { cipher: string; results: VariantResult[]; done: boolean }) {
  const best = Math.max(...results.map(({ megabytesPerSecond }) => megabytesPerSecond ?? 0));
  const methods = [...new Set(results.map(({ variant }) => variant.method))];
  return (
    <div class="stack" data-cipher={cipher}>
      <h3>{cipher}</h3>
      <table>
        {methods.map((method) => (
          <tbody key={method}>
            <tr>
              <th scope="rowgroup" colSpan={2} class="group muted small">
                {method}
              </th>
            </tr>
            {results
              .filter(({ variant }) => variant.method === method)
              .map(({ variant: { language, loops }, problem, megabytesPerSecond: speed }) => (
                <tr key={language + loops} class="variant">
                  <th scope="row" class="small">
                    {language === "JavaScript" ? "JS" : "WASM"}, {loops}
                  </th>
                  <td class={problem && "danger small"}>
                    {problem
                      ? `Failed: ${problem}`
                      : speed && <Bar share={speed / best} kind={language} label={figure(speed)} />}
                  </td>
                </tr>
              ))}
          </tbody>
        ))}
      </table>
      <ul class="findings small">
        {done && TRAITS.map((trait) => <li key={trait}>{finding(results, trait)}</li>)}
      </ul>
    </div>
  );
}

export function Comparisons({ lab: { variants, stage } }: { lab: Lab }) {
  const ciphers = [...new Set(variants.map(({ variant }) => variant.cipher))];
  return (
    <section id="comparisons" class="card">
      <h2>Ways to write a cipher for the web, in MB/s</h2>
      <p class="muted">
        The bare ciphers, a block at a time, each checked against its published answer. The SDK uses none of
        them.
      </p>
      <div class="thirds">
        {ciphers.map((cipher) => (
          <Comparison
            key={cipher}
            cipher={cipher}
            results={variants.filter(({ variant }) => variant.cipher === cipher)}
            done={stage === "done"}
          />
        ))}
      </div>
    </section>
  );
}
