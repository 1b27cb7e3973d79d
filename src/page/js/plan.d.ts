// The page scripts share one function scope, whose only argument is `plan`. Their one global is in witness.js.

type Lists = Record<string, string[] | undefined>;

interface Layout {
  marks: Lists;
  selectors: Lists;
  fallbacks: Lists;
  hints: Lists;
  turnId: { selector: string; attribute: string }[];
  mathAttribute: string | null;
  stopLabelAttribute: string | null;
  climbToAnswer: boolean;
}

/** The layouts that may appear, and last their union. */
declare const plan: Layout[];
