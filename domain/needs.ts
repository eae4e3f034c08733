/** The search attributes of a chain, by their type. Listing is eventually consistent: nothing is authorized from it. */
export const searchAttributes = {
  /** `open`, `closed` or `done`. */
  CountersignState: 'Keyword',
  /** What needs a person: `waiting`, `unknown`, `not_run`, `report`, `question`; and `blocked`. */
  CountersignNeeds: 'KeywordList',
  /** The assignees who have a task that is ready. */
  CountersignReady: 'KeywordList',
} as const;
