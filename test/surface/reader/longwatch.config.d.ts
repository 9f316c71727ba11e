import type { Config } from 'longwatch';

declare const config: Config;
export default config;
