import Sequencer from '@jest/test-sequencer';

const ORDER = ['e2e/campaign', 'e2e', 'compat', 'steps', 'unit'];
const placeOf = ({ path }) => ORDER.findIndex((folder) => path.includes(`/test/${folder}/`));

/** The slow tiers first, so that quick files fill the end of a run. With no times on record, Jest goes by size alone. */
export default class SlowFirst extends Sequencer {
  async sort(tests) {
    return (await super.sort(tests)).sort((a, b) => placeOf(a) - placeOf(b));
  }
}
