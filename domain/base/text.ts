/** Shortens text to `chars`, marking the cut, and never splits a surrogate pair. */
export function clip(text: string, chars: number): string {
  return text.length <= chars ? text : `${text.slice(0, chars - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** A user's value as an error message quotes it. */
export function quote(value: unknown): string {
  return clip(JSON.stringify(value) ?? 'nothing', 120);
}

const HIDDEN = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Surrogate}\p{Default_Ignorable_Code_Point}]/gu;

/** Spells out control, invisible and direction-changing characters, so that a reader sees what a program would. */
export function reveal(text: string): string {
  return text.replace(HIDDEN, (char) => `<U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}>`);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
