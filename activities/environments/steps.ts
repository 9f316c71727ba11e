/** Activities, each taking `(services, input)`. */
export const environmentSteps = {};
