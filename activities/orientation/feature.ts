import { orient } from '../../core/orientation/prompt.js';
import { listLiveOrientation } from '../../store/orientation/orientation.js';
import type { Feature } from '../kernel/base/services.js';

export const orientationFeature: Feature = {
  prompts: {
    async instructions({ db }, _agent, job) {
      const live = await listLiveOrientation(db, job);
      return (before) => {
        if (live.length === 0) return before;
        const { instructions, closing } = orient(before.system, live);
        return { system: instructions, closing, record: { ...before.record, orientation: live.map(({ id }) => id) } };
      };
    },
  },
};
