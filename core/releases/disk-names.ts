/** Finds paths that would collide on disk. macOS treats names that differ only in case or Unicode form as one. */
export class DiskNames {
  readonly #spellings = new Map<string, string>();

  /** Adds a file's path. If it clashes with an earlier one, adds nothing and says why. */
  add(path: string): string | undefined {
    const parts = path.split('/');
    const names = parts.map((_, depth) => {
      const name = parts.slice(0, depth + 1).join('/');
      return { key: diskKey(name), spelt: depth < parts.length - 1 ? `${name}/` : name };
    });
    const clash = names.find(({ key, spelt }) => (this.#spellings.get(key) ?? spelt) !== spelt);
    if (clash) return `${clash.spelt} and ${this.#spellings.get(clash.key)} would be one name on a disk`;
    for (const { key, spelt } of names) this.#spellings.set(key, spelt);
    return undefined;
  }
}

export function diskKey(name: string): string {
  return name.normalize('NFC').toLowerCase();
}
