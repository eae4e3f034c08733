/** In `{"actions":[{…},{…}]}`, the depth that a request ends at. */
const LIST_DEPTH = 2;

/**
 * Whether a JSON text holds more than about `max` values, told from its punctuation: parsing takes a hundred times the
 * text's size in memory. The count starts again after each of the first `requests` objects of a batch's list.
 */
export function holdsMoreValues(json: string, max: number, requests = 0): boolean {
  let [values, depth, quoted] = [0, 0, false];
  for (let at = 0; at < json.length && values <= max; at++) {
    const char = json[at];
    if (char === '"') quoted = !quoted;
    else if (quoted) at += char === '\\' ? 1 : 0;
    else if (char === ',') values++;
    else if (char === '[' || char === '{') [values, depth] = [values + 1, depth + 1];
    else if (char === ']') depth--;
    else if (char === '}' && --depth === LIST_DEPTH && requests-- > 0) values = 0;
  }
  return values > max;
}
