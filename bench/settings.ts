/** The settings of `turnsPerActivity` that are measured. `suffix` ends the names of the config's agents that have it. */
export const SETTINGS = [
  { words: 'by default', suffix: '' },
  { words: '25 turns an activity', suffix: '25' },
];
