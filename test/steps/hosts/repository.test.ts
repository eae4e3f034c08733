import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { repositoryAt } from '../../../hosts/repository.js';
import { gitIn } from '../../support/repositories.js';

const dir = mkdtempSync(join(tmpdir(), 'countersign-test-'));
afterAll(() => rmSync(dir, { recursive: true }));

test('where the remote names no default branch, the branch at hand is guarded only if there is no main', () => {
  const other = join(dir, 'other');
  const git = gitIn(dir);
  git('init', '-b', 'feature', other);
  git('-C', other, 'commit', '--allow-empty', '-m', 'first');
  git('-C', other, 'remote', 'add', 'origin', join(dir, 'out-of-reach.git'));
  expect(repositoryAt(other).guarded).toEqual(['feature', 'main', 'master']);
  git('-C', other, 'branch', 'main');
  expect(repositoryAt(other).guarded).toEqual(['main', 'master']);
});
