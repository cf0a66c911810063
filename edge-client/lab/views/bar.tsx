const threeDigits = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });

export const figure = (value: number): string => threeDigits.format(value);

export function Bar({ share, kind, label }: { share: number; kind: string; label: string }) {
  return (
    <span class="bar">
      <span class="track">
        <span class={`fill ${kind}`} style={{ width: `${100 * share}%` }} />
      </span>
      <span class="value">{label}</span>
    </span>
  );
}
