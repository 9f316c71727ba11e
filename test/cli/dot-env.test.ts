import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadDotEnv } from '../../workers/load-config.js';
import { tempFolder } from '../support/cleanup.js';

function load(content: string | Buffer) {
  const folder = tempFolder();
  writeFileSync(join(folder, '.env'), content);
  loadDotEnv(folder);
  return process.env.DOT_ENV_KEY;
}

describe('a .env file', () => {
  afterEach(() => {
    delete process.env.DOT_ENV_KEY;
  });

  const forms = {
    'after a line of spaces': '# keys\n  \nDOT_ENV_KEY=é',
    'after an indented comment': '# keys\n\t# the key\nexport DOT_ENV_KEY="é"\n',
    'that is indented': '\tDOT_ENV_KEY = é\n',
    'saved by PowerShell': Buffer.from('\ufeffDOT_ENV_KEY=é\r\n', 'utf16le'),
  };
  for (const [form, content] of Object.entries(forms))
    it(`gives a variable ${form}`, () => assert.equal(load(content), 'é'));

  it('leaves out a variable that is commented out', () => {
    assert.equal(load('# keys\n  \n  # DOT_ENV_KEY=old'), undefined);
  });

  it('does not replace a variable that is set', () => {
    process.env.DOT_ENV_KEY = 'set';
    assert.equal(load('DOT_ENV_KEY=file'), 'set');
  });
});
