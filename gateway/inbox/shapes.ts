import type { Capability } from '../../domain/policy/policy.js';
import type { ActionView, RequirementView, SubjectView, TaskView } from '../../domain/views/views.js';

// What the page and its routes say to each other. Both ship together, so none of it is public.

/** The header that carries a signed `Pass`. It leaves `Authorization` to a proxy in front. */
export const PASS_HEADER = 'countersign-pass';

/** Signed by an enrolled key for one call. With no cookie, another site has nothing to ride on. */
export interface Pass {
  type: 'inbox-pass';
  version: 1;
  installation: string;
  by: string;
  /** Such as `GET items`. */
  call: string;
  at: string;
}

/** Who is signed in. */
export interface Viewer {
  name: string;
  role: string;
  can: Capability[];
  /** The id of this browser's key. */
  browser: string;
}

export type Item = ActionView | TaskView;

/** What a person can do about an action. It only picks the buttons: the chain decides. */
export type Move = 'approve' | 'reject' | 'settle' | 'retry' | 'cancel';

export interface ActionPage {
  action: ActionView;
  /** Its task's. */
  goal?: string;
  moves: Move[];
}

/** The large parts of a subject, which names them by their hashes. */
export type Content = Pick<SubjectView, 'args' | 'details'>;

export interface TaskPage {
  task: TaskView;
  mayReview: boolean;
}

export interface RequirementPage extends RequirementView {
  mayGrant: boolean;
  /** The unresolved actions and the latest others, oldest first. */
  actions: Pick<ActionView, 'ref' | 'state' | 'tool' | 'target'>[];
  /** Whether there are earlier ones. */
  more: boolean;
}
