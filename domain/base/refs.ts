/** Splits `requirement/task/key`, or a leading part of it. */
export function parseRef(ref: string): { requirement: string; task: string; key: string } {
  const [requirement = '', task = '', key = ''] = ref.split('/');
  return { requirement, task, key };
}

export function workflowIdOf(requirement: string): string {
  return `countersign/${requirement}`;
}

export function requirementOf(workflowId: string): string | undefined {
  return /^countersign\/([^/]+)$/.exec(workflowId)?.[1];
}
