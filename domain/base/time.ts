export function iso(ms: number): string {
  return new Date(ms).toISOString();
}

export function later(time: string, ms: number): string {
  return iso(Date.parse(time) + ms);
}
