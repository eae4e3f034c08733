// The command keeps the user's terminal. Without this filter it could type into it, and so run what it likes outside.
import { CountersignError } from '../../domain/base/fault.js';

/** For each processor: the kernel's name for it, and its number for `ioctl`. */
const PROCESSORS: Partial<Record<NodeJS.Architecture, [number, number]>> = {
  x64: [0xc000003e, 16],
  arm64: [0xc00000b7, 29],
};
const [LOAD, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x15, 0x35, 0x06];
const [TIOCSTI, TIOCLINUX, X32_CALLS] = [0x5412, 0x541c, 0x40000000];
const [ALLOW, EPERM] = [0x7fff0000, 0x00050001];

/** A seccomp program that refuses those two requests, and every call in another processor's convention. */
export function terminalFilter(): Buffer {
  const known = PROCESSORS[process.arch];
  if (!known)
    throw new CountersignError('unavailable', `nothing can be confined on ${process.arch}`, 'Use x64 or arm64.');
  // Each is an operation, its value, and how many to skip if it holds and if it does not.
  const program: [number, number, number?, number?][] = [
    [LOAD, 4],
    [IF_EQUAL, known[0], 0, 7],
    [LOAD, 0],
    [IF_AT_LEAST, X32_CALLS, 5, 0],
    [IF_EQUAL, known[1], 0, 3],
    [LOAD, 24],
    [IF_EQUAL, TIOCSTI, 2, 0],
    [IF_EQUAL, TIOCLINUX, 1, 0],
    [RETURN, ALLOW],
    [RETURN, EPERM],
  ];
  return Buffer.from(
    new Uint32Array(program.flatMap(([code, value, yes = 0, no = 0]) => [code | (yes << 16) | (no << 24), value]))
      .buffer,
  );
}
