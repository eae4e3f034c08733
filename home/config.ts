import { Config } from '../domain/config/config.js';
import { CountersignError } from '../domain/base/fault.js';
import { freshReader } from './files.js';
import { configPath } from './location.js';
import { parseYaml } from './yaml.js';

const read = freshReader((text, path) => parseYaml(text, path, Config));

/** The configuration as it is on disk now. The same object comes back until the file changes. */
export function readConfig(home: string): Config {
  const config = read(configPath(home));
  if (config) return config;
  throw new CountersignError('invalid_input', `there is no ${configPath(home)}`, 'Run "countersign init".');
}
