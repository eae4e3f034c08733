import type { ResourceType } from '../resources.js';
import { filePath } from './file-path.js';
import { refName } from './ref-name.js';
import { plainName, type PathSyntax } from './syntax.js';
import { urlPath } from './url-path.js';

// Chains compare patterns, and their bundle holds no schema, so this stands apart from the descriptors.

const syntaxes: Partial<Record<ResourceType, PathSyntax>> = { files: filePath, git: refName, http: urlPath };

export function syntaxOf(type: ResourceType | undefined): PathSyntax {
  return (type && syntaxes[type]) ?? plainName;
}
