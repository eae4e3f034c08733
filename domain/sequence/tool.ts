/** The tool of the action that stands for a whole sequence. Its arguments are the document. */
export const SEQUENCE = 'sequence';
