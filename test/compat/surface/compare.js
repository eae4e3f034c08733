// A surface maps each path, whose steps are parted by spaces, to `[side, ...forms]`. The side says whether the product
// `takes` or `gives` what is there. A form is a kind such as `string`, a literal as JSON, or `undefined` if optional.

export const otherSide = { takes: 'gives', gives: 'takes' };

/** Adds forms to a path. The members of a union share their paths. */
export function note(surface, path, side, ...forms) {
  surface[path] = [side, ...new Set([...(surface[path]?.slice(1) ?? []), ...forms].sort())];
}

function kindOf(form) {
  if (form.startsWith('"')) return 'string';
  if (/^(true|false)$/.test(form)) return 'boolean';
  return /^-?\d/.test(form) ? 'number' : form;
}

const covers = (forms, form) => [form, kindOf(form), 'unknown'].some((one) => forms.includes(one));

/** What was taken is still taken. What is given is of a kind that was given, and has lost none of its named values. */
function fits(side, before, after) {
  if (side === 'takes') return before.every((form) => covers(after, form));
  const named = before.filter((form) => form !== kindOf(form));
  return named.every((form) => covers(after, form)) && after.every((form) => covers(before.map(kindOf), form));
}

const parentOf = (path) => path.slice(0, path.lastIndexOf(' '));

/** Each way in which a program that was written against `released` could fail on `today`. */
export function breaksBetween(released, today) {
  const changes = Object.entries(released).flatMap(([path, [side, ...before]]) => {
    if (!today[path]) return today[parentOf(path)] || !released[parentOf(path)] ? [`${path} is gone`] : [];
    const after = today[path].slice(1);
    return fits(side, before, after) ? [] : [`${path} was ${before.join(' | ')}, and is ${after.join(' | ')}`];
  });
  const demands = Object.entries(today)
    .filter(([path, [side, ...forms]]) => !released[path] && side === 'takes' && !covers(forms, 'undefined'))
    .filter(([path]) => released[parentOf(path)] && !/ (\[\]|\*|\(\))$/.test(path))
    .map(([path]) => `${path} is new and required`);
  return [...changes, ...demands];
}
